//go:build linux

package frrtest

import (
	"fmt"
	"net/netip"
)

// This file has the parts that several designs share.

// baseConfig turns the kernel's nexthop groups off, since FRR 8.4 leaves them a member
// short after a link has flapped.
func baseConfig(p *place) string {
	return fmt.Sprintf(`frr defaults datacenter
hostname %s
service integrated-vtysh-config
no zebra nexthop kernel enable
`, p.name)
}

func loopbackScript(p *place) string {
	return fmt.Sprintf("ip address add %s/32 dev lo\n", p.loopback())
}

// numberedScript gives the node its loopback, and each port its half of a /31.
func numberedScript(p *place) string {
	script := loopbackScript(p)
	for _, port := range p.ports {
		script += fmt.Sprintf("ip address add %s/31 dev %s\n", port.own, port.name)
	}
	return script
}

func loopbackTraffic(host *place) []netip.Addr {
	return []netip.Addr{host.loopback()}
}

// countScript fails unless at least that many lines of a command's output match the pattern.
func countScript(command, pattern string, lines int) string {
	return fmt.Sprintf("[ \"$(vtysh -c '%s' | grep -c '%s')\" -ge %d ]\n", command, pattern, lines)
}

// routesScript fails unless the kernel has a route to the loopback of each place.
func routesScript(places []*place) string {
	script := ""
	for _, p := range places {
		script += fmt.Sprintf("ip route get %s\n", p.loopback())
	}
	return script
}

// floodsToScript fails until EVPN has told the node of another VTEP.
func floodsToScript(vtep *place) string {
	return fmt.Sprintf("bridge fdb show dev vni100 | grep -q 'dst %s '\n", vtep.loopback())
}
