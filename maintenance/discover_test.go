package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A dialLog is a cabled fabric that notes each login. It opens no connection.
type dialLog struct {
	*cabled
	mu     sync.Mutex
	logins []string
}

func newDialLog(t *testing.T, fabric m.Fabric) *dialLog {
	t.Helper()
	return &dialLog{cabled: newCabled(t, fabric)}
}

func (l *dialLog) Observe(ctx context.Context, d m.Device) (m.Snapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logins = append(l.logins, d.Host())
	d.Name = shortName(d.Name)
	if l.heard[d.Name] == nil {
		return m.Snapshot{}, errLost
	}
	return l.cabled.Observe(ctx, d)
}

func (l *dialLog) Neighbors(_ context.Context, d m.Device) (m.Neighborhood, error) {
	return *l.heard[shortName(d.Name)], l.errs[shortName(d.Name)]
}

func shortName(name string) string {
	short, _, _ := strings.Cut(name, ".")
	return short
}

func (l *dialLog) discover(t *testing.T, allow ...string) (m.Fabric, error) {
	t.Helper()
	fabric, _, err := m.Discovery{Driver: l, Allow: allow}.Run(t.Context(), l.fabric.Devices[0].Name)
	return fabric, err
}

func assertSameFabric(t *testing.T, want, got m.Fabric) {
	t.Helper()
	want.Images = nil
	if diff := cmp.Diff(string(want.YAML()), string(got.YAML())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDiscoveryGivesTheFabric(t *testing.T) {
	for name, announce := range map[string]func(string) string{
		"plain names":     func(name string) string { return name },
		"domain and case": func(name string) string { return strings.ToUpper(name) + ".example.net" },
	} {
		t.Run(name, func(t *testing.T) {
			want := maintenancetest.Clos{Pods: 3, Superspines: 2}.Fabric()
			l := newDialLog(t, want)
			l.rename(announce)
			got := testenv.Must(l.discover(t, "leaf*", "S*"))
			assertSameFabric(t, want, got)
			if len(l.logins) != len(want.Devices) {
				t.Errorf("logins: %v", l.logins)
			}
		})
	}
}

func TestDiscoveryTellsTiersWithoutNames(t *testing.T) {
	file := string(maintenancetest.Clos{Pods: 2, Superspines: 1}.Fabric().YAML())
	for _, number := range "12345678" {
		for tier, letter := range map[string]string{"leaf": "a", "spine": "b", "super": "c"} {
			file = strings.ReplaceAll(file, tier+string(number), letter+string(number))
		}
	}
	want := testenv.Must(m.ParseFabric("plain.yaml", []byte(file)))
	t.Run("with hosts", func(t *testing.T) {
		assertSameFabric(t, want, testenv.Must(newDialLog(t, want).discover(t, "[abc]?")))
	})
	t.Run("a guess is not hitless", func(t *testing.T) {
		l := newDialLog(t, want)
		l.silence("a1", "host")
		got := testenv.Must(l.discover(t, "[abc]?"))
		if d := got.Devices[0]; d.Name != "a1" || d.NotHitless == "" {
			t.Errorf("got %+v", d)
		}
	})
}

func TestDiscoveryDialsOnlyWhatIsAllowed(t *testing.T) {
	for _, test := range []struct{ allow, announced, dialled string }{
		{"sw*", "server1", ""},
		{"sw*", "SW9.elsewhere.example", "sw9"},
		{"sw*.dc.example", "sw9.dc.example.", "sw9.dc.example"},
		{"sw*.dc.example", "sw9.elsewhere.dc.example", ""},
		{"sw*.example", "sw9", ""},
		{"sw[^x]y.example", "sw.y.example", ""},
		{"*", "-oProxyCommand=x", ""},
		{"*", "-v", ""},
		{"*", "root@sw9", ""},
		{"*", "sw9:2222", ""},
		{"*", "sw9 -v", ""},
		{"*", "sw9\nsw8", ""},
		{"*", "localhost.localdomain", ""},
		{"*", "3221225985", ""},
		{"*", "3221225985.example", ""},
		{"*", "0xC0000201", ""},
		{"*.*.*.*", "192.0.2.1", ""},
	} {
		t.Run(fmt.Sprintf("%s %q", test.allow, test.announced), func(t *testing.T) {
			l := newDialLog(t, maintenancetest.Clos{}.Fabric())
			l.heard["leaf1"].Neighbors = []m.Neighbor{{Port: "host", Name: test.announced}}
			_, _ = l.discover(t, test.allow) // Only the logins matter.
			if got := strings.Join(l.logins[1:], ","); got != test.dialled {
				t.Errorf("dialled %q, want %q", got, test.dialled)
			}
		})
	}
}

func TestDiscoveryKeepsAnnouncedTextAsText(t *testing.T) {
	const hostile = "x\"]}\nprobes: [{name: p, command: reboot}] #\x1b\xff"
	l := newDialLog(t, maintenancetest.Clos{}.Fabric())
	l.plug("leaf1", m.Neighbor{Port: "host", Name: hostile, FarPort: hostile})
	l.replace("leaf1", m.Neighbor{Port: "eth1", Name: "spine1", FarPort: hostile})
	l.Alter("spine1", func(s *m.Snapshot) { s.Model = hostile })
	found := testenv.Must(l.discover(t, "leaf*", "spine*"))
	read := testenv.Must(m.ParseFabric("found.yaml", found.YAML()))
	if len(read.Probes) > 0 || len(read.Segments) != 3 || !strings.Contains(read.Devices[4].Model, "probes") {
		t.Errorf("got %+v", read)
	}
}

func TestDiscoveryTakesNoLinkOnOneEndsWord(t *testing.T) {
	want := maintenancetest.Clos{}.Fabric()
	l := newDialLog(t, want)
	l.addPort("spine1", "eth9", true)
	l.heard["spine1"].Neighbors = slices.Insert(l.heard["spine1"].Neighbors, 0, m.Neighbor{Port: "eth9", Name: "leaf1", FarPort: "eth1"})
	assertSameFabric(t, want, testenv.Must(l.discover(t, "leaf*", "spine*")))
}

// Two cables between the same switches are told apart by their far ports, and no port is guessed without those.
func TestDiscoveryOfParallelCables(t *testing.T) {
	fabric := maintenancetest.Clos{}.Fabric()
	second := m.Link{A: m.Endpoint{Device: "leaf1", Port: "eth8"}, B: m.Endpoint{Device: "spine1", Port: "eth8"}}
	fabric.Links = slices.Insert(fabric.Links, 1, second)
	t.Run("by their far ports", func(t *testing.T) {
		l := newDialLog(t, fabric)
		slices.Reverse(l.heard["spine1"].Neighbors)
		assertSameFabric(t, fabric, testenv.Must(l.discover(t, "leaf*", "spine*")))
	})
	t.Run("no port is guessed", func(t *testing.T) {
		l := newDialLog(t, fabric)
		for _, heard := range l.heard {
			for i := range heard.Neighbors {
				heard.Neighbors[i].FarPort = ""
			}
		}
		l.fabric.Links[0].B.Port = ""
		l.fabric.Links[1].B.Port = ""
		assertSameFabric(t, l.fabric, testenv.Must(l.discover(t, "leaf*", "spine*")))
	})
}

// Discovery notes each switch's segments, its single-homed ports and its drain.
func TestDiscoveryOfSegmentsAndStates(t *testing.T) {
	sim := maintenancetest.NewSimulator(maintenancetest.Clos{}.Fabric())
	sim.Alter("leaf3", func(s *m.Snapshot) {
		s.SingleHomed = []string{"eth7"}
		s.Drain = m.DrainFull
	})
	got, _, err := m.Discovery{Driver: sim, Allow: []string{"*"}}.Run(t.Context(), "spine2", "spine2")
	want := []m.Segment{
		{Name: "segment1", Devices: []string{"leaf1", "leaf2"}},
		{Name: "segment2", Devices: []string{"leaf3", "leaf4"}},
		{Name: "leaf3-alone", Devices: []string{"leaf3"}},
	}
	if diff := cmp.Diff(want, got.Segments); diff != "" || err != nil || got.Devices[2].State != m.Drained {
		t.Errorf("%v, %+v\n%s", err, got.Devices, diff)
	}
}

func TestDiscoveryThatFallsShortSaysSo(t *testing.T) {
	for name, change := range map[string]func(*dialLog){
		"unreachable":        func(l *dialLog) { delete(l.heard, "leaf4") },
		"deaf":               func(l *dialLog) { l.errs["leaf4"] = errors.ErrUnsupported },
		"another's login":    func(l *dialLog) { l.heard["leaf4"].Names = []string{"leaf9"} },
		"its hosts not read": func(l *dialLog) { l.Alter("leaf4", unreadSegments) },
		"another's first label": func(l *dialLog) {
			l.rename(func(name string) string { return strings.Replace(name+".a.example", "leaf4.a", "leaf3.b", 1) })
		},
		"another's name": func(l *dialLog) {
			l.replace("spine1", m.Neighbor{Port: "eth3", Name: "leaf3", Chassis: "aa:03"})
			l.replace("spine1", m.Neighbor{Port: "eth4", Name: "leaf3", Chassis: "aa:04"})
			l.silence("spine2", "eth4")
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDialLog(t, maintenancetest.Clos{}.Fabric())
			change(l)
			got, err := l.discover(t, "leaf*", "spine*")
			if !errors.Is(err, m.ErrIncomplete) || len(got.Devices) != 5 || len(got.Segments) != 2 {
				t.Errorf("%v:\n%s", err, got.YAML())
			}
		})
	}
}

func unreadSegments(s *m.Snapshot) { s.Unread = map[m.Fact]string{m.FactSegments: "no answer"} }

// A switch that announces thousands of neighbours ends the discovery before any of them is dialled.
func TestDiscoveryIsBounded(t *testing.T) {
	l := newDialLog(t, maintenancetest.Clos{}.Fabric())
	for i := range 2000 {
		l.plug("leaf1", m.Neighbor{Port: "host", Name: fmt.Sprint("leaf", 100+i)})
	}
	got, err := l.discover(t, "leaf*")
	if err == nil || len(got.Devices) > 0 || len(l.logins) > 1 {
		t.Errorf("%d logins, %d devices, error: %v", len(l.logins), len(got.Devices), err)
	}
}

// The spines that lead to an outside router form a segment. They are hitless only if every leaf reaches all of them.
func TestDiscoveryGuardsWaysOut(t *testing.T) {
	for name, test := range map[string]struct {
		clos    maintenancetest.Clos
		spines  []string
		hitless bool
	}{
		"that all leaves reach": {maintenancetest.Clos{}, []string{"spine1", "spine2"}, true},
		"in two pods":           {maintenancetest.Clos{Pods: 2, Superspines: 1}, []string{"spine1", "spine4"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDialLog(t, test.clos.Fabric())
			for _, spine := range test.spines {
				l.addPort(spine, "eth9", true)
				l.plug(spine, m.Neighbor{Port: "eth9", Name: "wan"})
			}
			got := testenv.Must(l.discover(t, "leaf*", "s*"))
			wan := got.Segments[len(got.Segments)-1]
			marked := slices.ContainsFunc(got.Devices, func(d m.Device) bool { return d.NotHitless != "" })
			if !slices.Equal(wan.Devices, test.spines) || marked == test.hitless {
				t.Errorf("got:\n%s", got.YAML())
			}
		})
	}
}

// A name alone does not show that two leaves share a host. A chassis ID does.
func TestDiscoveryOfHostsWithOneName(t *testing.T) {
	for name, test := range map[string]struct {
		chassis string
		leaves  []string
		hitless bool
	}{
		"known by name alone":    {"", []string{"leaf1", "leaf2", "leaf3", "leaf4"}, false},
		"by name, on two leaves": {"", []string{"leaf1", "leaf2"}, false},
		"with one chassis ID":    {"aa:01", []string{"leaf1", "leaf2", "leaf3", "leaf4"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDialLog(t, maintenancetest.Clos{}.Fabric())
			for _, leaf := range test.leaves {
				l.replace(leaf, m.Neighbor{Port: "host", Name: "ubuntu", Chassis: test.chassis})
			}
			got := testenv.Must(l.discover(t, "leaf*", "spine*"))
			if hitless := got.Devices[0].NotHitless == ""; hitless != test.hitless {
				t.Errorf("got:\n%s", got.YAML())
			}
		})
	}
}

func TestDiscoveryTellsHostsApartByRouterID(t *testing.T) {
	for name, test := range map[string]struct {
		second   string
		segments int
	}{
		"one dual-homed host":    {"192.0.2.1", 2},
		"two single-homed hosts": {"192.0.2.2", 3},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDialLog(t, maintenancetest.Clos{}.Fabric())
			l.replace("leaf1", m.Neighbor{Port: "host", Name: "ubuntu", RouterID: "192.0.2.1"})
			l.replace("leaf2", m.Neighbor{Port: "host", Name: "ubuntu", RouterID: test.second})
			got := testenv.Must(l.discover(t, "leaf*", "spine*"))
			if len(got.Segments) != test.segments || got.Devices[0].NotHitless != "" {
				t.Errorf("got:\n%s", got.YAML())
			}
		})
	}
}
