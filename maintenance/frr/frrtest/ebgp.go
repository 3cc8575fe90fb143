//go:build linux

package frrtest

import (
	"fmt"
	"net/netip"
	"strings"
)

// ebgpBlueprint is the zero Design. With an overlay, the hosts are the VTEPs.
func ebgpBlueprint(overlay bool) blueprint {
	b := blueprint{
		name:      EBGP,
		kernel:    numberedScript,
		config:    ebgp{}.config,
		traffic:   loopbackTraffic,
		converged: ebgpConverged,
		// A caller's Config may filter what it likes.
		unprobed: true,
		faults:   ebgpFaults(),
	}
	if !overlay {
		return b
	}

	b.kernel = func(p *place) string {
		if !p.host {
			return numberedScript(p)
		}
		return numberedScript(p) + fmt.Sprintf(hostOverlayScript, p.loopback(), p.overlayAddress())
	}
	b.config = ebgp{families: hostOverlayFamily, policies: hostOverlayPolicies}.config
	b.traffic = func(host *place) []netip.Addr {
		return []netip.Addr{host.loopback(), host.overlayAddress()}
	}
	b.converged = func(p *place, hosts []*place) string {
		script := ebgpConverged(p, hosts)
		for _, host := range hosts {
			if p.host && host != p {
				script += floodsToScript(host)
			}
		}
		return script
	}
	b.faults[LostEVPN] = lostEVPN
	return b
}

func unnumberedBlueprint() blueprint {
	return blueprint{
		name:      EBGPUnnumbered,
		ipv6:      true,
		kernel:    loopbackScript,
		config:    ebgp{unnumbered: true}.config,
		traffic:   loopbackTraffic,
		converged: ebgpConverged,
		faults:    ebgpFaults(),
	}
}

func sharedASBlueprint() blueprint {
	const leafAS = 65200
	allowOwnAS := func(p *place) string {
		if !p.isLeaf() {
			return ""
		}
		return "  neighbor FABRIC allowas-in 1"
	}
	return blueprint{
		name: SharedAS,
		adjust: func(places []*place) {
			for _, p := range places {
				if p.isLeaf() {
					p.asn = leafAS
				}
			}
		},
		kernel:    numberedScript,
		config:    ebgp{unicast: allowOwnAS}.config,
		traffic:   loopbackTraffic,
		converged: ebgpConverged,
		faults:    ebgpFaults(),
	}
}

func ebgpFaults() map[BadImage]fault {
	return map[BadImage]fault{
		LostConfig: lostStatement("router bgp", "no coalesce-time 0"),
		StuckRoute: stuckHostRoute,
	}
}

// An ebgp writes the configurations of the designs that have an eBGP session on each link.
type ebgp struct {
	unnumbered bool
	// group names a session's peer group. Nil means FABRIC for all.
	group func(p *place, to port) string
	// These add lines to the IPv4 family, after it, and after the router.
	unicast, families, policies func(p *place) string
}

const bgpConfig = `bgp route-map delay-timer 1
router bgp %d
 bgp router-id %s
 bgp bestpath as-path multipath-relax
 coalesce-time 0
`

const peerGroupConfig = ` neighbor %[1]s peer-group
 neighbor %[1]s remote-as external
 neighbor %[1]s timers connect 1
`

// config has a host advertise only its own routes, so that it carries nobody else's traffic.
func (e ebgp) config(p *place) string {
	var c strings.Builder
	c.WriteString(baseConfig(p))
	if e.unnumbered {
		for _, port := range p.ports {
			// A neighbour learns the address to call from these advertisements.
			fmt.Fprintf(&c, "interface %s\n ipv6 nd ra-interval 1\nexit\n", port.name)
		}
	}

	fmt.Fprintf(&c, bgpConfig, p.asn, p.loopback())
	fmt.Fprintf(&c, peerGroupConfig, "FABRIC")
	c.WriteString(e.neighbors(p))

	c.WriteString(" address-family ipv4 unicast\n")
	fmt.Fprintf(&c, "  network %s/32\n", p.loopback())
	if p.host {
		c.WriteString("  neighbor FABRIC prefix-list OWN out\n")
	}
	c.WriteString(scriptFor(e.unicast, p))
	c.WriteString(" exit-address-family\n")
	c.WriteString(scriptFor(e.families, p))
	c.WriteString("exit\n")

	if p.host {
		fmt.Fprintf(&c, "ip prefix-list OWN seq 5 permit %s/32\n", p.loopback())
	}
	c.WriteString(scriptFor(e.policies, p))
	return c.String()
}

func (e ebgp) neighbors(p *place) string {
	var c strings.Builder
	declared := map[string]bool{"FABRIC": true}
	for _, port := range p.ports {
		group := "FABRIC"
		if e.group != nil {
			group = e.group(p, port)
		}
		if !declared[group] {
			fmt.Fprintf(&c, peerGroupConfig, group)
			declared[group] = true
		}
		if e.unnumbered {
			fmt.Fprintf(&c, " neighbor %s interface peer-group %s\n", port.name, group)
		} else {
			fmt.Fprintf(&c, " neighbor %s peer-group %s\n", port.peer, group)
		}
	}
	return c.String()
}

func ebgpConverged(p *place, hosts []*place) string {
	return establishedScript("ipv4 unicast", len(p.ports)) + routesScript(hosts)
}

func establishedScript(family string, sessions int) string {
	return countScript("show bgp "+family+" summary json", `"state":"Established"`, sessions)
}

const hostOverlayScript = `ip link add br100 type bridge
ip link add vni100 type vxlan id 100 local %s dstport 4789 nolearning
ip link set vni100 master br100 up
ip address add %s/24 dev br100
ip link set br100 up
`

func hostOverlayFamily(p *place) string {
	c := " address-family l2vpn evpn\n  neighbor FABRIC activate\n"
	if p.host {
		c += "  neighbor FABRIC route-map LOCAL out\n  advertise-all-vni\n"
	}
	return c + " exit-address-family"
}

func hostOverlayPolicies(p *place) string {
	if !p.host {
		return ""
	}
	return "bgp as-path access-list LOCAL seq 5 permit ^$\nroute-map LOCAL permit 10\n match as-path LOCAL\nexit"
}
