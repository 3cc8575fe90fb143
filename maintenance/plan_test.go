package maintenance_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// plan plans an activity, unless the request has an operation or a target.
func plan(f maintenance.Fabric, r maintenance.Request) maintenance.Plan {
	if r.To == "" && r.Operation == "" && r.ToByFamily == nil {
		r.Operation = maintenance.OpActivity
	}
	return testenv.Must(maintenance.NewPlan(f, r, maintenance.Options{}))
}

// batches writes a plan as "leaf1 leaf3 | leaf2".
func batches(p maintenance.Plan) string {
	var all []string
	for _, b := range p.Batches {
		all = append(all, strings.Join(b.Devices, " "))
	}
	return strings.Join(all, " | ")
}

// A contrailCase is an input on which Contrail's own planner was run.
type contrailCase struct {
	Name     string
	Target   string
	MaxBatch int `json:"max_batch"`
	Groups   map[string][]string
	Pods     map[string][]string
	Devices  []struct {
		Name    string
		Version string
		Role    maintenance.Tier
		Roles   []maintenance.Role `json:"rb_roles"`
	}
}

// input fills in what the case lacks, since it has no links. Each device gets a
// neighbour in the other tier, by pod, and each leaf that is in no group gets a
// partner. The request chooses none of those.
func (c contrailCase) input() (maintenance.Fabric, maintenance.Request) {
	f := maintenance.Fabric{Images: []maintenance.Image{{Version: c.Target}}}
	request := maintenance.Request{To: c.Target, MaxParallel: c.MaxBatch}
	grouped := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		f.Segments = append(f.Segments, maintenance.Segment{Name: name, Devices: c.Groups[name]})
		for _, d := range c.Groups[name] {
			grouped[d] = true
		}
	}

	byTier := map[maintenance.Tier][]string{}
	add := func(d maintenance.Device) {
		f.Devices = append(f.Devices, d)
		byTier[d.Tier] = append(byTier[d.Tier], d.Name)
	}
	for _, d := range c.Devices {
		add(maintenance.Device{Name: d.Name, Tier: d.Role, Roles: d.Roles, Version: d.Version})
		request.Devices = append(request.Devices, d.Name)
		if d.Role == maintenance.Leaf && !grouped[d.Name] {
			partner := d.Name + "-partner"
			add(maintenance.Device{Name: partner, Tier: maintenance.Leaf})
			f.Segments = append(f.Segments, maintenance.Segment{Name: d.Name, Devices: []string{d.Name, partner}})
		}
	}
	for _, pod := range slices.Sorted(maps.Keys(c.Pods)) {
		add(maintenance.Device{Name: pod + "-leaf", Tier: maintenance.Leaf})
	}
	for _, tier := range []maintenance.Tier{maintenance.Leaf, maintenance.Spine} {
		if len(byTier[tier]) == 0 {
			add(maintenance.Device{Name: "other", Tier: tier})
		}
	}

	for _, leaf := range byTier[maintenance.Leaf] {
		for _, spine := range byTier[maintenance.Spine] {
			pod, _, _ := strings.Cut(leaf, "-")
			if c.Pods == nil || strings.HasPrefix(spine, pod) {
				f.Links = append(f.Links, cable(leaf, spine))
			}
		}
	}
	return f, request
}

// On the inputs for which Contrail's planner was recorded, ours gives these batches.
func TestContrailsFaultsDoNotOccur(t *testing.T) {
	var corpus struct{ Cases []contrailCase }
	text := testenv.Must(os.ReadFile(testenv.Corpus(t, "maintenance/contrail_plan.json")))
	if err := json.Unmarshal(text, &corpus); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"upstream_unit_test":     "device_2 device_5 device_7 | device_3 device_6 device_8 | device_1 | device_4",
		"two_pods":               "pod1-spine1 pod2-spine1 | pod1-spine2 pod2-spine2",
		"two_crb_gateways":       "leaf1 | leaf2",
		"two_route_reflectors":   "spine1 spine3 | spine2 spine4",
		"spec_role_order":        "leaf1 leaf2 | a-border1 | a-border2",
		"first_fit_not_minimal":  "leaf01 leaf04 | leaf02 leaf05 | leaf03 leaf06",
		"four_way_segment":       "leaf01 leaf03 | leaf02 leaf04",
		"already_on_target":      "leaf2",
		"string_version_compare": "leaf1",
	}
	if len(corpus.Cases) != len(want) {
		t.Fatalf("the corpus has %d cases, want %d", len(corpus.Cases), len(want))
	}
	for _, c := range corpus.Cases {
		t.Run(c.Name, func(t *testing.T) {
			if got := batches(plan(c.input())); got != want[c.Name] {
				t.Errorf("got %s, want %s", got, want[c.Name])
			}
		})
	}
}

