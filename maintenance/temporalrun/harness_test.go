package temporalrun

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

const secret = "hunter2"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// testFabric has a password in each place that can hold one.
func testFabric() m.Fabric {
	f := maintenancetest.Clos{Leaves: 2}.Fabric()
	for i := range f.Images {
		f.Images[i].URL = "https://user:" + secret + "@images.example/os"
	}
	f.Devices[0].Settings = map[string]string{"install_command": "install --key " + secret}
	f.Limits = m.Limits{Poll: 200 * time.Millisecond, Settle: 200 * time.Millisecond, Doubt: 5 * time.Second}
	return f
}

func dial(address string) (client.Client, error) {
	return client.Dial(client.Options{HostPort: address, Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
}

// TestMain doubles as a worker's process, whose switches are in the test's.
func TestMain(tests *testing.M) {
	if switches := os.Getenv("SWITCHES"); switches != "" {
		w := Worker{Name: "dc", Fabric: testFabric(), Driver: remote{must(rpc.Dial("tcp", switches))}, HeartbeatTimeout: 4 * time.Second}
		log.Fatal(w.Run(context.Background(), must(dial(os.Getenv("TEMPORAL")))))
	}
	tests.Run()
}

func spawn(t *testing.T, cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: ", what)
		}
	}
}

func startServer(t *testing.T) (c client.Client, address string) {
	if _, err := exec.LookPath("temporal"); err != nil && os.Getenv("DAYTWO_FULL") != "1" {
		t.Skip("needs temporal: install conda-forge's temporalio-cli")
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address, _ = free.Addr().String(), free.Close()
	cmd := exec.Command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	cmd.Env = []string{"HOME=" + t.TempDir(), "TEMPORAL_VERSION_CHECK_DISABLED=true"}
	spawn(t, cmd)
	eventually(t, "the server is up", func() bool {
		c, _ = dial(address)
		if c == nil {
			return false
		}
		_, err := c.DescribeTaskQueue(t.Context(), "probe", enums.TASK_QUEUE_TYPE_WORKFLOW)
		return err == nil
	})
	t.Cleanup(c.Close)
	return c, address
}

// simulate lets the fabric's time pass 300 times as fast as the real one.
func simulate(t *testing.T, f m.Fabric) *maintenancetest.Simulator {
	s := maintenancetest.NewSimulator(f)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			s.Advance(6 * time.Second)
		}
	}()
	return s
}

// histories gives those of a fabric's latest run, the last first.
func histories(t *testing.T, c client.Client, name string) (all []*history.History) {
	for run := ""; len(all) == 0 || run != ""; {
		h := new(history.History)
		for events := c.GetWorkflowHistory(t.Context(), id(name), run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			h.Events = append(h.Events, must(events.Next()))
		}
		all, run = append(all, h), h.Events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	return all
}

// Switches serves a simulator to the workers, and kills the first that installs, before it hears the answer.
type Switches struct {
	simulator *maintenancetest.Simulator
	once      sync.Once
	killed    chan int
}

// A Call is a driver's call, from a process.
type Call struct {
	PID    int
	Kind   m.ActionKind
	Device m.Device
	Image  m.Image
}

func (s *Switches) Do(c Call, snapshot *m.Snapshot) (err error) {
	switch ctx := context.Background(); c.Kind {
	case m.ActObserve:
		*snapshot, err = s.simulator.Observe(ctx, c.Device)
	case m.ActDrain:
		err = s.simulator.Drain(ctx, c.Device)
	case m.ActUndrain:
		err = s.simulator.Undrain(ctx, c.Device)
	case m.ActStage:
		err = s.simulator.Stage(ctx, c.Device, c.Image)
	case m.ActReboot:
		err = s.simulator.Reboot(ctx, c.Device)
	case m.ActRollback:
		err = s.simulator.Rollback(ctx, c.Device, c.Image)
	case m.ActInstall:
		err = s.simulator.Install(ctx, c.Device, c.Image)
		time.Sleep(6 * time.Second) // longer than the heartbeat's timeout
		s.once.Do(func() { _ = must(os.FindProcess(c.PID)).Kill(); s.killed <- c.PID })
	}
	return err
}

type remote struct{ *rpc.Client }

func (r remote) do(kind m.ActionKind, d m.Device, i m.Image) error {
	return r.Call("Switches.Do", Call{os.Getpid(), kind, d, i}, new(m.Snapshot))
}

func (r remote) Observe(_ context.Context, d m.Device) (s m.Snapshot, err error) {
	err = r.Call("Switches.Do", Call{Kind: m.ActObserve, Device: d}, &s)
	return s, err
}

func (r remote) Check(context.Context, m.Device, m.Work) error        { return nil }
func (r remote) Drain(_ context.Context, d m.Device) error            { return r.do(m.ActDrain, d, m.Image{}) }
func (r remote) Undrain(_ context.Context, d m.Device) error          { return r.do(m.ActUndrain, d, m.Image{}) }
func (r remote) Reboot(_ context.Context, d m.Device) error           { return r.do(m.ActReboot, d, m.Image{}) }
func (r remote) Stage(_ context.Context, d m.Device, i m.Image) error { return r.do(m.ActStage, d, i) }
func (r remote) Install(_ context.Context, d m.Device, i m.Image) error {
	return r.do(m.ActInstall, d, i)
}
func (r remote) Rollback(_ context.Context, d m.Device, i m.Image) error {
	return r.do(m.ActRollback, d, i)
}
