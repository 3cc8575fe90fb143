package maintenance_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A speed is read in any common spelling, and is refused without a unit or if it is ambiguous.
func TestSpeedsAsPeopleWriteThem(t *testing.T) {
	// Zero stands for a refusal.
	speeds := map[string]int64{
		"100G": 100e9, "100g": 100e9, "25Gb/s": 25e9, "100gbe": 100e9, "100GE": 100e9, "10GigE": 10e9, "40 Gbit/s": 40e9,
		"2.5G": 2.5e9, "1000mbps": 1e9, "100GBPS": 100e9, "1.6T": 1.6e12, " 64k ": 64e3, "9600bps": 9600,
		"100": 0, "100000": 0, "1e9": 0, "100e": 0, "10GB/s": 0, "0G": 0, "-1G": 0, "4x25G": 0, "auto": 0, "": 0, "9999T": 0,
	}
	for text, want := range speeds {
		t.Run(text, func(t *testing.T) {
			if got, err := m.ParseSpeed(text); got != want || (err != nil) != (want == 0) {
				t.Errorf("got %d, %v; want %d", got, err, want)
			}
		})
	}
}

func FuzzSpeedsSurviveWriting(f *testing.F) {
	for _, text := range []string{"100G", "1.000000001G", "7bps", "999.999999999999T"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		speed, err := m.ParseSpeed(text)
		if err != nil {
			return
		}
		if again, err := m.ParseSpeed(m.FormatSpeed(speed)); again != speed {
			t.Errorf("%d came back as %d, %v", speed, again, err)
		}
	})
}

// withSpineSpeeds is four leaves, and a spine for each speed, whose links all have it.
func withSpineSpeeds(speeds ...int64) m.Fabric {
	f := maintenancetest.Clos{Spines: len(speeds), Leaves: 4}.Fabric()
	for i, link := range f.Links {
		f.Links[i].Speed = speeds[link.B.Device[len("spine")]-'1']
	}
	return f
}

func TestCapacityCountsSpeeds(t *testing.T) {
	cases := []struct {
		name       string
		speeds     []int64
		notHitless []string
	}{
		{"10G does not stand in for 400G", []int64{400e9, 10e9}, []string{"spine1"}},
		{"four of 100G stand in for 400G", []int64{400e9, 100e9, 100e9, 100e9, 100e9}, nil},
		{"one known speed tells no links apart", []int64{400e9, 0}, nil},
		{"an unknown speed may be the fastest or the slowest", []int64{400e9, 100e9, 0}, []string{"spine1"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, x := range plan(withSpineSpeeds(c.speeds...), m.Request{}).NotHitless {
				got = append(got, x.Device)
			}
			if !slices.Equal(got, c.notHitless) {
				t.Errorf("%v are not hitless, want %v", got, c.notHitless)
			}
		})
	}
}

// Speeds that are added to the file count at once, also for a saved plan or a stopped run.
func TestSpeedsThatAreAddedLater(t *testing.T) {
	request := upgradeOf("spine1")
	runnerWith := func(speeds ...int64) (*maintenancetest.Simulator, m.Runner) {
		sim := maintenancetest.NewSimulator(withSpineSpeeds(speeds...))
		return sim, sim.Runner()
	}
	saved := testenv.Must(m.NewSavedPlan(withSpineSpeeds(0, 0), request, m.Options{}))

	t.Run("a saved plan that still keeps the rules runs", func(t *testing.T) {
		_, runner := runnerWith(100e9, 100e9)
		runTo(t, m.StatusDone, runner, saved.ApprovedRequest())
	})
	t.Run("a saved plan that now breaks them is refused", func(t *testing.T) {
		sim, runner := runnerWith(400e9, 10e9)
		if _, err := runner.Run(t.Context(), saved.ApprovedRequest()); !errors.Is(err, m.ErrPlanChanged) {
			t.Errorf("got %v, want ErrPlanChanged", err)
		}
		sim.AssertCalls(t, "spine1")
	})
	t.Run("a resumed run's gate counts them", func(t *testing.T) {
		sim, runner := runnerWith(0, 0)
		sim.Inject(maintenancetest.Fault{Device: "spine1", Kind: m.ActStage, Err: errRejected, Times: 2})
		runTo(t, m.StatusWaiting, runner, request)
		runner.Fabric = withSpineSpeeds(400e9, 10e9)
		resumeTo(t, m.StatusWaiting, runner, m.Signal{Kind: m.SignalRetry, Device: "spine1"})
		sim.AssertCalls(t, "spine1")
		runner.Fabric = withSpineSpeeds(400e9, 400e9)
		resumeTo(t, m.StatusDone, runner)
	})
}
