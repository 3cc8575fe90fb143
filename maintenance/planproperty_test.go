package maintenance_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// nthRandomFabric takes turns among small and large fabrics, of one site and of several, with speeds and without.
func nthRandomFabric(r *rand.Rand, n int) maintenance.Fabric {
	var f maintenance.Fabric
	if n%2 == 0 {
		f = randomFabric(r, pickOne(r, 1, 1, 2, 2, 4))
	} else {
		f = randomSites(r, pickOne(r, 2, 2, 3, 3, 4, 5))
	}
	if n%4 >= 2 {
		addRandomSpeeds(r, f)
	}
	return f
}

func randomShare(r *rand.Rand) float64 { return pickOne(r, 0.5, 0.5, 0.25, 0.6) }

// On random fabrics, no batch breaks a rule, no safe device is left out, and the plan nearly always has
// the fewest batches.
func TestRandomFabricsAgainstTheNaiveChecker(t *testing.T) {
	testenv.Slow(t)
	r := rand.New(rand.NewPCG(1, 2))
	var checked, small, fewest int
	for n := range 1500 {
		if !testenv.Sampled(n) {
			continue
		}
		f := nthRandomFabric(r, n)
		request := maintenance.Request{MaxParallel: 1 + r.IntN(6), MinCapacity: randomShare(r)}
		p := plan(f, request)
		judge := newNaive(f, request.MinCapacity)
		fail := func(format string, args ...any) {
			t.Helper()
			t.Logf("%+v on\n%s", request, f.YAML())
			t.Fatalf(format, args...)
		}

		stages := map[string][]string{}
		listed := len(p.Skipped) + len(p.NotHitless)
		for _, b := range p.Batches {
			if rule := judge.brokenRule(b.Devices); rule != "" {
				fail("the batch %v breaks the rule on %s", b.Devices, rule)
			}
			if len(b.Devices) > request.MaxParallel {
				fail("the batch %v is too large", b.Devices)
			}
			stages[b.Stage] = append(stages[b.Stage], b.Devices...)
			listed += len(b.Devices)
			checked++
		}
		for _, x := range p.NotHitless {
			// A reason that starts so is about what the fabric does not show.
			if !strings.HasPrefix(x.Reason, "it ") && judge.safe([]string{x.Device}) {
				fail("%+v, but it is safe", x)
			}
		}
		if listed != len(f.Devices) {
			fail("%d of %d devices are accounted for", listed, len(f.Devices))
		}

		if len(f.Devices) > 14 || len(p.Batches) == 0 {
			continue
		}
		best := 0
		for _, devices := range stages {
			best += fewestBatches(devices, request.MaxParallel, judge.safe)
		}
		if p.LowerBound > best {
			fail("the lower bound is %d, but %d batches do", p.LowerBound, best)
		}
		small++
		if len(p.Batches) == best {
			fewest++
		}
	}
	t.Logf("%d batches checked; fewest batches on %d of %d small fabrics", checked, fewest, small)
	if small < atLeast(300) || fewest*100 < small*99 {
		t.Errorf("want the fewest batches on 99%% of at least %d small fabrics", atLeast(300))
	}
}

// randomBatch picks up to four devices of one tier that the fabric lists as active.
func randomBatch(r *rand.Rand, f maintenance.Fabric) []string {
	tier := pickOne(r, f.Devices...).Tier
	size := 1 + r.IntN(4)
	var batch []string
	for _, i := range r.Perm(len(f.Devices)) {
		d := f.Devices[i]
		if d.Tier == tier && d.State == "" && len(batch) < size {
			batch = append(batch, d.Name)
		}
	}
	return batch
}

func listedAsOut(f maintenance.Fabric) []string {
	var out []string
	for _, d := range f.Devices {
		if d.State != "" {
			out = append(out, d.Name)
		}
	}
	return out
}