func TestExclusionsGiveTheirReason(t *testing.T) {
	const skipped, notHitless, incompatible = "skipped", "not hitless", "incompatible"
	for _, c := range []struct {
		name   string
		change func(f *maintenance.Fabric)
		device string
		list   string
		// mentions is what the reason must name for the operator to find the cause.
		mentions string
	}{
		{
			name: "single-homed hosts",
			change: func(f *maintenance.Fabric) {
				f.Segments = append(f.Segments, maintenance.Segment{Name: "rack7", Devices: []string{"leaf1"}})
			},
			device: "leaf1", list: notHitless, mentions: "rack7",
		},
		{
			name:   "the only spine",
			change: func(f *maintenance.Fabric) { *f = maintenancetest.Clos{Spines: 1}.Fabric() },
			device: "spine1", list: notHitless, mentions: "only spine",
		},
		{
			name:   "the only superspine",
			change: func(f *maintenance.Fabric) { *f = maintenancetest.Clos{Superspines: 1, FullMesh: true}.Fabric() },
			device: "super1", list: notHitless, mentions: "only superspine",
		},
		{
			name:   "a drained partner",
			change: func(f *maintenance.Fabric) { f.Devices[0].State = maintenance.Drained },
			device: "leaf2", list: notHitless, mentions: "rack1 keeps 0 of its 2",
		},
		{
			name:   "an access leaf in no segment",
			change: func(f *maintenance.Fabric) { f.Segments = f.Segments[1:] },
			device: "leaf1", list: notHitless, mentions: "no segment",
		},
		{
			name:   "no links",
			change: func(f *maintenance.Fabric) { f.Links = f.Links[2:] },
			device: "leaf1", list: notHitless, mentions: "no links",
		},
		{
			name:   "down",
			change: func(f *maintenance.Fabric) { f.Devices[0].State = maintenance.Down },
			device: "leaf1", list: skipped, mentions: "down",
		},
		{
			name:   "on the target already",
			change: func(f *maintenance.Fabric) { f.Devices[0].Version = "2.0" },
			device: "leaf1", list: skipped, mentions: "2.0",
		},
		{
			name:   "a downgrade",
			change: func(f *maintenance.Fabric) { f.Devices[0].Version = "10.0" },
			device: "leaf1", list: incompatible, mentions: "downgrade from 10.0",
		},
		{
			name:   "an image for another family",
			change: func(f *maintenance.Fabric) { f.Images[1].Family = "mx" },
			device: "leaf1", list: incompatible, mentions: "family mx",
		},
		{
			name:   "an image for other models",
			change: func(f *maintenance.Fabric) { f.Images[1].Models = []string{"A"} },
			device: "leaf1", list: incompatible, mentions: "models A",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := maintenancetest.Clos{}.Fabric()
			c.change(&f)
			p := plan(f, maintenance.Request{To: "2.0"})

			lists := map[string][]maintenance.Exclusion{skipped: p.Skipped, notHitless: p.NotHitless, incompatible: p.Incompatible}
			listed := slices.ContainsFunc(lists[c.list], func(x maintenance.Exclusion) bool {
				return x.Device == c.device && strings.Contains(x.Reason, c.mentions)
			})
			if !listed {
				t.Errorf("want %s as %s, with %q; got %+v", c.device, c.list, c.mentions, lists)
			}
			if slices.Contains(strings.Fields(batches(p)), c.device) {
				t.Errorf("%s is in a batch: %s", c.device, batches(p))
			}
		})
	}
}

