package maintenance

import (
	"fmt"
	"slices"
	"strings"
)

// A leaf whose BGP sessions run between loopbacks gets its overlay from the devices at their
// far ends, whatever roles the file gives those. The survey finds them by their host names.

// maxReflectors bounds what the survey keeps. A leaf with more such sessions is in a full mesh.
const maxReflectors = 8

// overlay is what the survey found of the sessions between loopbacks. Its lists only grow.
type overlay struct {
	// Loopbacks gives the device behind each address that a leaf has such a session with.
	Loopbacks []loopback `json:"loopbacks,omitempty"`
	// Reflectors holds each set of devices that some leaf has all such sessions with.
	Reflectors []reflectorSet `json:"reflectors,omitempty"`
	// Relays lists the devices above the leaves that have an EVPN session between loopbacks, up
	// to one more than maxReflectors. It stands in where peers announce no names.
	Relays []string `json:"relays,omitempty"`
}

type loopback struct {
	Device  string `json:"device"`
	Address string `json:"address"`
}

type reflectorSet struct {
	Devices []string `json:"devices"` // sorted
	// Clients are the first two leaves that depend on the set.
	Clients []string `json:"clients"`
}

func (o overlay) clone() overlay {
	return overlay{Loopbacks: slices.Clip(o.Loopbacks), Reflectors: slices.Clip(o.Reflectors), Relays: slices.Clip(o.Relays)}
}

// isRemote reports whether a peer is further away than a link. An unnumbered one is named for its port.
func (s *Snapshot) isRemote(peer Peer) bool {
	if peer.Port != "" {
		return false
	}
	_, unnumbered := portNamed(s.Ports, peer.Address, 0)
	return !unnumbered
}

func (s *step) noteOverlay(d Device, now *Snapshot) {
	var remote []Peer
	for _, peer := range now.Peers {
		if peer.Established && now.isRemote(peer) {
			remote = append(remote, peer)
		}
	}
	// Where some sessions carry EVPN, the others are no stand-in for them.
	if now.carriesEVPN() {
		remote = slices.DeleteFunc(remote, func(p Peer) bool { return !p.carriesEVPN() })
	}
	switch {
	case len(remote) == 0:
	case d.Tier == Leaf && len(remote) <= maxReflectors:
		s.noteReflectorsOf(d, now, remote)
	case d.Tier != Leaf && now.carriesEVPN() && len(s.Relays) <= maxReflectors && !slices.Contains(s.Relays, d.Name):
		s.Relays = append(s.Relays, d.Name)
	}
}

func (s *step) noteReflectorsOf(leaf Device, now *Snapshot, remote []Peer) {
	var devices []string
	someReflect := slices.ContainsFunc(remote, func(p Peer) bool { return s.isAboveLeaves(p) && p.sendsRoutes() })
	for _, peer := range remote {
		name := s.deviceAnnouncing(peer.Host)
		// A session that is up is no stand-in for one that brings the routes.
		if peer.sendsRoutes() || !someReflect || !s.isAboveLeaves(peer) {
			devices = append(devices, name)
		}
		if name != "" && s.reflectorAt(peer.Address) == "" {
			s.Loopbacks = append(s.Loopbacks, loopback{Device: name, Address: peer.Address})
		}
	}
	// A peer that is not ours to take out, or one on a link, keeps the leaf's overlay alive.
	onLink := slices.ContainsFunc(now.Peers, func(p Peer) bool { return p.carriesEVPN() && !now.isRemote(p) })
	if onLink || slices.Contains(devices, "") {
		return
	}
	slices.Sort(devices)
	devices = slices.Compact(devices)
	i := slices.IndexFunc(s.Reflectors, func(set reflectorSet) bool { return slices.Equal(set.Devices, devices) })
	if i < 0 {
		s.Reflectors = append(s.Reflectors, reflectorSet{Devices: devices, Clients: []string{leaf.Name}})
		return
	}
	if clients := s.Reflectors[i].Clients; len(clients) == 1 && clients[0] != leaf.Name {
		s.Reflectors = slices.Clone(s.Reflectors)
		s.Reflectors[i].Clients = []string{clients[0], leaf.Name}
	}
}

