package maintenance

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// A session is an adjacency or a BFD session. The run judges both by the same rules.
type session struct {
	sessionID
	up    bool
	flaps int64
}

// A sessionID identifies a session of one device across reboots.
type sessionID struct {
	protocol  string
	neighbour string
	port      string
}

const protocolBFD = "bfd"

func (id sessionID) String() string {
	text := id.protocol
	if id.neighbour != "" {
		text += " with " + id.neighbour
	}
	if id.port != "" {
		text += " on " + id.port
	}
	return text
}

func (s *Snapshot) igpSessions() []session {
	sessions := make([]session, len(s.Adjacencies))
	for i, a := range s.Adjacencies {
		sessions[i] = session{sessionID: sessionID{a.Protocol, a.Neighbor, a.Port}, up: a.Up}
	}
	return sessions
}

func (s *Snapshot) bfdSessions() []session {
	sessions := make([]session, len(s.BFD))
	for i, b := range s.BFD {
		id := sessionID{protocolBFD, b.Peer, b.Port}
		// A neighbour may pick another link-local address when it reboots.
		if address, err := netip.ParseAddr(b.Peer); err == nil && address.IsLinkLocalUnicast() && b.Port != "" {
			id.neighbour = "a link-local peer"
		}
		sessions[i] = session{sessionID: id, up: b.Up, flaps: b.Flaps}
	}
	return sessions
}

func (s *Snapshot) hasAdjacency() bool {
	return slices.ContainsFunc(s.Adjacencies, func(a Adjacency) bool { return a.Up })
}

// withoutUnit gives the port that a subinterface such as "et-0/0/1.0" is on.
func withoutUnit(name string) string {
	port, _, _ := strings.Cut(name, ".")
	return port
}

// sessionsNotUpIn lists the sessions that are up in one list, and not in the other. Repeats
// count, as with two levels of IS-IS on one link.
func sessionsNotUpIn(other, sessions []session) []session {
	up := make(map[sessionID]int, len(other))
	for _, x := range other {
		if x.up {
			up[x.sessionID]++
		}
	}
	var missing []session
	for _, x := range sessions {
		switch {
		case !x.up:
		case up[x.sessionID] > 0:
			up[x.sessionID]--
		default:
			missing = append(missing, x)
		}
	}
	return missing
}

// lostSessions words the sessions that were up before the work, and are not now.
func lostSessions(before, now *Snapshot, list func(*Snapshot) []session) []string {
	if before == now {
		return nil
	}
	var lost []string
	for _, x := range sessionsNotUpIn(list(now), list(before)) {
		if !now.holdsDown(x.port) {
			lost = append(lost, x.String())
		}
	}
	return lost
}

// flappedSessions words what happened to the sessions between two readings. It goes session by
// session, since one that vanishes takes its count of flaps out of any sum.
func flappedSessions(previous, now []session) []string {
	var flapped []string
	for _, x := range sessionsNotUpIn(now, previous) {
		flapped = append(flapped, x.String()+" went down")
	}
	for _, x := range sessionsNotUpIn(previous, now) {
		flapped = append(flapped, x.String()+" came up")
	}
	more := map[sessionID]int64{}
	for _, x := range now {
		more[x.sessionID] += x.flaps
	}
	for _, x := range previous {
		more[x.sessionID] -= x.flaps
	}
	for _, x := range now {
		if more[x.sessionID] > 0 {
			flapped = append(flapped, fmt.Sprintf("%s has %d more flaps", x, more[x.sessionID]))
			delete(more, x.sessionID)
		}
	}
	return flapped
}

// downSessions words the sessions of a device that are down with no excuse. down holds
// the other devices that are down.
func (s *step) downSessions(d Device, now *Snapshot, sessions []session, down map[string]bool) []string {
	if !slices.ContainsFunc(sessions, func(x session) bool { return !x.up }) {
		return nil
	}
	wiring := s.t.wiringOf(d)
	var failed, unmatched []string
	matchedPorts, unmatchedPorts := map[string]bool{}, map[string]bool{}
	for _, x := range sessions {
		if x.up || now.holdsDown(x.port) || s.wasDownBefore(d, x.sessionID) || now.followsPeer(x) {
			continue
		}
		port, neighbour := wiring.linkOn(x.port)
		switch {
		case x.port == "" && down[s.reflectorAt(x.neighbour)]:
		case down[neighbour]:
			matchedPorts[port] = true
		case neighbour != "":
			failed = append(failed, fmt.Sprintf("%s to %s", x, neighbour))
		default:
			unmatched = append(unmatched, x.String())
			unmatchedPorts[cmp.Or(x.port, x.neighbour)] = true
		}
	}
	// Each link to a device that is down accounts for one port, where the file does not say which.
	spare := wiring.linksTo(down) - len(matchedPorts)
	if len(unmatchedPorts) > spare {
		failed = append(failed, unmatched...)
	}
	return failed
}

