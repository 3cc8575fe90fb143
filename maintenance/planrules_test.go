package maintenance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// sites makes a copy of a fabric for each letter, with names such as a.leaf1, and
// adds links, each written as two names with a space between.
func sites(c maintenancetest.Clos, letters string, links ...string) maintenance.Fabric {
	var f maintenance.Fabric
	for _, letter := range letters {
		prefix := string(letter) + "."
		site := c.Fabric()
		for _, d := range site.Devices {
			d.Name = prefix + d.Name
			f.Devices = append(f.Devices, d)
		}
		for _, link := range site.Links {
			f.Links = append(f.Links, cable(prefix+link.A.Device, prefix+link.B.Device))
		}
		for _, s := range site.Segments {
			segment := maintenance.Segment{Name: prefix + s.Name}
			for _, name := range s.Devices {
				segment.Devices = append(segment.Devices, prefix+name)
			}
			f.Segments = append(f.Segments, segment)
		}
	}
	return withLinks(f, links...)
}

func withLinks(f maintenance.Fabric, links ...string) maintenance.Fabric {
	for _, link := range links {
		a, b, _ := strings.Cut(link, " ")
		f.Links = append(f.Links, cable(a, b))
	}
	return f
}

// asBorders makes every leaf a gateway without hosts.
func asBorders(f maintenance.Fabric) maintenance.Fabric {
	f.Segments = nil
	for i, d := range f.Devices {
		if d.Tier == maintenance.Leaf {
			f.Devices[i].Roles = []maintenance.Role{maintenance.DCGateway}
		}
	}
	return f
}

// A ruleCase lists batches, each as names with spaces between, that a fabric allows and refuses.
type ruleCase struct {
	name    string
	fabric  maintenance.Fabric
	down    string
	allowed []string
	refused []string
}

// run asks the gate about each batch. It also checks that the plan takes every
// device that may go alone, and that the naive checker accepts its batches.
func (c ruleCase) run(t *testing.T) {
	down := strings.Fields(c.down)
	gate := maintenance.NewGateRules(c.fabric, 0.5)
	for _, batch := range c.allowed {
		if objections := gate.Objections(strings.Fields(batch), down); len(objections) > 0 {
			t.Errorf("%s is refused: %q", batch, objections)
		}
	}
	for _, batch := range c.refused {
		if len(gate.Objections(strings.Fields(batch), down)) == 0 {
			t.Errorf("%s is allowed", batch)
		}
	}

	f := c.fabric
	f.Devices = slices.Clone(f.Devices)
	for i, d := range f.Devices {
		if slices.Contains(down, d.Name) {
			f.Devices[i].State = maintenance.Down
		}
	}
	p := plan(f, maintenance.Request{})
	judge := newNaive(f, 0.5)
	for _, b := range p.Batches {
		if rule := judge.brokenRule(b.Devices); rule != "" {
			t.Errorf("the plan's batch %v breaks the rule on %s", b.Devices, rule)
		}
	}
	for _, x := range p.NotHitless {
		if judge.safe([]string{x.Device}) {
			t.Errorf("the plan leaves out %+v", x)
		}
	}
	if len(p.Batches) != p.LowerBound {
		t.Errorf("the plan has %d batches, and its bound is %d", len(p.Batches), p.LowerBound)
	}
}

