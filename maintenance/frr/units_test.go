package frr

import (
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/driverkit"
	"github.com/daytwo/daytwo/maintenance/internal/frrconf"
)

const routedLinks = `[
{"ifname":"lo","link_type":"loopback","addr_info":[{"local":"127.0.0.1","prefixlen":8},{"local":"10.255.0.1","prefixlen":32}]},
{"ifname":"swp1","link_type":"ether","addr_info":[{"local":"10.0.0.0","prefixlen":31}]},
{"ifname":"swp2","link_type":"ether","master":"RED","linkinfo":{"info_slave_kind":"vrf"},"addr_info":[{"local":"10.1.0.0","prefixlen":31}]}]`

// routerWith returns a router that runs what it has saved, and has no BGP session.
func routerWith(config string) router {
	return router{
		running: frrconf.Parse(config),
		saved:   frrconf.Parse(config),
		file:    savedFile{path: "/etc/frr/frr.conf", text: config},
		links:   testenv.Must(parseLinks(driverkit.Command{Output: routedLinks})),
	}
}

const externalNeighbor = "router bgp 1\n no bgp ebgp-requires-policy\n neighbor a remote-as 2\n"

const isisDelay = "spf-delay-ietf init-delay 3000 short-delay 3000 long-delay 3000 holddown 10000 time-to-learn 500"

var editCases = []struct {
	name, config string
	want         []string
}{
	{
		name: "each OSPF instance that has an interface",
		config: "router ospf\n network 10.0.0.0/16 area 0\nexit\n" +
			"router ospf vrf RED\nexit\n" +
			"router ospf vrf BLUE\n network 0.0.0.0/0 area 0\nexit\n" +
			"interface swp2\n ip ospf area 0",
		want: []string{
			"ospf: router ospf > max-metric router-lsa administrative",
			"ospf: router ospf vrf RED > max-metric router-lsa administrative",
		},
	},
	{
		name:   "what the operator has set stays theirs",
		config: "router ospf\n network 10.0.0.0/16 area 0\n max-metric router-lsa admin\n redistribute bgp metric 9000000",
	},
	{
		name:   "OSPF's other max-metric is no drain",
		config: "router ospf\n network 10.0.0.0/16 area 0\n max-metric router-lsa on-startup 60",
		want:   []string{"ospf: router ospf > max-metric router-lsa administrative"},
	},
	{
		name: "OSPFv3 holds its routes before any cost changes, and leaves the loopback alone",
		config: "interface swp2\n ipv6 ospf6 area 0\n ipv6 ospf6 passive\nexit\n" +
			"router ospf6\n interface lo area 0.0.0.0\n interface swp1 area 0.0.0.0\nexit\n" +
			"interface swp1\n ipv6 ospf6 cost 7",
		want: []string{
			"ospf6: router ospf6 > timers throttle spf 2000 2000 5000",
			"ospf6: interface swp1 > ipv6 ospf6 cost 65535 < ipv6 ospf6 cost 7",
		},
	},
	{
		name:   "connected networks keep their metric",
		config: "router isis A\n redistribute ipv4 connected level-2\n redistribute ipv4 bgp level-2 metric 5 route-map metric",
		want: []string{
			"external: router isis A > redistribute ipv4 bgp level-2 route-map metric metric 8000000 < redistribute ipv4 bgp level-2 metric 5 route-map metric",
			"isis: router isis A > " + isisDelay,
		},
	},
	{
		name: "IS-IS holds its routes before any metric changes",
		config: "interface lo\n ip router isis A\nexit\n" +
			"interface swp1\n ip router isis A\n ipv6 router isis A\n isis metric 5\nexit\n" +
			"interface swp2\n ip router isis AB\n isis metric level-2 7\nexit\n" +
			"router isis A\nexit\n" +
			"router isis AB vrf RED\n metric-style narrow",
		want: []string{
			"isis: router isis A > " + isisDelay,
			"isis: router isis AB vrf RED > " + isisDelay,
			"isis: interface swp1 > isis metric 16777214 < isis metric 5",
			"isis: interface swp2 > isis metric level-1 61",
			"isis: interface swp2 > isis metric level-2 62 < isis metric level-2 7",
		},
	},
	{
		name:   "a map that does not exist goes on letting nothing through",
		config: externalNeighbor + " neighbor a default-originate route-map GONE\n neighbor a unsuppress-map GONE",
	},
	{
		name:   "a default route in a VRF",
		config: "router bgp 1 vrf RED\n neighbor a remote-as 2\n address-family ipv6 unicast\n  neighbor a default-originate",
		want: []string{
			"default-originate: router bgp 1 vrf RED > address-family ipv6 unicast > neighbor a default-originate route-map DAYTWO-1 < neighbor a default-originate",
		},
	},
	{
		name:   "a reflector that is not the next hop",
		config: "router bgp 1\n neighbor a remote-as 1\n neighbor a route-reflector-client\n neighbor a next-hop-self",
	},
}

