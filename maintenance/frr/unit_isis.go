package frr

import (
	"slices"

	"github.com/daytwo/daytwo/maintenance/frr/internal/frrconf"
)

// isisUnit sets the overload bit, after which the switch carries no transit and its own
// prefixes stay reachable. Each further topology has a bit of its own (RFC 5120).
var isisUnit = unit{
	name: "isis",
	edits: func(c frrconf.Config, _ links) []edit {
		instances := c.Routers("isis")
		edits := addToEach(c, instances, "set-overload-bit")
		for _, instance := range instances {
			for _, s := range c.In(instance) {
				if s.Is("topology", "*") && len(s.Words) == 2 {
					edits = append(edits, replacement(s, slices.Concat(s.Words, []string{"overload"})))
				}
			}
		}
		return edits
	},
}
