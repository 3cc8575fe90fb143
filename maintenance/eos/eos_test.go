package eos_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/eos"
	"github.com/daytwo/daytwo/maintenance/internal/fakeeos"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

const (
	oldVersion = "4.28.3M"
	oldFile    = "EOS-4.28.3M.swi"
	newFile    = "daytwo-4.30.5M.swi"
)

var (
	newImage = switchtest.Image{Version: "4.30.5M", URL: "https://ops:hunter2@images.example/EOS-4.30.5M.swi"}
	upgrade  = maintenance.Work{Drain: true, Image: new(newImage.Listed()), Undrain: true}
)

// subject has each fake prepared before the test looks at it.
func subject(prepare func(*fakeeos.Switch)) switchtest.Subject {
	return switchtest.Subject{
		Device:   maintenance.Device{Platform: "eos"},
		Old:      oldVersion,
		New:      newImage,
		PortName: fakeeos.PortName,
		MLAG:     true,
		Fake: func(t testing.TB, spec switchtest.Spec) switchtest.Switch {
			fake := fakeeos.New(t, spec)
			if spec.Partner == "" {
				holdAtBoot(fake)
			}
			if prepare != nil {
				prepare(fake)
			}
			return fake
		},
		Driver: func(dial switchtest.DialFunc) maintenance.Driver { return &eos.Driver{Dial: dial} },
	}
}

// The driver passes the suite that every driver must pass.
func TestConformance(t *testing.T) {
	t.Parallel()
	switchtest.TestConformance(t, subject(nil))
}

// A whole run upgrades the fake, and the fake sees no harm.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	switchtest.TestUpgrade(t, subject(nil))
}

// An upgrade comes to the same end wherever its connection is cut.
func TestCutAtEachPoint(t *testing.T) {
	testenv.Slow(t)
	switchtest.TestCutAtEachPoint(t, subject(shortenReloadDelay))
}

// shortenReloadDelay saves readings, each of which takes real time.
func shortenReloadDelay(s *fakeeos.Switch) {
	if s.Spec.Partner != "" {
		s.Configure("mlag configuration\n   reload-delay mlag 60\n   reload-delay non-mlag 60")
		holdAtBoot(s)
	}
}

// holdAtBoot allows a drained reboot. The time is shorter than EOS takes, to save readings.
func holdAtBoot(s *fakeeos.Switch) {
	s.Configure("maintenance\n   profile unit BOOT\n      on-boot duration 1\n   profile unit BOOT default")
	s.Save()
}

// A rig is one fake and its driver.
type rig struct {
	*fakeeos.Switch
	t      *testing.T
	ctx    context.Context
	driver *eos.Driver
	device maintenance.Device
}

func newRig(t *testing.T, spec switchtest.Spec) *rig {
	r := &rig{Switch: fakeeos.New(t, spec), t: t, ctx: as(t, "run-a"), device: maintenance.Device{Name: spec.Name, Platform: "eos"}}
	r.driver = &eos.Driver{Dial: r.Dial}
	t.Cleanup(func() { _ = r.driver.Close() })
	return r
}

func newLeaf(t *testing.T) *rig {
	spec, _ := switchtest.Leaf(oldVersion, fakeeos.PortName, newImage)
	return newRig(t, spec)
}

func as(t *testing.T, run string) context.Context {
	return maintenance.WithClaim(t.Context(), maintenance.Claim{Run: run})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) drain() error   { return r.driver.Drain(r.ctx, r.device) }
func (r *rig) undrain() error { return r.driver.Undrain(r.ctx, r.device) }
func (r *rig) stage() error   { return r.driver.Stage(r.ctx, r.device, newImage.Listed()) }
func (r *rig) install() error { return r.driver.Install(r.ctx, r.device, newImage.Listed()) }
func (r *rig) reboot() error  { return r.driver.Reboot(r.ctx, r.device) }

func (r *rig) rollback() error {
	return r.driver.Rollback(r.ctx, r.device, maintenance.Image{Version: oldVersion})
}

func (r *rig) saved(text string) {
	r.Configure(text)
	r.Save()
}

// observe reads the switch after a while.
func (r *rig) observe(after time.Duration) maintenance.Snapshot {
	r.t.Helper()
	r.Clock().Advance(after)
	snapshot, err := r.driver.Observe(r.ctx, r.device)
	r.must(err)
	return snapshot
}

func (r *rig) expectDrain(want maintenance.DrainState) {
	r.t.Helper()
	if got := r.observe(time.Minute).Drain; got != want {
		r.t.Errorf("the drain is %q, want %q", got, want)
	}
}

func (r *rig) expectError(err, kind error, words string) {
	r.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		r.t.Errorf("got %v, want %q about %q", err, kind, words)
	}
}

// unchangedBy checks that the configurations and the list of files come out as they went in.
func (r *rig) unchangedBy(do func()) {
	r.t.Helper()
	config := r.Config()
	files := r.Files()
	do()
	if diff := cmp.Diff(config, r.Config()) + cmp.Diff(files, r.Files()); diff != "" {
		r.t.Errorf("the switch has changed (-before +after):\n%s", diff)
	}
}

func (r *rig) count(prefix string) int {
	isOther := func(command string) bool { return !strings.HasPrefix(command, prefix) }
	return len(slices.DeleteFunc(r.Commands(), isOther))
}
