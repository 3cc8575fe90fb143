//go:build linux

package frrtest

import (
	"fmt"
	"strings"
)

// guestFaults stand in for commonFaults, since the guest's nftables sees only bridged frames.
var guestFaults = map[BadImage]fault{
	NoForwarding: func(*place, []*place) string { return guestNoForwardingScript },
	OnePort: func(p *place, _ []*place) string {
		return "tc -batch -" + forPorts(p.ports[:1], dropFilters("", ""))
	},
	SomeFlows: func(p *place, _ []*place) string {
		return "tc -batch -" + forPorts(p.ports, dropFilters("match ip sport 0 3", "match ip6 sport 0 3"))
	},
}

// The rules come after those for the switch's own addresses, and before those for VRFs.
const guestNoForwardingScript = `ip -4 rule add priority 100 not iif lo blackhole
ip -6 rule add priority 100 not iif lo blackhole
nft 'add table bridge fault; add chain bridge fault f { type filter hook forward priority 0; policy drop; }'`

// dropFilters drop the UDP that matches as it leaves a port. That includes VXLAN, but not BFD.
func dropFilters(ipv4, ipv6 string) string {
	const filters = `qdisc replace dev $port clsact
filter add dev $port egress priority 100 protocol ip u32 match ip dport 3784 0xfffe action pass
filter add dev $port egress priority 100 protocol ip u32 match ip dport 4784 0xffff action pass
filter add dev $port egress priority 100 protocol ip u32 match ip protocol 17 0xff %s action drop
filter add dev $port egress priority 101 protocol ipv6 u32 match ip6 dport 3784 0xfffe action pass
filter add dev $port egress priority 101 protocol ipv6 u32 match ip6 dport 4784 0xffff action pass
filter add dev $port egress priority 101 protocol ipv6 u32 match ip6 protocol 17 0xff %s action drop`
	return fmt.Sprintf(filters, ipv4, ipv6)
}

// clearGuestFaultScript undoes guestFaults and a stuck route.
func (n *node) clearGuestFaultScript() string {
	const script = `nft 'add table bridge fault; delete table bridge fault'
for family in -4 -6; do ip $family rule delete priority 100 2>/dev/null || true; done
`
	const filters = "filter delete dev $port egress priority 100\nfilter delete dev $port egress priority 101"
	return script + lenientTC + forPorts(n.ports, filters)
}

// lenientTC runs all the commands of its input, of which some may find nothing to remove.
const lenientTC = "{ tc -force -batch - 2>/dev/null || true; }"

// forPorts returns a here document that has the lines once for each port, with its name
// for $port. One process then does it all, where a process is dear.
func forPorts(ports []port, lines string) string {
	var document strings.Builder
	document.WriteString(" <<PORTS\n")
	for _, port := range ports {
		document.WriteString(strings.ReplaceAll(lines, "$port", port.name) + "\n")
	}
	document.WriteString("PORTS\n")
	return document.String()
}
