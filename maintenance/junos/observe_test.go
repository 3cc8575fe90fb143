package junos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	m "github.com/daytwo/daytwo/maintenance"
)

// fullConfig configures everything that the driver asks about only when it is configured.
const fullConfig = baseConfig + `
set interfaces ae0 aggregated-ether-options lacp active
set interfaces ae0 unit 0 family ethernet-switching
set interfaces et-0/0/1 unit 0 family ethernet-switching
set protocols pim
set routing-instances red protocols pim`

// usersPackets is what the machine takes users' traffic to be.
func usersPackets(s m.Snapshot) m.Packets {
	users := m.Packets{In: -s.Own.In, Out: -s.Own.Out}
	for _, port := range s.Ports {
		users.In += port.InPackets
		users.Out += port.OutPackets
	}
	return users
}

// The ports' counts, less the switch's own packets, are exactly the users' packets that the fake has carried.
func TestPortsLessOwnIsUsersTraffic(t *testing.T) {
	for name, traffic := range map[string]fakeTraffic{
		"only BFD":          {own: 3200},
		"a small flow":      {own: 3200, users: 40},
		"a silent loss":     {own: 3200, users: 1e6, losesAll: true},
		"an odd own amount": {own: 7, users: 1e6},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.traffic = traffic
			now := f.observe(t, leaf)
			want := m.Packets{In: f.traffic.usersIn, Out: f.traffic.usersOut}
			if got := usersPackets(now); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

// A protocol that the driver cannot read is listed as unread, but only where it is configured.
func TestProtocolsThatAreNotReadAreListed(t *testing.T) {
	for statement, fact := range map[string]m.Fact{
		"set protocols ospf":                       m.FactAdjacencies,
		"set protocols isis":                       m.FactAdjacencies,
		"set protocols bgp bfd-liveness-detection": m.FactBFD,
	} {
		t.Run(statement, func(t *testing.T) {
			without := newFake(t, baseConfig).observe(t, leaf)
			with := newFake(t, baseConfig+"\n"+statement).observe(t, leaf)
			if without.Unread[fact] != "" || with.Unread[fact] != m.NeverRead {
				t.Errorf("unread without it: %v; with it: %v", without.Unread, with.Unread)
			}
		})
	}
}

func TestSkewCoversASlowAnswer(t *testing.T) {
	const delay = 20 * time.Millisecond
	f := newFake(t, baseConfig)
	f.cut = func(rpc string) bool {
		if rpc == "get-pfe-statistics" {
			time.Sleep(delay)
		}
		return false
	}
	if skew := f.observe(t, leaf).Skew; skew < counterAge+delay {
		t.Errorf("the skew is only %s", skew)
	}
}

func TestEveryTierIsReadAlike(t *testing.T) {
	for _, tier := range []m.Tier{m.Leaf, m.Spine} {
		t.Run(string(tier), func(t *testing.T) {
			now := newFake(t, fullConfig).observe(t, m.Device{Name: "a", Tier: tier})
			got := m.Snapshot{
				LAGs: now.LAGs, Segments: now.Segments, SingleHomed: now.SingleHomed,
				MACs: now.MACs, PIMNeighbors: now.PIMNeighbors, VTEPs: now.VTEPs, Unread: now.Unread,
			}
			want := m.Snapshot{
				LAGs:         []m.LAG{{Name: "ae0", Members: 1, Active: 1}},
				Segments:     []m.Attachment{{ID: "00:01", Port: "ae0.0", Up: true}, {ID: "00:02", Port: "ae1"}},
				SingleHomed:  []string{"et-0/0/1"},
				MACs:         12,
				PIMNeighbors: 2,
				VTEPs:        []string{"10.255.0.2", "10.255.0.3"},
				Unread:       map[m.Fact]string{},
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAFactThatIsNotReadIsUnread(t *testing.T) {
	denied := rpcError("error", "permission denied")
	discards := nest("pfe-hardware-discard-statistics", leafOf("fabric-discard", 0))
	barePort := nest("physical-interface", nest("name", "et-0/0/0"), nest("oper-status", "up"), nest("traffic-statistics", leafOf("input-packets", 1)))
	for _, c := range []struct {
		name, config, rpc, reply string
		want                     string // the facts, sorted
		never                    bool
	}{
		{name: "no configuration", rpc: "get-configuration", reply: denied, want: "adjacencies bfd config drain lags macs pim_neighbors segments single_homed vteps"},
		{name: "no history", rpc: "get-commit-information", reply: "<ok/>", want: "drain unsaved"},
		{name: "no version", rpc: "get-software-information", reply: "<software-information/>", want: "model version"},
		{name: "a bare engine", rpc: "get-route-engine-information", reply: "<route-engine/>", want: "boot load"},
		{name: "no interfaces", rpc: "get-interface-information", reply: denied, want: "ports single_homed"},
		{name: "a port with one counter", rpc: "get-interface-information", reply: barePort, want: "ports"},
		{name: "no PFE", rpc: "get-pfe-statistics", reply: denied, want: "drops own"},
		{name: "no discards", rpc: "get-pfe-statistics", reply: nest("pfe-statistics pfe-local-traffic-statistics pfe-input-packets", "1"), want: "drops"},
		{name: "no local packets", rpc: "get-pfe-statistics", reply: nest("pfe-statistics", discards), want: "own", never: true},
		{name: "a session with no families", rpc: "get-bgp-neighbor-information", reply: nest("bgp-information", fakePeer("10.0.0.1", "Established")), want: "peers"},
		{name: "a table with no count", rpc: "get-route-summary-information", reply: nest("route-table table-name", "bgp.evpn.0"), want: "evpn_routes"},
		{name: "no LACP", rpc: "get-lacp-interface-information", reply: denied, want: "lags"},
		{name: "no PIM", rpc: "get-pim-neighbors-information", reply: denied, want: "pim_neighbors"},
		{name: "no EVPN", rpc: "get-evpn-instance-information", reply: denied, want: "segments vteps"},
		{name: "no MACs", rpc: "get-ethernet-switching-table-information", reply: denied, want: "macs"},
		{name: "bridge domains", config: "set bridge-domains", want: "macs", never: true},
		{name: "ephemeral databases", config: "set system configuration-database ephemeral", want: "unsaved", never: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, fullConfig+"\n"+c.config)
			f.replies[c.rpc] = c.reply
			unread := f.observe(t, leaf).Unread
			if got := fmt.Sprint(slices.Sorted(maps.Keys(unread))); got != "["+c.want+"]" {
				t.Errorf("unread: %v, want %s", unread, c.want)
			}
			for fact, why := range unread {
				if why == "" || (why == m.NeverRead) != c.never {
					t.Errorf("%s: %q", fact, why)
				}
			}
		})
	}
}

func TestADerivedESIThatIsNotShownIsUnreadWhileItsLinkIsUp(t *testing.T) {
	config := tree{strings.Fields("interfaces ae2 esi auto-derive type-1-lacp")}
	for _, up := range []bool{true, false} {
		t.Run(fmt.Sprint("up ", up), func(t *testing.T) {
			now := m.Snapshot{Unread: map[m.Fact]string{}}
			addUnreportedSegments(config, map[string]bool{"ae2": up}, &now)
			if _, unread := now.Unread[m.FactSegments]; unread != up {
				t.Errorf("got %+v", now.Unread)
			}
		})
	}
}

func TestPeersHaveTheirPortsAndFamilies(t *testing.T) {
	f := newFake(t, baseConfig+`
set interfaces et-0/0/1 unit 0 family inet address 10.0.1.0/31
set interfaces ae2 unit 5 family inet address 10.0.1.0/31
set interfaces et-0/0/2 unit 0 family inet6 address 2001:db8::/127
set interfaces em0 unit 0 family inet address 10.255.0.9/16
set routing-instances red interface ae2.5
set protocols bgp group UNDERLAY neighbor 10.0.9.1 shutdown`)
	families := func(names string) string { return nest("bgp-option-information address-families", names) }
	f.replies["get-bgp-neighbor-information"] = nest("bgp-information",
		fakePeer("10.0.0.1+179", "Established", nest("local-interface-name", "et-0/0/0.0"),
			families("inet-unicast evpn"), nest("nlri-type-session", "inet-unicast"), fakeRIB("inet.0", 4)),
		fakePeer("10.0.1.1", "Active"),
		fakePeer("10.0.1.1+179", "Established", nest("peer-cfg-rti", "red"), nest("nlri-type-session", "inet-unicast"), fakeRIB("red.inet.0", 2)),
		fakePeer("2001:db8::1", "Connect"),
		fakePeer("10.255.0.2", "Active", families("evpn")),
		fakePeer("10.0.9.1", "Idle"))
	want := []m.Peer{
		{
			Address: "10.0.0.1", Established: true, Prefixes: 4, Port: "et-0/0/0",
			Families: []m.Family{{Name: "ipv4 unicast", Up: true, Prefixes: 4}, {Name: "l2vpn evpn"}},
		},
		{Address: "10.0.1.1", Port: "et-0/0/1", Families: []m.Family{{Name: "ipv4 unicast"}}},
		{Address: "10.0.1.1", Established: true, Prefixes: 2, Port: "ae2", Families: []m.Family{{Name: "ipv4 unicast", Up: true, Prefixes: 2}}},
		{Address: "2001:db8::1", Port: "et-0/0/2", Families: []m.Family{{Name: "ipv6 unicast"}}},
		{Address: "10.255.0.2", Families: []m.Family{{Name: "l2vpn evpn"}}},
	}
	if diff := cmp.Diff(want, f.observe(t, leaf).Peers); diff != "" {
		t.Error(diff)
	}
}

// Neither the drain nor a new version changes a snapshot's configuration, but a lost statement does.
func TestConfigShowsOnlyWhatTheOperatorWouldMiss(t *testing.T) {
	const last = "system host-name leaf1"
	f := newFake(t, baseConfig+"\nset protocols bgp group EMPTY\nset "+last)
	before := f.observe(t, leaf).Config
	if !slices.Contains(before, "protocols bgp group EMPTY") || !slices.Contains(before, last) {
		t.Fatalf("statements are missing:\n%s", strings.Join(before, "\n"))
	}
	must(t, f.driver(t).Drain(asRun(t, "first", ""), leaf))
	f.with(func() { f.version = "2.0" })
	if diff := cmp.Diff(before, f.observe(t, leaf).Config); diff != "" {
		t.Errorf("the drain or the upgrade shows:\n%s", diff)
	}
	f.with(func() { f.committed = slices.DeleteFunc(f.committed, under("system")) })
	if slices.Contains(f.observe(t, leaf).Config, last) {
		t.Error("a lost statement still shows")
	}
}

func TestSomeoneElsesTrialCommitIsUnsavedAndNotConfirmed(t *testing.T) {
	comment := nest("comment", "commit confirmed, rollback in 10mins")
	for _, c := range []struct {
		name, entry string
		pending     bool
	}{
		{"a plain commit", nest("user", "ops"), false},
		{"marked as pending", nest("commit-confirmed", "rollback pending"), true},
		{"an older release, within the time", comment + `<date-time seconds="9500"/>`, true},
		{"an older release, confirmed by a check", comment + `<date-time seconds="9000"/>`, false},
		{"an older release, with no time", comment, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.replies["get-commit-information"] = nest("commit-information commit-history", c.entry)
			f.replies["get-system-uptime-information"] = nest("system-uptime-information current-time", `<date-time seconds="10000"/>`)
			if unsaved := f.observe(t, leaf).Unsaved; (len(unsaved) > 0) != c.pending {
				t.Errorf("unsaved: %q", unsaved)
			}
			if err := f.driver(t).Drain(t.Context(), leaf); errors.Is(err, m.ErrFailed) != c.pending {
				t.Errorf("Drain: got %v", err)
			}
		})
	}
}

func TestAControlCharacterDoesNotHideTheConfiguration(t *testing.T) {
	for name, character := range map[string]string{
		"a bell":              "\a",
		"a zero":              "\x00",
		"an escape":           "\x1b",
		"a noncharacter":      "\uffff",
		"a decimal reference": "&#8;",
		"a hex reference":     "&#x1B;",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			description := nest("description", "&#65;"+character+"B"+character)
			f.replies["get-configuration"] = nest("configuration interfaces interface", nest("name", "ae0"), description)
			if diff := cmp.Diff([]string{"interfaces ae0 description A?B?"}, f.observe(t, leaf).Config); diff != "" {
				t.Error(diff)
			}
		})
	}
}
