package maintenance_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

const approvedBatches = "leaf1 | leaf2 leaf4 | leaf3 | leaf5 | leaf6 | spine1 | spine2"

// approvedFabric has something of each kind that an approval covers. The fixture was saved from it.
func approvedFabric() m.Fabric {
	f := maintenancetest.Clos{Leaves: 6}.Fabric()
	f.Segments = append(f.Segments, m.Segment{Name: "backup", Devices: []string{"leaf5"}})
	f.Devices[5].NotHitless = "a tape library"
	f.Devices[6].Family = "big"
	f.Devices[6].Settings = map[string]string{"install_command": "install"}
	f.Images = []m.Image{
		{Version: "2.0", URL: "https://ops:S3CR3T@images.example/small?sig=S3CR3T", SHA256: strings.Repeat("a", 64)},
		{Version: "2.0", Family: "big", URL: "https://ops:S3CR3T@images.example/big"},
	}
	f.Checks = []m.HealthCheck{{Name: "own", Expr: "after.routes >= 0"}}
	f.Probes = []m.Probe{{Name: "ping", Command: "true S3CR3T"}}
	return f
}

func approve(f m.Fabric) m.SavedPlan {
	request := m.Request{To: "2.0", Canaries: []string{"leaf1"}, AcceptLoss: []string{"leaf[56]"}, Soak: time.Minute, Hold: true}
	return testenv.Must(m.NewSavedPlan(f, request, m.Options{}))
}

func TestASavedPlanOfVersion1StillRuns(t *testing.T) {
	saved := testenv.Must(m.LoadSavedPlan("testdata/plan-v1.json"))
	state := started(approvedFabric(), saved.ApprovedRequest())
	assertBatches(t, state.Plan(), approvedBatches)
	if r := state.Request(); state.Status() != m.StatusChecking || r.Soak != time.Minute || !r.Hold {
		t.Errorf("the run is %s, with the request %+v", state.Status(), r)
	}
}

