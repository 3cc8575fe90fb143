package maintenance_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A faultyEngine is an engine whose calls are delayed, lost, misreported and disowned, and
// whose operator retries whatever waits. Its faults end after some steps.
type faultyEngine struct {
	*maintenancetest.Simulator
	*rand.Rand
	ctx      context.Context
	machine  *m.Machine
	inFlight []m.Action
}

func (s *faultyEngine) answer(faulty bool) (in []m.Input) {
	if faulty && s.IntN(40) == 0 {
		s.inFlight = nil
		return []m.Input{{Signal: &m.Signal{Kind: m.SignalRestart}}}
	}
	s.inFlight = slices.DeleteFunc(s.inFlight, func(a m.Action) bool {
		if faulty && s.IntN(6) == 0 {
			return false
		}
		outcomes := []m.Outcome{m.OutcomeFailed, m.OutcomeUnknown, m.OutcomeRefused, m.OutcomeOK}
		odds := 3
		if a.Kind == m.ActObserve {
			outcomes = outcomes[:2]
			odds = 25
		}
		var result m.Result
		misreports := faulty && s.IntN(odds) == 0
		if !misreports || s.IntN(2) == 0 {
			result = s.machine.Perform(s.ctx, s.Simulator, a)
		}
		if misreports {
			result = m.Result{ID: a.ID, Outcome: outcomes[s.IntN(len(outcomes))], Error: "on purpose"}
		}
		in = append(in, m.Input{Result: &result})
		return true
	})
	return in
}

func assertMovesAreInTheTable(t *testing.T, events []m.Event) {
	t.Helper()
	for _, e := range events {
		if strings.Contains(e.Message, "the table of phases") {
			t.Fatal(e.Message)
		}
	}
}

// Under any mix of late, lost and misreported calls, the machine ends with each switch upgraded and no packet lost.
func TestManyFaultsTogetherLoseNothing(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	request := upgradeOf("leaf1", "leaf2", "leaf3")
	request.Limits = m.Limits{Poll: 20 * time.Second, Doubt: 2 * time.Minute, Install: 3 * time.Minute, Health: 2 * time.Minute, Traffic: time.Minute}
	for seed := range uint64(60) {
		sim, runner := simulate()
		s := faultyEngine{Simulator: sim, Rand: rand.New(rand.NewPCG(seed, 0)), ctx: t.Context()}
		s.machine = testenv.Must(m.NewMachine(runner.Fabric, m.Options{}))
		state := testenv.Must(s.machine.Start(request, s.Now()))
		var in []m.Input
		for step := 0; state.Status() != m.StatusDone; step++ {
			d := testenv.Must(s.machine.Step(state, in, s.Now()))
			state = d.State
			s.inFlight = append(s.inFlight, d.Actions...)
			assertMovesAreInTheTable(t, d.Events)
			in = s.answer(step < 300 && state.Status() != m.StatusChecking)
			switch {
			case step > 3000:
				t.Fatalf("seed %d does not end: %+v", seed, state.Report())
			case len(in) > 0:
			case len(s.inFlight) > 0:
				s.Advance(3 * time.Second)
			case !d.Wake.IsZero():
				s.Advance(d.Wake.Sub(s.Now()))
			default:
				for _, name := range request.Devices {
					in = append(in, m.Input{Signal: &m.Signal{Kind: m.SignalRetry, Device: name}})
				}
			}
		}
		assertNothingLost(t, sim)
		for _, name := range request.Devices {
			now := testenv.Must(s.Observe(t.Context(), m.Device{Name: name}))
			if now.Version != "2.0" || now.Drain != m.DrainNone || now.Install != m.InstallNone {
				t.Fatalf("seed %d is done, with %s as %+v", seed, name, now)
			}
		}
	}
}
