package maintenance

import "testing"

func TestDiscoveryBoundsTheNeighboursOfAllSwitches(t *testing.T) {
	tests := []struct {
		name              string
		extra, maxDevices int
		passes            bool
	}{
		{"a million", 0, 0, true},
		{"one more", 1, 0, false},
		{"a lower MaxDevices", 0, 500, true},
		{"one more, with a higher MaxDevices", 1, 1001, true},
	}
	hearing := func(count int) *foundSwitch {
		return &foundSwitch{Neighborhood: Neighborhood{Neighbors: make([]Neighbor, count)}}
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := walk{Discovery: Discovery{MaxDevices: test.maxDevices}, switches: []*foundSwitch{hearing(test.extra)}}
			loud := hearing(4000)
			for range 250 {
				w.switches = append(w.switches, loud)
			}
			if err := w.checkNeighborCount(); (err == nil) != test.passes {
				t.Errorf("got %v", err)
			}
		})
	}
}