func TestEachDeviceIsJudgedByItsOwnMake(t *testing.T) {
	f := maintenancetest.Clos{Leaves: 6}.Fabric()
	f.Images[1] = maintenance.Image{Version: "2.0", Family: "qfx", Models: []string{"A"}}
	for i := range f.Devices {
		f.Devices[i].Family = "qfx"
		f.Devices[i].Model = "A"
	}
	f.Devices[1].Family = "mx"
	f.Devices[2].Model = "B"
	f.Devices[3].Version = "3.0"
	f.Devices[4].Platform = "backwards"
	options := maintenance.Options{VersionOrders: map[string]func(a, b string) (int, bool){
		"backwards": func(a, b string) (int, bool) { return strings.Compare(b, a), true },
	}}

	var got []string
	for _, x := range testenv.Must(maintenance.NewPlan(f, maintenance.Request{To: "2.0"}, options)).Incompatible {
		got = append(got, x.Device)
	}
	if want := []string{"leaf2", "leaf3", "leaf4", "leaf5"}; !slices.Equal(got, want) {
		t.Errorf("got %v as incompatible, want %v", got, want)
	}
}

// A plan follows the request's order, canaries, targets and window, and the caller's own constraint.
func TestCallersTerms(t *testing.T) {
	f := maintenancetest.Clos{}.Fabric()
	f.Devices[0].Family = "QFX"
	f.Devices[3].NotHitless = "it is a firewall"

	for _, c := range []struct {
		name    string
		request maintenance.Request
		want    string
	}{
		{
			name:    "an order",
			request: maintenance.Request{Order: []string{"spine", "crb-acess@leaf"}},
			want:    "spine1 | spine2 | leaf1 leaf3 | leaf2",
		},
		{
			name:    "a canary and an accepted loss",
			request: maintenance.Request{Canaries: []string{"spine2"}, AcceptLoss: []string{"leaf4"}},
			want:    "spine2 | leaf1 leaf3 | leaf2 | leaf4 | spine1",
		},
		{
			name:    "a target for one family",
			request: maintenance.Request{ToByFamily: map[string]string{"qfx": "2.0"}},
			want:    "leaf1",
		},
		{
			name:    "a drain, whose devices stay out",
			request: maintenance.Request{Operation: maintenance.OpDrain, Devices: []string{"leaf1", "leaf2", "leaf3"}},
			want:    "leaf1 | leaf3",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := batches(plan(f, c.request)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}

	t.Run("a constraint and a window", func(t *testing.T) {
		oneAtATime := func(batch, _ []maintenance.Device) error {
			if len(batch) > 1 {
				return errors.New("one at a time")
			}
			return nil
		}
		request := maintenance.Request{To: "2.0", Window: 70 * time.Minute}
		p := testenv.Must(maintenance.NewPlan(f, request, maintenance.Options{Constraint: oneAtATime}))
		if len(p.Batches) != 5 || p.LowerBound != 5 || p.Estimate != 150*time.Minute {
			t.Fatalf("want 5 batches in 150 minutes, proven to be the fewest; got %+v", p)
		}
		if p.Batches[1].OutsideWindow || !p.Batches[2].OutsideWindow {
			t.Errorf("want the window to end after the second batch; got %+v", p.Batches)
		}
	})
}

func TestTheFirstOfEachKindGoesAlone(t *testing.T) {
	f := maintenancetest.Clos{Leaves: 8}.Fabric()
	f.Devices[4].Model = "another"
	p := testenv.Must(maintenance.NewPlan(f, upgradeOf(), maintenance.Options{}))
	var first []string
	for _, batch := range p.Batches {
		first = append(first, batch.First...)
	}
	if !slices.Equal(first, []string{"leaf1", "leaf5"}) || p.Estimate != 3*time.Hour {
		t.Errorf("got %+v", p)
	}

	// The run must do what the plan shows.
	runner := maintenancetest.NewSimulator(f).Runner()
	var turns []string
	runner.OnEvent = func(e maintenance.Event) {
		if e.Kind == maintenance.EventBatch {
			turns = append(turns, "|")
		}
		if e.Phase == maintenance.PhaseSnapshot && !e.Repeat {
			turns = append(turns, e.Device)
		}
	}
	runTo(t, maintenance.StatusDone, runner, brisk())
	const want = "| leaf1 | leaf5 | leaf3 leaf7 | leaf2 leaf4 leaf6 leaf8 | spine1 | spine2"
	if got := strings.Join(turns, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
