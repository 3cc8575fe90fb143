package maintenance_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/device"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// brisk keeps the number of steps small enough to try something at each.
func brisk(devices ...string) m.Request {
	request := upgradeOf(devices...)
	request.Limits = m.Limits{Poll: time.Minute, Settle: time.Second}
	return request
}

// stepThrough is an engine that shows each step to visit: its state, its inputs and its decision.
func stepThrough(t *testing.T, sim *maintenancetest.Simulator, machine *m.Machine, visit func(m.State, []m.Input, m.Decision)) {
	state := testenv.Must(machine.Start(brisk(), sim.Now()))
	var inputs []m.Input
	for !state.Status().Ended() {
		decision := testenv.Must(machine.Step(state, inputs, sim.Now()))
		visit(state, inputs, decision)
		state = decision.State
		inputs = nil
		for _, action := range decision.Actions {
			result := machine.Perform(t.Context(), sim, action)
			inputs = append(inputs, m.Input{Result: &result})
		}
		if inputs == nil && decision.Wake.IsZero() {
			break
		}
		if inputs == nil {
			sim.Advance(decision.Wake.Sub(sim.Now()))
		}
	}
	if state.Status() != m.StatusDone {
		t.Fatalf("got %+v", state.Report())
	}
}

func throughJSON[T any](t *testing.T, value T) T {
	var decoded T
	if err := json.Unmarshal(testenv.Must(json.Marshal(value)), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

// Step leaves the state that it is given as it was, and decides the same from a copy that went through JSON.
func TestStepIsPure(t *testing.T) {
	sim, runner := simulate()
	machine := testenv.Must(m.NewMachine(runner.Fabric, m.Options{}))
	var stored *m.State
	stepThrough(t, sim, machine, func(state m.State, inputs []m.Input, decision m.Decision) {
		if stored != nil {
			if !state.Equal(*stored) {
				t.Fatal("a step changed the state that it was given")
			}
			again := testenv.Must(machine.Step(*stored, inputs, sim.Now()))
			if diff := cmp.Diff(decision, again); diff != "" {
				t.Fatalf("the decision differs after a round trip:\n%s", diff)
			}
		}
		if cmp.Equal(state, decision.State) {
			t.Fatal("go-cmp cannot tell two states apart")
		}
		stored = new(throughJSON(t, decision.State))
	})
	assertAllUpgradedOnce(t, sim)
}

func TestAnAbortHoldsBackEveryActionOfItsStep(t *testing.T) {
	sim, runner := simulate()
	machine := testenv.Must(m.NewMachine(runner.Fabric, m.Options{}))
	abort := m.Input{Signal: &m.Signal{Kind: m.SignalAbort}}
	restart := m.Input{Signal: &m.Signal{Kind: m.SignalRestart}}
	stepThrough(t, sim, machine, func(state m.State, inputs []m.Input, _ m.Decision) {
		for _, with := range [][]m.Input{append(inputs, abort), {restart, abort}} {
			decision := testenv.Must(machine.Step(state, with, sim.Now()))
			if decision.State.Status() != m.StatusAborted || len(decision.Actions) > 0 || !decision.Wake.IsZero() {
				t.Fatalf("got %s with %+v", decision.State.Status(), decision.Actions)
			}
		}
	})
}

func TestADamagedStateIsAnErrorAtLoad(t *testing.T) {
	cases := []struct{ name, old, damaged, want string }{
		{"an unknown phase", `"phase":"reboot"`, `"phase":"warp"`, `"warp" is unknown`},
		{"no phase", `"phase":"reboot"`, `"phase":""`, `is unknown`},
		{"a call that the phase does not make", `"phase":"reboot"`, `"phase":"waiting"`, "does not belong"},
		{"an unknown status", `"status":"running"`, `"status":"flying"`, `"flying" is unknown`},
		{"a device of another batch", `"name":"leaf1"`, `"name":"spine1"`, "not in the open batch"},
		{"no first snapshot", `"before":`, `"earlier":`, "snapshot from before the work"},
	}
	var released m.State
	indented := string(testenv.Must(os.ReadFile("testdata/journal-v1.json")))
	v1 := strings.Join(strings.Fields(indented), "")
	if err := json.Unmarshal([]byte(v1), &released); err != nil {
		t.Fatal(err)
	}
	today := string(testenv.Must(json.Marshal(released)))
	for version, stored := range map[string]string{"version 1": v1, "today": today} {
		for _, c := range cases {
			t.Run(version+"/"+c.name, func(t *testing.T) {
				var state m.State
				err := json.Unmarshal([]byte(strings.Replace(stored, c.old, c.damaged, 1)), &state)
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
			})
		}
	}
}

func TestTheManualShowsTheTableOfPhases(t *testing.T) {
	const path, start, end = "../docs/phases.md", "<!-- table -->\n", "<!-- end of table -->\n"
	page := string(testenv.Must(os.ReadFile(path)))
	before, rest, _ := strings.Cut(page, start)
	drawn, after, _ := strings.Cut(rest, end)
	if *update {
		testenv.WriteFile(t, ".", path, before+start+device.Markdown()+end+after)
		return
	}
	if diff := cmp.Diff(device.Markdown(), drawn); diff != "" {
		t.Errorf("%s is out of date; run this test with -update (-want +got):\n%s", path, diff)
	}
}
