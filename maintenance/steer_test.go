package maintenance_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A stoppedClock lets no simulated time pass until it is released, so that a run stays live.
type stoppedClock struct {
	*maintenancetest.Simulator
	released chan struct{}
}

func (c stoppedClock) Advance(d time.Duration) {
	select {
	case <-c.released:
		c.Simulator.Advance(d)
	case <-time.After(time.Millisecond):
	}
}

// A liveRun is an upgrade that has taken its first step, and a second runner that has only its journal.
type liveRun struct {
	sim    *maintenancetest.Simulator
	other  m.Runner
	kill   context.CancelFunc
	finish func() m.Report
}

func startLive(t *testing.T, journal m.Journal) liveRun {
	sim, runner := simulate()
	clock := stoppedClock{Simulator: sim, released: make(chan struct{})}
	runner.Clock = clock
	runner.Journal = journal
	begun := make(chan struct{})
	runner.OnEvent = once("leaf1", m.PhaseSnapshot, func() { close(begun) })
	ctx, kill := context.WithCancel(t.Context())
	t.Cleanup(kill)
	ended := make(chan m.Report, 1)
	go func() {
		report, _ := runner.Run(ctx, brisk("leaf1", "leaf2", "spine1"))
		ended <- report
	}()
	<-begun
	finish := func() m.Report {
		close(clock.released)
		return <-ended
	}
	return liveRun{sim: sim, other: m.Runner{Journal: journal, By: "night shift"}, kill: kill, finish: finish}
}

func onEachJournal(t *testing.T, test func(*testing.T, m.Journal)) {
	t.Run("file", func(t *testing.T) { test(t, tempJournal(t)) })
	t.Run("memory", func(t *testing.T) { test(t, new(maintenancetest.Journal)) })
}

func TestSignalsReachALiveRunAndAreSavedBeforeSendReturns(t *testing.T) {
	onEachJournal(t, func(t *testing.T, journal m.Journal) {
		live := startLive(t, journal)
		if err := live.other.Send(t.Context(), m.Signal{Kind: m.SignalPause}); err != nil {
			t.Fatal(err)
		}
		record := testenv.Must(live.other.Record(t.Context(), ""))
		if !record.Report.Live || !record.Report.Pausing || record.Signals[0].By != "night shift" {
			t.Errorf("the record is %+v", record)
		}
		if report := live.finish(); report.Status != m.StatusPaused {
			t.Errorf("the run is %s", report.Status)
		}
		live.sim.AssertCalls(t, "leaf2")
		if err := live.other.Send(t.Context(), m.Signal{Kind: m.SignalResume}); !errors.Is(err, m.ErrNotLive) {
			t.Errorf("a signal to a run that has paused gives %v", err)
		}
	})
}

// If one of the signals that are sent together is rejected, none of them takes effect.
func TestALetterIsObeyedWhollyOrNotAtAll(t *testing.T) {
	onEachJournal(t, func(t *testing.T, journal m.Journal) {
		live := startLive(t, journal)
		badSignals := []m.Signal{
			{Kind: m.SignalSkip, Device: "leaf9"},
			{Kind: m.SignalRestart},
			{Kind: m.SignalAside, Request: &m.Request{Operation: m.OpDrain, Devices: []string{"leaf3"}}},
		}
		for _, bad := range badSignals {
			err := live.other.Send(t.Context(), m.Signal{Kind: m.SignalSkip, Device: "leaf2"}, bad)
			if err == nil || errors.Is(err, m.ErrNotLive) {
				t.Errorf("%s gives %v", bad.Kind, err)
			}
		}
		live.finish()
		if version := live.sim.Version("leaf2"); version != maintenancetest.NewVersion {
			t.Errorf("leaf2 runs %s", version)
		}
	})
}

func TestAbortReachesALiveRun(t *testing.T) {
	onEachJournal(t, func(t *testing.T, journal m.Journal) {
		live := startLive(t, journal)
		report := testenv.Must(live.other.Abort(t.Context()))
		if report.Status != m.StatusAborted || live.finish().Status != m.StatusAborted {
			t.Errorf("the run is %s", report.Status)
		}
		live.sim.AssertCalls(t, "leaf1")
	})
}