// Each protocol's unit asks for just the statements that its drain needs, in a safe order.
func TestEdits(t *testing.T) {
	for _, c := range editCases {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, e := range routerWith(c.config).missingInRunning().edits {
				got = append(got, formatEdit(e))
			}
			expectEqual(t, c.want, got)
		})
	}
}

// An iBGP session gets a lower preference, and a shared AS gets the private filler.
// A session that is sent nothing gets no map.
func TestEachSessionGetsTheMapThatSuitsIt(t *testing.T) {
	const config = `frr version 8.4
router bgp 1
 neighbor RR peer-group
 neighbor RR remote-as 1
 neighbor inside peer-group RR
 neighbor silent remote-as 2
 neighbor disguised remote-as 7
 neighbor disguised local-as 7
 neighbor SHARED peer-group
 neighbor SHARED remote-as external
 neighbor shared peer-group SHARED
 neighbor SHARED route-map ALL out
 neighbor origin remote-as 2
 neighbor origin route-map ALL out
 neighbor origin allowas-in origin
 address-family l2vpn evpn
  neighbor SHARED allowas-in 1
 exit-address-family
exit
route-map ALL permit 1
`
	r := routerWith(config)
	got := map[string]string{}
	for _, a := range r.missingInSaved(r.saved).attachments {
		got[a.neighbor] = a.routeMap
	}
	want := map[string]string{
		"inside":    "DAYTWO-ibgp",
		"disguised": "DAYTWO-ibgp",
		"shared":    "DAYTWO-" + sharedASFiller + "-group-ALL",
		"origin":    "DAYTWO-1-own-ALL",
	}
	expectEqual(t, want, got)
}

func TestWhatCannotBeDrainedIsNamed(t *testing.T) {
	const reflector = "router bgp 1\n neighbor a remote-as 1\n neighbor a route-reflector-client\n neighbor a next-hop-self force\n neighbor a route-map MINE out\n"
	for _, c := range []struct{ name, config, want string }{
		{"RIP", externalNeighbor + "router rip", "rip"},
		{"OpenFabric", externalNeighbor + "router openfabric 1", "openfabric"},
		{"a confederation", externalNeighbor + " bgp confederation identifier 9", "confederation"},
		{"VRRP", externalNeighbor + "interface swp1\n vrrp 5", "VRRP"},
		{"several OSPF processes", "router ospf 2", "several processes"},
		{"a metric from a called map", "router ospf\n redistribute bgp route-map A\nroute-map A permit 1\n call B\nroute-map B permit 1\n call A\n set metric 3", "route-map sets"},
		{"a conditional IPv6 default in IS-IS", "router isis A\n default-information originate ipv6 level-2", "always"},
		{"a reflector's own policy that would wake", reflector, "MINE"},
		{"a level-1 area's default", "interface swp1\n ip router isis A\n isis circuit-type level-1\nexit\nrouter isis A", "attached bit"},
		{"no routing", "ip route 0.0.0.0/0 blackhole", "no BGP neighbour"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := routerWith(c.config).drainObstacle(); !strings.Contains(got, c.want) {
				t.Errorf("got %q, which does not name %q", got, c.want)
			}
		})
	}
	t.Run("a reflector whose policy applies already", func(t *testing.T) {
		expectEqual(t, "", routerWith(reflector+" "+allowOutboundPolicy+"\nroute-map MINE permit 1").drainObstacle())
	})
}

const drainedISIS = `interface swp1
 ip router isis A
 isis metric 16777214
exit
router isis A
 redistribute ipv4 bgp level-2 metric 42
exit
route-map DAYTWO-RECORD deny 1
 description format 2
exit
route-map DAYTWO-RECORD deny 2
 description external: router isis A > redistribute ipv4 bgp level-2 metric 8000000 < redistribute ipv4 bgp level-2
exit
route-map DAYTWO-RECORD deny 3
 description isis: interface swp1 > isis metric 16777214 < isis metric 5
exit
`

