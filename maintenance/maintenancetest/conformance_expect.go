package maintenancetest

import (
	"errors"
	"slices"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
)

func (c *conformance) must(call string, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%s: %v", call, err)
	}
}

func (c *conformance) mustRefuse(call string, err error) {
	c.t.Helper()
	if !errors.Is(err, maintenance.ErrRefused) {
		c.t.Fatalf("%s by another run than the one that drained the device: got %v, want ErrRefused. "+
			"Before it changes anything, %s must ask maintenance.ClaimOf(ctx).Allows about the run in the drain's record.",
			call, err, call)
	}
}

// expect observes the device, and checks its state and what holds of every snapshot.
func (c *conformance) expect(when string, drain maintenance.DrainState, install maintenance.InstallState) maintenance.Snapshot {
	c.t.Helper()
	snapshot, err := c.NewDriver().Observe(c.t.Context(), c.Device)
	c.must("Observe "+when, err)
	if snapshot.Drain != drain {
		c.t.Fatalf("%s: Snapshot.Drain is %q, want %q", when, snapshot.Drain, drain)
	}
	if wasRead(snapshot, maintenance.FactInstall) && snapshot.Install != install {
		c.t.Fatalf("%s: Snapshot.Install is %q, want %q", when, snapshot.Install, install)
	}
	c.expectHolder(when, snapshot)
	c.expectOwnWithinPorts(when, snapshot)
	c.expectWellFormed(when, snapshot)
	return snapshot
}

func (c *conformance) expectHolder(when string, snapshot maintenance.Snapshot) {
	c.t.Helper()
	if snapshot.DrainedBy == c.holder {
		return
	}
	if snapshot.DrainedBy == "" {
		c.t.Fatalf("%s: Snapshot.DrainedBy names no run, want %q. "+
			"Make Drain write maintenance.ClaimOf(ctx).Run, unless it is empty, into a record on the switch that outlasts a reboot. "+
			"Make Observe report it as DrainedBy, and make each call that changes the switch ask Claim.Allows first.",
			when, c.holder)
	}
	c.t.Fatalf("%s: Snapshot.DrainedBy is %q, want %q", when, snapshot.DrainedBy, c.holder)
}

// expectOwnWithinPorts catches a driver that counts packets of other interfaces as Own,
// which would hide as many of the users' packets.
func (c *conformance) expectOwnWithinPorts(when string, snapshot maintenance.Snapshot) {
	c.t.Helper()
	if snapshot.Own == nil || !wasRead(snapshot, maintenance.FactPorts) {
		return
	}
	var ports maintenance.Packets
	for _, p := range snapshot.Ports {
		ports.In += p.InPackets
		ports.Out += p.OutPackets
	}
	// The two are read at different moments, and from different counters. Allow a
	// tenth more, 100 packets, and a packet for each millisecond between the readings.
	slack := 100 + snapshot.Skew.Milliseconds()
	tooManyIn := snapshot.Own.In > ports.In+ports.In/10+slack
	tooManyOut := snapshot.Own.Out > ports.Out+ports.Out/10+slack
	if tooManyIn || tooManyOut {
		c.t.Fatalf("%s: Snapshot.Own is %+v, but the ports have counted only %+v. "+
			"Own must count only packets that Ports count too, not those of management or loopback interfaces.",
			when, *snapshot.Own, ports)
	}
}

// expectStartLines checks that Snapshot.Config has the lines that it had at the start.
func (c *conformance) expectStartLines(when string, snapshot maintenance.Snapshot) {
	c.t.Helper()
	if !wasRead(c.start, maintenance.FactConfig) {
		return
	}
	before := slices.Sorted(slices.Values(c.start.Config))
	after := slices.Sorted(slices.Values(snapshot.Config))
	if diff := cmp.Diff(before, after); diff != "" {
		c.t.Fatalf("%s: Snapshot.Config must be the same with and without a drain (-before +after):\n%s", when, diff)
	}
}

// expectConfig checks the device's configuration as Subject.Config reads it.
func (c *conformance) expectConfig(calls, want string) {
	c.t.Helper()
	if diff := cmp.Diff(want, c.config()); diff != "" {
		c.t.Fatalf("%s changed the configuration (-before +after):\n%s", calls, diff)
	}
}

func wasRead(snapshot maintenance.Snapshot, fact maintenance.Fact) bool {
	_, unread := snapshot.Unread[fact]
	return !unread
}
