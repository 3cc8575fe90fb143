package maintenancetest

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/bootid"
)

// A Subject is a driver and a spare device for [TestDriver], which will drain it
// and, given an Image, reboot it twice.
type Subject struct {
	// NewDriver is called before every call, since a driver must keep nothing.
	NewDriver func() maintenance.Driver
	Device    maintenance.Device
	Image     *maintenance.Image // another version than the device runs; nil tests no upgrade
	// Config, if set, reads the device's configuration, which must come back exactly.
	Config      func() string
	Clock       maintenance.Clock // nil means real time
	BootTimeout time.Duration     // zero means 30 minutes
}

// TestDriver checks a driver against the contracts of [maintenance.Driver] and
// [maintenance.Upgrader]. It leaves the device as it found it.
func TestDriver(t *testing.T, s Subject) {
	c := conformance{t, s}
	config := func() string { return "" }
	if s.Config != nil {
		config = s.Config
	}
	original, first := config(), c.expect("at the start", maintenance.DrainNone, maintenance.InstallNone)
	if first.Version == "" || first.Boot == "" || len(first.Ports) == 0 {
		t.Fatalf("a snapshot needs a version, a boot identity and ports: %+v", first)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.NewDriver().Drain(ended, s.Device); !errors.Is(err, context.Canceled) {
		t.Errorf("Drain with an ended context: got %v", err)
	}
	c.must("Check", s.NewDriver().Check(t.Context(), s.Device, maintenance.Work{Drain: true, Image: s.Image, Undrain: true}))
	c.must("Undrain of a device that is not drained", s.NewDriver().Undrain(t.Context(), s.Device))
	c.expect("after calls that should do nothing", maintenance.DrainNone, maintenance.InstallNone)
	c.same("calls that should do nothing", original, config())

	c.must("Drain", s.NewDriver().Drain(t.Context(), s.Device))
	drained := config()
	c.must("a second Drain", s.NewDriver().Drain(t.Context(), s.Device))
	c.same("a second Drain", drained, config())
	if now := c.expect("after Drain", maintenance.DrainFull, maintenance.InstallNone); !bootid.Same(now.Boot, first.Boot) {
		t.Errorf("the boot identity changed from %q to %q with no reboot", first.Boot, now.Boot)
	}
	if s.Image != nil {
		c.upgrade(first)
	}
	for range 2 {
		c.must("Undrain", s.NewDriver().Undrain(t.Context(), s.Device))
		c.expect("after Undrain", maintenance.DrainNone, maintenance.InstallNone)
		c.same("Drain and Undrain", original, config())
	}
}

type conformance struct {
	*testing.T
	Subject
}

func (c conformance) must(what string, err error) {
	if c.Helper(); err != nil {
		c.Fatalf("%s: %v", what, err)
	}
}

func (c conformance) same(what, want, got string) {
	if c.Helper(); want != got {
		c.Fatalf("%s changed the configuration (-before +after):\n%s", what, gocmp.Diff(want, got))
	}
}

func (c conformance) expect(when string, drain maintenance.DrainState, install maintenance.InstallState) maintenance.Snapshot {
	c.Helper()
	now, err := c.NewDriver().Observe(c.Context(), c.Device)
	c.must("Observe "+when, err)
	if _, unread := now.Unread[maintenance.FactInstall]; now.Drain != drain || now.Install != install && !unread {
		c.Fatalf("%s: drain is %q and install %q; want %q and %q", when, now.Drain, now.Install, drain, install)
	}
	return now
}

func (c conformance) upgrader() maintenance.Upgrader {
	u, ok := c.NewDriver().(maintenance.Upgrader)
	if !ok {
		c.Fatal("there is an Image, but the driver is no Upgrader")
	}
	return u
}

func (c conformance) upgrade(first maintenance.Snapshot) {
	ctx, old := c.Context(), maintenance.Image{Version: first.Version}
	c.must("Rollback with nothing to undo", c.upgrader().Rollback(ctx, c.Device, old))
	for _, cancelled := range []bool{true, false} {
		c.must("Stage", c.upgrader().Stage(ctx, c.Device, *c.Image))
		c.expect("after Stage", maintenance.DrainFull, maintenance.InstallNone)
		c.must("Install", c.upgrader().Install(ctx, c.Device, *c.Image))
		if now := c.expect("after Install", maintenance.DrainFull, maintenance.InstallPending); !bootid.Same(now.Boot, first.Boot) || now.Version != first.Version {
			c.Fatal("Install rebooted the device or changed the running version")
		}
		if cancelled {
			c.must("Rollback of a pending install", c.upgrader().Rollback(ctx, c.Device, old))
		}
	}
	boot := c.reboot(first.Boot, c.Image.Version)
	for range 2 {
		c.must("Rollback", c.upgrader().Rollback(ctx, c.Device, old))
		c.expect("after Rollback", maintenance.DrainFull, maintenance.InstallPending)
	}
	c.reboot(boot, first.Version)
}

func (c conformance) reboot(boot, version string) string {
	if err := c.upgrader().Reboot(c.Context(), c.Device); errors.Is(err, maintenance.ErrFailed) || errors.Is(err, maintenance.ErrRefused) {
		c.Fatalf("Reboot: %v", err)
	}
	const pause = 250 * time.Millisecond
	wait, now := time.Sleep, time.Now
	if c.Clock != nil {
		wait, now = c.Clock.Advance, c.Clock.Now
	}
	for deadline := now().Add(cmp.Or(c.BootTimeout, 30*time.Minute)); now().Before(deadline); wait(pause) {
		seen, err := c.NewDriver().Observe(c.Context(), c.Device)
		if err != nil || bootid.Same(seen.Boot, boot) || seen.Starting != "" || seen.Drain == "" {
			continue
		}
		if seen = c.expect("after Reboot", maintenance.DrainFull, maintenance.InstallNone); maintenance.CompareVersions(seen.Version, version) != 0 {
			c.Fatalf("it came back on %q, want %q", seen.Version, version)
		}
		return seen.Boot
	}
	c.Fatal("the device did not come back with a new boot identity")
	return ""
}
