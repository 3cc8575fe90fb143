package frrtest

import (
	"strings"
	"testing"
)

func TestDaemonsFollowFromTheConfiguration(t *testing.T) {
	tests := []struct {
		name, config, want string
		extra              []string
	}{
		{name: "BGP with BFD", config: "router bgp 1\n neighbor swp1  bfd\n", want: "zebra bfdd bgpd"},
		{name: "OSPFv3 is not OSPF", config: "router ospf6\n", want: "zebra ospf6d"},
		{name: "a static route in a VRF", config: "vrf red\n\tip route 10.0.0.0/8 blackhole", want: "zebra staticd"},
		{name: "IS-IS on a port is no static route", config: "router isis A\ninterface lo\n ip router isis A", want: "zebra isisd"},
		{name: "comments and descriptions", config: "! router bgp 1\ninterface lo\n description bfd", want: "zebra"},
		{name: "extra ones, once", config: "router bgp 1", extra: []string{"bgpd", "pimd"}, want: "zebra bgpd pimd"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got := strings.Join(daemonsFor(test.config, test.extra), " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
