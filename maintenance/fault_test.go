package maintenance_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

var errCrash = errors.New("crash")

// A crashingJournal fails one save, before or after it is written.
type crashingJournal struct {
	maintenancetest.Journal
	savesLeft int
	written   bool
}

func (j *crashingJournal) Save(ctx context.Context, s m.State) error {
	j.savesLeft--
	if j.savesLeft != -1 {
		return j.Journal.Save(ctx, s)
	}
	if j.written {
		return errors.Join(j.Journal.Save(ctx, s), errCrash)
	}
	return errCrash
}

// After a crash just before or after any write of the journal, the same request upgrades each switch once,
// with no loss.
func TestCrashAtEveryJournalWrite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for n := 0; ; n++ {
		if !testenv.Sampled(n) {
			continue
		}
		for _, written := range []bool{false, true} {
			sim, runner := simulate()
			runner.Journal = &crashingJournal{savesLeft: n, written: written}
			_, err := runner.Run(t.Context(), brisk())
			if !errors.Is(err, errCrash) {
				if err != nil || n < 60 {
					t.Fatalf("after %d writes: %v", n, err)
				}
				return
			}
			sim.Advance(time.Duration(n%3) * 4 * time.Minute)
			// After the last write there is no run left, and the command would start another.
			if stored, err := runner.Journal.Load(t.Context()); err != nil || !stored.Status().Ended() {
				runTo(t, m.StatusDone, runner, brisk())
			}
			assertAllUpgradedOnce(t, sim)
			if t.Failed() {
				t.Fatalf("at write %d", n)
			}
		}
	}
}

// A countingDriver counts the readings that reach a device that is up.
type countingDriver struct {
	*maintenancetest.Simulator
	readings int
}

func (c *countingDriver) Observe(ctx context.Context, d m.Device) (m.Snapshot, error) {
	s, err := c.Simulator.Observe(ctx, d)
	if err == nil {
		c.readings++
	}
	return s, err
}

// Whichever call fails or loses its answer, no packet is lost, and no switch is installed or rebooted twice.
func TestFaultInEveryDriverCall(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	request := brisk("leaf1", "leaf2", "leaf4", "spine1")
	clean, runner := simulate()
	counter := &countingDriver{Simulator: clean}
	runner.Driver = counter
	runTo(t, m.StatusDone, runner, request)
	calls := len(request.Devices) + counter.readings + len(clean.Calls())

	for n := range calls {
		if !testenv.Sampled(n) {
			continue
		}
		for _, fault := range []maintenancetest.Fault{{Err: errRejected}, {Err: errLost}, {Err: errLost, TakesEffect: true}} {
			fault.After = n
			fault.Times = 1
			sim, runner := simulate()
			sim.Inject(fault)
			// A failed reading refuses the run or undrains a batch, and the same command then ends it.
			if _, err := runner.Run(t.Context(), request); err != nil {
				runTo(t, m.StatusDone, runner, request)
			}
			assertNothingLost(t, sim)
			count := map[m.ActionKind]int{}
			for _, c := range sim.Calls() {
				count[c.Kind]++
			}
			if count[m.ActInstall] != 4 || count[m.ActReboot] != 4 || count[m.ActDrain] != count[m.ActUndrain] {
				t.Fatalf("%+v: %v", fault, count)
			}
		}
	}
}
