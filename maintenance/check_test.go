package maintenance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func TestEachDefaultCheckFailsWithItsNumbers(t *testing.T) {
	ticks := func(s *m.Snapshot) int64 { return s.Time.Unix() / 60 }
	cases := map[string]struct {
		harm func(*m.Snapshot)
		want string
	}{
		"started":          {func(s *m.Snapshot) { s.Starting = "FPC 0 is Present" }, "FPC 0 is Present"},
		"config":           {func(s *m.Snapshot) { s.Config = []string{"a"} }, `lost 2 of 3 lines: ["b" "a"]`},
		"bgp-peers-up":     {func(s *m.Snapshot) { s.Peers[0].Established = false }, "1 of 2 sessions are down (eth1 to spine1)"},
		"bgp-peers-back":   {func(s *m.Snapshot) { s.Peers[0].Prefixes = 0 }, "0 prefixes from eth1, 40 before"},
		"bgp-families":     {func(s *m.Snapshot) { s.Peers[0].Families[0].Prefixes = 19 }, "19 ipv6 unicast prefixes, 40 before"},
		"bgp-flaps":        {func(s *m.Snapshot) { s.Peers[0].Flaps = ticks(s) }, "1 more flaps in 60.0s"},
		"adjacencies-up":   {func(s *m.Snapshot) { s.Adjacencies[0].Up = false }, "1 of 2 are down (ospf with 192.0.2.1 on eth1 to spine1)"},
		"adjacencies-back": {func(s *m.Snapshot) { s.Adjacencies[0].Neighbor = "192.0.2.9" }, "1 of the 2 from before the work are not back (ospf with 192.0.2.1 on eth1)"},
		"adjacency-flaps": {func(s *m.Snapshot) {
			s.Adjacencies = append(s.Adjacencies, m.Adjacency{Protocol: "isis", Neighbor: fmt.Sprint(ticks(s)), Up: true})
		}, "went down"},
		"bfd-up":           {func(s *m.Snapshot) { s.BFD[0].Up = false }, "1 of 1 are down (bfd with 192.0.2.1 on eth1 to spine1)"},
		"bfd-back":         {func(s *m.Snapshot) { s.BFD = nil }, "1 of the 1 from before the work are not back (bfd with 192.0.2.1 on eth1)"},
		"bfd-flaps":        {func(s *m.Snapshot) { s.BFD[0].Flaps = ticks(s) }, "bfd with 192.0.2.1 on eth1 has 1 more flaps"},
		"routes":           {func(s *m.Snapshot) { s.Routes = 12 }, "12 routes, 31 before the work"},
		"evpn-routes":      {func(s *m.Snapshot) { s.EVPNRoutes = 0 }, "0 EVPN routes, 200 before"},
		"vteps":            {func(s *m.Snapshot) { s.VTEPs = nil }, "0 remote VTEPs, 1 before"},
		"core-dumps":       {func(s *m.Snapshot) { s.Cores = []string{"rpd.core"} }, "rpd.core"},
		"alarms":           {func(s *m.Snapshot) { s.Alarms = []string{"Minor: fan"} }, "Minor: fan"},
		"major-alarms":     {func(s *m.Snapshot) { s.Alarms = []string{"Major: fan"} }, "Major: fan"},
		"load":             {func(s *m.Snapshot) { s.Load = []m.Load{{Name: "re0", CPU: 97}} }, "re0 uses 97% CPU"},
		"interfaces":       {func(s *m.Snapshot) { s.Ports[2].Up = false }, "host-rack1 is down"},
		"interface-flaps":  {func(s *m.Snapshot) { s.Ports[0].Flaps = ticks(s) }, "1 more flaps"},
		"interface-errors": {func(s *m.Snapshot) { s.Ports[0].Errors = 2 * ticks(s) }, "2 more errors"},
		"interface-drops":  {func(s *m.Snapshot) { s.Ports[0].Drops = 100 * ticks(s) }, "100 more drops"},
		"drops":            {func(s *m.Snapshot) { s.Drops = 3 * ticks(s) }, "3 more drops"},
		"lacp":             {func(s *m.Snapshot) { s.LAGs[0].Active = 1 }, "ae0 has 1 active members, 2 before"},
		"segments":         {func(s *m.Snapshot) { s.Segments[0].Up = false }, "the ESI rack1 on host-rack1 is down"},
		"pim":              {func(s *m.Snapshot) { s.PIMNeighbors = 0 }, "0 PIM neighbours, 2 before"},
	}
	for _, check := range m.DefaultChecks() {
		t.Run(check.Name, func(t *testing.T) {
			c, covered := cases[check.Name]
			if !covered {
				t.Fatal("no case makes it fail")
			}
			sim, runner := simulate()
			sim.Alter("leaf1", func(s *m.Snapshot) {
				s.Config = []string{"a", "b", "a"}
				s.Routes = 31
				s.VTEPs = []string{"192.0.2.1"}
				s.LAGs = []m.LAG{{Name: "ae0", Members: 2, Active: 2}}
				s.PIMNeighbors = 2
				s.Adjacencies = []m.Adjacency{
					{Protocol: "ospf", Neighbor: "192.0.2.1", Port: "eth1", Up: true},
					{Protocol: "ospf", Neighbor: "192.0.2.2", Port: "eth2", Up: true},
				}
				s.BFD = []m.BFDSession{{Peer: "192.0.2.1", Port: "eth1", Up: true}}
				s.Peers[0].Prefixes = 40
				s.Peers[0].Families = []m.Family{{Name: "ipv6 unicast", Up: true, Prefixes: 40}}
				if s.Version == maintenancetest.NewVersion {
					c.harm(s)
				}
			})
			report := runTo(t, m.StatusWaiting, runner, brisk("leaf1"))
			if !strings.Contains(report.Reason, "check "+check.Name+" failed: ") || !strings.Contains(report.Reason, c.want) {
				t.Errorf("got %q, want %q", report.Reason, c.want)
			}
		})
	}
}