func (s *step) isAboveLeaves(peer Peer) bool {
	name := s.deviceAnnouncing(peer.Host)
	return name != "" && s.device(name).Tier != Leaf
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
	return slices.DeleteFunc(slices.Clone(s.Reflectors), func(set reflectorSet) bool {
		return len(set.Clients) == 1 && slices.ContainsFunc(set.Devices, isLeaf)
	})
}

// reflects reports whether a device may have a session with every other.
func (s *step) reflects(d Device) bool {
	inSet := func(set reflectorSet) bool { return slices.Contains(set.Devices, d.Name) }
	return d.hasRole(RouteReflector) || slices.Contains(s.Relays, d.Name) || slices.ContainsFunc(s.Reflectors, inSet)
}

// fellowReflectors lists the devices that a gate must read because they reflect along with the batch.
func (s *step) fellowReflectors(batch []int) []int {
	inBatch := func(name string) bool { return slices.Contains(batch, s.t.ids[name]) }
	var ids []int
	for _, set := range s.reflectorSets() {
		if !slices.ContainsFunc(set.Devices, inBatch) {
			continue
		}
		for _, name := range set.Devices {
			if !inBatch(name) {
				ids = append(ids, s.t.ids[name])
			}
		}
	}
	return ids
}

// takesLast reports whether the batch has the last of the devices that is not out.
func (s *step) takesLast(devices []string, batch, out []int) bool {
	inBatch := func(name string) bool { return slices.Contains(batch, s.t.ids[name]) }
	stays := func(name string) bool { return !inBatch(name) && !slices.Contains(out, s.t.ids[name]) }
	return slices.ContainsFunc(devices, inBatch) && !slices.ContainsFunc(devices, stays)
}

// strandedClients says which leaves the batch would leave with no reflector.
func (s *step) strandedClients(batch, out []int) []string {
	var reasons []string
	for _, set := range s.reflectorSets() {
		if s.takesLast(set.Devices, batch, out) {
			reasons = append(reasons, fmt.Sprintf("%s would have no route reflector, as its sessions between loopbacks are all with %s",
				set.Clients[0], strings.Join(set.Devices, " and ")))
		}
	}
	return reasons
}

// keepingAReflector leaves for a later turn each device that would be the last reflector to go
// out. The plan could not know, and the gate would hold up the whole turn.
func (s *step) keepingAReflector(turn []string) []string {
	if s.Request.Operation == OpUndrain || len(s.Reflectors)+len(s.Relays) == 0 {
		return turn
	}
	kept := []string{turn[0]}
	batch := []int{s.t.ids[turn[0]]}
	for _, name := range turn[1:] {
		with := append(slices.Clip(batch), s.t.ids[name])
		out := s.othersOut(with)
		lastRelay := len(s.Relays) <= maxReflectors && s.takesLast(s.Relays, with, out)
		if !lastRelay && len(s.strandedClients(with, out)) == 0 {
			kept = append(kept, name)
			batch = with
		}
	}
	return kept
}

// findLastReflectors refuses, before any change, a device that cannot go out even alone.
func (s *step) findLastReflectors() {
	if s.Request.Operation == OpUndrain || len(s.Reflectors) == 0 {
		return
	}
	var drained []int
	for _, batch := range s.Plan.Batches {
		for _, name := range batch.Devices {
			alone := []int{s.t.ids[name]}
			reasons := s.strandedClients(alone, append(s.othersOut(alone), drained...))
			if len(reasons) > 0 && !batch.NotHitless {
				s.findFatal(name, "%s; to accept that loss, give the reflectors the role %s", summary(reasons), RouteReflector)
			}
			if s.Request.Operation == OpDrain {
				drained = append(drained, alone...)
			}
		}
	}
}