// This test is never sampled, since a sample would miss the rarer rules.
func TestTheGateAgreesWithTheNaiveChecker(t *testing.T) {
	testenv.Slow(t)
	r := rand.New(rand.NewPCG(3, 4))
	verdicts := map[string]int{}
	for n := range 1000 {
		f := nthRandomFabric(r, n)
		share := randomShare(r)
		gate := maintenance.NewGateRules(f, share)
		judge := newNaive(f, share)
		for range 15 {
			batch := randomBatch(r, f)
			objections := gate.Objections(batch, listedAsOut(f))
			rule := judge.brokenRule(batch)
			if (len(objections) == 0) != (rule == "") {
				t.Fatalf("%v at %v: the gate says %q and the checker %q, on\n%s", batch, share, objections, rule, f.YAML())
			}
			verdicts[rule]++
		}
	}
	t.Log(verdicts)
	for _, rule := range []string{"", "segment", "role", "uplinks", "paths", "tier", "way up", "circuits"} {
		if verdicts[rule] < 20 {
			t.Errorf("only %d batches got the verdict %q", verdicts[rule], rule)
		}
	}
}

// A gate reads only the supporters, and takes every other device to be in service.
func TestOnlySupportersCanMakeABatchBreakARule(t *testing.T) {
	testenv.Slow(t)
	r := rand.New(rand.NewPCG(5, 6))
	tried := 0
	for n := range 1000 {
		if !testenv.Sampled(n) {
			continue
		}
		f := nthRandomFabric(r, n)
		gate := maintenance.NewGateRules(f, randomShare(r))
		for range 4 {
			batch := randomBatch(r, f)
			breaks := func(out []string) bool {
				return slices.ContainsFunc(gate.Objections(batch, out), func(text string) bool {
					return !strings.HasPrefix(text, "as the fabric stands")
				})
			}
			supporters := gate.Supporters(batch)

			// The others go out one after another, until all are out.
			out := listedAsOut(f)
			before := breaks(out)
			for _, i := range r.Perm(len(f.Devices)) {
				d := f.Devices[i]
				if d.State != "" || slices.Contains(batch, d.Name) || slices.Contains(supporters, d.Name) {
					continue
				}
				out = append(out, d.Name)
				after := breaks(out)
				// The rules that protect a leaf lapse when it is out, so a gate that has not read it is only stricter.
				lapsed := before && d.Tier == maintenance.Leaf
				if after != before && !lapsed {
					t.Fatalf("%s decides %v, with %v out, but is not among %v, on\n%s", d.Name, batch, out, supporters, f.YAML())
				}
				before = after
				tried++
			}
		}
	}
	t.Logf("%d devices tried", tried)
	if tried < atLeast(10_000) {
		t.Error("too few devices were outside the supporters")
	}
}

func TestRegularFabricsReachTheLowerBound(t *testing.T) {
	testenv.Slow(t)
	var fabrics []maintenancetest.Clos
	for _, pods := range []int{1, 2, 3, 5, 6, 9, 33} {
		for _, spines := range []int{2, 3, 4, 6, 8} {
			for _, superspines := range []int{1, 2, 3, 4} {
				if pods == 1 && superspines == 1 {
					superspines = 0
				}
				fabrics = append(fabrics,
					maintenancetest.Clos{Pods: pods, Spines: spines, Superspines: superspines},
					maintenancetest.Clos{Pods: pods, Spines: spines, Superspines: superspines, FullMesh: true},
				)
			}
		}
	}
	n := 0
	for _, c := range fabrics {
		for _, limit := range []int{2, 3, 4, 8} {
			c.Leaves = 2 + n%7
			n++
			p := plan(c.Fabric(), maintenance.Request{MaxParallel: limit})
			if len(p.Batches) != p.LowerBound {
				t.Errorf("%+v, limit %d: %d batches, bound %d", c, limit, len(p.Batches), p.LowerBound)
			}
		}
	}
}
