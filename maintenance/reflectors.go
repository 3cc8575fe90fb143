package maintenance

import (
	"cmp"
	"fmt"
	"slices"
)

// A leaf whose BGP sessions run between loopbacks gets its overlay from the devices at their
// far ends, whatever roles the file gives those, and so does a spine from the superspines.
// The survey finds them by their host names.

// maxReflectors bounds what the survey keeps. A leaf with more such sessions is in a full mesh.
const maxReflectors = 8

// maxClients is how many clients of a set are kept, so that some are left to read when others are out.
const maxClients = 4

// overlay is what the survey found of the sessions between loopbacks. Its lists only grow.
type overlay struct {
	// Loopbacks gives the device behind each address that a leaf has such a session with.
	Loopbacks []loopback `json:"loopbacks,omitempty"`
	// Reflectors holds each set of devices that some client gets all its overlay from.
	Reflectors []reflectorSet `json:"reflectors,omitempty"`
	// Unnamed holds the sets in which some sender announces no name of the fabric.
	Unnamed []reflectorSet `json:"unnamed_reflectors,omitempty"`
	// Relays lists the devices above the leaves that have an EVPN session between loopbacks, up
	// to one more than maxReflectors. It stands in where peers announce no names.
	Relays []string `json:"relays,omitempty"`
}

type loopback struct {
	Device  string `json:"device"`
	Address string `json:"address"`
}

type reflectorSet struct {
	// Devices send routes, and Mute have a session that is up and brings none. Both are
	// sorted. If the client gets no routes at all, every session counts as a sender.
	Devices []string `json:"devices"`
	Mute    []string `json:"mute,omitempty"`
	// Others and MuteOthers count the same for the peers that announce no name of the fabric.
	Others     int `json:"others,omitempty"`
	MuteOthers int `json:"mute_others,omitempty"`
	// Above lists, where there are Others, the devices that its clients' uplinks lead to.
	Above []string `json:"above,omitempty"`
	// Sending is set if the client did get routes.
	Sending bool `json:"sending,omitempty"`
	// Clients are the first devices that depend on the set.
	Clients []string `json:"clients"`
}

func (set reflectorSet) isLike(other reflectorSet) bool {
	sameDevices := slices.Equal(set.Devices, other.Devices) && slices.Equal(set.Mute, other.Mute) && slices.Equal(set.Above, other.Above)
	return sameDevices && set.Others == other.Others && set.MuteOthers == other.MuteOthers && set.Sending == other.Sending
}

// all lists the named devices, whether they send or not.
func (set reflectorSet) all() []string {
	return slices.Sorted(slices.Values(slices.Concat(set.Devices, set.Mute)))
}

func (o overlay) clone() overlay {
	return overlay{
		Loopbacks:  slices.Clip(o.Loopbacks),
		Reflectors: slices.Clip(o.Reflectors),
		Unnamed:    slices.Clip(o.Unnamed),
		Relays:     slices.Clip(o.Relays),
	}
}

// isRemote reports whether a peer is further away than a link. An unnumbered one is named for its port.
func (s *Snapshot) isRemote(peer Peer) bool {
	if peer.Port != "" {
		return false
	}
	_, unnumbered := portNamed(s.Ports, peer.Address, 0)
	return !unnumbered
}

// overlayPeers gives the sessions between loopbacks that are up.
func (s *Snapshot) overlayPeers() []Peer {
	evpn := s.carriesEVPN()
	var remote []Peer
	for _, peer := range s.Peers {
		// Where some sessions carry EVPN, the others are no stand-in for them.
		if peer.Established && s.isRemote(peer) && peer.carriesEVPN() == evpn {
			remote = append(remote, peer)
		}
	}
	return remote
}

func (s *step) noteOverlay(d Device, now *Snapshot) {
	remote := now.overlayPeers()
	if d.Tier != Leaf {
		if len(remote) == 0 || !now.carriesEVPN() {
			return
		}
		if len(s.Relays) <= maxReflectors && !slices.Contains(s.Relays, d.Name) {
			s.Relays = append(s.Relays, d.Name)
		}
		remote = s.upperReflectors(d, remote)
	}
	if len(remote) > 0 && len(remote) <= maxReflectors {
		s.noteReflectorsOf(d, now, remote)
	}
}

// upperReflectors picks the sessions by which a spine hears of other pods. There are none if
// they bring nothing, or if a lone superspine is only one more peer in the spines' mesh.
func (s *step) upperReflectors(d Device, remote []Peer) []Peer {
	var upper []Peer
	meshed := false
	for _, peer := range remote {
		switch name := s.deviceAnnouncing(peer.Host); {
		case name == "":
		case s.device(name).Tier == d.Tier:
			meshed = true
		case s.device(name).Tier == Superspine:
			upper = append(upper, peer)
		}
	}
	if meshed && len(upper) == 1 || !slices.ContainsFunc(upper, Peer.sendsRoutes) {
		return nil
	}
	return upper
}

