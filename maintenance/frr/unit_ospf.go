package frr

import (
	"slices"

	"github.com/daytwo/daytwo/maintenance/frr/internal/frrconf"
)

// ospfUnit gives every link to a neighbour the highest cost (RFC 6987). The switch's own
// networks keep theirs, so it stays reachable.
var ospfUnit = unit{
	name: "ospf",
	edits: func(c frrconf.Config, _ links) []edit {
		// FRR keeps this setting in each area, so an instance with no area never shows it.
		onInterface := c.Has("ip", "ospf", "area") || c.Has("ip", "ospf", "*", "area")
		instances := slices.DeleteFunc(c.Routers("ospf"), func(instance string) bool {
			return !onInterface && !c.In(instance).Has("network")
		})
		return addToEach(c, instances, "max-metric router-lsa administrative")
	},
}

// ospf6Unit makes the switch a stub router, which carries no transit. Raising the cost of one
// interface after the other would have the switch send traffic back the way that it came meanwhile.
var ospf6Unit = unit{
	name: "ospf6",
	edits: func(c frrconf.Config, _ links) []edit {
		return addToEach(c, c.Routers("ospf6"), "stub-router administrative")
	},
	// Neighbours ignore a stub router's external routes.
	obstacle: func(c frrconf.Config, _ links) string {
		loopbackInArea := c.In("interface lo").Has("ipv6", "ospf6", "area") || c.Has("interface", "lo", "area")
		if c.In("router ospf6").Has("redistribute", "connected") && !loopbackInArea {
			return "OSPFv3 that redistributes its loopback, which would become unreachable; put lo in an area"
		}
		return ""
	},
}
