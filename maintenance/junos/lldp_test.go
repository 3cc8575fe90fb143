package junos

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	m "github.com/daytwo/daytwo/maintenance"
)

// An older release announces no ID of the far port, so its description stands in.
func TestRecordedLLDP(t *testing.T) {
	for file, farPorts := range map[string][]string{
		"lldp_neighbors.xml":     {"Ethernet1", "Interface 27", "ge-0/0/0", "xe-0/0/0"},
		"lldp_neighbors_old.xml": {"Ethernet1 interface", "Interface 27", "GigabitEthernet0/0/0/0", "xe-0/0/0"},
	} {
		t.Run(file, func(t *testing.T) {
			want := []m.Neighbor{
				{Port: "xe-4/3/6", Name: "peer00.lab.demo", Chassis: "00:1c:73:8f:0a:ed", FarPort: farPorts[0]},
				{Port: "me0.0", Name: "lom-bjg61-r1-1", Chassis: "00:23:47:50:21:40", FarPort: farPorts[1]},
				{Port: "ge-0/0/0", Name: "rtr00.demo", Chassis: "02:e4:c8:6c:a4:00", FarPort: farPorts[2]},
				{Port: "xe-0/1/0", Name: "spine00", Chassis: "dc:38:e1:b7:26:16", FarPort: farPorts[3]},
			}
			if diff := cmp.Diff(want, readLLDP(recording(t, file))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// LLDP that is not configured is unsupported, but a request that fails is an error and not an empty list.
func TestLLDPOverNETCONF(t *testing.T) {
	const request = "get-lldp-neighbors-information"
	const lldpConfig = baseConfig + "\nset protocols lldp"
	t.Run("not configured", func(t *testing.T) {
		_, err := newFake(t, baseConfig).driver(t).Neighbors(t.Context(), leaf)
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("an error is not silence", func(t *testing.T) {
		f := newFake(t, lldpConfig)
		f.replies[request] = "<rpc-error><error-message>permission denied</error-message></rpc-error>"
		if _, err := f.driver(t).Neighbors(t.Context(), leaf); err == nil || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("its own name", func(t *testing.T) {
		f := newFake(t, lldpConfig)
		f.replies[request] = "<lldp-neighbors-information/>"
		f.replies["get-software-information"] = "<software-information><host-name>sw7</host-name></software-information>"
		got, err := f.driver(t).Neighbors(t.Context(), leaf)
		must(t, err)
		if diff := cmp.Diff(m.Neighborhood{Names: []string{"sw7"}}, got, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
