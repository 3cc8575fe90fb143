package maintenance_test

import (
	"context"
	"testing"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A hazardous driver has leaf4 report a hazard.
type hazardous struct{ *maintenancetest.Simulator }

func (d hazardous) Observe(ctx context.Context, device m.Device) (m.Snapshot, error) {
	now, err := d.Simulator.Observe(ctx, device)
	if device.Name == "leaf4" {
		now.Hazards = []string{"it forgets its routes"}
	}
	return now, err
}

func TestAHazardOnOneSwitchHoldsUpWorkOnOthers(t *testing.T) {
	withHazard := func() (*maintenancetest.Simulator, m.Runner) {
		sim, runner := simulate()
		runner.Driver = hazardous{sim}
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
