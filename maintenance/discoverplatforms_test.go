package maintenance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/cumulus"
	"github.com/daytwo/daytwo/maintenance/eos"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/internal/fakecumulus"
	"github.com/daytwo/daytwo/maintenance/internal/fakeeos"
	"github.com/daytwo/daytwo/maintenance/internal/fakesonic"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
	"github.com/daytwo/daytwo/maintenance/junos"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
	"github.com/daytwo/daytwo/maintenance/sonic"
)

const threePlatforms = `
devices:
  - {name: leaf1, tier: leaf, platform: eos, version: 4.30.0F}
  - {name: leaf2, tier: leaf, platform: cumulus, version: 5.13.0}
  - {name: spine1, tier: spine, platform: sonic, version: "202405.1"}
links:
  - [leaf1:Ethernet1, spine1:Ethernet0]
  - [leaf2:swp1, spine1:Ethernet4]
segments:
  - {name: web, devices: [leaf1]}
  - {name: db, devices: [leaf2]}
`

func TestDiscoveryTellsThePlatformsApart(t *testing.T) {
	want := testenv.Must(maintenance.ParseFabric("fabric.yaml", []byte(threePlatforms)))
	rack := switchtest.NewRack()
	swp := func(number int) string { return fmt.Sprint("swp", number) }
	fakes := []switchtest.Switch{
		fakeeos.New(t, rack.Spec(want, "leaf1", fakeeos.PortName)),
		fakecumulus.New(t, rack.Spec(want, "leaf2", swp)),
		fakesonic.New(t, rack.Spec(want, "spine1", nil)),
	}
	var before []switchtest.Config
	for _, fake := range fakes {
		before = append(before, fake.Config())
	}
	discovery := maintenance.Discovery{
		Driver: maintenance.ByPlatform{
			"cumulus": &cumulus.Driver{Dial: rack.Dial},
			"eos":     &eos.Driver{Dial: rack.Dial},
			"frr":     &frr.Driver{Dial: rack.Dial},
			"junos":   &junos.Driver{Dial: rack.Dial},
			"sonic":   &sonic.Driver{Dial: rack.Dial},
		},
		Platforms: []string{"junos", "cumulus", "sonic", "frr", "eos"},
		Allow:     []string{"leaf*", "spine*"},
		Defaults:  maintenance.Device{Sudo: true},
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	got, _, err := discovery.Run(ctx, "leaf1")
	if err != nil {
		t.Fatal(err)
	}

	platforms := map[string]string{}
	for _, d := range got.Devices {
		platforms[d.Name] = d.Platform
	}
	if diff := cmp.Diff(map[string]string{"leaf1": "eos", "leaf2": "cumulus", "spine1": "sonic"}, platforms); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(want.Links, got.Links); diff != "" {
		t.Error(diff)
	}
	for i, fake := range fakes {
		if fake.Config() != before[i] {
			t.Errorf("%s has changed", want.Devices[i].Name)
		}
	}
}

// portless reads a switch's version, and not its ports.
type portless struct{ maintenance.Driver }

func (portless) Observe(context.Context, maintenance.Device) (maintenance.Snapshot, error) {
	return maintenance.Snapshot{Version: "1.0", Unread: map[maintenance.Fact]string{maintenance.FactPorts: "no counters"}}, nil
}

func TestDiscoveryWarnsOfASwitchThatAnEarlierDriverKnew(t *testing.T) {
	simulator := maintenancetest.NewSimulator(maintenancetest.Clos{Spines: 1, Leaves: 2}.Fabric())
	for _, c := range []struct {
		name, first string
		warns       bool
	}{
		{"the earlier driver reads a version", "sonic", true},
		{"there is no earlier driver", "junos", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			discovery := maintenance.Discovery{
				Driver:    maintenance.ByPlatform{"sonic": portless{}, "frr": simulator},
				Platforms: []string{c.first, "frr"},
				Allow:     []string{"leaf*", "spine*"},
			}
			_, warnings, err := discovery.Run(t.Context(), "leaf1")
			doubts := func(w maintenance.Warning) bool { return !w.Note && strings.Contains(w.Message, "another platform") }
			if err != nil || slices.ContainsFunc(warnings, doubts) != c.warns {
				t.Errorf("got %v, %v", warnings, err)
			}
		})
	}
}