// The checks of a request replace the fabric's of the same name, and those replace the defaults.
func TestOwnChecks(t *testing.T) {
	fewMACs := m.HealthCheck{Name: "macs", Expr: "after.macs >= 10 && after.routes > 0"}
	noAlarms := m.HealthCheck{Name: "major-alarms", Expr: "true"}
	cases := []struct {
		name            string
		fabric, request []m.HealthCheck
		waive           []string
		unread          map[m.Fact]string
		want            string
	}{
		{name: "join the defaults", request: []m.HealthCheck{{Name: "mine", Expr: "true"}}, want: "check major-alarms failed"},
		{name: "replace a default", request: []m.HealthCheck{noAlarms}},
		{name: "come from the fabric, and give their numbers", fabric: []m.HealthCheck{noAlarms, fewMACs}, want: "after.macs is 3, and after.routes is 100"},
		{name: "of the request replace the fabric's", fabric: []m.HealthCheck{noAlarms, fewMACs}, request: []m.HealthCheck{{Name: "macs", Expr: "true"}}},
		{name: "can be waived", fabric: []m.HealthCheck{fewMACs}, waive: []string{"macs", "major-alarms"}},
		{name: "see the configuration on partners too", fabric: []m.HealthCheck{noAlarms, {Name: "mine", Expr: "len(after.config) > 0"}}},
		{
			name:   "fail on a fact that the driver never reads",
			fabric: []m.HealthCheck{noAlarms, {Name: "macs", Expr: "after.macs < 10"}},
			unread: map[m.Fact]string{m.FactMACs: m.NeverRead},
			want:   "check macs cannot pass",
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			sim, runner := simulate()
			runner.Fabric.Checks = c.fabric
			for _, d := range runner.Fabric.Devices {
				sim.Alter(d.Name, func(s *m.Snapshot) {
					s.Alarms = []string{"Major: fan"}
					s.MACs = 3
					s.Unread = c.unread
				})
			}
			request := brisk("leaf1")
			request.Checks = c.request
			request.Waive = c.waive
			want := m.StatusWaiting
			if c.want == "" {
				want = m.StatusDone
			}
			report := runTo(t, want, runner, request)
			if !strings.Contains(report.Reason, c.want) || len(report.Waived) != len(c.waive) {
				t.Errorf("got %+v, want %q", report, c.want)
			}
		})
	}
}

func TestAFabricsProbeIsACommand(t *testing.T) {
	testenv.Program(t, "sh", "dash")
	check := m.Request{Operation: m.OpCheck, Limits: m.Limits{Probe: time.Second}}
	cases := []struct{ name, command, want string }{
		{"that passes", "true", ""},
		{"that fails", "echo first; echo 3 of 5 lost >&2; exit 4", "probe ping failed: exit status 4: 3 of 5 lost"},
		{"that hangs", "sleep 600", "probe ping failed: context deadline exceeded"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			_, runner := simulate()
			runner.Fabric.Probes = []m.Probe{{Name: "ping", Command: c.command}}
			if c.want == "" {
				runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpCheck})
				return
			}
			if report := runTo(t, m.StatusRefused, runner, check); report.Reason != c.want {
				t.Errorf("got %q, want %q", report.Reason, c.want)
			}
		})
	}
}

func TestASimulationRunsNoProbeCommand(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "ran")
	fabric := maintenancetest.Clos{}.Fabric()
	fabric.Probes = []m.Probe{{Name: "ping", Command: "touch " + trace}}
	runTo(t, m.StatusDone, maintenancetest.NewSimulator(fabric).Runner(), brisk("leaf1"))
	if _, err := os.Stat(trace); err == nil {
		t.Error("the probe ran")
	}
}