func (s *step) noteReflectorsOf(client Device, now *Snapshot, remote []Peer) {
	for _, peer := range remote {
		if name := s.deviceAnnouncing(peer.Host); name != "" && s.reflectorAt(peer.Address) == "" {
			s.Loopbacks = append(s.Loopbacks, loopback{Device: name, Address: peer.Address})
		}
	}
	// A peer on a link keeps the client's overlay alive.
	if slices.ContainsFunc(now.Peers, func(p Peer) bool { return p.carriesEVPN() && !now.isRemote(p) }) {
		return
	}
	switch set := s.setOf(remote); {
	case set.Others == 0:
		s.Reflectors = withClient(s.Reflectors, set, client.Name)
	case set.Sending && now.carriesEVPN():
		set.Above = s.t.neighboursInOtherTiers(client)
		s.Unnamed = withClient(s.Unnamed, set, client.Name)
	}
}

// setOf sorts a client's sessions. One that is up is no stand-in for one that brings the routes.
func (s *step) setOf(remote []Peer) reflectorSet {
	set := reflectorSet{Sending: slices.ContainsFunc(remote, Peer.sendsRoutes)}
	for _, peer := range remote {
		name := cmp.Or(s.deviceAnnouncing(peer.Host), s.reflectorAt(peer.Address))
		counts := peer.sendsRoutes() || !set.Sending
		switch {
		case name != "" && counts:
			set.Devices = append(set.Devices, name)
		case name != "":
			set.Mute = append(set.Mute, name)
		case counts:
			set.Others++
		default:
			set.MuteOthers++
		}
	}
	slices.Sort(set.Devices)
	slices.Sort(set.Mute)
	set.Devices = slices.Compact(set.Devices)
	set.Mute = missingFrom(set.Devices, slices.Compact(set.Mute))
	return set
}

// withClient leaves the list that it is given as it was.
func withClient(sets []reflectorSet, set reflectorSet, client string) []reflectorSet {
	i := slices.IndexFunc(sets, set.isLike)
	if i < 0 {
		set.Clients = []string{client}
		return append(sets, set)
	}
	if clients := sets[i].Clients; len(clients) < maxClients && !slices.Contains(clients, client) {
		sets = slices.Clone(sets)
		sets[i].Clients = append(slices.Clip(clients), client)
	}
	return sets
}

// sendsRoutes goes by EVPN alone where the session carries that.
func (p Peer) sendsRoutes() bool {
	if family, found := p.family(familyEVPN); found {
		return family.Prefixes > 0
	}
	return p.Prefixes > 0
}

// reflectorAt gives the device that the survey found at a loopback address, or "".
func (s *step) reflectorAt(address string) string {
	for _, known := range s.Loopbacks {
		if known.Address == address {
			return known.Device
		}
	}
	return ""
}

// reflectorSets leaves out the leaves that only one leaf depends on. Those are its peers in a full mesh.
func (s *step) reflectorSets() []reflectorSet {
	isLeaf := func(name string) bool { return s.device(name).Tier == Leaf }
	sets := slices.Concat(s.Reflectors, s.Unnamed)
	clients := map[string]int{}
	for _, set := range sets {
		clients[fmt.Sprint(set.all())] += len(set.Clients)
	}
	return slices.DeleteFunc(sets, func(set reflectorSet) bool {
		return clients[fmt.Sprint(set.all())] == 1 && slices.ContainsFunc(set.all(), isLeaf)
	})
}

// reflects reports whether a device may have a session with every other.
func (s *step) reflects(d Device) bool {
	inSet := func(set reflectorSet) bool {
		return slices.Contains(set.Devices, d.Name) || slices.Contains(set.Mute, d.Name)
	}
	return d.hasRole(RouteReflector) || slices.Contains(s.Relays, d.Name) || slices.ContainsFunc(s.Reflectors, inSet)
}

// mayReflect reports whether a device may be behind a session that announces no name.
func (s *step) mayReflect(name string) bool {
	d := s.device(name)
	return d.hasRole(RouteReflector) || slices.Contains(s.Relays, name) || len(s.Relays) > maxReflectors && d.Tier != Leaf
}

// suspects picks, from the names, the devices that may be a set's unnamed senders. Those are
// its clients' own spines, if enough of them may reflect.
func (s *step) suspects(set reflectorSet, names []string) []string {
	if set.Others == 0 {
		return nil
	}
	named := set.all()
	cleared := func(name string) bool { return !s.mayReflect(name) || slices.Contains(named, name) }
	above := slices.DeleteFunc(slices.Clone(set.Above), cleared)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return cleared(name) || len(above) >= set.Others && !slices.Contains(above, name)
	})
}

func (s *step) namesOf(ids []int) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = s.t.name(id)
	}
	return names
}
