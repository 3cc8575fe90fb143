package maintenance_test

import (
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// started returns the state in which a run of the request begins.
func started(f m.Fabric, r m.Request) m.State {
	machine := testenv.Must(m.NewMachine(f, m.Options{}))
	return testenv.Must(machine.Start(r, time.Unix(0, 0)))
}

func assertBatches(t *testing.T, p m.Plan, want string) {
	t.Helper()
	if got := batches(p); got != want {
		t.Errorf("the batches are %q, want %q", got, want)
	}
}

func assertNoneGoesFirst(t *testing.T, p m.Plan) {
	t.Helper()
	for _, batch := range p.Batches {
		if len(batch.First) > 0 {
			t.Errorf("%v goes first in %v", batch.First, batch.Devices)
		}
	}
}

func TestStagingIsLimitedOnlyByMaxParallel(t *testing.T) {
	f := maintenancetest.Clos{Leaves: 6}.Fabric()
	f.Segments = append(f.Segments, m.Segment{Name: "lone", Devices: []string{"leaf1"}})
	f.Devices[4].Version = maintenancetest.NewVersion
	f.Devices[5].Version = "3.0"
	p := plan(f, m.Request{Operation: m.OpStage, To: maintenancetest.NewVersion, MaxParallel: 3})

	assertBatches(t, p, "leaf1 leaf2 leaf3 | leaf4 | spine1 spine2")
	assertNoneGoesFirst(t, p)
	if len(p.NotHitless) != 0 || len(p.Skipped) != 1 || len(p.Incompatible) != 1 || p.LowerBound != 3 {
		t.Errorf("want leaf5 skipped, leaf6 incompatible and a bound of 3, got %+v", p)
	}
}

// A rollback is planned in the reverse order of an upgrade, and by the same rules of safety.
func TestRollbackPlan(t *testing.T) {
	// The fabric file still gives the old version, as it does on the night of the upgrade.
	fabric := func() m.Fabric {
		f := maintenancetest.Clos{}.Fabric()
		f.Images = nil
		return f
	}
	request := m.Request{Operation: m.OpRollback, Earlier: map[string]m.Earlier{}}
	for _, d := range fabric().Devices {
		request.Devices = append(request.Devices, d.Name)
		request.Earlier[d.Name] = m.Earlier{Version: maintenancetest.OldVersion}
	}

	t.Run("takes the stages backwards, and needs no image", func(t *testing.T) {
		state := started(fabric(), request)
		assertBatches(t, state.Plan(), "spine1 | spine2 | leaf1 leaf3 | leaf2 leaf4")
		assertNoneGoesFirst(t, state.Plan())
		if state.Status() == m.StatusRefused {
			t.Errorf("refused: %v", state.Report().Findings)
		}
	})
	t.Run("refuses a device that is down", func(t *testing.T) {
		f := fabric()
		f.Devices[0].State = m.Down
		one := request
		one.Devices = []string{"leaf1"}
		if status := started(f, one).Status(); status != m.StatusRefused {
			t.Errorf("the run is %s", status)
		}
	})
	t.Run("refuses a loss that is not accepted", func(t *testing.T) {
		f := fabric()
		f.Devices[0].NotHitless = "a lone server"
		if status := started(f, request).Status(); status != m.StatusRefused {
			t.Errorf("the run is %s", status)
		}
	})
}
