//go:build linux

package frrtest

import (
	"fmt"
	"net/netip"
	"strings"
)

func ospfBlueprint() blueprint {
	return blueprint{
		name: OSPF,
		ipv6: true,
		kernel: func(p *place) string {
			return numberedScript(p) + fmt.Sprintf("ip address add %s/128 dev lo\n", p.loopback6())
		},
		config: ospfConfig,
		traffic: func(host *place) []netip.Addr {
			return []netip.Addr{host.loopback(), host.loopback6()}
		},
		converged: func(p *place, hosts []*place) string {
			script := ospfNeighborsScript(len(p.ports))
			script += countScript("show ipv6 ospf6 neighbor", " Full/", len(p.ports))
			script += countScript("show bfd peers brief", " up *$", 2*len(p.ports))
			return script + routesScript(hosts)
		},
		faults: map[BadImage]fault{
			LostConfig: lostStatement("router ospf", "no timers throttle spf"),
			StuckRoute: stuckHostRoute,
		},
	}
}

// Hellos are quick, so that adjacencies form at once. The dead intervals, BFD's too, are
// long enough for a busy machine.
const (
	ospfPortConfig = ` ip ospf area 0
 ip ospf network point-to-point
 ip ospf hello-interval 1
 ip ospf dead-interval 10
 ip ospf retransmit-interval 2
`
	ospf6PortConfig = ` ipv6 ospf6 area 0
 ipv6 ospf6 network point-to-point
 ipv6 ospf6 hello-interval 1
 ipv6 ospf6 dead-interval 10
 ipv6 ospf6 retransmit-interval 2
`
	bfdPortConfig = ` ip ospf bfd
 ip ospf bfd profile FABRIC
 ipv6 ospf6 bfd
 ipv6 ospf6 bfd profile FABRIC
`
	bfdConfig = `bfd
 profile FABRIC
  detect-multiplier 5
  transmit-interval 1000
  receive-interval 1000
 exit
exit
`
	ospfRouterConfig = `router ospf
 ospf router-id %s
 timers throttle spf 0 50 500
 timers throttle lsa all 100
 timers lsa min-arrival 0
`
	ospf6RouterConfig = `router ospf6
 ospf6 router-id %s
 timers throttle spf 0 50 500
 timers lsa min-arrival 0
exit
`
)

// ospfConfig gives a host's links the highest cost, so that it carries nobody else's traffic.
func ospfConfig(p *place) string {
	var c strings.Builder
	c.WriteString(baseConfig(p))
	c.WriteString(bfdConfig)
	c.WriteString("interface lo\n ip ospf area 0\n ipv6 ospf6 area 0\n ipv6 ospf6 passive\nexit\n")
	for _, port := range p.ports {
		fmt.Fprintf(&c, "interface %s\n", port.name)
		c.WriteString(ospfPortConfig + ospf6PortConfig + bfdPortConfig)
		if p.host {
			c.WriteString(" ip ospf cost 65535\n ipv6 ospf6 cost 65535\n")
		}
		c.WriteString("exit\n")
	}
	fmt.Fprintf(&c, ospfRouterConfig+"exit\n", p.loopback())
	fmt.Fprintf(&c, ospf6RouterConfig, p.loopback())
	return c.String()
}

func ospfNeighborsScript(neighbors int) string {
	return countScript("show ip ospf neighbor", " Full/", neighbors)
}
