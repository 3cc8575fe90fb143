package junos

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// interruptedGateway returns an upgrade of leaf1 as the first release left it on entering
// a phase. That release wrote the journals and the drained configuration.
func interruptedGateway(t *testing.T, phase string) (m.Runner, *fake) {
	fabric := maintenancetest.Clos{Leaves: 2}.Fabric()
	fabric.Images = []m.Image{newImage}
	fakes := map[string]*fake{}
	for i, d := range fabric.Devices {
		config := spineConfig
		if d.Tier == m.Leaf {
			config = baseConfig
			fabric.Devices[i].Roles = []m.Role{m.CRBGateway}
		}
		if d.Name == "leaf1" {
			config = string(testenv.Must(os.ReadFile("testdata/gateway-v1.txt")))
		}
		fakes[d.Name] = newFake(t, config)
	}
	gateway := fakes["leaf1"]
	gateway.fetched = true
	switch phase {
	case "reboot":
		gateway.next = newImage.Version
	case "ready":
		gateway.version = newImage.Version
		gateway.boots = 1
	}

	journal := filepath.Join(t.TempDir(), "journal")
	must(t, os.WriteFile(journal, testenv.Must(os.ReadFile("testdata/gateway-v1-"+phase+".json")), 0o600))
	dial := func(ctx context.Context, host string) (*ssh.Client, error) { return fakes[host].dial(ctx, host) }
	driver := &Driver{LAGDelay: time.Nanosecond, Dial: dial}
	t.Cleanup(func() { _ = driver.Close() })
	// The simulator serves only as the clock.
	runner := maintenancetest.NewSimulator(fabric).Runner()
	runner.Driver = onRunnersClock{driver}
	runner.Journal = m.FileJournal{Path: journal}
	return paced(runner), gateway
}

func TestAGatewaysUpgradeFromTheFirstReleaseGoesOn(t *testing.T) {
	for _, phase := range []string{"quiet", "gate", "install", "reboot", "ready"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			runner, f := interruptedGateway(t, phase)
			f.cut = func(rpc string) bool {
				if rpc == "request-reboot" && !f.committed.has("protocols bgp group OVERLAY export "+withdrawPolicy) {
					t.Error("it reboots before the drain is complete")
				}
				return false
			}
			_, err := runner.Resume(t.Context())
			if err != nil || f.version != newImage.Version || f.boots != 1 {
				t.Errorf("version %s after %d boots: %v", f.version, f.boots, err)
			}
			original := newFake(t, baseConfig+"\ndelete protocols evpn")
			if diff := cmp.Diff(original.config(), f.config()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAGatewaysUpgradeFromTheFirstReleaseStopsIfItIsNotSafe(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T, *fake){
		"somebody has undrained it":     func(t *testing.T, f *fake) { must(t, f.driver(t).Undrain(t.Context(), leaf)) },
		"its drain cannot be completed": func(_ *testing.T, f *fake) { f.replies["load-configuration"] = "<ok/>" },
		"it still attracts traffic":     func(_ *testing.T, f *fake) { f.traffic.stuck = 1e6 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runner, f := interruptedGateway(t, "quiet")
			prepare(t, f)
			_, err := runner.Resume(t.Context())
			if !errors.Is(err, m.ErrStopped) || f.installs > 0 || f.boots > 0 {
				t.Errorf("%d installs, %d boots: %v", f.installs, f.boots, err)
			}
		})
	}
}
