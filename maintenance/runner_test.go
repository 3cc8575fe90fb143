package maintenance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A whole upgrade of three pods loses no packet, proves each switch by its traffic, and reports rising progress.
func TestThreePodsLoseNothing(t *testing.T) {
	sim := maintenancetest.NewSimulator(maintenancetest.Clos{Pods: 3, Superspines: 2}.Fabric())
	runner := sim.Runner()
	var events []m.Event
	runner.OnEvent = func(e m.Event) { events = append(events, e) }
	report := runTo(t, m.StatusDone, runner, upgradeOf())
	assertAllUpgradedOnce(t, sim)

	for _, d := range report.Devices {
		if d.Forwarding != m.ProofTraffic {
			t.Errorf("got %+v", d)
		}
	}
	last := events[len(events)-1]
	if !slices.IsSortedFunc(events, func(a, b m.Event) int { return a.Percent - b.Percent }) || last.Percent != 100 {
		t.Error("the percentage does not rise to 100")
	}
	kinds := map[m.EventKind]bool{}
	for _, e := range events {
		kinds[e.Kind] = true
		if e.Repeat != (e.Kind == m.EventStill) {
			t.Errorf("got %+v", e)
		}
	}
	want := map[m.EventKind]bool{
		m.EventChecking: true, m.EventBatch: true, m.EventPhase: true, m.EventStill: true,
		m.EventDeviceDone: true, m.EventFinalCheck: true, m.EventFinished: true,
	}
	if diff := cmp.Diff(want, kinds); diff != "" {
		t.Errorf("kinds of event (-want +got):\n%s", diff)
	}
}

func TestRequestsThatWouldDoTheWrongThingAreRefused(t *testing.T) {
	cases := []struct {
		name    string
		request m.Request
		want    string
	}{
		{"an empty list", m.Request{To: "2.0", Devices: []string{}}, "Devices is an empty list"},
		{"a device that is down", m.Request{Operation: m.OpDrain, Devices: []string{"leaf4"}}, "by name, but it is down"},
		{"a device without a target", m.Request{ToByFamily: map[string]string{"qfx": "2.0"}, Devices: []string{"spine1"}}, "no target for its family"},
		{"too short a window", m.Request{To: "2.0", Window: time.Minute}, "no batch would start"},
		{"no activity", m.Request{Operation: m.OpActivity}, "Options.Activity is nil"},
		{"another model's image", upgradeOf("leaf1"), "an image of its own"},
		{"a version that the fabric has wrong", upgradeOf("leaf2", "leaf3"), "it runs 1.0, but the fabric says 2.0"},
		{"a negative limit", m.Request{To: "2.0", Limits: m.Limits{Boot: -1}}, "Limits.Boot must not be negative, got -1ns"},
		{"a misspelt waiver", m.Request{To: "2.0", Waive: []string{"rotues"}}, `did you mean "routes"`},
		{"a name that is no word", m.Request{To: "2.0", Name: "a\nb"}, "letters, digits and dashes"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			fabric := maintenancetest.Clos{}.Fabric()
			fabric.Devices[0].Model = "A"
			fabric.Devices[0].Family = "qfx"
			fabric.Devices[1].Version = "2.0"
			fabric.Devices[3].State = m.Down
			fabric.Images = append(fabric.Images, m.Image{Version: "2.0", Models: []string{"B"}})
			if c.name == "a version that the fabric has wrong" {
				fabric.Devices[3].State = m.Active
			}
			sim := maintenancetest.NewSimulator(fabric)
			sim.Alter("leaf1", func(s *m.Snapshot) { s.Model = "B" })
			sim.Alter("leaf2", symptoms["old-version"])

			// An engine gets the request through JSON.
			var sent m.Request
			if err := json.Unmarshal(testenv.Must(json.Marshal(c.request)), &sent); err != nil {
				t.Fatal(err)
			}
			report, err := sim.Runner().Run(t.Context(), sent)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if len(sim.Calls()) > 0 || errors.Is(err, m.ErrRefused) != (report.Status == m.StatusRefused) {
				t.Errorf("%s with %v after %v", report.Status, err, sim.Calls())
			}
		})
	}
}

type previewing struct{ *maintenancetest.Simulator }

func (previewing) Preview(_ context.Context, _ m.Device, w m.Work) (string, error) {
	return fmt.Sprint("drain: ", w.Drain), nil
}

