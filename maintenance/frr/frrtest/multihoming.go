//go:build linux

package frrtest

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// The designs with EVPN multihoming, which run in user-mode Linux. Each segment is a
// plain host with an 802.3ad bond to its leaves, which are VTEPs over eBGP.
const (
	// EVPNMultihoming has all hosts in one bridged VNI.
	EVPNMultihoming Design = "evpn-mh"
	// EVPNMultihomingRouted has a subnet for each host, with an anycast gateway, and routes
	// between them in the VRF "tenant". Half of its traffic is between addresses behind the
	// hosts, which only EVPN type 5 routes lead to.
	EVPNMultihomingRouted Design = "evpn-mh-routed"
)

// multihoming builds either design.
type multihoming struct{ routed bool }

func multihomingBlueprint(name Design) blueprint {
	m := multihoming{routed: name == EVPNMultihomingRouted}
	return blueprint{
		name:       name,
		rate:       200,
		needsGuest: true,
		coldBoot:   true,
		kernel:     m.kernel,
		config:     m.config,
		traffic:    m.traffic,
		converged:  m.converged,
		faults: map[BadImage]fault{
			LostConfig: lostStatement("router bgp", "no coalesce-time 0"),
			LostEVPN:   lostEVPN,
		},
	}
}

// A rack is the host of a segment, as its leaves know it.
type rack struct {
	*place
	number int // from 1 to maxNodes
}

func rackOf(host *place) rack {
	return rack{place: host, number: host.index + 1}
}

func (r rack) bond() string {
	return fmt.Sprint("bond", r.number)
}

// systemMAC is what all the rack's leaves call themselves in LACP. It is also part of the ESI.
func (r rack) systemMAC() string {
	return fmt.Sprintf("44:38:39:ff:00:%02x", r.number)
}

// inSubnet returns an address in the rack's own subnet, which the routed design has.
func (r rack) inSubnet(last int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 253, byte(r.number), byte(last)})
}

// The ends of addresses in a rack's subnet. A leaf has its own number there.
const (
	hostInSubnet    = 200
	gatewayInSubnet = 254
)

// Each VLAN has the VNI of its number.
const (
	bridgedVLAN = 1000 // in the routed design, a rack's number is added
	tenantVLAN  = 4000 // for routed traffic between leaves
	gatewayMAC  = "44:38:39:ff:ff:01"
)

func (m multihoming) vlan(r rack) int {
	if m.routed {
		return bridgedVLAN + r.number
	}
	return bridgedVLAN
}

func (m multihoming) traffic(host *place) []netip.Addr {
	if m.routed {
		return []netip.Addr{rackOf(host).inSubnet(hostInSubnet), host.loopback()}
	}
	return []netip.Addr{host.overlayAddress()}
}

// A setup gathers the commands of ip and bridge, so that few processes run them.
type setup struct {
	devices, vlans, last strings.Builder
}

func (s *setup) script() string {
	const script = "ip -batch - <<END\n%sEND\nbridge -batch - <<END\n%sEND\nip -batch - <<END\n%sEND\n"
	return fmt.Sprintf(script, &s.devices, &s.vlans, &s.last)
}

// An interface answers ARP only for its own addresses, so that the gateway's has the shared MAC.
const arpScript = "echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore\n"

func (m multihoming) kernel(p *place) string {
	var s setup
	if p.host {
		m.setUpHost(&s, rackOf(p))
		return s.script()
	}

	fmt.Fprintf(&s.devices, "address add %s/32 dev lo\n", p.loopback())
	for _, port := range p.fabricPorts() {
		fmt.Fprintf(&s.devices, "address add %s/31 dev %s\n", port.own, port.name)
		fmt.Fprintf(&s.last, "link set dev %s mtu 9000 up\n", port.name)
	}
	if len(p.hostPorts()) > 0 {
		m.setUpLeaf(&s, p)
	}
	return udevScript + arpScript + s.script()
}

const bondOptions = "type bond mode 802.3ad lacp_rate fast miimon 100 xmit_hash_policy layer3+4"

func (m multihoming) setUpHost(s *setup, r rack) {
	fmt.Fprintf(&s.devices, "link add bond0 address 02:00:00:00:0a:%02x %s\n", r.number, bondOptions)
	for _, port := range r.ports {
		fmt.Fprintf(&s.devices, "link set dev %[1]s down\nlink set dev %[1]s master bond0\n", port.name)
	}
	fmt.Fprintf(&s.devices, "link set dev bond0 up\naddress add %s/24 dev bond0\n", m.traffic(r.place)[0])
	if m.routed {
		fmt.Fprintf(&s.last, "address add %s/32 dev lo\n", r.loopback())
		fmt.Fprintf(&s.last, "route add default via %s\n", r.inSubnet(gatewayInSubnet))
	}
}