// followsPeer reports whether a BFD session is down along with the BGP session that it
// watches. The checks on BGP then judge that, with their excuses.
func (s *Snapshot) followsPeer(x session) bool {
	return x.protocol == protocolBFD && slices.ContainsFunc(s.Peers, func(p Peer) bool {
		return !p.Established && (p.Address == x.neighbour || p.Address == x.port)
	})
}

// downAdjacencies also fails a device that is cut off from all its neighbours, whoever is to blame.
func (s *step) downAdjacencies(d Device, now *Snapshot, down map[string]bool) []string {
	sessions := now.igpSessions()
	if failed := s.downSessions(d, now, sessions, down); len(failed) > 0 || now.hasAdjacency() || now.hasPeer() {
		return failed
	}
	var all []string
	for _, x := range sessions {
		all = append(all, x.String())
	}
	return all
}

func (s *step) wasDownBefore(d Device, id sessionID) bool {
	return slices.Contains(s.DownBefore, id.downOn(d))
}

// downOn names a session for the record. An IGP's is named by its port alone, since
// the neighbour is absent at one moment and half up at the next.
func (id sessionID) downOn(d Device) downPeer {
	entry := downPeer{Device: d.Name, Protocol: id.protocol, Port: id.port}
	if id.protocol == protocolBFD {
		entry.Address = id.neighbour
	}
	return entry
}

// sessionsDownOutsideFabric lists the adjacencies and BFD sessions of a device that are down,
// and are certainly on no link of the fabric, such as an interface toward hosts.
func (t *topology) sessionsDownOutsideFabric(d Device, now *Snapshot) []sessionID {
	sessions := slices.Concat(now.igpSessions(), now.bfdSessions())
	if !slices.ContainsFunc(sessions, func(x session) bool { return !x.up }) {
		return nil
	}
	wiring := t.wiringOf(d)
	fabricPorts, allFound := t.findFabricPorts(d, now)
	upPorts := map[string]map[string]bool{}
	for _, x := range sessions {
		if ports := upPorts[x.protocol]; x.up && x.port != "" {
			put(&ports, withoutUnit(x.port), true)
			upPorts[x.protocol] = ports
		}
	}
	liveLinks := t.liveLinks(d)
	var outside []sessionID
	for _, x := range sessions {
		if !x.up && allFound && now.leadsOutside(x) {
			outside = append(outside, x.sessionID)
		}
		if x.up || x.port == "" || fabricPorts[x.port] || fabricPorts[withoutUnit(x.port)] {
			continue
		}
		_, onOwnPort := portNamed(now.Ports, withoutUnit(x.port), 0)
		// On a leaf, a host that runs the protocol could make up the number for a dead link.
		enoughUp := len(upPorts[x.protocol]) >= liveLinks && (d.Tier != Leaf || !onOwnPort)
		if allFound || wiring.allNamed() && onOwnPort || enoughUp {
			outside = append(outside, x.sessionID)
		}
	}
	return outside
}

// leadsOutside reports whether a session is multihop BFD to an address that is no BGP
// peer's, such as one for a static route. It cannot tell if the driver names no ports.
func (s *Snapshot) leadsOutside(x session) bool {
	isPeer := func(address string) bool {
		return slices.ContainsFunc(s.Peers, func(p Peer) bool { return p.Address == address })
	}
	unplaced := func(b BFDSession) bool { return b.Up && b.Port == "" && !isPeer(b.Peer) }
	placed := func(b BFDSession) bool { return b.Port != "" }
	namesPorts := slices.ContainsFunc(s.BFD, placed) || !slices.ContainsFunc(s.BFD, unplaced)
	return x.protocol == protocolBFD && x.port == "" && !isPeer(x.neighbour) && namesPorts
}

// explainDown words a list of sessions that are down, out of so many.
func explainDown(down []string, all int) string {
	if len(down) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d are down (%s)", len(down), all, summary(down))
}

// explainLost words a list of sessions that have not come back.
func explainLost(lost []string, before []session) string {
	if len(lost) == 0 {
		return ""
	}
	wereUp := len(sessionsNotUpIn(nil, before))
	return fmt.Sprintf("%d of the %d from before the work are not back (%s)", len(lost), wereUp, summary(lost))
}
