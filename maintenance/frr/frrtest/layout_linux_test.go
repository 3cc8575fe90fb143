package frrtest

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// These tests only plan, and start no lab.

func TestTheLargestLabIsPlanned(t *testing.T) {
	for _, design := range Designs() {
		t.Run(string(design), func(t *testing.T) {
			b := design.blueprint()
			clos := maintenancetest.Clos{Spines: 4, Leaves: 64}
			if b.singleHomed {
				clos.Leaves = 48
			}
			_, places, err := Options{Design: design}.plan(clos.Fabric())
			if err != nil || len(places) != maxNodes {
				t.Fatalf("got %d places, and %v", len(places), err)
			}
			owners := map[netip.Addr]string{}
			for _, p := range places {
				addresses := []netip.Addr{p.loopback(), p.loopback6(), p.overlayAddress()}
				for _, port := range p.ports {
					addresses = append(addresses, port.own)
				}
				for _, address := range addresses {
					if other, taken := owners[address]; taken {
						t.Fatalf("%s and %s both have %s", other, p.name, address)
					}
					owners[address] = p.name
				}
				if !p.host && b.config(p) == "" {
					t.Errorf("%s has no configuration", p.name)
				}
			}
		})
	}
}

func TestALabPastTheLimitIsRefusedWithItsSize(t *testing.T) {
	tests := []struct {
		design Design
		leaves int
		want   string
	}{
		{EBGP, 64, "got 69 in Fabric.Devices and 32 in Fabric.Segments"},
		{EVPNOverEBGP, 48, "got 53 in Fabric.Devices and 48 in Fabric.Segments, once the design evpn-ebgp"},
	}
	for _, test := range tests {
		t.Run(string(test.design), func(t *testing.T) {
			fabric := maintenancetest.Clos{Spines: 5, Leaves: test.leaves}.Fabric()
			_, _, err := Options{Design: test.design}.plan(fabric)
			if !errors.Is(err, errTooLarge) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