func TestNoBatchTakesAWholeTier(t *testing.T) {
	onePod := maintenancetest.Clos{Superspines: 2, FullMesh: true}
	for _, c := range []ruleCase{
		{
			name:    "the superspines above the only pod",
			fabric:  onePod.Fabric(),
			allowed: []string{"super1", "super2"},
			refused: []string{"super1 super2"},
		},
		{
			name:    "the superspines above one pod, while another keeps its own",
			fabric:  sites(onePod, "ab"),
			allowed: []string{"a.super1 b.super2"},
			refused: []string{"a.super1 a.super2"},
		},
		{
			name:    "a tier of one device",
			fabric:  maintenancetest.Clos{Superspines: 1, FullMesh: true}.Fabric(),
			allowed: []string{"spine1", "leaf1"},
			refused: []string{"super1"},
		},
		{
			name:    "the last superspine in service",
			fabric:  onePod.Fabric(),
			down:    "super1",
			refused: []string{"super2"},
		},
		{
			name:    "a tier that is gone already holds up no other",
			fabric:  onePod.Fabric(),
			down:    "super1 super2",
			allowed: []string{"spine1", "leaf1 leaf3"},
		},
		{
			name:    "the only spine that still reaches a superspine",
			fabric:  maintenancetest.Clos{Superspines: 1}.Fabric(),
			down:    "super1",
			allowed: []string{"spine1"},
			refused: []string{"spine2"},
		},
		{
			name:    "the only superspine that a spine in service reaches",
			fabric:  maintenancetest.Clos{Superspines: 1}.Fabric(),
			down:    "spine1",
			allowed: []string{"super1"},
			refused: []string{"super2"},
		},
		{
			name:    "the leaves of a pod",
			fabric:  asBorders(maintenancetest.Clos{Pods: 2, Leaves: 2, Superspines: 1}.Fabric()),
			allowed: []string{"leaf1 leaf3"},
			refused: []string{"leaf1 leaf2"},
		},
		{
			name:    "the spines of a pod whose leaves are out",
			fabric:  asBorders(maintenancetest.Clos{Pods: 2, Leaves: 2, Superspines: 1}.Fabric()),
			down:    "leaf1 leaf2",
			allowed: []string{"spine1"},
			refused: []string{"spine1 spine2"},
		},
	} {
		t.Run(c.name, c.run)
	}
}

func TestCircuitsBetweenSitesCountLikeAnyHop(t *testing.T) {
	twoTiers := maintenancetest.Clos{}
	threeTiers := maintenancetest.Clos{Superspines: 1}
	for _, c := range []ruleCase{
		{
			name:    "between spines",
			fabric:  sites(twoTiers, "ab", "a.spine1 b.spine2", "a.spine2 b.spine1"),
			allowed: []string{"a.spine1 b.spine2"},
			refused: []string{"a.spine1 b.spine1"},
		},
		{
			name:    "between superspines",
			fabric:  sites(threeTiers, "ab", "a.super1 b.super1", "a.super2 b.super2"),
			allowed: []string{"a.super1 b.super1"},
			refused: []string{"a.super1 b.super2"},
		},
		{
			name:    "between border leaves",
			fabric:  sites(twoTiers, "ab", "a.leaf1 b.leaf1", "a.leaf3 b.leaf3"),
			allowed: []string{"a.leaf1 b.leaf1", "a.spine1 b.spine2"},
			refused: []string{"a.leaf1 b.leaf3", "a.leaf1 a.leaf3"},
		},
		{
			name:    "a share of the circuits, and not only one",
			fabric:  sites(twoTiers, "ab", "a.spine1 b.spine1", "a.spine1 b.spine2", "a.spine2 b.spine1", "a.spine2 b.spine2"),
			allowed: []string{"a.spine1"},
			refused: []string{"a.spine1 b.spine1"},
		},
		{
			name:    "a circuit that the leaves cannot reach",
			fabric:  sites(threeTiers, "ab", "a.super1 b.super1", "a.super2 b.super2"),
			allowed: []string{"a.spine1 b.spine1"},
			refused: []string{"a.spine1 b.spine2"},
		},
		{
			name:    "the only circuit",
			fabric:  sites(twoTiers, "ab", "a.spine1 b.spine1"),
			allowed: []string{"a.spine2 b.spine2"},
			refused: []string{"a.spine1", "b.spine1"},
		},
		{
			name:    "the last circuit in service",
			fabric:  sites(twoTiers, "ab", "a.leaf1 b.leaf1", "a.leaf3 b.leaf3"),
			down:    "a.leaf1",
			allowed: []string{"b.leaf1"},
			refused: []string{"b.leaf3"},
		},
		{
			name:    "a chain, in which no leaf passes traffic from spine to spine",
			fabric:  sites(twoTiers, "abc", "a.spine1 b.spine1", "a.spine2 b.spine2", "b.spine1 c.spine1", "b.spine2 c.spine2"),
			allowed: []string{"a.spine1 b.spine1 c.spine1"},
			refused: []string{"b.spine1 c.spine2", "a.spine1 c.spine2"},
		},
		{
			name: "a ring with two circuits between neighbours",
			fabric: sites(twoTiers, "abc",
				"a.spine1 b.spine1", "b.spine1 c.spine1", "c.spine1 a.spine1",
				"a.spine2 b.spine2", "b.spine2 c.spine2", "c.spine2 a.spine2"),
			allowed: []string{"a.spine1 b.spine1 c.spine1"},
			refused: []string{"a.spine1 b.spine2"},
		},
		{
			name:    "a ring of lone circuits, with a way round",
			fabric:  sites(twoTiers, "abc", "a.leaf1 b.leaf3", "b.leaf1 c.leaf3", "c.leaf1 a.leaf3"),
			allowed: []string{"a.leaf1 b.leaf3"},
			refused: []string{"a.leaf1 b.leaf1"},
		},
		{
			name:    "a ring of lone circuits, whose way round would go down to a leaf and up again",
			fabric:  sites(twoTiers, "abc", "a.spine1 b.spine2", "b.spine1 c.spine2", "c.spine1 a.spine2"),
			refused: []string{"a.spine1"},
		},
	} {
		t.Run(c.name, c.run)
	}
}

