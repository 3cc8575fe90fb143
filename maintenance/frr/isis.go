package frr

import (
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/maintenance"
)

// isisd's JSON shows one neighbour of each circuit, and no counters, so its text is read.
const (
	isisNeighbors  = "show isis vrf all neighbor detail"
	isisHostNames  = "show isis vrf all hostname"
	isisInterfaces = "show isis vrf all interface detail"
	isisSummary    = "show isis vrf all summary"
)

var isisReader = igp{
	name:        "isis",
	shows:       []string{isisNeighbors, isisHostNames, isisInterfaces},
	read:        readISIS,
	trafficShow: isisSummary,
	packets:     isisPackets,
}

var (
	isisNeighbor  = regexp.MustCompile(`(?m)^ *(\S+) *\n +Interface: ([^,\s]+), Level: \d, State: (\w+)`)
	isisHostName  = regexp.MustCompile(`(?m)^\d +([0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}) +(\S+)`)
	isisInterface = regexp.MustCompile(`(?m)^ +Interface: ([^,\s]+), State: \w+, Active`)
	isisPDUCount  = regexp.MustCompile(`^(?:L[12]|P2P) \w+: +(\d+)$`)
)

// readISIS names a neighbour by its system ID, since its host name is known only a while after
// it has come up. A neighbour on two levels is one adjacency, which is up if both are.
func readISIS(a answers, _ router) (heard []maintenance.Adjacency, active []string, err error) {
	for _, command := range []string{isisNeighbors, isisHostNames, isisInterfaces} {
		if _, err := a.text(command); err != nil {
			return nil, nil, err
		}
	}
	ids := map[string][]string{}
	for _, match := range isisHostName.FindAllStringSubmatch(a[isisHostNames], -1) {
		ids[match[2]] = append(ids[match[2]], match[1])
	}
	for _, match := range isisNeighbor.FindAllStringSubmatch(a[isisNeighbors], -1) {
		next := maintenance.Adjacency{Neighbor: match[1], Port: match[2], Up: match[3] == "Up"}
		// Routers that share a host name cannot be told apart by it, but by their ports.
		if known := slices.Compact(slices.Sorted(slices.Values(ids[next.Neighbor]))); len(known) == 1 {
			next.Neighbor = known[0]
		}
		same := slices.IndexFunc(heard, func(other maintenance.Adjacency) bool {
			return other.Neighbor == next.Neighbor && other.Port == next.Port
		})
		if same < 0 {
			heard = append(heard, next)
		} else {
			heard[same].Up = heard[same].Up && next.Up
		}
	}
	for _, match := range isisInterface.FindAllStringSubmatch(a[isisInterfaces], -1) {
		active = append(active, match[1])
	}
	return heard, active, nil
}

// isisPackets counts all interfaces together, as isisd does.
func isisPackets(a answers, _ inBand) (maintenance.Packets, error) {
	summary, err := a.text(isisSummary)
	var total maintenance.Packets
	section := ""
	for line := range strings.Lines(summary) {
		line = strings.TrimSpace(line)
		if direction, starts := strings.CutSuffix(line, " counters per PDU type:"); starts {
			section = direction
		}
		match := isisPDUCount.FindStringSubmatch(line)
		switch {
		case match == nil:
		case section == "RX":
			total.In += count(match[1])
		case section == "TX":
			total.Out += count(match[1])
		}
	}
	return total, err
}
