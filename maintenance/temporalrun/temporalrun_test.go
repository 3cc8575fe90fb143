package temporalrun

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

const recorded = "testdata/history-v1.json.gz"

func TestOnAServer(t *testing.T) {
	c, address := startServer(t)
	serve := func(t *testing.T, name string, f m.Fabric) (*maintenancetest.Simulator, Client, context.Context) {
		t.Parallel()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		t.Cleanup(cancel)
		s := maintenancetest.NewSimulator(f)
		if len(f.Devices) < 10 {
			s = simulate(t, f)
		}
		if name != "dc" {
			go func() { _ = Worker{Name: name, Fabric: f, Driver: s}.Run(ctx, c) }()
		}
		return s, Client{c, name}, ctx
	}
	ok := func(t *testing.T, err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}

	t.Run("one of two workers is killed in an install", func(t *testing.T) {
		s, runs, ctx := serve(t, "dc", testFabric())
		switches, server, listener := &Switches{simulator: s, killed: make(chan int, 1)}, rpc.NewServer(), must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ok(t, server.Register(switches))
		go server.Accept(listener)
		for range 2 {
			cmd := exec.Command(must(os.Executable()))
			cmd.Env, cmd.Stderr = []string{"SWITCHES=" + listener.Addr().String(), "TEMPORAL=" + address}, os.Stderr
			spawn(t, cmd)
		}
		ok(t, runs.Start(ctx, m.Request{To: "2.0"}))
		if err := runs.Start(ctx, m.Request{To: "2.0"}); !errors.Is(err, m.ErrLocked) {
			t.Errorf("a second run: %v", err)
		}
		_, err := runs.Wait(ctx)
		if sent, lost := s.Packets(); err != nil || sent == 0 || lost > 0 || len(switches.killed) != 1 {
			t.Fatalf("%v; %d of %d lost; %d killed", err, lost, sent, len(switches.killed))
		}
		for _, d := range testFabric().Devices {
			s.AssertCalls(t, d.Name, m.ActStage, m.ActDrain, m.ActInstall, m.ActReboot, m.ActUndrain)
		}
		var all string
		for _, h := range histories(t, c, "dc") {
			all += string(must(h.Marshal()))
			for _, e := range h.Events {
				if a := e.GetActivityTaskScheduledEventAttributes(); a != nil && a.RetryPolicy.MaximumAttempts != 1 {
					t.Fatal("Temporal may retry an action")
				}
			}
		}
		if strings.Contains(all, secret) || !strings.Contains(all, `"device":"leaf1"`) || strings.Count(all, "activity Heartbeat timeout") != 1 {
			t.Errorf("the history must have names, no secret, and one lost call; it has %d", strings.Count(all, "activity Heartbeat timeout"))
		}
	})

	t.Run("the operator retries, pauses, resumes and aborts", func(t *testing.T) {
		s, runs, ctx := serve(t, "signals", testFabric())
		reaches := func(want m.Status) {
			eventually(t, string(want), func() bool { p, _ := runs.Progress(ctx); return p.Report.Status == want })
		}
		s.Inject(maintenancetest.Fault{Device: "leaf1", Kind: m.ActDrain, Err: m.ErrFailed, Times: 2}, maintenancetest.Fault{Device: "leaf2", Kind: m.ActStage, Err: m.ErrRefused})
		other := must(Worker{Name: "signals", Fabric: maintenancetest.Clos{Leaves: 8}.Fabric(), Driver: s}.service())
		if own := must(Worker{Name: "signals", Fabric: testFabric(), Driver: s}.service()); own.callQueue() == other.callQueue() {
			t.Error("a worker with another fabric would take this run's calls")
		}
		ok(t, runs.Start(ctx, m.Request{To: "2.0"}))
		reaches(m.StatusWaiting)
		ok(t, errors.Join(runs.Signal(ctx, m.Signal{Kind: m.SignalRetry, Device: "leaf1"}), runs.Signal(ctx, m.Signal{Kind: m.SignalPause})))
		reaches(m.StatusPaused)
		s.AssertCalls(t, "leaf2")
		ok(t, runs.Signal(ctx, m.Signal{Kind: m.SignalResume}))
		reaches(m.StatusWaiting)
		ok(t, c.CancelWorkflow(ctx, id("signals"), ""))
		if report, err := runs.Wait(ctx); !errors.Is(err, m.ErrStopped) || report.Status != m.StatusAborted || report.Devices[0].Phase != m.PhaseDone {
			t.Fatalf("got %+v, %v", report, err)
		}
		if all := histories(t, c, "signals"); os.Getenv("DAYTWO_RECORD") != "" {
			h, file := all[len(all)-1], new(bytes.Buffer)
			identity := h.Events[0].GetWorkflowExecutionStartedEventAttributes().GetIdentity()
			host := []byte(identity[strings.Index(identity, "@")+1 : strings.LastIndex(identity, "@")])
			packed := gzip.NewWriter(file)
			must(packed.Write(bytes.ReplaceAll(must(temporalproto.CustomJSONMarshalOptions{}.Marshal(h)), host, []byte("worker"))))
			ok(t, errors.Join(packed.Close(), os.WriteFile(recorded, file.Bytes(), 0o644)))
		}
	})

	t.Run("history stays bounded on 600 switches", func(t *testing.T) {
		_, runs, ctx := serve(t, "large", maintenancetest.Clos{Pods: 20, Leaves: 28, Superspines: 2}.Fabric())
		ok(t, runs.Start(ctx, m.Request{Operation: m.OpCheck}))
		_, err := runs.Wait(ctx)
		all, calls := histories(t, c, "large"), 0
		for _, h := range all {
			for _, e := range h.Events {
				if e.EventType == enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED {
					calls++
				}
			}
			if len(h.Events) > historyLimit*3/2 {
				t.Errorf("a history has %d events", len(h.Events))
			}
		}
		if t.Logf("%d calls in %d histories", calls, len(all)); err != nil || len(all) < 2 || calls != 604 {
			t.Error(err)
		}
	})
}

// A failure here means that a change would break the runs in flight. Put the change
// behind workflow.GetVersion; do not record the history again.
func TestARecordedHistoryReplays(t *testing.T) {
	replay := func(f m.Fabric) error {
		replayer, s := worker.NewWorkflowReplayer(), must(Worker{Name: "signals", Fabric: f, Driver: m.ByPlatform{}}.service())
		replayer.RegisterWorkflowWithOptions(s.workflow, workflow.RegisterOptions{Name: workflowName})
		h := must(client.HistoryFromJSON(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(recorded))))), client.HistoryJSONOptions{}))
		return replayer.ReplayWorkflowHistory(temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)), h)
	}
	if err := replay(testFabric()); err != nil {
		t.Error(err)
	}
	moved := testFabric()
	moved.Devices[0].Address = "192.0.2.1"
	if err := replay(moved); err == nil {
		t.Error("a worker with another fabric took the run")
	}
}
