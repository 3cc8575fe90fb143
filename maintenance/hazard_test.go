package maintenance_test

import (
	"testing"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func TestAHazardOnOneSwitchHoldsUpWorkOnOthers(t *testing.T) {
	withHazard := func() (*maintenancetest.Simulator, m.Runner) {
		sim, runner := simulate()
		sim.Alter("leaf4", func(now *m.Snapshot) { now.Hazards = []string{"it forgets its routes"} })
		return sim, runner
	}
	t.Run("it refuses the run before any change", func(t *testing.T) {
		sim, runner := withHazard()
		report := runTo(t, m.StatusRefused, runner, upgradeOf("spine1"))
		if f := report.Findings[0]; f.Device != "leaf4" || !f.Fatal {
			t.Errorf("got %+v", f)
		}
		sim.AssertCalls(t, "spine1")
	})
	t.Run("a waived one is still reported", func(t *testing.T) {
		_, runner := withHazard()
		request := upgradeOf("spine1")
		request.Waive = []string{"hazards"}
		if report := runTo(t, m.StatusDone, runner, request); len(report.Findings) != 1 {
			t.Errorf("got %+v", report.Findings)
		}
	})
	t.Run("it keeps no switch drained", func(t *testing.T) {
		_, runner := withHazard()
		runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpDrain, Devices: []string{"spine1"}, Waive: []string{"hazards"}})
		runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpUndrain, Devices: []string{"spine1"}})
	})
}

func TestASwitchThatCarriesNoTransitIsNoPartner(t *testing.T) {
	overloaded := func(now *m.Snapshot) { now.NoTransit = "set-overload-bit" }
	t.Run("a spine", func(t *testing.T) {
		sim, runner := simulate()
		sim.Alter("spine2", overloaded)
		runTo(t, m.StatusWaiting, runner, upgradeOf("spine1"))
		sim.AssertCalls(t, "spine1")
	})
	t.Run("it can itself be upgraded", func(t *testing.T) {
		sim, runner := simulate()
		sim.Alter("spine1", overloaded)
		runTo(t, m.StatusDone, runner, upgradeOf("spine1"))
	})
	t.Run("an upgrade must not make it so", func(t *testing.T) {
		sim, runner := simulate()
		runner.OnEvent = once("spine1", m.PhaseReboot, func() { sim.Alter("spine1", overloaded) })
		runTo(t, m.StatusWaiting, runner, upgradeOf("spine1"))
	})
	t.Run("a leaf still serves its hosts", func(t *testing.T) {
		sim, runner := simulate()
		sim.Alter("leaf2", overloaded)
		runTo(t, m.StatusDone, runner, upgradeOf("leaf1"))
	})
}

// A hazard that the new image brings keeps the first switch drained and stops the run, until it is waived.
func TestAHazardThatComesWithTheImage(t *testing.T) {
	sim, runner := simulate()
	alterLeaves(sim, func(now *m.Snapshot) {
		if now.Version == maintenancetest.NewVersion {
			now.Hazards = []string{"it forgets its routes"}
		}
	})
	assertReason(t, runTo(t, m.StatusWaiting, runner, upgradeOf()), "hazards")
	sim.AssertCalls(t, "leaf1", m.ActStage, m.ActDrain, m.ActInstall, m.ActReboot)
	sim.AssertCalls(t, "leaf3")
	report := resumeTo(t, m.StatusDone, runner, m.Signal{Kind: m.SignalWaive, Check: "hazards"}, m.Signal{Kind: m.SignalRetry, Device: "leaf1"})
	if len(report.Findings) != 4 {
		t.Errorf("got %+v, want one for each leaf", report.Findings)
	}
}
