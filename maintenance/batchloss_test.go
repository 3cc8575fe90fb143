package maintenance_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// singleHomedEverywhere gives each leaf one port whose hosts have no other switch.
func singleHomedEverywhere(c maintenancetest.Clos) m.Fabric {
	f := c.Fabric()
	for _, d := range f.Devices {
		if d.Tier == m.Leaf {
			f.Segments = append(f.Segments, m.Segment{Name: "lone-" + d.Name, Devices: []string{d.Name}})
		}
	}
	return f
}

func sharedLoss() m.Request {
	return m.Request{To: maintenancetest.NewVersion, AcceptLoss: []string{"tier:leaf"}, BatchLoss: true}
}

func TestSharedLossesTakeNoLongerThanHitlessWork(t *testing.T) {
	clos := maintenancetest.Clos{Spines: 4, Leaves: 36}
	alone := sharedLoss()
	alone.BatchLoss = false
	for _, c := range []struct {
		name string
		plan m.Plan
		want time.Duration
	}{
		{"hitless", plan(clos.Fabric(), upgradeOf()), 390 * time.Minute},
		{"each loss alone", plan(singleHomedEverywhere(clos), alone), 1170 * time.Minute},
		{"shared losses", plan(singleHomedEverywhere(clos), sharedLoss()), 390 * time.Minute},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.plan.Estimate != c.want || c.plan.LowerBound != len(c.plan.Batches) {
				t.Errorf("%d batches take %s, and the bound is %d", len(c.plan.Batches), c.plan.Estimate, c.plan.LowerBound)
			}
		})
	}
}

func TestOnlySingleHomedHostsLosePacketsInASharedBatch(t *testing.T) {
	clos := maintenancetest.Clos{Leaves: 8}
	run := func(t *testing.T, world m.Fabric) (lost int64) {
		sim := maintenancetest.NewSimulator(world)
		runner := sim.Runner()
		runner.Fabric = singleHomedEverywhere(clos)
		mostDrained := 0
		runner.OnEvent = func(m.Event) {
			drained := slices.DeleteFunc(slices.Clone(world.Devices), func(d m.Device) bool { return !sim.Drained(d.Name) })
			mostDrained = max(mostDrained, len(drained))
		}
		runTo(t, m.StatusDone, runner, sharedLoss())
		for _, d := range world.Devices {
			if sim.Version(d.Name) != maintenancetest.NewVersion || sim.Drained(d.Name) {
				t.Errorf("%s is not upgraded and in service", d.Name)
			}
		}
		sent, lost := sim.Packets()
		if mostDrained != 4 || sent == 0 {
			t.Errorf("at most %d leaves were out at once, and %d packets were sent", mostDrained, sent)
		}
		return lost
	}
	// The simulator counts all flows together, so the same run is made with and without theirs.
	t.Run("they lose some", func(t *testing.T) {
		if lost := run(t, singleHomedEverywhere(clos)); lost == 0 {
			t.Error("nothing was lost")
		}
	})
	t.Run("the others lose none", func(t *testing.T) {
		if lost := run(t, clos.Fabric()); lost != 0 {
			t.Errorf("%d packets were lost", lost)
		}
	})
}