// remembered is how long a leaf trusts what it has learnt of a host, which is longer than a lab runs.
const remembered = 4 * time.Hour

func (m multihoming) setUpLeaf(s *setup, p *place) {
	fmt.Fprintf(&s.devices, "link add br0 up address 02:00:00:00:01:%02x type bridge vlan_filtering 1 vlan_default_pvid 0 mcast_snooping 0\n", p.index+1)
	fmt.Fprintf(&s.devices, "link set dev br0 type bridge ageing_time %d\n", remembered/(10*time.Millisecond))
	s.addVNI(p, bridgedVLAN)
	if m.routed {
		s.devices.WriteString("link add tenant up type vrf table 10\n")
		s.addVNI(p, tenantVLAN)
		s.addSVI(tenantVLAN)
		// The VRF keeps the VNI that all segments share, though no traffic uses it. Without
		// one, FRR 8.4 forgets a remote leaf's MAC for good when the best path changes.
		s.addSVI(bridgedVLAN)
		fmt.Fprintf(&s.devices, "address add %s/24 dev vlan%d\n", p.overlayAddress(), bridgedVLAN)
	}

	for _, port := range p.hostPorts() {
		r := rackOf(port.far)
		if m.routed {
			s.addVNI(p, m.vlan(r))
			s.addSVI(m.vlan(r))
			s.addGateway(p, r, m.vlan(r))
			fmt.Fprintf(&s.vlans, "vlan add dev %s vid %d\n", r.bond(), bridgedVLAN)
		}
		fmt.Fprintf(&s.devices, "link add %s master br0 %s ad_actor_system %s\n", r.bond(), bondOptions, r.systemMAC())
		fmt.Fprintf(&s.vlans, "vlan add dev %s vid %d pvid untagged\n", r.bond(), m.vlan(r))
		fmt.Fprintf(&s.last, "link set dev %[1]s down\nlink set dev %[1]s master %[2]s\nlink set dev %[2]s up\n", port.name, r.bond())
	}
}

// Linux keeps one route for each remote VTEP, so that every flow would take the same
// spine. It routes each packet afresh if the tunnel sets a type of service.
const vniCommands = `link add vni%[1]d master br0 type vxlan id %[1]d local %[2]s dstport 4789 nolearning tos 0x20
link set dev vni%[1]d type bridge_slave learning off neigh_suppress on
link set dev vni%[1]d up
`

func (s *setup) addVNI(p *place, vlan int) {
	fmt.Fprintf(&s.devices, vniCommands, vlan, p.loopback())
	fmt.Fprintf(&s.vlans, "vlan add dev vni%[1]d vid %[1]d pvid untagged\n", vlan)
}

func (s *setup) addSVI(vlan int) {
	fmt.Fprintf(&s.devices, "link add link br0 name vlan%[1]d up master tenant type vlan id %[1]d\n", vlan)
	fmt.Fprintf(&s.vlans, "vlan add dev br0 vid %d self\n", vlan)
}

// addGateway gives the leaf an address of its own beside the anycast one. It must ask ARP
// from there, since the host's answer may go to any of its leaves.
func (s *setup) addGateway(p *place, r rack, vlan int) {
	fmt.Fprintf(&s.devices, "address add %s/24 dev vlan%d\n", r.inSubnet(p.index+1), vlan)
	fmt.Fprintf(&s.devices, "link add link vlan%[1]d name gateway%[1]d up address %[2]s master tenant type macvlan mode private\n", vlan, gatewayMAC)
	fmt.Fprintf(&s.devices, "address add %s/24 dev gateway%d metric 1024\n", r.inSubnet(gatewayInSubnet), vlan)
	// FRR withdraws the route of a segment's host whose ARP entry has gone stale, and a
	// change of best path at that time has the other leaves forget this one's MAC.
	fmt.Fprintf(&s.devices, "ntable change name arp_cache dev vlan%d base_reachable %d delay_probe 100\n", vlan, remembered.Milliseconds())
	fmt.Fprintf(&s.vlans, "fdb replace %s dev br0 vlan %d self local\n", gatewayMAC, vlan)
	fmt.Fprintf(&s.last, "route add %s/32 via %s dev vlan%d vrf tenant\n", r.loopback(), r.inSubnet(hostInSubnet), vlan)
}

