package eos_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakeeos"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

func TestUndrainKeepsTheUsersMaintenanceConfiguration(t *testing.T) {
	for name, own := range map[string]string{
		"none":            "",
		"an empty block":  "maintenance",
		"an empty unit":   "maintenance\n   unit System",
		"another unit":    fakeeos.OwnUnit,
		"a quiesced unit": fakeeos.OwnUnit + "      quiesce",
		"profiles":        fakeeos.OwnProfiles,
		"on-boot":         fakeeos.OnBoot,
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeaf(t)
			r.saved(own)
			before := r.observe(time.Minute)
			if (before.NoTransit != "") != (name == "a quiesced unit") {
				t.Errorf("NoTransit is %q", before.NoTransit)
			}
			r.unchangedBy(func() {
				r.must(r.drain())
				r.expectDrain(maintenance.DrainFull)
				if diff := cmp.Diff(before.Config, r.observe(0).Config); diff != "" || r.Attracts() {
					t.Errorf("attracts: %t\n%s", r.Attracts(), diff)
				}
				r.must(r.undrain())
				r.expectDrain(maintenance.DrainNone)
			})
		})
	}
}

func TestUndrainKeepsWhatWasAddedMeanwhile(t *testing.T) {
	for name, added := range map[string]string{"a unit": fakeeos.OwnUnit, "an on-boot profile": fakeeos.OnBoot} {
		t.Run(name, func(t *testing.T) {
			want := newLeaf(t)
			want.saved(added)
			r := newLeaf(t)
			r.must(r.drain())
			r.saved(added)
			r.must(r.undrain())
			sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
			if diff := cmp.Diff(sorted(want.Config().Saved), sorted(r.Config().Saved)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// A quiesce that has no record of ours counts as a drain, but the driver neither takes it over nor undoes it.
func TestAnOperatorsDrainIsLeftAlone(t *testing.T) {
	r := newLeaf(t)
	r.saved(fakeeos.Quiesced)
	r.expectDrain(maintenance.DrainFull)
	r.unchangedBy(func() {
		r.expectError(r.driver.Check(r.ctx, r.device, upgrade), maintenance.ErrRefused, "somebody else")
		r.expectError(r.drain(), maintenance.ErrRefused, "somebody else")
		r.expectError(r.undrain(), maintenance.ErrRefused, "somebody else")
	})
}

func TestOthersChangesAreNeverSaved(t *testing.T) {
	const change = "ntp server 192.0.2.7"
	t.Run("made before the drain", func(t *testing.T) {
		r := newLeaf(t)
		r.Configure(change)
		if got := r.observe(0).Unsaved; !slices.Equal(got, []string{"added: " + change}) {
			t.Errorf("Unsaved is %q", got)
		}
		r.unchangedBy(func() {
			r.expectError(r.drain(), maintenance.ErrFailed, change)
			r.expectDrain(maintenance.DrainPartial)
			r.expectError(r.reboot(), maintenance.ErrRefused, "not saved")
			r.must(r.undrain())
		})
	})
	t.Run("made while drained", func(t *testing.T) {
		r := newLeaf(t)
		before := r.Config()
		r.must(r.drain())
		r.Configure(change)
		takeOver := maintenance.WithClaim(t.Context(), maintenance.Claim{Run: "run-b", From: "run-a"})
		r.must(r.driver.Drain(takeOver, r.device))
		r.must(r.driver.Undrain(takeOver, r.device))
		r.expectDrain(maintenance.DrainNone)
		if now := r.Config(); now.Saved != before.Saved || !strings.Contains(now.Running, change) {
			t.Errorf("got %+v", now)
		}
	})
	t.Run("made after another save", func(t *testing.T) {
		r := newLeaf(t)
		r.must(r.drain())
		r.saved("ntp server 192.0.2.8")
		r.Configure(change)
		r.unchangedBy(func() { r.expectError(r.undrain(), maintenance.ErrRefused, change) })
	})
}

func TestADrainIsFullOnlyOnceItHoldsAndIsSaved(t *testing.T) {
	t.Run("maintenance is slow to start, and the undrain is not saved", func(t *testing.T) {
		r := newLeaf(t)
		r.SetFaults(fakeeos.Faults{MaintenanceNeverCompletes: true})
		r.must(r.drain())
		r.expectDrain(maintenance.DrainPartial)
		r.SetFaults(fakeeos.Faults{SaveSavesNothing: true})
		r.expectDrain(maintenance.DrainFull)
		r.expectError(r.undrain(), maintenance.ErrFailed, "did not change")
		r.expectDrain(maintenance.DrainPartial)
	})
	t.Run("the drain is not saved", func(t *testing.T) {
		r := newLeaf(t)
		r.SetFaults(fakeeos.Faults{SaveSavesNothing: true})
		r.expectError(r.drain(), maintenance.ErrFailed, "did not change")
		r.expectDrain(maintenance.DrainPartial)
	})
	t.Run("maintenance never ends", func(t *testing.T) {
		r := newLeaf(t)
		r.SetFaults(fakeeos.Faults{MaintenanceNeverEnds: true})
		r.must(r.drain())
		r.expectDrain(maintenance.DrainFull)
		r.must(r.undrain())
		r.expectDrain(maintenance.DrainPartial)
	})
}

func TestOfRunsThatDrainAtOnceAtMostOneSucceeds(t *testing.T) {
	runs := []string{"run-a", "run-b", "run-c"}
	for range 15 {
		r := newLeaf(t)
		errs := make([]error, len(runs))
		var group sync.WaitGroup
		for i, run := range runs {
			group.Go(func() { errs[i] = r.driver.Drain(as(t, run), r.device) })
		}
		group.Wait()
		snapshot := r.observe(time.Minute)
		for i, run := range runs {
			if (errs[i] == nil) != (snapshot.DrainedBy == run) || snapshot.Drain == "" {
				t.Fatalf("%q holds it (%v) after %v", snapshot.DrainedBy, snapshot.Unread, errs)
			}
		}
	}
}

// Every call that changes a switch is refused while another run holds its drain.
func TestAnotherRunChangesNothing(t *testing.T) {
	r := newLeaf(t)
	r.must(r.drain())
	r.ctx = as(t, "run-b")
	r.unchangedBy(func() {
		for _, call := range []func() error{r.drain, r.undrain, r.stage, r.install, r.rollback, r.reboot} {
			r.expectError(call(), maintenance.ErrRefused, "run-a")
		}
	})
}

// A claim file that a lost connection left behind does not block the next run, which deletes it.
func TestAClaimThatWasCutOffHoldsNobodyUp(t *testing.T) {
	r := newLeaf(t)
	r.CutWhen(func(p switchtest.Point) bool { return strings.HasPrefix(p.Command, "rename") })
	if r.drain() == nil {
		t.Fatal("the drain was not cut")
	}
	r.CutWhen(nil)
	r.expectDrain(maintenance.DrainNone)
	r.must(r.driver.Drain(as(t, "run-b"), r.device))
	// Had the first run only been slow, its rename must now fail.
	want := []string{oldFile, "boot-config", "daytwo1_drain_0_run-b.cfg", "startup-config"}
	if diff := cmp.Diff(want, r.Files()); diff != "" {
		t.Error(diff)
	}
}

// A drain is refused while the peer could not take over the hosts.
func TestADrainWaitsForTheMLAGPeer(t *testing.T) {
	for _, c := range []struct {
		name  string
		peer  fakeeos.PeerFault
		words string
	}{
		{"the peer is gone", fakeeos.PeerGone, "not connected"},
		{"the peer is in its reload delay", fakeeos.PeerInReloadDelay, "reload delay"},
		{"the peer has its ports down", fakeeos.PeerPortsDown, "up only here"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newLeaf(t)
			r.SetFaults(fakeeos.Faults{Peer: c.peer})
			r.unchangedBy(func() { r.expectError(r.drain(), maintenance.ErrRefused, c.words) })
		})
	}

	// The two configurations differ in small ways while the two versions do.
	t.Run("an inconsistent peer holds nothing up", func(t *testing.T) {
		r := newLeaf(t)
		r.SetFaults(fakeeos.Faults{Peer: fakeeos.PeerInconsistent})
		r.must(r.drain())
	})
}

// A switch counts as starting while MLAG or on-boot maintenance holds it back, and the snapshot says which.
func TestStarting(t *testing.T) {
	r := newLeaf(t)
	r.must(r.drain())
	r.expectDrain(maintenance.DrainFull)
	r.Reload()
	expect := func(after time.Duration, want string) {
		t.Helper()
		if got := r.observe(after).Starting; got != want {
			t.Errorf("Starting is %q, want %q", got, want)
		}
	}
	expect(switchtest.BootTime, "MLAG is on its way up")
	expect(switchtest.WarmTime, "MLAG's reload delay is running")
	expect(fakeeos.ReloadDelay, "")
	r.SetFaults(fakeeos.Faults{Peer: fakeeos.PeerGone})
	expect(0, "MLAG has not found its peer")

	r = newRig(t, switchtest.Spine(oldVersion, fakeeos.PortName, newImage))
	r.saved(fakeeos.OnBoot)
	r.Reload()
	expect(switchtest.BootTime, "on-boot maintenance is running")
	r.expectDrain(maintenance.DrainPartial)
	expect(time.Hour, "")
}

func TestADrainThatABootLostGoesBackAtOnce(t *testing.T) {
	r := newLeaf(t)
	r.SetFaults(fakeeos.Faults{NewImageDropsDrain: true})
	r.must(r.drain())
	r.must(r.stage())
	r.must(r.install())
	r.Reload()
	if got := r.observe(switchtest.BootTime).Drain; got != maintenance.DrainPartial {
		t.Errorf("the drain is %q", got)
	}
	r.must(r.drain())
	r.expectDrain(maintenance.DrainFull)
}

// An idle host shows in no counter, and would lose its link at the reboot.
func TestADrainIsPartialWhileAnMLAGIsActiveHere(t *testing.T) {
	r := newLeaf(t)
	r.SetFaults(fakeeos.Faults{MLAGIgnoresDrain: true})
	r.must(r.drain())
	r.expectDrain(maintenance.DrainPartial)
	r.SetFaults(fakeeos.Faults{})
	r.expectDrain(maintenance.DrainFull)
}