func TestADeviceThatIsNotHitlessIsStillDrained(t *testing.T) {
	fabric := maintenancetest.Clos{}.Fabric()
	fabric.Devices[4].NotHitless = "its role is unknown"
	sim := maintenancetest.NewSimulator(fabric)
	runner := sim.Runner()
	request := upgradeOf("spine1")
	request.AcceptLoss = request.Devices

	if _, err := runner.Preview(t.Context(), request); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("with no preview: %v", err)
	}
	runner.Driver = previewing{sim}
	previews := testenv.Must(runner.Preview(t.Context(), request))
	if diff := cmp.Diff([]m.Preview{{Device: "spine1", Text: "drain: true"}}, previews); diff != "" {
		t.Error(diff)
	}
	if report := runTo(t, m.StatusDone, runner, request); !report.Devices[0].NotHitless {
		t.Errorf("got %+v", report)
	}
	assertNothingLost(t, sim)
}

func TestResumeObeysAPauseAndAnAbort(t *testing.T) {
	for kind, want := range map[m.SignalKind]m.Status{m.SignalPause: m.StatusPaused, m.SignalAbort: m.StatusAborted} {
		t.Run(string(kind), func(t *testing.T) {
			sim, runner := simulate()
			ctx, cancel := context.WithCancel(t.Context())
			runner.OnEvent = once("leaf1", m.PhaseQuiet, cancel)
			if _, err := runner.Run(ctx, upgradeOf()); !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			resumeTo(t, want, runner, m.Signal{Kind: kind})
			sim.AssertCalls(t, "leaf3")
			if stored := testenv.Must(runner.Journal.Load(t.Context())); stored.Status() != want {
				t.Errorf("the journal says %s", stored.Status())
			}
		})
	}
}

func TestARejectedSignalChangesNothing(t *testing.T) {
	sim, runner := simulate()
	sim.Inject(maintenancetest.Fault{Kind: m.ActStage, Err: errRejected, Times: 2})
	runTo(t, m.StatusWaiting, runner, upgradeOf())
	_, err := runner.Resume(t.Context(), m.Signal{Kind: m.SignalRetry, Device: "leaf1"}, m.Signal{Kind: m.SignalRetry, Device: "leaf4"})
	if err == nil || errors.Is(err, m.ErrStopped) {
		t.Errorf("got %v", err)
	}
	sim.AssertCalls(t, "leaf1")
}

func TestAnAbortOnAnUnbufferedChannelIsObeyedUnderAVirtualClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, runner := simulate()
		signals := make(chan m.Signal)
		runner.Signals = signals
		runner.OnEvent = once("leaf1", m.PhaseQuiet, func() {
			go func() {
				select {
				case signals <- m.Signal{Kind: m.SignalAbort}:
				case <-t.Context().Done():
				}
			}()
			synctest.Wait()
		})
		runTo(t, m.StatusAborted, runner, upgradeOf())
		sim.AssertCalls(t, "leaf1", m.ActStage, m.ActDrain)
	})
}

// With no clock of its own, a runner waits in real time. It stops at its context's deadline, and can be resumed.
func TestRunsInRealTimeAndInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, runner := simulate()
		go func() {
			for t.Context().Err() == nil {
				select {
				case <-time.After(time.Second):
					sim.Advance(time.Second)
				case <-t.Context().Done():
				}
			}
		}()
		runner.Clock = nil
		closed := make(chan m.Signal)
		close(closed)
		runner.Signals = closed
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		if _, err := runner.Run(ctx, upgradeOf()); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		resumeTo(t, m.StatusDone, runner)
		assertAllUpgradedOnce(t, sim)
	})
}

func TestSecretsReachNoEventReportLogOrJournal(t *testing.T) {
	const secret = "hunter2"
	sim, runner := simulate()
	sim.Alter("leaf1", func(s *m.Snapshot) {
		s.Config = []string{"router bgp 65000 > neighbor 192.0.2.1 password " + secret}
		s.Unread = map[m.Fact]string{m.FactMACs: "enable password " + secret}
	})
	sim.Inject(maintenancetest.Fault{Kind: m.ActStage, Err: fmt.Errorf("%w: GET https://user:%s@images.example/os", m.ErrFailed, secret)})
	var log bytes.Buffer
	runner.Logger = slog.New(slog.NewTextHandler(&log, nil))

	report := runTo(t, m.StatusWaiting, runner, upgradeOf("leaf1"))
	state := testenv.Must(runner.Journal.Load(t.Context()))
	stored := testenv.Must(json.Marshal(state))
	for place, text := range map[string]string{"log": log.String(), "report": fmt.Sprint(report), "journal": string(stored)} {
		t.Run(place, func(t *testing.T) {
			if strings.Contains(text, secret) || !strings.Contains(text, "images.example") {
				t.Errorf("the %s must hold the error and not the secret:\n%s", place, text)
			}
		})
	}
	if !strings.Contains(log.String(), "level=ERROR") {
		t.Errorf("the failure is not logged as an error:\n%s", &log)
	}
}
