package frr

import "testing"

// A port's speed is zero unless /sys gives a real one for this very port.
func TestPortSpeeds(t *testing.T) {
	cases := []struct {
		name, kind, speed, address string
		want                       int64
	}{
		{name: "a port", speed: "100000", address: "02:00:00:00:00:01", want: 100e9},
		{name: "an unknown speed", speed: "-1", address: "02:00:00:00:00:01"},
		{name: "the same, unsigned", speed: "4294967295", address: "02:00:00:00:00:01"},
		{name: "a tap", kind: "tun", speed: "10", address: "02:00:00:00:00:01"},
		{name: "another namespace's port", speed: "1000", address: "02:00:00:00:00:02"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			all := links{{Name: "swp1", Type: "ether", Address: "02:00:00:00:00:01"}}
			all[0].Info.Kind = c.kind
			all[0].Info.MasterKind = "bond"
			all[0].Master = "bond1"
			all.noteSpeeds("/sys/class/net/swp1/speed:" + c.speed + "\n/sys/class/net/swp1/address:" + c.address)
			expectEqual(t, c.want, all.ports()[0].Speed)
			expectEqual(t, "bond1", all.ports()[0].LAG)
		})
	}
}