func TestPeerLinksChangeNoPlan(t *testing.T) {
	c := maintenancetest.Clos{Pods: 2, Superspines: 1}
	want := plan(c.Fabric(), maintenance.Request{})
	got := plan(withLinks(c.Fabric(), "leaf1 leaf2", "spine1 spine2", "spine1 spine4", "super1 super2"), maintenance.Request{})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A run in flight is planned again when it is migrated, and must get the batches that it had.
func TestBatchesThatKeepTheRulesOnCircuitsStayAsFirstReleased(t *testing.T) {
	site := maintenancetest.Clos{Pods: 2, Spines: 3, Leaves: 2, Superspines: 2}
	f := sites(site, "ab", "a.spine3 b.spine6", "a.spine1 b.spine4")
	want := "a.spine1 b.spine1 b.spine4 | a.spine3 a.spine6 b.spine6 | a.spine4 b.spine2 b.spine5 | a.spine2 a.spine5 b.spine3"
	if got := batches(plan(f, maintenance.Request{MaxParallel: 3})); !strings.Contains(got, want) {
		t.Errorf("got %s, want the spines as %s", got, want)
	}
}

// A batch's supporters are the switches that a gate must read, because their outage could make the batch break a rule.
func TestSupporters(t *testing.T) {
	twoPods := maintenancetest.Clos{Pods: 2, Superspines: 1}.Fabric()
	spineDown := maintenancetest.Clos{}.Fabric()
	spineDown.Devices[4].State = maintenance.Down
	withoutSegments := maintenancetest.Clos{Pods: 2, Superspines: 1}.Fabric()
	withoutSegments.Segments = nil
	var seventeenLeaves []string
	for i := range 17 {
		seventeenLeaves = append(seventeenLeaves, fmt.Sprint("leaf", i+1))
	}

	for _, c := range []struct {
		name   string
		fabric maintenance.Fabric
		batch  string
		want   string
	}{
		{"a leaf", twoPods, "leaf1", "leaf2 spine1 spine2"},
		{"a spine", twoPods, "spine1", "spine2 spine3 spine4 super1 super2"},
		{"not a device that is listed as down", spineDown, "leaf1", "leaf2 spine2"},
		{"a leaf with no partner in its pod", withoutSegments, "leaf1", "leaf2 leaf3 leaf4 spine1 spine2"},
		{
			"only so many holders of a role",
			asBorders(maintenancetest.Clos{Leaves: 40}.Fabric()),
			"leaf40", strings.Join(seventeenLeaves, " ") + " spine1 spine2",
		},
		{
			"a leaf that ends a circuit",
			sites(maintenancetest.Clos{}, "ab", "a.leaf1 b.leaf1", "a.leaf3 b.leaf3"),
			"a.leaf1", "a.leaf2 a.leaf3 a.spine1 a.spine2 b.leaf1 b.leaf3 b.spine1 b.spine2",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := maintenance.NewGateRules(c.fabric, 0.5).Supporters(strings.Fields(c.batch))
			if diff := cmp.Diff(strings.Fields(c.want), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