// The hold time is long because the guest's one processor may keep a keepalive waiting.
const multihomingRouterConfig = `bgp route-map delay-timer 1
router bgp %[1]d
 bgp router-id %[2]s
 bgp bestpath as-path multipath-relax
 coalesce-time 0
 neighbor FABRIC peer-group
 neighbor FABRIC remote-as external
 neighbor FABRIC timers 3 30
 neighbor FABRIC timers connect 1
%[3]s address-family ipv4 unicast
  network %[2]s/32
 exit-address-family
%[4]s
exit
`

const tenantRouterConfig = `router bgp %d vrf tenant
 bgp router-id %s
 bgp bestpath as-path multipath-relax
 address-family ipv4 unicast
  redistribute connected
  redistribute kernel
 exit-address-family
 address-family l2vpn evpn
  advertise ipv4 unicast
 exit-address-family
exit
`

func (m multihoming) config(p *place) string {
	if p.host {
		return ""
	}
	var c strings.Builder
	c.WriteString(baseConfig(p))
	vtep := len(p.hostPorts()) > 0
	if vtep {
		c.WriteString(segmentsConfig(p))
	}
	if vtep && m.routed {
		fmt.Fprintf(&c, "vrf tenant\n vni %d\nexit-vrf\n", tenantVLAN)
	}

	var neighbors strings.Builder
	for _, port := range p.fabricPorts() {
		fmt.Fprintf(&neighbors, " neighbor %s peer-group FABRIC\n", port.peer)
	}
	family := " address-family l2vpn evpn\n  neighbor FABRIC activate\n"
	if vtep {
		family += "  advertise-all-vni\n"
	}
	fmt.Fprintf(&c, multihomingRouterConfig, p.asn, p.loopback(), &neighbors, family+" exit-address-family")
	if vtep && m.routed {
		fmt.Fprintf(&c, tenantRouterConfig, p.asn, p.loopback())
	}
	return c.String()
}

// segmentsConfig has no start-up delay, with which FRR would hold the bonds down for three
// minutes. Only the routes to a segment's hosts use the kernel's nexthop groups, since
// those of the underlay would stay a member short after a spine's reboot.
func segmentsConfig(p *place) string {
	var c strings.Builder
	c.WriteString("zebra nexthop kernel enable\nzebra nexthop proto only\nevpn mh startup-delay 0\n")
	for _, port := range p.fabricPorts() {
		fmt.Fprintf(&c, "interface %s\n evpn mh uplink\nexit\n", port.name)
	}
	for _, port := range p.hostPorts() {
		r := rackOf(port.far)
		fmt.Fprintf(&c, "interface %s\n evpn mh es-id 1\n evpn mh es-sys-mac %s\nexit\n", r.bond(), r.systemMAC())
	}
	return c.String()
}

// LACP's state of a member that is in step with its partner, collects and distributes.
const lacpActiveScript = `[ "$(ip -d link show type bond_slave | grep -c 'ad_actor_oper_port_state 63 .*ad_partner_oper_port_state 63 ')" = %d ]
`

func (m multihoming) converged(p *place, hosts []*place) string {
	if p.host {
		return fmt.Sprintf(lacpActiveScript, len(p.ports))
	}
	script := "set +x\nroutes=$(ip route show table all)\nnexthops=$(ip nexthop show)\n"
	for _, host := range hosts {
		local := slices.ContainsFunc(host.ports, func(to port) bool { return to.far == p })
		for _, port := range host.ports {
			vtep := port.far.loopback()
			switch {
			case port.far == p:
			case len(p.hostPorts()) == 0:
				script += containsScript("$routes", vtep.String()+" ")
			case m.routed && !local:
				script += containsScript("$routes", fmt.Sprintf("via %s dev vlan%d ", vtep, tenantVLAN))
			default:
				script += containsScript("$nexthops", fmt.Sprintf("via %s ", vtep))
			}
		}
	}
	// vtysh is slow to start, so it is asked last.
	return script + establishedScript("l2vpn evpn", len(p.fabricPorts()))
}

func containsScript(text, part string) string {
	return fmt.Sprintf("case %s in *'%s'*) ;; *) echo 'still missing: %[2]s'; exit 1 ;; esac\n", text, part)
}
