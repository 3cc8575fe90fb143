//go:build linux

package frrtest

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// A Design is a way to route a fabric. The zero value is eBGP on numbered links, with
// hosts that are BGP routers.
type Design string

// The designs. Unless it says otherwise, each segment is one host, which is a router with
// a link to each of the segment's switches and carries nobody else's traffic.
const (
	// EBGP is the name of the zero value.
	EBGP Design = "ebgp"
	// EBGPUnnumbered has eBGP sessions between IPv6 link-local addresses.
	EBGPUnnumbered Design = "ebgp-unnumbered"
	// OSPF has OSPFv2 and OSPFv3 with BFD, and no BGP. Half of its traffic is IPv6.
	OSPF Design = "ospf"
	// ISIS has one level-2 area of IS-IS, and no BGP.
	ISIS Design = "isis"
	// EVPNOverEBGP has leaves that are VTEPs, each with a plain host, over unnumbered eBGP.
	EVPNOverEBGP Design = "evpn-ebgp"
	// EVPNOverOSPF has the same leaves over unnumbered OSPF. The spines reflect iBGP routes.
	EVPNOverOSPF Design = "evpn-ospf"
	// DefaultRoutes has leaves that give their hosts only a default route, and give the
	// spines an aggregate for each host, with one of its routes unsuppressed.
	DefaultRoutes Design = "default-routes"
	// SharedAS has one AS for all leaves, which accept it with "allowas-in 1".
	SharedAS Design = "shared-as"
)

// A blueprint is all that the lab knows of a design. Its scripts run as root on one node,
// and are asked of hosts as of switches. A function that a design does not need is nil.
type blueprint struct {
	name Design
	// rate is the packets a second that a host can send. Zero means defaultRate.
	rate int
	// needsGuest says that the design needs bonds or VRFs, which many kernels lack.
	needsGuest bool
	// coldBoot has a reboot lose the kernel's devices, and run kernel again with the ports down.
	coldBoot bool
	// singleHomed gives each leaf of a segment a host of its own, so that no such leaf
	// can go out without loss.
	singleHomed bool
	// ipv6 leaves IPv6 on.
	ipv6 bool

	// adjust changes the places, such as their AS numbers, before anything is built.
	adjust func(places []*place)
	// kernel is the script that makes a node's addresses and devices. Its ports are up.
	kernel func(p *place) string
	// config is a node's frr.conf, from which its daemons follow. With "" it runs no FRR.
	config func(p *place) string
	// traffic lists a host's addresses. Each sends to the next host's address in the same position.
	traffic func(host *place) []netip.Addr
	// converged is a script that fails until the node has its neighbours and routes.
	converged func(p *place, hosts []*place) string
	// unprobed trusts converged alone, and does not wait for packets to get through.
	unprobed bool

	// powerOff runs once the node is silent and FRR has been killed. powerOn runs before
	// FRR starts, while the node is still silent.
	powerOff, powerOn func(p *place) string
	// faults are the scripts of the bad images that the design has beside commonFaults.
	faults map[BadImage]fault
}

const defaultRate = 2000

// blueprints lists every design.
func blueprints() []blueprint {
	return []blueprint{
		ebgpBlueprint(false),
		unnumberedBlueprint(),
		ospfBlueprint(),
		isisBlueprint(),
		evpnOverEBGPBlueprint(),
		evpnOverOSPFBlueprint(),
		defaultRoutesBlueprint(),
		sharedASBlueprint(),
		multihomingBlueprint(EVPNMultihoming),
		multihomingBlueprint(EVPNMultihomingRouted),
	}
}

// Designs lists every design.
func Designs() []Design {
	var names []Design
	for _, b := range blueprints() {
		names = append(names, b.name)
	}
	return names
}

// blueprint returns the zero value if there is no such design.
func (d Design) blueprint() blueprint {
	for _, b := range blueprints() {
		if b.name == cmp.Or(d, EBGP) {
			return b
		}
	}
	return blueprint{}
}

// Rate is how many packets a second each host of the design can be asked to send.
func (d Design) Rate() int {
	return cmp.Or(d.blueprint().rate, defaultRate)
}

// Validate reports a design that does not exist.
func (d Design) Validate() error {
	if d != "" && !slices.Contains(Designs(), d) {
		return fmt.Errorf("there is no design %q; the designs are %v", d, Designs())
	}
	return nil
}

// scriptFor returns the script that an optional part of a blueprint has for a node.
func scriptFor(part func(*place) string, p *place) string {
	if part == nil {
		return ""
	}
	return part(p) + "\n"
}
