package maintenance_test

import (
	"strings"
	"testing"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// Names, globs, tiers and roles select devices, and an entry that selects none is an error.
func TestSelect(t *testing.T) {
	f := m.Fabric{Devices: []m.Device{
		{Name: "leaf1", Tier: m.Leaf, Roles: []m.Role{"Border_Leaf", m.CRBGateway}},
		{Name: "leaf2", Tier: m.Leaf},
		{Name: "leaf[2]", Tier: m.Leaf},
		{Name: "dc1/spine1", Tier: m.Spine, Roles: []m.Role{m.CRBGateway}},
		{Name: "tier:spine", Tier: m.Superspine},
	}}
	for _, c := range []struct{ name, list, want string }{
		{"names keep their order", "leaf2,leaf1", "leaf2 leaf1"},
		{"repeats go", "leaf2, leaf?, leaf2", "leaf2 leaf1"},
		{"a class", "leaf[1-2]", "leaf1 leaf2"},
		{"a negated class", "leaf[!1]", "leaf2"},
		{"a name wins over a glob", "leaf[2]", "leaf[2]"},
		{"a name wins over a tier", "tier:spine", "tier:spine"},
		{"a star crosses a slash", "*spine1", "dc1/spine1"},
		{"a tier", "Tier:Spine", "dc1/spine1"},
		{"a role", "role:crb-gateway", "leaf1 dc1/spine1"},
		{"a role in a tier", "role:CRB-Gateway@Spine", "dc1/spine1"},
		{"an own role", "role:border-leaf", "leaf1"},
		{"an unknown name", "leaf1,leaf3", ""},
		{"a glob without a match", "leaf1,lef*", ""},
		{"a broken glob", "leaf[1", ""},
		{"an unknown tier", "tier:core", ""},
		{"a role that nobody has", "role:DC-Gateway", ""},
		{"an empty entry", "leaf1,", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			names, err := f.Select(strings.Split(c.list, ",")...)
			if got := strings.Join(names, " "); got != c.want || (err != nil) != (c.want == "") {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

// A run stores the names that its patterns match. Only a pattern may pass over a device that is down.
func TestPatternsInARequest(t *testing.T) {
	fabric := func() m.Fabric {
		f := maintenancetest.Clos{Leaves: 3}.Fabric()
		f.Segments = append(f.Segments, m.Segment{Name: "lone", Devices: []string{"leaf3"}})
		return f
	}

	t.Run("the run holds names", func(t *testing.T) {
		request := upgradeOf("tier:leaf")
		request.Canaries = []string{"*1"}
		request.AcceptLoss = []string{"*3"}
		state := started(fabric(), request)
		assertBatches(t, state.Plan(), "leaf1 | leaf2 | leaf3")
		stored := state.Request()
		got := strings.Join(stored.Devices, ",") + " " + strings.Join(stored.Canaries, ",") + " " + strings.Join(stored.AcceptLoss, ",")
		if got != "leaf1,leaf2,leaf3 leaf1 leaf3" || state.Status() == m.StatusRefused {
			t.Errorf("the run is %s, with the lists %s", state.Status(), got)
		}
	})
	for _, canary := range []string{"spine*", "spine1"} {
		t.Run("the canary "+canary+" is outside the chosen devices", func(t *testing.T) {
			request := upgradeOf("leaf*")
			request.Canaries = []string{canary}
			if _, err := m.NewPlan(fabric(), request, m.Options{}); err == nil {
				t.Error("it was planned")
			}
		})
	}

	for _, c := range []struct {
		name    string
		request m.Request
		refused bool
	}{
		{"a pattern passes over a down device", upgradeOf("spine*"), false},
		{"its name does not", upgradeOf("spine*", "spine1"), true},
		{"nor does a pattern that finds no other", upgradeOf("spine[1]"), true},
		{"a hold needs a canary with work", m.Request{To: "2.0", Canaries: []string{"spine1"}, Hold: true}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := maintenancetest.Clos{Spines: 4, Leaves: 2}.Fabric()
			f.Devices[2].State = m.Down
			if state := started(f, c.request); (state.Status() == m.StatusRefused) != c.refused {
				t.Errorf("the run is %s: %v", state.Status(), state.Report().Findings)
			}
		})
	}
}

func TestAStageIsNotNamedForARoleThatItsDevicesLack(t *testing.T) {
	for _, c := range []struct {
		name        string
		leaf, spine []m.Role
		want        string
	}{
		{"no roles", nil, nil, "CRB-Access@Leaf Spine"},
		{"gateways", []m.Role{m.DCGateway}, []m.Role{m.CRBGateway}, "DC-Gateway@Leaf CRB-Gateway@Spine"},
		{"roles without a stage", []m.Role{m.DCIGateway}, []m.Role{m.Lean}, "Leaf Spine"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := maintenancetest.Clos{Leaves: 2}.Fabric()
			for i, roles := range [][]m.Role{c.leaf, c.leaf, c.spine, c.spine} {
				f.Devices[i].Roles = roles
			}
			p := plan(f, m.Request{})
			if got := p.Batches[0].Stage + " " + p.Batches[3].Stage; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if drawn := strings.Contains(string(p.SVG(f)), "Gateway"); drawn != strings.Contains(c.want, "Gateway") {
				t.Errorf("the picture has a gateway: %t", drawn)
			}
		})
	}
}

func FuzzSelect(f *testing.F) {
	for _, entry := range []string{"leaf1", "leaf[!1]", "*", "tier:spine", "role:CRB-Gateway@Spine", "role:border-leaf"} {
		f.Add(entry)
	}
	fabric := maintenancetest.Clos{}.Fabric()
	f.Fuzz(func(t *testing.T, entry string) {
		names, err := fabric.Select(entry)
		if err == nil && len(names) == 0 {
			t.Errorf("%q selects nothing, which to a request would mean all", entry)
		}
	})
}
