//go:build linux

package frrtest

import (
	"fmt"
	"net/netip"
	"strings"
)

// Each host has three addresses, which the spines learn in three ways: its loopback as a
// plain route, one address through an unsuppress-map, and one only as part of an aggregate.
func defaultRoutesBlueprint() blueprint {
	routers := ebgp{group: defaultRoutesGroup, unicast: defaultRoutesUnicast, policies: defaultRoutesPolicies}
	return blueprint{
		name: DefaultRoutes,
		kernel: func(p *place) string {
			script := numberedScript(p)
			if p.host {
				script += fmt.Sprintf("ip address add %s/32 dev lo\n", p.unsuppressedAddress())
				script += fmt.Sprintf("ip address add %s/32 dev lo\n", p.suppressedAddress())
			}
			return script
		},
		config: routers.config,
		traffic: func(host *place) []netip.Addr {
			return []netip.Addr{host.loopback(), host.unsuppressedAddress(), host.suppressedAddress()}
		},
		converged: ebgpConverged,
		faults:    ebgpFaults(),
	}
}

func (p *place) aggregate() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 253, byte(p.index), 0}), 24)
}

func (p *place) unsuppressedAddress() netip.Addr {
	return p.aggregate().Addr().Next()
}

func (p *place) suppressedAddress() netip.Addr {
	return p.unsuppressedAddress().Next()
}

func defaultRoutesGroup(_ *place, to port) string {
	if to.far.host {
		return "HOSTS"
	}
	return "FABRIC"
}

func defaultRoutesUnicast(p *place) string {
	var c strings.Builder
	if p.host {
		fmt.Fprintf(&c, "  network %s/32\n", p.unsuppressedAddress())
		fmt.Fprintf(&c, "  network %s/32\n", p.suppressedAddress())
	}
	for _, port := range p.hostPorts() {
		fmt.Fprintf(&c, "  aggregate-address %s summary-only\n", port.far.aggregate())
	}
	if len(p.hostPorts()) > 0 {
		c.WriteString("  neighbor FABRIC unsuppress-map SERVICES\n")
		c.WriteString("  neighbor HOSTS default-originate\n")
		c.WriteString("  neighbor HOSTS prefix-list DEFAULT out\n")
	}
	return c.String()
}

func defaultRoutesPolicies(p *place) string {
	var c strings.Builder
	if p.host {
		fmt.Fprintf(&c, "ip prefix-list OWN seq 10 permit %s ge 32\n", p.aggregate())
	}
	for i, port := range p.hostPorts() {
		fmt.Fprintf(&c, "ip prefix-list SERVICES seq %d permit %s/32\n", 5*(i+1), port.far.unsuppressedAddress())
	}
	if len(p.hostPorts()) > 0 {
		c.WriteString("ip prefix-list DEFAULT seq 5 permit 0.0.0.0/0\n")
		c.WriteString("route-map SERVICES permit 10\n match ip address prefix-list SERVICES\nexit\n")
	}
	return c.String()
}