func TestTheGateHoldsASharedBatchToItsKnownLosses(t *testing.T) {
	// The canary proves the image, so that leaf1 and leaf3 go together.
	begin := func() (*maintenancetest.Simulator, m.Runner, m.Request) {
		f := singleHomedEverywhere(maintenancetest.Clos{Leaves: 6})
		// Without hosts of its own, leaf6 breaks none of the plan's rules when it is out.
		f.Segments = slices.DeleteFunc(f.Segments, func(s m.Segment) bool { return s.Name == "lone-leaf6" })
		sim := maintenancetest.NewSimulator(f)
		request := sharedLoss()
		request.Devices = []string{"leaf1", "leaf3", "leaf5"}
		request.Canaries = []string{"leaf5"}
		return sim, sim.Runner(), request
	}
	assertHeld := func(t *testing.T, sim *maintenancetest.Simulator) {
		t.Helper()
		if sim.Version("leaf5") != maintenancetest.NewVersion || sim.Version("leaf3") != maintenancetest.OldVersion || sim.Drained("leaf3") {
			t.Errorf("want leaf5 upgraded and leaf3 left in service, got %v", sim.Calls())
		}
	}

	t.Run("a partner goes down", func(t *testing.T) {
		sim, runner, request := begin()
		runner.OnEvent = once("leaf5", m.PhaseDone, func() { sim.SetDown("leaf4", true) })
		runTo(t, m.StatusWaiting, runner, request)
		assertHeld(t, sim)
	})
	t.Run("they come to be the last route reflectors", func(t *testing.T) {
		sim, runner, request := begin()
		sim.SetDesign(maintenancetest.Design{IGP: "ospf", Reflectors: []string{"leaf1", "leaf3", "leaf6"}})
		runner.OnEvent = once("leaf1", m.PhaseSnapshot, func() {
			if err := sim.Drain(t.Context(), runner.Fabric.Devices[5]); err != nil {
				t.Error(err)
			}
		})
		runTo(t, m.StatusWaiting, runner, request)
		assertHeld(t, sim)
	})
	t.Run("two of the batch come to serve the same hosts", func(t *testing.T) {
		sim, runner, request := begin()
		addESI := func(now *m.Snapshot) {
			now.Segments = append(slices.Clone(now.Segments), m.Attachment{ID: "00:99", Up: now.Drain == m.DrainNone})
		}
		runner.OnEvent = once("leaf5", m.PhaseDone, func() {
			sim.Alter("leaf1", addESI)
			sim.Alter("leaf3", addESI)
		})
		runTo(t, m.StatusWaiting, runner, request)
		assertHeld(t, sim)
	})
}

func TestAnAcceptedLossDoesNotCoverARecalledPartner(t *testing.T) {
	// The leaves route to their hosts, so no ESI warns the gate.
	sim := maintenancetest.NewSimulator(singleHomedEverywhere(maintenancetest.Clos{}))
	for _, name := range []string{"leaf1", "leaf2"} {
		sim.Alter(name, func(now *m.Snapshot) { now.Segments = nil })
	}
	runner := sim.Runner()
	sim.Inject(maintenancetest.Fault{Device: "leaf2", Kind: m.ActUndrain, Err: errRejected})
	breakLeaf1 := once("leaf2", m.PhaseDrain, func() { sim.Break(maintenancetest.Defect{Device: "leaf1", Drop: 0.1}) })
	bothOut := false
	runner.OnEvent = func(e m.Event) {
		breakLeaf1(e)
		if sim.Drained("leaf1") && sim.Drained("leaf2") {
			bothOut = true
		}
	}
	request := sharedLoss()
	request.Devices = []string{"leaf1", "leaf2"}
	runTo(t, m.StatusWaiting, runner, request)
	if bothOut {
		t.Errorf("both leaves of the rack were drained: %v", sim.Calls())
	}
}

// withoutLossesOf is the naive checker for a batch whose losses are accepted. It forgets each
// segment and role that has just one active device in the batch, and leaves all other rules.
func withoutLossesOf(judge *naive, batch []string) *naive {
	var active []string
	holders := map[string]int{}
	fold := func(role m.Role) string { return strings.ToLower(strings.ReplaceAll(string(role), "_", "-")) }
	for _, d := range judge.Devices {
		if d.State == "" && slices.Contains(batch, d.Name) {
			active = append(active, d.Name)
			for _, role := range d.Roles {
				holders[fold(role)]++
			}
		}
	}
	lenient := *judge
	lenient.Segments = slices.DeleteFunc(slices.Clone(judge.Segments), func(s m.Segment) bool {
		inBatch := slices.DeleteFunc(slices.Clone(s.Devices), func(name string) bool { return !slices.Contains(active, name) })
		return len(inBatch) == 1
	})
	lenient.Devices = slices.Clone(judge.Devices)
	for i, d := range lenient.Devices {
		lenient.Devices[i].Roles = slices.DeleteFunc(slices.Clone(d.Roles), func(role m.Role) bool { return holders[fold(role)] == 1 })
	}
	return &lenient
}