func TestStatusTellsAnInterruptedRun(t *testing.T) {
	journal := tempJournal(t)
	live := startLive(t, journal)
	mailbox := testenv.Must(os.ReadFile(journal.Path + ".signals"))
	journalMode := testenv.Must(os.Stat(journal.Path)).Mode()
	if mode := testenv.Must(os.Stat(journal.Path + ".signals")).Mode(); mode != journalMode {
		t.Errorf("the mailbox has the mode %s, and not the journal's", mode)
	}
	live.kill()
	live.finish()
	// A process that is killed outright leaves the file, but not its lock.
	if err := os.WriteFile(journal.Path+".signals", mailbox, 0o600); err != nil {
		t.Fatal(err)
	}
	if report := testenv.Must(live.other.Status(t.Context())); report.Live || !report.Interrupted {
		t.Errorf("the report is %+v", report)
	}
	if err := live.other.Send(t.Context(), m.Signal{Kind: m.SignalPause}); !errors.Is(err, m.ErrNotLive) {
		t.Errorf("a signal gives %v", err)
	}
}

func TestAJournalsFilesFollowItsPermissions(t *testing.T) {
	journal := tempJournal(t)
	_, runner := simulate()
	runner.Journal = journal
	runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpStage, To: maintenancetest.NewVersion})
	assertModes(t, journal, 0o600, 0o700)
	if err := os.Chmod(journal.Path, 0o660); err != nil {
		t.Fatal(err)
	}
	live := startLive(t, journal)
	assertModes(t, journal, 0o660, 0o770)
	live.finish()
}

func assertModes(t *testing.T, journal m.FileJournal, file, folder fs.FileMode) {
	t.Helper()
	paths := testenv.Must(filepath.Glob(journal.Path + "*"))
	for _, path := range append(paths, testenv.Must(filepath.Glob(journal.Path+".runs/*"))...) {
		info := testenv.Must(os.Stat(path))
		want := file
		if info.IsDir() {
			want = folder
		}
		if info.Mode().Perm() != want {
			t.Errorf("%s has the mode %s, want %s", path, info.Mode().Perm(), want)
		}
	}
}

func TestARetryThatTheApprovalForbidsLeavesTheRunDone(t *testing.T) {
	sim, runner := simulate()
	sim.Inject(maintenancetest.Fault{Device: "leaf3", Kind: m.ActStage, Err: errRejected, Times: 2})
	saved := testenv.Must(m.NewSavedPlan(runner.Fabric, brisk("leaf1", "leaf3"), m.Options{}))
	runTo(t, m.StatusWaiting, runner, saved.ApprovedRequest())
	resumeTo(t, m.StatusDone, runner, m.Signal{Kind: m.SignalSkip, Device: "leaf3"})
	runner.Fabric.Images = []m.Image{{Version: maintenancetest.NewVersion, URL: "https://images.example/other"}}
	if _, err := runner.Resume(t.Context(), m.Signal{Kind: m.SignalRetry, Device: "leaf3"}); err == nil {
		t.Error("the retry went ahead under another image")
	}
	record := testenv.Must(runner.Record(t.Context(), ""))
	if record.Report.Status != m.StatusDone || len(record.Signals) != 1 || len(record.Stops) != 1 {
		t.Errorf("the run is %s, with the signals %v and the stops %v", record.Report.Status, record.Signals, record.Stops)
	}
}

// Send fails if the run takes the signal and then stops without an answer.
func TestALetterThatIsNeverAnsweredIsNoSuccess(t *testing.T) {
	onEachJournal(t, func(t *testing.T, journal m.Journal) {
		letters, stop, err := journal.(m.Mailbox).Listen(t.Context(), "night")
		if err != nil {
			t.Fatal(err)
		}
		stopped := make(chan error)
		go func() {
			<-letters
			stopped <- stop()
		}()
		err = m.Runner{Journal: journal}.Send(t.Context(), m.Signal{Kind: m.SignalPause})
		if stopErr := <-stopped; !errors.Is(err, m.ErrNotLive) || stopErr != nil {
			t.Errorf("the signal gives %v, and stopping gives %v", err, stopErr)
		}
	})
}
