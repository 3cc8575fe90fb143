package frr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo/maintenance"
)

// An igp says how to read one interior routing protocol.
type igp struct {
	// name is the word after "router", and the Protocol of an adjacency.
	name string
	// shows are the commands whose answers read needs.
	shows []string
	// read returns the neighbours that are heard, and the interfaces that look for some.
	read func(answers, router) (heard []maintenance.Adjacency, active []string, err error)
	// trafficShow is the command from whose answer packets takes the protocol's own packets.
	trafficShow string
	packets     func(answers, inBand) (maintenance.Packets, error)
}

// igps lists the interior protocols that the switch runs.
func (r router) igps() []igp {
	all := []igp{ospfReader, ospf6Reader, isisReader}
	return slices.DeleteFunc(all, func(p igp) bool { return !r.running.Has("router", p.name) })
}

// adjacencies has an entry with no neighbour for each active interface on which none is heard.
func (r router) adjacencies(a answers) ([]maintenance.Adjacency, error) {
	var all []maintenance.Adjacency
	for _, protocol := range r.igps() {
		found, active, err := protocol.read(a, r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", protocol.name, err)
		}
		for _, port := range active {
			isHeard := slices.ContainsFunc(found, func(a maintenance.Adjacency) bool { return a.Port == port })
			if !isHeard && r.links.leadsOut(port) {
				found = append(found, maintenance.Adjacency{Port: port})
			}
		}
		slices.SortFunc(found, func(a, b maintenance.Adjacency) int {
			return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Neighbor, b.Neighbor))
		})
		for _, adjacency := range found {
			adjacency.Protocol = protocol.name
			all = append(all, adjacency)
		}
	}
	return all, nil
}

// leadsOut reports whether an interface exists, and could have a neighbour.
func (all links) leadsOut(name string) bool {
	return slices.ContainsFunc(all, func(l link) bool {
		return l.Name == name && l.Type != "loopback" && l.Info.Kind != "dummy" && l.Info.Kind != "vrf"
	})
}