// On random fabrics, a batch of accepted losses breaks no other rule, and the plan nearly always has the
// fewest batches.
func TestSharedLossesAgainstTheNaiveChecker(t *testing.T) {
	testenv.Slow(t)
	r := rand.New(rand.NewPCG(7, 8))
	var shared, small, fewest int
	for n := range 600 {
		if !testenv.Sampled(n) {
			continue
		}
		f := nthRandomFabric(r, n)
		for _, d := range f.Devices {
			if d.Tier == m.Leaf && r.IntN(2) == 0 {
				f.Segments = append(f.Segments, m.Segment{Name: "lone-" + d.Name, Devices: []string{d.Name}})
			}
		}
		request := m.Request{Operation: m.OpActivity, Order: []string{"leaf", "spine", "superspine"}, AcceptLoss: []string{"*"}, BatchLoss: true}
		request.MaxParallel = 2 + r.IntN(4)
		request.MinCapacity = randomShare(r)
		p := plan(f, request)
		judge := newNaive(f, request.MinCapacity)
		// The checker has no lenience for a fabric that breaks the rules as it stands, or lacks links.
		unknown := func(x m.Exclusion) bool { return strings.Contains(x.Reason, "no links") }
		if !judge.safe(nil) || slices.ContainsFunc(p.NotHitless, unknown) {
			continue
		}
		context := fmt.Sprintf("%+v on\n%s", request, f.YAML())

		hitless := map[string][]string{}
		lossy := map[string][]string{}
		for _, b := range p.Batches {
			if !b.NotHitless {
				hitless[b.Stage] = append(hitless[b.Stage], b.Devices...)
				continue
			}
			lossy[b.Stage] = append(lossy[b.Stage], b.Devices...)
			if len(b.Devices) == 1 {
				continue
			}
			shared++
			if rule := withoutLossesOf(judge, b.Devices).brokenRule(b.Devices); rule != "" || len(b.Devices) > request.MaxParallel {
				t.Fatalf("the batch %v is too large or breaks the rule on %q; %s", b.Devices, rule, context)
			}
		}
		saved := testenv.Must(m.NewSavedPlan(f, request, m.Options{}))
		slices.Reverse(f.Devices)
		again, err := m.NewPlan(f, saved.ApprovedRequest(), m.Options{})
		slices.Reverse(f.Devices)
		if err != nil || batches(again) != batches(p) {
			t.Fatalf("the plan does not hold once it is approved: %v; %s", err, context)
		}

		if len(f.Devices) > 12 {
			continue
		}
		best := 0
		for _, devices := range hitless {
			best += fewestBatches(devices, request.MaxParallel, judge.safe)
		}
		for _, devices := range lossy {
			best += fewestBatches(devices, request.MaxParallel, func(batch []string) bool {
				return len(batch) == 1 || withoutLossesOf(judge, batch).safe(batch)
			})
		}
		if p.LowerBound > best {
			t.Fatalf("the lower bound is %d, but %d batches do; %s", p.LowerBound, best, context)
		}
		small++
		if len(p.Batches) == best {
			fewest++
		}
	}
	t.Logf("%d shared batches checked; fewest batches on %d of %d small fabrics", shared, fewest, small)
	if shared < atLeast(300) || small < atLeast(50) || fewest*100 < small*98 {
		t.Errorf("want %d shared batches, and the fewest batches on 98%% of at least %d small fabrics", atLeast(300), atLeast(50))
	}
}
