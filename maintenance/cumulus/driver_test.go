package cumulus_test

import (
	"context"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/cumulus"
	"github.com/daytwo/daytwo/maintenance/internal/fakecumulus"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

// subject gives each fake its secrets, and then to prepare. At the end of the test, no fake
// may have been sent a command that it does not know.
func subject(from, to string, prepare func(*fakecumulus.Switch)) switchtest.Subject {
	return switchtest.Subject{
		Device:   maintenance.Device{Platform: "cumulus", Sudo: true},
		Old:      from,
		New:      switchtest.Image{Version: to, URL: "https://images.example/cumulus-linux-" + to + "-mlx-amd64.bin"},
		PortName: fakecumulus.PortName,
		MLAG:     true,
		Secrets:  []string{fakecumulus.Secret},
		Fake: func(t testing.TB, spec switchtest.Spec) switchtest.Switch {
			fake := fakecumulus.New(t, spec)
			fake.AddSecrets()
			// Each reading of a switch that is starting costs real time.
			if spec.Partner != "" {
				fake.Configure("mlag init-delay 20")
			}
			if prepare != nil {
				prepare(fake)
			}
			t.Cleanup(func() {
				if unknown := fake.Linux.Unknown(); len(unknown) > 0 {
					t.Errorf("the switch does not know %q", unknown)
				}
			})
			return fake
		},
		Driver: func(dial switchtest.DialFunc) maintenance.Driver { return exactCounters{&cumulus.Driver{Dial: dial}} },
	}
}

// exactCounters spares a run the minutes for which it would watch counters that lag. The fake's do not.
type exactCounters struct{ *cumulus.Driver }

func (d exactCounters) Observe(ctx context.Context, device maintenance.Device) (maintenance.Snapshot, error) {
	snapshot, err := d.Driver.Observe(ctx, device)
	snapshot.Skew = 0
	return snapshot, err
}

func with(quirks ...fakecumulus.Quirk) func(*fakecumulus.Switch) {
	return func(s *fakecumulus.Switch) { s.Set(quirks...) }
}

func configured(statements ...string) func(*fakecumulus.Switch) {
	return func(s *fakecumulus.Switch) { s.Configure(statements...) }
}

// subjects are the releases and configurations on which all must work.
func subjects() map[string]switchtest.Subject {
	noMLAG := subject("5.12.1", "5.14.0", nil)
	noMLAG.MLAG = false
	lagging := subject("5.13.1", "5.14.0", nil)
	lagging.Driver = func(dial switchtest.DialFunc) maintenance.Driver { return &cumulus.Driver{Dial: dial} }
	return map[string]switchtest.Subject{
		"5.12 to 5.14":   noMLAG,
		"5.13 to 5.14":   lagging,
		"5.14 to 5.15":   subject("5.14.0", "5.15.0", nil),
		"5.20 to 5.20.1": subject("5.20.0", "5.20.1", nil),
		"the user's own statements": subject("5.14.0", "5.15.0", configured(
			fakecumulus.AutoSaveOff,
			"router bgp graceful-shutdown off",
			"maintenance unit all-protocols mode disabled",
			"router policy route-map MINE rule 10 action permit",
		)),
		"other readings of the sources": subject("5.14.0", "5.15.0", with(
			fakecumulus.CopiesAtReboot, fakecumulus.UnsetKeepsMaintenance, fakecumulus.MaintenanceEndsPeering,
			fakecumulus.SaysProtoDown, fakecumulus.SaysMaintenance,
		)),
		"the target is there from long ago": subject("5.14.0", "5.15.0", func(s *fakecumulus.Switch) {
			s.Set(fakecumulus.CopiesAtBootNext)
			s.FillOtherPartition("5.15.0")
		}),
	}
}

// The driver passes the suite that every driver must pass.
func TestConformance(t *testing.T) {
	testenv.Slow(t)
	for name, s := range subjects() {
		isSample := name == "5.14 to 5.15" || name == "5.20 to 5.20.1"
		if !isSample && !testenv.Full() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			switchtest.TestConformance(t, s)
		})
	}
}

// A whole run upgrades the fake, and the fake sees no harm.
func TestUpgrade(t *testing.T) {
	testenv.Slow(t)
	names := []string{"5.12 to 5.14", "5.13 to 5.14"}
	if testenv.Full() {
		names = append(names, "other readings of the sources")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			switchtest.TestUpgrade(t, subjects()[name])
		})
	}
}
