package frr_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/shell"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
)

// A view is what a neighbour of spine1 shows, with spine1 in service and drained.
type view struct {
	node, show         string
	inService, drained string // regular expressions
}

// A drainCase is the whole configuration of spine1 and its two leaves. spine1 has the
// addresses 10.0.0.1 on eth1, towards leaf1, and 10.0.0.5 on eth2, towards leaf2.
type drainCase struct {
	options frrtest.Options
	configs map[string]string
	views   []view
}

func bgpRouter(asn int, body string) string {
	const head = `frr defaults datacenter
bgp route-map delay-timer 1
router bgp %d
 no bgp network import-check
 coalesce-time 0
 neighbor ALL peer-group
 neighbor ALL timers connect 1
%s
exit
`
	return fmt.Sprintf(head, asn, body)
}

func bgpLeaf(asn int, spine, body string) string {
	return bgpRouter(asn, " neighbor "+spine+" peer-group ALL\n"+body)
}

const bothLeaves = " neighbor 10.0.0.0 peer-group ALL\n neighbor 10.0.0.4 peer-group ALL\n"

const (
	paths   = "show bgp ipv4 unicast"
	plain   = ` 64700 i`
	longer  = ` 64700 64700 64700 64700 i`
	toRoute = `[^\n/]*(\n [^\n/]*)?` // from a prefix to its attributes, which a long prefix puts on the next line
)

var bypassingRoutes = drainCase{
	configs: map[string]string{
		"spine1": bgpRouter(64700, " neighbor ALL remote-as external\n"+bothLeaves+` bgp conditional-advertisement timer 5
 address-family ipv4 unicast
  network 10.9.1.0/24
  network 10.9.2.0/24
  network 10.7.0.0/24
  aggregate-address 10.9.0.0/16 summary-only
  neighbor 10.0.0.0 advertise-map WHILE exist-map FIRST
  neighbor ALL default-originate
  neighbor ALL unsuppress-map FIRST
  neighbor 10.0.0.4 default-originate route-map IF-FIRST
 exit-address-family`) + `ip prefix-list FIRST seq 5 permit 10.9.1.0/24
route-map FIRST permit 10
 match ip address prefix-list FIRST
exit
ip prefix-list WHILE seq 5 permit 10.7.0.0/24
route-map WHILE permit 10
 match ip address prefix-list WHILE
 set metric 55
exit
route-map IF-FIRST permit 10
 match ip address prefix-list FIRST
 set metric 77
exit
`,
		"leaf1": bgpLeaf(65001, "10.0.0.1", " neighbor ALL remote-as external"),
		"leaf2": bgpLeaf(65002, "10.0.0.5", " neighbor ALL remote-as external"),
	},
	views: []view{
		{"leaf1", paths, `0\.0\.0\.0/0` + toRoute + ` 0` + plain, `0\.0\.0\.0/0` + toRoute + longer},
		{"leaf2", paths, `0\.0\.0\.0/0` + toRoute + ` 77 +0` + plain, `0\.0\.0\.0/0` + toRoute + ` 77 +0` + longer},
		{"leaf1", paths, `10\.9\.1\.0/24` + toRoute + ` 0` + plain, `10\.9\.1\.0/24` + toRoute + longer},
		{"leaf1", paths + " 10.9.2.0/24", "not in table", "not in table"},
		{"leaf1", paths, `10\.7\.0\.0/24` + toRoute + ` 55 +0` + plain, `10\.7\.0\.0/24` + toRoute + ` 55 +0` + longer},
	},
}

var sharedAS = drainCase{
	configs: map[string]string{
		"spine1": bgpRouter(64700, " neighbor ALL remote-as external\n"+bothLeaves+"  network 10.255.0.3/32\n  neighbor ALL allowas-in 1"),
		"leaf1":  bgpLeaf(65001, "10.0.0.1", " neighbor ALL remote-as external\n neighbor 10.0.0.3 peer-group ALL"),
		"spine2": bgpLeaf(64700, "10.0.0.2", " neighbor ALL remote-as external\n  neighbor ALL allowas-in 1"),
	},
	views: []view{{"spine2", paths, `10\.255\.0\.3/32` + toRoute + ` 65001` + plain, `10\.255\.0\.3/32` + toRoute + ` 65001 64700( \d+){3} i`}},
}