func TestAStatementThatWasChangedDuringTheDrainIsTheOperators(t *testing.T) {
	r := routerWith(drainedISIS)
	expectEqual(t, maintenance.DrainPartial, r.drainState())

	t.Run("an undrain leaves it", func(t *testing.T) {
		expectEqual(t, []string{"interface swp1", " isis metric 5", "exit"}, isisUnit.undrainStep(editsInEffect(r.running)).lines)
		expectEqual(t, nil, externalRouteUnit.undrainStep(editsInEffect(r.running)).lines)
	})
	t.Run("the other level of a metric is still undone", func(t *testing.T) {
		split := strings.Replace(drainedISIS, " isis metric 16777214\n", " isis metric level-1 16777214\n isis metric level-2 50\n", 1)
		expectEqual(t, []string{"interface swp1", " isis metric level-1 5", "exit"}, isisUnit.undrainStep(editsInEffect(frrconf.Parse(split))).lines)
	})
	t.Run("a further drain records it in place of the old", func(t *testing.T) {
		lines := recordEdits(r.running, r.missingInRunning().edits)
		var got []string
		for _, e := range recordedEdits(frrconf.Parse(drainedISIS + strings.Join(lines, "\n"))) {
			got = append(got, e.undo())
		}
		slices.Sort(got)
		expectEqual(t, []string{"isis metric 5", "no " + isisDelay, "redistribute ipv4 bgp level-2 metric 42"}, got)
	})
}

// A recorded statement that FRR does not show is undone only where FRR is known to hide it.
func TestAnAdditionThatFRRDoesNotShow(t *testing.T) {
	const config = `router ospf
exit
router ospf6
 timers throttle spf 10 20 300
exit
route-map DAYTWO-RECORD deny 2
 description ospf: router ospf > max-metric router-lsa administrative
exit
route-map DAYTWO-RECORD deny 3
 description ospf6: router ospf6 > timers throttle spf 2000 2000 5000
exit
`
	edits := editsInEffect(frrconf.Parse(config))
	t.Run("OSPF's is undone all the same", func(t *testing.T) {
		expectEqual(t, []string{"router ospf", " no " + ospfMaxMetric, "exit"}, ospfUnit.undrainStep(edits).lines)
	})
	t.Run("one that the operator has replaced is not", func(t *testing.T) {
		expectEqual(t, nil, ospf6Unit.undrainStep(edits).lines)
	})
}

func TestAnEditOfAnUnknownUnitIsNotForgotten(t *testing.T) {
	r := routerWith(strings.Replace(drainedISIS, "isis: ", "later: ", 1))
	if r.allows(maintenance.Claim{}) == nil {
		t.Error("an undrain would remove the record, and leave the edit")
	}
}

func FuzzEditsAreUndone(f *testing.F) {
	for _, c := range editCases {
		f.Add(c.config)
	}
	f.Add(drainedISIS)
	f.Add("neighbor a default-originate\nrouter bgp\n neighbor a remote-as 1\n neighbor a unsuppress-map\nrouter ospf\n redistribute metric")
	f.Fuzz(func(t *testing.T, config string) {
		r := routerWith(config)
		r.drainObstacle()
		r.drainState()
		r.file.withoutDrain(nil)
		if strings.Contains(config, mapPrefix) || strings.ContainsAny(config, "<>") {
			return
		}
		for _, e := range r.missingInRunning().edits {
			back, known := parseEdit(formatEdit(e))
			if !known || back.undo() != e.undo() || back.drained.Meaning() != e.drained.Meaning() {
				t.Errorf("%q reads back as %+v", formatEdit(e), back)
			}
		}
	})
}

func TestTheOperatorsOwnEndOfTransitIsReported(t *testing.T) {
	for _, c := range []struct {
		name, config string
		want         bool
	}{
		{"the overload bit", "router isis A\n set-overload-bit", true},
		{"an overloaded topology", "router isis A\n topology ipv6-unicast overload", true},
		{"a stub router", "router ospf6\n stub-router administrative", true},
		{"the overload bit at start-up only", "router isis A\n set-overload-bit on-startup 60", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectEqual(t, c.want, routerWith(c.config).noTransit() != "")
		})
	}
}

func TestReleasesThatForgetRouterMACsAreAHazard(t *testing.T) {
	const routed = "\nvrf RED\n vni 99\nexit-vrf"
	for _, c := range []struct {
		name, config string
		want         bool
	}{
		{"8.4", "frr version 8.4" + routed, true},
		{"8.4.4", "frr version 8.4.4" + routed, true},
		{"a build of 8.5.2", "frr version 8.5.2_git" + routed, true},
		{"8.4.5", "frr version 8.4.5" + routed, false},
		{"9.0.1", "frr version 9.0.1" + routed, false},
		{"10.0", "frr version 10.0" + routed, false},
		{"8.4.4 with only a bridged VNI", "frr version 8.4.4\nrouter bgp 1\n address-family l2vpn evpn\n  vni 10\n   rd 1:1", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectEqual(t, c.want, len(routerWith(c.config).hazards()) > 0)
		})
	}
}
