//go:build linux

package frrtest

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

func evpnOverEBGPBlueprint() blueprint {
	routers := ebgp{unnumbered: true, families: evpnFamily}
	b := evpnBlueprint(EVPNOverEBGP, loopbackScript, routers.config)
	b.ipv6 = true
	b.converged = func(p *place, hosts []*place) string {
		if p.host {
			return ""
		}
		return establishedScript("l2vpn evpn", len(p.fabricPorts())) + vtepsScript(p, hosts)
	}
	return b
}

func evpnOverOSPFBlueprint() blueprint {
	b := evpnBlueprint(EVPNOverOSPF, unnumberedOSPFScript, evpnOverOSPFConfig)
	b.converged = func(p *place, hosts []*place) string {
		if p.host {
			return ""
		}
		script := ospfNeighborsScript(len(p.fabricPorts()))
		script += establishedScript("l2vpn evpn", len(p.neighbors()))
		return script + vtepsScript(p, hosts)
	}
	return b
}

// evpnBlueprint has plain hosts in one bridged VNI. underlay and config are for a switch,
// which they see without the ports of its hosts.
func evpnBlueprint(name Design, underlay, config func(*place) string) blueprint {
	return blueprint{
		name:        name,
		singleHomed: true,
		kernel: func(p *place) string {
			if p.host {
				return fmt.Sprintf("ip address add %s/24 dev %s", p.overlayAddress(), p.ports[0].name)
			}
			return underlay(p.withoutHosts()) + vtepScript(p)
		},
		config: func(p *place) string {
			if p.host {
				return ""
			}
			return config(p.withoutHosts())
		},
		traffic: func(host *place) []netip.Addr {
			return []netip.Addr{host.overlayAddress()}
		},
		faults: map[BadImage]fault{
			LostConfig: lostStatement("router bgp", "no coalesce-time 0"),
			LostEVPN:   lostEVPN,
			StuckRoute: func(_ *place, hosts []*place) string {
				return blackHoleScript(hosts[0].ports[0].far.loopback())
			},
		},
	}
}

func (p *place) withoutHosts() *place {
	routed := *p
	routed.ports = p.fabricPorts()
	return &routed
}

const vniScript = `ip link add br100 type bridge
ip link add vni100 type vxlan id 100 local %s dstport 4789 nolearning
ip link set vni100 master br100
bridge link set dev vni100 learning off neigh_suppress on
ip link set vni100 up
ip link set br100 up
`

// Linux keeps one route for each remote VTEP, so that every flow would take the same
// spine. It routes a marked packet afresh.
const spreadFlowsScript = `nft 'add table bridge spread; add chain bridge spread p { type filter hook prerouting priority 0; }; add rule bridge spread p meta mark set 1'
`

func vtepScript(p *place) string {
	if !p.isLeaf() && len(p.hostPorts()) == 0 {
		return ""
	}
	script := fmt.Sprintf(vniScript, p.loopback())
	for _, port := range p.hostPorts() {
		script += fmt.Sprintf("ip link set dev %s master br100\n", port.name)
	}
	return script + spreadFlowsScript
}

// vtepsScript fails until the switch can reach the VTEP of every host.
func vtepsScript(p *place, hosts []*place) string {
	script := ""
	for _, host := range hosts {
		vtep := host.ports[0].far
		script += routesScript([]*place{vtep})
		if vtep != p && len(p.hostPorts()) > 0 {
			script += floodsToScript(vtep)
		}
	}
	return script
}

func evpnFamily(p *place) string {
	c := " address-family l2vpn evpn\n  neighbor FABRIC activate\n"
	if p.isLeaf() {
		c += "  advertise-all-vni\n"
	}
	return c + " exit-address-family"
}

// unnumberedOSPFScript lends the loopback's address to each port.
func unnumberedOSPFScript(p *place) string {
	script := loopbackScript(p)
	for _, port := range p.ports {
		script += fmt.Sprintf("ip address add %s/32 dev %s\n", p.loopback(), port.name)
	}
	return script
}

const ibgpConfig = `bgp route-map delay-timer 1
router bgp 65000
 bgp router-id %[1]s
 no bgp default ipv4-unicast
 coalesce-time 0
 neighbor FABRIC peer-group
 neighbor FABRIC remote-as internal
 neighbor FABRIC update-source %[1]s
 neighbor FABRIC timers connect 1
`

// evpnOverOSPFConfig has a session with each neighbour's loopback. Every switch but a leaf reflects.
func evpnOverOSPFConfig(p *place) string {
	var c strings.Builder
	c.WriteString(baseConfig(p))
	c.WriteString("interface lo\n ip ospf area 0\nexit\n")
	for _, port := range p.ports {
		fmt.Fprintf(&c, "interface %s\n%sexit\n", port.name, ospfPortConfig)
	}
	fmt.Fprintf(&c, ospfRouterConfig+"exit\n", p.loopback())

	fmt.Fprintf(&c, ibgpConfig, p.loopback())
	for _, neighbor := range p.neighbors() {
		fmt.Fprintf(&c, " neighbor %s peer-group FABRIC\n", neighbor.loopback())
	}
	c.WriteString(" address-family l2vpn evpn\n  neighbor FABRIC activate\n")
	if p.isLeaf() {
		c.WriteString("  advertise-all-vni\n")
	} else {
		c.WriteString("  neighbor FABRIC route-reflector-client\n")
	}
	c.WriteString(" exit-address-family\nexit\n")
	return c.String()
}

// neighbors lists each switch at the far end of a port once.
func (p *place) neighbors() []*place {
	var switches []*place
	for _, port := range p.fabricPorts() {
		if !slices.Contains(switches, port.far) {
			switches = append(switches, port.far)
		}
	}
	return switches
}