var ownPreference = drainCase{
	configs: map[string]string{
		"spine1": bgpRouter(64700, " neighbor ALL remote-as internal\n"+bothLeaves+` address-family ipv4 unicast
  network 10.9.1.0/24
  network 10.9.2.0/24
  neighbor ALL route-reflector-client
  neighbor 10.0.0.0 route-map PREFER out
  neighbor 10.0.0.4 default-originate
 exit-address-family`) + `ip prefix-list SECRET seq 5 permit 10.9.2.0/24
route-map PREFER deny 10
 match ip address prefix-list SECRET
exit
route-map PREFER permit 20
 set local-preference 300
exit
`,
		"leaf1": bgpLeaf(64700, "10.0.0.1", " neighbor ALL remote-as 64700"),
		"leaf2": bgpLeaf(64700, "10.0.0.5", " neighbor ALL remote-as 64700\n  network 10.8.0.0/24"),
	},
	views: []view{
		{"leaf1", paths + " 10.9.1.0/24", "localpref 300,", "localpref 0,"},
		{"leaf1", paths + " 10.9.2.0/24", "not in table", "not in table"},
		{"leaf1", paths + " 10.8.0.0/24", "localpref 100,", "localpref 100,"},
		{"leaf2", paths + " 10.9.2.0/24", "localpref 100,", "localpref 0,"},
		{"leaf2", paths + " 0.0.0.0/0", "localpref 100,", "localpref 0,"},
	},
}

var inlineReflector = drainCase{
	configs: map[string]string{
		"spine1": bgpRouter(64700, " neighbor ALL remote-as internal\n"+bothLeaves+"  neighbor ALL route-reflector-client\n  neighbor ALL next-hop-self force"),
		"leaf1":  bgpLeaf(64700, "10.0.0.1", " neighbor ALL remote-as internal"),
		"leaf2":  bgpLeaf(64700, "10.0.0.5", " neighbor ALL remote-as internal\n  network 10.8.0.0/24"),
	},
	views: []view{{"leaf1", paths + " 10.8.0.0/24", "localpref 100,", "localpref 0,"}},
}

func igpRouter(id int, ospf, ospf6, isis string) string {
	const routers = `router ospf
 ospf router-id 1.1.1.%[1]d
 timers throttle lsa all 0
 timers lsa min-arrival 0
%[2]s
exit
router ospf6
 ospf6 router-id 1.1.1.%[1]d
 timers lsa min-arrival 0
%[4]s
exit
router isis LAB
 lsp-gen-interval 1
 is-type level-2-only
 net 49.0001.0000.0000.000%[1]d.00
%[3]s
exit
interface lo
 ip ospf area 0
 ipv6 ospf6 area 0
 ip router isis LAB
exit
`
	const port = `interface %s
 ip ospf area 0
 ip ospf network point-to-point
 ip ospf hello-interval 1
 ip ospf retransmit-interval 1
 ipv6 ospf6 area 0
 ipv6 ospf6 network point-to-point
 ipv6 ospf6 hello-interval 1
 ipv6 ospf6 retransmit-interval 1
 ip router isis LAB
 isis network point-to-point
 isis hello-interval 1
 isis csnp-interval 1
exit
`
	config := fmt.Sprintf(routers, id, ospf, isis, ospf6) + fmt.Sprintf(port, "eth1")
	if ospf != "" {
		config += fmt.Sprintf(port, "eth2") + "interface eth2\n ipv6 ospf6 cost 25\n isis metric 30\nexit\n"
	}
	return config
}

const spineLSP = "show isis database detail spine1.00-00"

