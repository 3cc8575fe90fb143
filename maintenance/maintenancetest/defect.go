package maintenancetest

import "slices"

// The address families of every simulated session.
const (
	familyIPv4 = "ipv4 unicast"
	familyEVPN = "l2vpn evpn"
)

// A Defect makes a switch misbehave while every call to it succeeds.
type Defect struct {
	Device string // empty means every switch
	// Version limits the defect to the time when the switch runs this version. If it
	// is empty, the defect shows from now on.
	Version string

	// Drop is the share of users' packets that vanish, from 0 to 1. They are counted
	// in and not out, and show in no error or drop counter.
	Drop float64
	// InPort and OutPort, if set, limit Drop to the packets that enter or leave there.
	// With both set, a packet must do both.
	InPort, OutPort string
	// Counted makes the dropped packets show in Snapshot.Drops.
	Counted bool
	// Unseen counts the dropped packets as sent all the same, so only a probe can tell.
	Unseen bool

	// LoseFamily is an address family that does not come up on any of the switch's
	// sessions. What that does to traffic is simplified.
	//
	// Without "l2vpn evpn" a spine or superspine still forwards, but passes on no
	// overlay routes. A flow is lost, at the leaf where it enters, only when none of its
	// possible paths has the family on every switch. A drained switch still passes on
	// routes, and a rebooting one does not. A leaf without the family drops what its own
	// hosts send to other switches or get from them.
	//
	// Without "ipv4 unicast" a switch has no routes. Traffic goes around it at once,
	// also that of its own hosts, and it drops what has no other way.
	LoseFamily string
	// LoseConfig takes a line out of Snapshot.Config, and changes nothing else.
	LoseConfig bool
	// LoseAdjacency is a fabric port on which no routing protocol comes up, though its link does.
	// With an IGP the switch lists nothing for the port, and its neighbour an interface with no
	// neighbour. LoseSegment is a segment whose port stays down. Both change only the snapshots.
	LoseAdjacency, LoseSegment string
}

// Break adds defects. Where several drop packets, each takes its share of what the
// earlier ones left.
func (s *Simulator) Break(defects ...Defect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, defect := range defects {
		switches := s.switchesOf(defect)
		if !s.checkDefect(defect, switches) {
			continue
		}
		for _, sw := range switches {
			sw.defects = append(sw.defects, defect)
			s.refresh(sw)
		}
	}
}

// Mend removes all defects.
func (s *Simulator) Mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sw := range s.allSwitches() {
		sw.defects = nil
		s.refresh(sw)
	}
}

func (s *Simulator) switchesOf(defect Defect) []*simSwitch {
	if defect.Device == "" {
		return s.allSwitches()
	}
	return []*simSwitch{s.named(defect.Device)}
}

func (s *Simulator) allSwitches() []*simSwitch {
	switches := make([]*simSwitch, len(s.fabric.Devices))
	for i, device := range s.fabric.Devices {
		switches[i] = s.switches[device.Name]
	}
	return switches
}

// checkDefect records a mistake for a misspelt defect, which would otherwise do nothing
// and let its test pass.
func (s *Simulator) checkDefect(defect Defect, switches []*simSwitch) (ok bool) {
	isShare := defect.Drop >= 0 && defect.Drop <= 1
	if !isShare {
		s.recordMistake("Defect.Drop must be from 0 to 1, got %v", defect.Drop)
		return false
	}
	if !slices.Contains([]string{"", familyIPv4, familyEVPN}, defect.LoseFamily) {
		s.recordMistake("Defect.LoseFamily must be %q or %q, got %q", familyIPv4, familyEVPN, defect.LoseFamily)
		return false
	}
	ports := []string{defect.InPort, defect.OutPort, defect.LoseAdjacency}
	if defect.LoseSegment != "" {
		ports = append(ports, "host-"+defect.LoseSegment)
	}
	for _, name := range ports {
		hasPort := func(sw *simSwitch) bool { return sw.hasPort(name) }
		if name != "" && !slices.ContainsFunc(switches, hasPort) {
			s.recordMistake("a defect names the port %q, which none of its switches has", name)
			return false
		}
	}
	return true
}

func (b *behaviour) addDefect(defect Defect) {
	if defect.Drop > 0 {
		b.drops = append(b.drops, defect)
	}
	switch defect.LoseFamily {
	case familyIPv4:
		b.lacksIPv4 = true
	case familyEVPN:
		b.lacksEVPN = true
	}
	if defect.LoseAdjacency != "" {
		b.silentPorts = append(b.silentPorts, defect.LoseAdjacency)
	}
	if defect.LoseSegment != "" {
		b.deadSegments = append(b.deadSegments, defect.LoseSegment)
	}
	if defect.LoseConfig {
		b.lacksConfig = true
	}
}

// appliesTo reports whether the defect drops packets that go from one port to the other.
func (d Defect) appliesTo(in, out *port) bool {
	if d.InPort != "" && d.InPort != in.name {
		return false
	}
	return d.OutPort == "" || d.OutPort == out.name
}
