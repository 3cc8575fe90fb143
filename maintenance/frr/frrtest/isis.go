//go:build linux

package frrtest

import (
	"fmt"
	"strings"
)

func isisBlueprint() blueprint {
	return blueprint{
		name:    ISIS,
		kernel:  numberedScript,
		config:  isisConfig,
		traffic: loopbackTraffic,
		converged: func(p *place, hosts []*place) string {
			return countScript("show isis neighbor", " Up ", len(p.ports)) + routesScript(hosts)
		},
		faults: map[BadImage]fault{
			LostConfig: lostStatement("router isis FABRIC", "no log-adjacency-changes"),
			StuckRoute: stuckHostRoute,
		},
	}
}

// isisd applies a run of its own statements in its own order, the NET before the timers, and
// its first LSP would then stand for the default 30 seconds. The host name ends such a run.
const isisRouterConfig = `router isis FABRIC
 lsp-timers gen-interval 1 refresh-interval 900 max-lifetime 1200
exit
hostname %s
router isis FABRIC
 is-type level-2-only
 net 49.0001.0000.0000.%04d.00
 log-adjacency-changes
`

const isisPortConfig = `interface %s
 ip router isis FABRIC
 isis network point-to-point
 isis hello-interval 1
 isis hello-multiplier 10
exit
`

// isisConfig gives a host the overload bit, so that it carries nobody else's traffic.
func isisConfig(p *place) string {
	var c strings.Builder
	c.WriteString(baseConfig(p))
	fmt.Fprintf(&c, isisRouterConfig, p.name, p.index+1)
	if p.host {
		c.WriteString(" set-overload-bit\n")
	}
	c.WriteString("exit\n")
	c.WriteString("interface lo\n ip router isis FABRIC\n isis passive\nexit\n")
	for _, port := range p.ports {
		fmt.Fprintf(&c, isisPortConfig, port.name)
	}
	return c.String()
}