var externalRoutes = drainCase{
	options: frrtest.Options{Design: frrtest.OSPF, Daemons: []string{"isisd", "staticd"}},
	configs: map[string]string{
		"spine1": "ip route 10.9.1.0/24 blackhole\nipv6 route 2001:db8:9::/48 blackhole\n" + igpRouter(3,
			" redistribute static metric-type 1 metric 5\n default-information originate always",
			" timers throttle spf 10 20 300\n redistribute static\n default-information originate always",
			" redistribute ipv4 static level-2\n default-information originate ipv4 level-2 always metric 7"),
		"leaf1": igpRouter(1, "", "", ""),
		"leaf2": igpRouter(2, "", "", ""),
	},
	views: []view{
		{"leaf1", "show ip ospf route", `10\.255\.0\.2/32 +\[20\]`, `10\.255\.0\.2/32 +\[65545\]`},
		{"leaf1", "show ip ospf route", `10\.255\.0\.3/32 +\[10\]`, `10\.255\.0\.3/32 +\[10\]`},
		{"leaf1", "show ip ospf route", `10\.9\.1\.0/24 +\[15\]`, `10\.9\.1\.0/24 +\[8000010\]`},
		{"leaf1", "show ip ospf route", `0\.0\.0\.0/0 +\[10/1\]`, `0\.0\.0\.0/0 +\[10/8000000\]`},
		{"leaf1", "show ipv6 route ospf6", `:2/128 \[110/(35|45)\]`, `:2/128 \[110/655\d\d\]`},
		{"leaf1", "show ipv6 route ospf6", `:3/128 \[110/[12]0\]`, `:3/128 \[110/[12]0\]`},
		{"spine1", "show ipv6 route ospf6", `:1/128 \[110/[12]0\]`, `:1/128 \[110/655\d\d\]`},
		{"leaf1", "show ipv6 ospf6 database as-external detail", `(?s)Metric: +\d\d?\n.*Metric: +\d\d?\n`, `(?s)Metric: 8000000.*Metric: 8000000`},
		{"leaf1", spineLSP, `0001\.00 \(Metric: 10\)`, `0001\.00 \(Metric: 16777214\)`},
		{"leaf1", spineLSP, `0002\.00 \(Metric: 30\)`, `0002\.00 \(Metric: 16777214\)`},
		{"leaf1", "show ip route isis", `10\.255\.0\.2/32 \[115/\d\d\]`, `10\.255\.0\.2/32 \[115/1677\d+\]`},
		{"leaf1", spineLSP, `10\.9\.1\.0/24 \(Metric: 0\)`, `10\.9\.1\.0/24 \(Metric: 8000000\)`},
		{"leaf1", spineLSP, `0\.0\.0\.0/0 \(Metric: 7\)`, `0\.0\.0\.0/0 \(Metric: 8000000\)`},
	},
}

// expectViews waits until the neighbours show spine1 in a drain state.
func (l lab) expectViews(views []view, state maintenance.DrainState) {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), time.Minute)
	defer cancel()
	for _, v := range views {
		want := regexp.MustCompile(v.inService)
		if state == maintenance.DrainFull {
			want = regexp.MustCompile(v.drained)
		}
		for {
			shown := l.exec(v.node, "vtysh -c "+shell.Quote(v.show)+" || true") + "\n"
			if want.MatchString(shown) {
				break
			}
			if ctx.Err() != nil {
				l.t.Fatalf("with the drain %s, %q on %s must match %s:\n%s", state, v.show, v.node, want, shown)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	if unsaved := l.expectDrain("spine1", state).Unsaved; len(unsaved) > 0 {
		l.t.Errorf("with the drain %s, these count as unsaved: %q", state, unsaved)
	}
}

func TestNeighborsSeeEachDrainAndItsEnd(t *testing.T) {
	cases := map[string]drainCase{
		"routes that bypass outbound maps":    bypassingRoutes,
		"a shared AS":                         sharedAS,
		"iBGP":                                ownPreference,
		"a reflector in the path":             inlineReflector,
		"OSPF and IS-IS with external routes": externalRoutes,
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testDrainCase(start(t, 2, c.options), c)
		})
	}
}

func testDrainCase(l lab, c drainCase) {
	for _, d := range l.Fabric.Devices {
		l.save(d.Name, "hostname "+d.Name+"\nno zebra nexthop kernel enable\n"+c.configs[d.Name])
		l.reboot(d.Name)
	}
	l.expectViews(c.views, maintenance.DrainNone)
	running := l.running("spine1")
	saved := l.saved("spine1")
	config := strings.Join(l.observe("spine1").Config, "\n")

	l.drain("spine1")
	l.expectViews(c.views, maintenance.DrainFull)
	l.same("the snapshot's configuration", config, strings.Join(l.observe("spine1").Config, "\n"))
	l.undrain("spine1")
	l.expectViews(c.views, maintenance.DrainNone)
	l.same("the running configuration", running, l.running("spine1"))
	l.same("the saved file", saved, l.saved("spine1"))

	// The drain must outlast a reboot, and be undone also after somebody's "write memory".
	l.exec("spine1", "vtysh -c 'write memory'")
	saved = l.saved("spine1")
	l.drain("spine1")
	l.reboot("spine1")
	l.expectViews(c.views, maintenance.DrainFull)
	l.exec("spine1", "vtysh -c 'write memory'")
	l.undrain("spine1")
	l.expectViews(c.views, maintenance.DrainNone)
	l.same("the running configuration after a reboot", running, l.running("spine1"))
	l.same("the saved file after write memory", saved, l.saved("spine1"))
}
