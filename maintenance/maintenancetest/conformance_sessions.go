package maintenancetest

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo/maintenance"
)

// expectWellFormed checks what a run relies on in any snapshot's sessions and own facts.
func (c *conformance) expectWellFormed(when string, snapshot maintenance.Snapshot) {
	c.t.Helper()
	for _, a := range snapshot.Adjacencies {
		if a.Protocol == "" || a.Port == "" || a.Up && a.Neighbor == "" {
			c.t.Fatalf("%s: each of Snapshot.Adjacencies needs a Protocol and a Port, and a Neighbor if it is up: %+v", when, a)
		}
	}
	for _, session := range snapshot.BFD {
		if session.Peer == "" {
			c.t.Fatalf("%s: each of Snapshot.BFD needs a Peer: %+v", when, session)
		}
	}
	for name, value := range snapshot.Facts {
		if value == (maintenance.Value{}) || !wasRead(snapshot, maintenance.Fact("facts."+name)) {
			c.t.Fatalf("%s: Snapshot.Facts has %q, with no value or also as unread. Use SetBool, SetNumber, SetText or SetUnread.", when, name)
		}
	}
}

// expectSessionsKept checks a snapshot of the drained device. A drain may hold the ports of
// segments down, and a run takes any other lost session for a fault.
func (c *conformance) expectSessionsKept(drained maintenance.Snapshot) {
	c.t.Helper()
	heldDown := map[string]bool{}
	for _, was := range c.start.Segments {
		heldDown[withoutUnit(was.Port)] = true
	}
	for _, was := range c.start.Adjacencies {
		if was.Up && !heldDown[withoutUnit(was.Port)] && !slices.Contains(drained.Adjacencies, was) {
			c.t.Fatalf("after Drain: Snapshot.Adjacencies has lost %+v. A drain must leave the adjacencies up, under the same names.", was)
		}
	}
	for _, was := range c.start.BFD {
		same := func(b maintenance.BFDSession) bool { return b.Up && b.Peer == was.Peer && b.Port == was.Port }
		if was.Up && !heldDown[withoutUnit(was.Port)] && !slices.ContainsFunc(drained.BFD, same) {
			c.t.Fatalf("after Drain: Snapshot.BFD has lost %+v. A drain must leave the BFD sessions up, under the same names.", was)
		}
	}
}

func withoutUnit(name string) string {
	port, _, _ := strings.Cut(name, ".")
	return port
}
