package frr

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/daytwo/daytwo/maintenance"
)

const (
	bfdPeers    = "show bfd peers json"
	bfdCounters = "show bfd peers counters json"
)

// A bfdKey identifies a session in the answers to both commands.
type bfdKey struct {
	Peer      string `json:"peer"`
	Local     string `json:"local"`
	VRF       string `json:"vrf"`
	Interface string `json:"interface"`
	Multihop  bool   `json:"multihop"`
}

type bfdSession struct {
	bfdKey
	Status     string `json:"status"`
	Downs      int64  `json:"session-down"`
	ControlIn  int64  `json:"control-packet-input"`
	ControlOut int64  `json:"control-packet-output"`
	EchoIn     int64  `json:"echo-packet-input"`
	EchoOut    int64  `json:"echo-packet-output"`
}

func (r router) usesBFD() bool {
	if !r.runs("bfdd") {
		return false
	}
	for _, s := range r.running {
		if slices.Contains(s.Words, "bfd") || slices.Contains(s.Blocks, "bfd") {
			return true
		}
	}
	return false
}

func readBFD(a answers, command string) ([]bfdSession, error) {
	all, err := documents[[]bfdSession](a, command)
	return slices.Concat(all...), err
}

// bfdSessions leaves out a session that is shut down on purpose.
func (r router) bfdSessions(a answers) ([]maintenance.BFDSession, error) {
	if !r.usesBFD() {
		return nil, nil
	}
	counted, err := readBFD(a, bfdCounters)
	if err != nil {
		return nil, err
	}
	downs := map[bfdKey]int64{}
	for _, s := range counted {
		downs[s.bfdKey] = s.Downs
	}

	listed, err := readBFD(a, bfdPeers)
	var sessions []maintenance.BFDSession
	for _, s := range listed {
		if s.Status == "shutdown" {
			continue
		}
		vrf := cmp.Or(s.VRF, "default")
		session := maintenance.BFDSession{Peer: s.Peer, Port: s.Interface, Up: s.Status == "up", Flaps: downs[s.bfdKey]}
		if address, err := netip.ParseAddr(s.Peer); err == nil && session.Port == "" && !s.Multihop {
			session.Port = r.links.connectedTo(address, vrf)
		}
		if vrf != "default" {
			session.Peer += " in " + vrf
		}
		sessions = append(sessions, session)
	}
	slices.SortFunc(sessions, func(a, b maintenance.BFDSession) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Peer, b.Peer))
	})
	return sessions, err
}

func bfdPackets(a answers, b inBand) (maintenance.Packets, error) {
	sessions, err := readBFD(a, bfdCounters)
	var total maintenance.Packets
	for _, s := range sessions {
		carried, named := b.interfaces[s.Interface]
		if !named {
			local, _ := netip.ParseAddr(s.Local)
			peer, _ := netip.ParseAddr(s.Peer)
			carried = b.carries(local, peer)
		}
		// bfdd goes on counting what it sends to a port that has no carrier.
		if carried && !b.noCarrier[s.Interface] {
			total.In += s.ControlIn + s.EchoIn
			total.Out += s.ControlOut + s.EchoOut
		}
	}
	return total, err
}
