package maintenance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func named(name string, request m.Request) m.Request {
	request.Name = name
	return request
}

func drainOf(device string) m.Request {
	return m.Request{Operation: m.OpDrain, Devices: []string{device}}
}

// A journal keeps each run under a name of its own, and lists the runs newest first.
func TestEveryRunIsKept(t *testing.T) {
	onEachJournal(t, func(t *testing.T, journal m.Journal) {
		_, runner := simulate()
		runner.Journal = journal
		if _, err := runner.Record(t.Context(), ""); !errors.Is(err, m.ErrNoRun) {
			t.Errorf("with no run the error is %v", err)
		}
		runTo(t, m.StatusDone, runner, named("night", brisk("leaf1")))
		first := testenv.Must(runner.Record(t.Context(), ""))
		runTo(t, m.StatusDone, runner, named("night", brisk("leaf1")))
		if diff := cmp.Diff(first, testenv.Must(runner.Record(t.Context(), ""))); diff != "" {
			t.Errorf("a run that changed nothing has replaced the record (-want +got):\n%s", diff)
		}

		held := named("held", brisk("leaf2", "leaf3"))
		held.Canaries = []string{"leaf2"}
		held.Hold = true
		runTo(t, m.StatusPaused, runner, held)
		runTo(t, m.StatusDone, runner, named("a", drainOf("spine1")))
		runTo(t, m.StatusDone, runner, named("b", m.Request{Operation: m.OpUndrain, Devices: []string{"spine1"}}))
		runTo(t, m.StatusDone, runner, named("back", testenv.Must(runner.RollbackRequest(t.Context()))))

		want := []string{"back done", "held aborted", "b done", "a done", "night-2 done", "night done"}
		var got []string
		for _, run := range testenv.Must(runner.Runs(t.Context())) {
			record := testenv.Must(runner.Record(t.Context(), run))
			got = append(got, run+" "+string(record.Report.Status))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("runs (-want +got):\n%s", diff)
		}
		for _, run := range []string{"nigth", "../journal"} {
			if _, err := runner.Record(t.Context(), run); !errors.Is(err, m.ErrNoRun) {
				t.Errorf("the run %s gives %v", run, err)
			}
		}
	})
}

// The fixture is an upgrade that stopped at leaf3, and its rollback. Never record it again:
// add one for a new version.
func TestStoredRunsOpen(t *testing.T) {
	runner := m.Runner{Journal: m.FileJournal{Path: "testdata/runs-v1/journal"}}
	if diff := cmp.Diff([]string{"back", "night"}, testenv.Must(runner.Runs(t.Context()))); diff != "" {
		t.Errorf("runs (-want +got):\n%s", diff)
	}
	var stored m.Record
	decoder := json.NewDecoder(bytes.NewReader(testenv.Must(os.ReadFile("testdata/runs-v1/night.json"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&stored); err != nil {
		t.Fatal(err)
	}
	kept := testenv.Must(runner.Record(t.Context(), "night"))
	if diff := cmp.Diff(stored.Devices, kept.Devices); diff != "" || len(kept.Devices) != 2 || kept.Report.Status != m.StatusAborted {
		t.Errorf("the run is %s, and its devices differ (-stored +kept):\n%s", kept.Report.Status, diff)
	}
	log := testenv.Must(runner.Log(t.Context(), "back", 0))
	if len(log) == 0 || log[len(log)-1].Kind != m.EventFinished {
		t.Errorf("the log is %v", log)
	}
}

func TestTheJobLogOutlastsACrashInMidLine(t *testing.T) {
	_, runner := simulate()
	journal := tempJournal(t)
	runner.Journal = journal
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	var want []m.Event
	runner.OnEvent = func(e m.Event) {
		if !e.Repeat {
			want = append(want, e)
		}
		if e.Phase == m.PhaseReboot {
			kill()
		}
	}
	_, _ = runner.Run(ctx, named("night", brisk("leaf1")))
	const halfALine = "\n" + `{"version":1,"ki`
	logged := string(testenv.Must(os.ReadFile(journal.Path + ".runs/night.log")))
	testenv.WriteFile(t, journal.Path+".runs", "night.log", logged+halfALine)
	resumeTo(t, m.StatusDone, runner)
	if diff := cmp.Diff(want[3:], testenv.Must(runner.Log(t.Context(), "night", 3))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheRecordShowsWhatWasObserved(t *testing.T) {
	sim, runner := simulate()
	runner.Journal = checkedJournal{meteredJournal: &meteredJournal{FileJournal: tempJournal(t)}, t: t}
	probed := 0
	runner.Probes = map[string]func(context.Context) error{"ping": func(context.Context) error {
		probed++
		if probed == 1 {
			return errLost
		}
		return nil
	}}
	sim.Break(maintenancetest.Defect{Device: "leaf3", Version: maintenancetest.NewVersion, Drop: 0.5, LoseConfig: true})
	request := brisk("leaf1", "leaf3")
	request.Waive = []string{"config"}
	runTo(t, m.StatusWaiting, runner, request)
	runTo(t, m.StatusDone, runner, drainOf("leaf1"))
	record := testenv.Must(runner.Record(t.Context(), ""))

	good, _ := record.Device("leaf1")
	times := []time.Time{record.Report.Started, good.Began, good.Drained, good.Installed, good.Rebooted, good.Undrained, good.Ended, record.Report.Updated}
	if times[0].IsZero() || !slices.IsSortedFunc(times, time.Time.Compare) {
		t.Errorf("the times are %v", times)
	}
	if good.Before.Version != maintenancetest.OldVersion || good.After.Version != maintenancetest.NewVersion || len(good.Differences) > 0 {
		t.Errorf("leaf1 went from %+v to %+v, with %v", good.Before, good.After, good.Differences)
	}
	if good.Carried.In == 0 || good.Quiet.In != 0 || good.Forwarded.In == 0 || good.Forwarded.Out != good.Forwarded.In {
		t.Errorf("leaf1 carried %+v, then %+v, then %+v", good.Carried, good.Quiet, good.Forwarded)
	}
	bad, _ := record.Device("leaf3")
	lostLine := func(d m.Difference) bool { return d.Fact == m.FactConfig && d.After == "absent" }
	if !bad.Ended.IsZero() || bad.Forwarded.Out > bad.Forwarded.In*6/10 || !slices.ContainsFunc(bad.Differences, lostLine) {
		t.Errorf("leaf3 has %+v, and forwarded %+v", bad, bad.Forwarded)
	}
	if ping := record.Probes[0]; ping.Failed != 1 || ping.Passed == 0 || ping.LastFailure != errLost.Error() {
		t.Errorf("the probe has %+v", ping)
	}
}

func TestTheTimeLeftFollowsTheRunsOwnPace(t *testing.T) {
	sim, runner := simulate()
	var early, late m.Report
	runner.OnEvent = func(e m.Event) {
		if e.Device == "leaf1" && e.Phase == m.PhaseSnapshot {
			early = testenv.Must(runner.Status(t.Context()))
		}
		if e.Device == "leaf2" && e.Phase == m.PhaseReboot {
			late = testenv.Must(runner.Status(t.Context()))
		}
	}
	plan := testenv.Must(m.NewPlan(runner.Fabric, upgradeOf(), m.Options{}))
	runTo(t, m.StatusDone, runner, upgradeOf())
	if early.Left != plan.Estimate {
		t.Errorf("at first %s are left, and the plan says %s", early.Left, plan.Estimate)
	}
	if took := sim.Now().Sub(late.Updated); (late.Left - took).Abs() > took/10 {
		t.Errorf("%s were left, and it took %s", late.Left, took)
	}
}