// A saved plan's file holds no secret, is never overwritten, and loads only if it is whole and of a known version.
func TestTheSavedPlansFile(t *testing.T) {
	saved := approve(approvedFabric())
	path := filepath.Join(t.TempDir(), "plan.json")
	if err := saved.Save(path); err != nil {
		t.Fatal(err)
	}
	text := string(testenv.Must(os.ReadFile(path)))

	t.Run("holds no secret", func(t *testing.T) {
		if strings.Contains(text, "S3CR3T") || strings.Contains(text, "images.example") {
			t.Error(text)
		}
	})
	t.Run("is not overwritten", func(t *testing.T) {
		err := m.SavedPlan{}.Save(path)
		if !errors.Is(err, fs.ErrExist) || string(testenv.Must(os.ReadFile(path))) != text {
			t.Errorf("got %v", err)
		}
	})
	for name, variant := range map[string]string{"as saved": text, "with CRLF and a BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		t.Run("loads "+name, func(t *testing.T) {
			loaded := testenv.Must(m.LoadSavedPlan(testenv.WriteFile(t, t.TempDir(), "plan.json", variant)))
			if diff := cmp.Diff(saved, loaded); diff != "" {
				t.Error(diff)
			}
		})
	}
	for name, variant := range map[string]string{
		"a newer version":  strings.Replace(text, `"version": 1`, `"version": 2`, 1),
		"a misspelt key":   strings.Replace(text, `"hold"`, `"held"`, 1),
		"half a file":      text[:len(text)/2],
		"two plans":        text + text,
		"some other state": `{"version": 1}`,
	} {
		t.Run("refuses "+name, func(t *testing.T) {
			_, err := m.LoadSavedPlan(testenv.WriteFile(t, t.TempDir(), "plan.json", variant))
			if _, located := errors.AsType[*m.ParseError](err); !located {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAPlanThatWouldBeRefusedIsNotSaved(t *testing.T) {
	if _, err := m.NewSavedPlan(approvedFabric(), upgradeOf(), m.Options{}); !errors.Is(err, m.ErrRefused) {
		t.Errorf("got %v", err)
	}
}

// An approved plan still runs after a change that has no bearing on what was approved.
func TestWhatMayChangeAfterApproval(t *testing.T) {
	for name, change := range map[string]func(*m.Fabric, *m.Request){
		"the order of every list": func(f *m.Fabric, _ *m.Request) {
			slices.Reverse(f.Devices)
			slices.Reverse(f.Links)
			slices.Reverse(f.Segments)
			slices.Reverse(f.Images)
		},
		"a login":                          func(f *m.Fabric, _ *m.Request) { f.Devices[0].User = "night" },
		"the limits":                       func(f *m.Fabric, _ *m.Request) { f.Limits.Boot = time.Hour },
		"the window":                       func(_ *m.Fabric, r *m.Request) { r.Window = 9 * time.Hour },
		"the URL of an image with a sum":   func(f *m.Fabric, _ *m.Request) { f.Images[0].URL = "https://mirror.example/small" },
		"the login of an image without":    func(f *m.Fabric, _ *m.Request) { f.Images[1].URL = "https://new:pw@images.example/big" },
		"an image of some other version":   func(f *m.Fabric, _ *m.Request) { f.Images = append(f.Images, m.Image{Version: "3.0"}) },
		"the name of a multihomed segment": func(f *m.Fabric, _ *m.Request) { f.Segments[0].Name = "row1" },
	} {
		t.Run(name, func(t *testing.T) {
			f := approvedFabric()
			request := approve(approvedFabric()).ApprovedRequest()
			change(&f, &request)
			assertBatches(t, started(f, request).Plan(), approvedBatches)
		})
	}
}

// assertPlanChanged wants both ways of planning to refuse, and to name what has changed.
func assertPlanChanged(t *testing.T, f m.Fabric, request m.Request, subject string) {
	t.Helper()
	_, planErr := m.NewPlan(f, request, m.Options{})
	_, startErr := testenv.Must(m.NewMachine(f, m.Options{})).Start(request, time.Time{})
	for _, err := range []error{planErr, startErr} {
		if !errors.Is(err, m.ErrPlanChanged) || !errors.Is(err, m.ErrRefused) || !strings.Contains(err.Error(), subject) {
			t.Errorf("want a refusal about %s, got %v", subject, err)
		}
	}
}

// An approved plan is refused, with the cause, after any change to what was approved.
func TestWhatMayNotChangeAfterApproval(t *testing.T) {
	for _, c := range []struct {
		name, subject string
		change        func(*m.Fabric, *m.Request)
	}{
		{"a cable", "leaf1", func(f *m.Fabric, _ *m.Request) { f.Links = f.Links[1:] }},
		{"a new device", "leaf9", func(f *m.Fabric, _ *m.Request) { f.Devices = append(f.Devices, m.Device{Name: "leaf9", Tier: m.Leaf}) }},
		{"a state", "spine2", func(f *m.Fabric, _ *m.Request) { f.Devices[7].State = m.Drained }},
		{"an address", "leaf2", func(f *m.Fabric, _ *m.Request) { f.Devices[1].Address = "192.0.2.1" }},
		{"a version", "leaf2", func(f *m.Fabric, _ *m.Request) { f.Devices[1].Version = "1.1" }},
		{"a sum", "bbbb", func(f *m.Fabric, _ *m.Request) { f.Images[0].SHA256 = strings.Repeat("b", 64) }},
		{"the URL of an image without a sum", "spine1", func(f *m.Fabric, _ *m.Request) { f.Images[1].URL += "2" }},
		{"an image that is gone", "leaf1", func(f *m.Fabric, _ *m.Request) { f.Images = f.Images[1:] }},
		{"an install command", "spine1", func(f *m.Fabric, _ *m.Request) { f.Devices[6].Settings["install_command"] = "other" }},
		{"the stated reason of a loss", "payroll", func(f *m.Fabric, _ *m.Request) { f.Devices[5].NotHitless = "payroll" }},
		{"the hosts that are lost", "payroll", func(f *m.Fabric, _ *m.Request) { f.Segments[3].Name = "payroll" }},
		{"a check", "own", func(f *m.Fabric, _ *m.Request) { f.Checks[0].Expr = "true" }},
		{"a default check", "pim", func(_ *m.Fabric, r *m.Request) { r.Checks = []m.HealthCheck{{Name: "pim", Expr: "true"}} }},
		{"a probe's command", "ping", func(f *m.Fabric, _ *m.Request) { f.Probes[0].Command = "true" }},
		{"a probe that is gone", "ping", func(f *m.Fabric, _ *m.Request) { f.Probes = nil }},
		{"a waiver", "ping", func(_ *m.Fabric, r *m.Request) { r.Waive = []string{"ping"} }},
		{"the soak", "soak", func(_ *m.Fabric, r *m.Request) { r.Soak = 0 }},
		{"the hold", "Hold", func(_ *m.Fabric, r *m.Request) { r.Hold = false }},
		{"the drain", "NoDrain", func(_ *m.Fabric, r *m.Request) { r.NoDrain = true }},
		{"consent to a downgrade", "AllowDowngrade", func(_ *m.Fabric, r *m.Request) { r.AllowDowngrade = true }},
		{"the target", "3.0", func(_ *m.Fabric, r *m.Request) { r.To = "3.0" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := approvedFabric()
			request := approve(approvedFabric()).ApprovedRequest()
			c.change(&f, &request)
			assertPlanChanged(t, f, request, c.subject)
		})
	}
}

// withBatches edits a saved plan by hand. A batch that starts with ! is marked as not hitless.
func withBatches(saved m.SavedPlan, text string) m.Request {
	saved.Plan.Batches = nil
	for batch := range strings.SplitSeq(text, "|") {
		devices, lossy := strings.CutPrefix(strings.TrimSpace(batch), "!")
		saved.Plan.Batches = append(saved.Plan.Batches, m.Batch{Devices: strings.Fields(devices), NotHitless: lossy})
	}
	return saved.ApprovedRequest()
}

// A saved plan that somebody has edited is held to the same rules as one that the planner made.
func TestAPlanEditedByHand(t *testing.T) {
	t.Run("runs as edited if it is safe", func(t *testing.T) {
		request := withBatches(approve(approvedFabric()), "leaf1 | !leaf6 | leaf2 leaf4 | leaf3 | !leaf5 | spine2 | spine1")
		assertBatches(t, started(approvedFabric(), request).Plan(), "leaf1 | leaf6 | leaf2 leaf4 | leaf3 | leaf5 | spine2 | spine1")
	})
	for _, c := range []struct{ name, subject, batches string }{
		{"both leaves of a rack", "rack2", "leaf1 | leaf2 | leaf3 leaf4 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"both spines", "spine2", "leaf1 | leaf2 leaf3 | leaf4 | !leaf5 | !leaf6 | spine1 spine2"},
		{"both, marked as an accepted loss", "spine2", "leaf1 | leaf2 leaf3 | leaf4 | !leaf5 | !leaf6 | !spine1 spine2"},
		{"a hitless device, marked so", "leaf4", "leaf1 | leaf2 leaf3 | !leaf4 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"two accepted losses", "leaf6", "leaf1 | leaf2 leaf3 | leaf4 | !leaf5 leaf6 | spine1 | spine2"},
		{"a loss that is not marked", "leaf6", "leaf1 | leaf2 leaf3 | leaf4 | !leaf5 | leaf6 | spine1 | spine2"},
		{"a canary with company", "leaf1", "leaf1 leaf3 | leaf2 leaf4 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"the canary comes late", "leaf1", "leaf2 leaf3 | leaf1 | leaf4 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"a device is left out", "leaf4", "leaf1 | leaf2 leaf3 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"a device is there twice", "leaf4", "leaf1 | leaf2 leaf3 | leaf4 | leaf4 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"an unknown device", "leaf9", "leaf1 | leaf2 leaf3 | leaf4 leaf9 | !leaf5 | !leaf6 | spine1 | spine2"},
		{"an empty batch", "batch 2", "leaf1 | | leaf2 leaf3 | leaf4 | !leaf5 | !leaf6 | spine1 | spine2"},
	} {
		t.Run("is refused with "+c.name, func(t *testing.T) {
			assertPlanChanged(t, approvedFabric(), withBatches(approve(approvedFabric()), c.batches), c.subject)
		})
	}
	t.Run("is refused with partners in a shared loss", func(t *testing.T) {
		f := singleHomedEverywhere(maintenancetest.Clos{})
		saved := testenv.Must(m.NewSavedPlan(f, sharedLoss(), m.Options{}))
		assertBatches(t, started(f, saved.ApprovedRequest()).Plan(), "leaf1 leaf3 | leaf2 leaf4 | spine1 | spine2")
		assertPlanChanged(t, f, withBatches(saved, "!leaf1 leaf2 | !leaf3 leaf4 | spine1 | spine2"), "leaf2")
	})
	t.Run("is refused with too large a batch", func(t *testing.T) {
		f := maintenancetest.Clos{}.Fabric()
		saved := testenv.Must(m.NewSavedPlan(f, m.Request{To: "2.0", MaxParallel: 1}, m.Options{}))
		assertPlanChanged(t, f, withBatches(saved, "leaf1 leaf3 | leaf2 leaf4 | spine1 | spine2"), "leaf3")
	})
}

// A run that has stopped stays bound to its approved plan when it goes on.
func TestARunUnderAnApprovedPlan(t *testing.T) {
	// stopped returns a run whose third device waits for the operator.
	stopped := func(t *testing.T) (*maintenancetest.Simulator, m.Runner, m.Request) {
		sim, runner := simulate()
		request := testenv.Must(m.NewSavedPlan(runner.Fabric, upgradeOf(), m.Options{})).ApprovedRequest()
		sim.Inject(maintenancetest.Fault{Device: "leaf2", Kind: m.ActStage, Times: 2, Err: errRejected})
		runTo(t, m.StatusWaiting, runner, request)
		runner.Fabric = maintenancetest.Clos{}.Fabric()
		return sim, runner, request
	}
	retry := m.Signal{Kind: m.SignalRetry, Device: "leaf2"}

	t.Run("goes on after the versions are refreshed", func(t *testing.T) {
		sim, runner, request := stopped(t)
		runner.Fabric.Devices[0].Version = maintenancetest.NewVersion
		runTo(t, m.StatusWaiting, runner, request)
		resumeTo(t, m.StatusDone, runner, retry)
		assertNothingLost(t, sim)
	})
	t.Run("does not go on with another image", func(t *testing.T) {
		sim, runner, request := stopped(t)
		calls := len(sim.Calls())
		runner.Fabric.Images[1].SHA256 = strings.Repeat("b", 64)
		_, runErr := runner.Run(t.Context(), request)
		_, resumeErr := runner.Resume(t.Context(), retry)
		for _, err := range []error{runErr, resumeErr} {
			if !errors.Is(err, m.ErrPlanChanged) || !errors.Is(err, m.ErrChanged) || len(sim.Calls()) != calls {
				t.Errorf("got %v, after %d more calls", err, len(sim.Calls())-calls)
			}
		}
	})
	for name, change := range map[string]func(*m.Request){
		"without the plan": func(r *m.Request) { r.Approved = nil },
		"with other batches": func(r *m.Request) {
			r.Approved = new(*r.Approved)
			r.Approved.Plan.Batches = nil
		},
		"with a check turned off": func(r *m.Request) { r.Checks = []m.HealthCheck{{Name: "pim", Expr: "true"}} },
	} {
		t.Run("is not asked for again "+name, func(t *testing.T) {
			_, runner, request := stopped(t)
			change(&request)
			if _, err := runner.Run(t.Context(), request); !errors.Is(err, m.ErrChanged) {
				t.Errorf("got %v", err)
			}
		})
	}
	t.Run("is refused if a device really runs another version", func(t *testing.T) {
		actual := maintenancetest.Clos{}.Fabric()
		actual.Devices[3].Version = "1.1"
		sim := maintenancetest.NewSimulator(actual)
		runner := sim.Runner()
		runner.Fabric = maintenancetest.Clos{}.Fabric()
		saved := testenv.Must(m.NewSavedPlan(runner.Fabric, upgradeOf(), m.Options{}))
		runTo(t, m.StatusRefused, runner, saved.ApprovedRequest())
		sim.AssertCalls(t, "leaf1")
	})
}

// A stopped run is not continued by a request that leaves out one of its terms.
func TestAskingAgainDropsNoTerm(t *testing.T) {
	for name, change := range map[string]func(*m.Request){
		"the soak":  func(r *m.Request) { r.Soak = 0 },
		"the hold":  func(r *m.Request) { r.Hold = false },
		"BatchLoss": func(r *m.Request) { r.BatchLoss = false },
	} {
		t.Run(name, func(t *testing.T) {
			sim, runner := simulate()
			sim.Inject(maintenancetest.Fault{Kind: m.ActStage, Err: errRejected})
			request := m.Request{To: "2.0", Canaries: []string{"leaf1"}, Soak: time.Minute, Hold: true, BatchLoss: true}
			runTo(t, m.StatusWaiting, runner, request)
			change(&request)
			if _, err := runner.Run(t.Context(), request); !errors.Is(err, m.ErrChanged) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestASavedPlanWithTooManyEntriesIsRefused(t *testing.T) {
	text := string(testenv.Must(os.ReadFile("testdata/plan-v1.json")))
	text = strings.Replace(text, `"batches": [`, `"batches": [`+strings.Repeat("{},", 1_000_000), 1)
	_, err := m.LoadSavedPlan(testenv.WriteFile(t, t.TempDir(), "plan.json", text))
	if err == nil || !strings.Contains(err.Error(), "may have 1000000 commas") {
		t.Errorf("got %v", err)
	}
}

func FuzzSavedPlan(f *testing.F) {
	f.Add(testenv.Must(os.ReadFile("testdata/plan-v1.json")))
	fabric := maintenancetest.Clos{}.Fabric()
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := m.LoadSavedPlan(testenv.WriteFile(t, dir, "plan.json", string(data)))
		if err == nil {
			_, _ = m.NewPlan(fabric, saved.ApprovedRequest(), m.Options{})
		}
	})
}
