package maintenance

import (
	"fmt"
	"testing"
)

// A hypervisor's guests can fill the whole limit on one port.
func TestNeighboursOnOnePortAreNotComparedInPairs(t *testing.T) {
	h := hearing{Device: "leaf1", Up: map[string]bool{"host": true}}
	for i := range maxNeighbors {
		h.Neighbors = append(h.Neighbors, Neighbor{Port: "host", Name: fmt.Sprint("guest", i)})
	}
	lookups := 0
	find := func(string) []string {
		lookups++
		return nil
	}
	index, err := Fabric{Devices: []Device{{Name: "leaf1", Tier: Leaf}}}.index()
	if err != nil {
		t.Fatal(err)
	}
	topo := &topology{fabricIndex: index}
	strangers := topo.matchCables(h, find, func(string) bool { return true }).strangers()
	if len(strangers) != maxNeighbors || lookups > 10*maxNeighbors {
		t.Errorf("%d neighbours gave %d strangers, with %d lookups", maxNeighbors, len(strangers), lookups)
	}
}
