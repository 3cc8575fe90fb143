package eos_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakeeos"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

// Whatever the switch gets wrong, the run stops with its cause, and the fake has seen no harm.
func TestASilentFaultIsNoSuccess(t *testing.T) {
	for _, c := range []struct {
		name   string
		faults fakeeos.Faults
		words  string
	}{
		{"maintenance never starts", fakeeos.Faults{MaintenanceNeverCompletes: true}, "the drain does not show"},
		{"maintenance never ends", fakeeos.Faults{MaintenanceNeverEnds: true}, "the drain is still on"},
		{"the neighbours ignore the drain", fakeeos.Faults{NeighborsIgnoreDrain: true}, "traffic has not left"},
		{"MLAG ignores the drain", fakeeos.Faults{MLAGIgnoresDrain: true}, "the drain does not show"},
		{"a save saves nothing", fakeeos.Faults{SaveSavesNothing: true}, "did not change the startup-config"},
		{"the download is corrupt", fakeeos.Faults{CorruptDownload: true}, "does not have the sha256"},
		{"the install changes nothing", fakeeos.Faults{InstallChangesNothing: true}, "the boot-config names"},
		{"the reload does nothing", fakeeos.Faults{ReloadDoesNothing: true}, "does not reboot"},
		{"the new image forwards nothing", fakeeos.Faults{NewImageForwardsNothing: true}, "check forwarding"},
		{"the new image drops a statement", fakeeos.Faults{NewImageDropsLine: "redistribute connected"}, "check config"},
		{"the new image dumps core", fakeeos.Faults{NewImageDumpsCore: true}, "check core-dumps"},
		{"the peer is gone", fakeeos.Faults{Peer: fakeeos.PeerGone}, "not connected"},
		{"the peer is in its reload delay", fakeeos.Faults{Peer: fakeeos.PeerInReloadDelay}, "reload delay"},
		{"the peer has its ports down", fakeeos.Faults{Peer: fakeeos.PeerPortsDown}, "up only here"},
		{"the configuration is locked", fakeeos.Faults{LockedBy: "ops"}, "locked by ops"},
		{"verify is denied", fakeeos.Faults{Denied: "verify"}, "denied for command 'verify"},
		{"rename is denied", fakeeos.Faults{Denied: "rename"}, "denied for command 'rename"},
		{"quiesce is denied", fakeeos.Faults{Denied: "quiesce"}, "denied for command 'quiesce"},
		{"show maintenance is denied", fakeeos.Faults{Denied: "show maintenance"}, "drain could not be read"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := switchtest.NewBench(t, subject(shortenReloadDelay), "leaf1", "leaf2")
			fake := b.Fakes["leaf1"].(*fakeeos.Switch)
			fake.SetFaults(c.faults)
			report, err := b.Runner.Run(t.Context(), b.Upgrade("leaf1"))
			if err == nil || !strings.Contains(err.Error(), c.words) {
				t.Errorf("the run is %s: %v", report.Status, err)
			}
			if harm := fake.Harm(); len(harm) > 0 {
				t.Errorf("it %q", harm)
			}
		})
	}
}

func TestUpgradeWithOnBootMaintenanceAndAnImageOfNoName(t *testing.T) {
	prepare := func(s *fakeeos.Switch) {
		s.Configure(strings.Replace(fakeeos.OnBoot, "900", "300", 1))
		s.Save()
		s.RemoveFile(oldFile)
		s.WriteFile("EOS.swi", string(switchtest.Image{Version: oldVersion}.Content()))
		s.WriteFile("boot-config", "SWI=flash:EOS.swi\n")
		s.SetFaults(fakeeos.Faults{PowerLoss: true})
	}
	b := switchtest.NewBench(t, subject(prepare), "spine1")
	testenv.Must(b.Runner.Run(t.Context(), b.Upgrade("spine1")))
	b.Expect(newImage.Version, "spine1")
	back := testenv.Must(b.Runner.RollbackRequest(t.Context()))
	testenv.Must(b.Runner.Run(t.Context(), back))
	b.Expect(oldVersion, "spine1")
}

// A new release adds statements of its own, which look like somebody's unsaved changes.
func TestUpgradeToAReleaseThatAddsStatements(t *testing.T) {
	b := switchtest.NewBench(t, subject(nil), "spine1")
	fake := b.Fakes["spine1"].(*fakeeos.Switch)
	saved := fake.Config().Saved
	b.Runner.Clock = switchtest.Clocks{b.Runner.Clock, onAdvance(func() {
		if fake.State().Version == newImage.Version {
			fake.Configure("transceiver qsfp default-mode 4x10G")
		}
	})}
	testenv.Must(b.Runner.Run(t.Context(), b.Upgrade("spine1")))
	if now := fake.Config(); !fake.InService() || now.Saved != saved || now.Running == saved {
		t.Errorf("in service: %t, with %+v", fake.InService(), now)
	}
}

// onAdvance is a clock that only calls a function whenever time passes.
type onAdvance func()

func (onAdvance) Now() time.Time          { return time.Time{} }
func (f onAdvance) Advance(time.Duration) { f() }

// A preview changes nothing, and lists the changes that the calls then send, in their order.
func TestPreviewIsWhatIsSent(t *testing.T) {
	r := newLeaf(t)
	r.SetFaults(fakeeos.Faults{ImageVRF: "MGMT", EnablePassword: "sesame"})
	r.driver.EnablePassword = func(context.Context, string) (string, error) { return "sesame", nil }
	r.device.Settings = map[string]string{"vrf": "MGMT"}
	r.WriteFile("daytwo-4.27.1F.swi", "")
	expect := func(work maintenance.Work, calls ...func() error) {
		t.Helper()
		var preview string
		r.unchangedBy(func() {
			var err error
			preview, err = r.driver.Preview(r.ctx, r.device, work)
			r.must(err)
		})
		earlier := len(r.Commands())
		for _, call := range calls {
			r.must(call())
			r.Clock().Advance(time.Hour)
		}
		shown := strings.Split(strings.ReplaceAll(preview, "<hidden>", "hunter2"), "\n")
		if diff := cmp.Diff(changes(shown), changes(r.Commands()[earlier:])); diff != "" {
			t.Errorf("-shown +sent:\n%s", diff)
		}
	}
	reboot := func() error {
		_ = r.reboot()
		return nil
	}
	expect(upgrade, r.stage, r.drain, r.install, reboot, r.undrain)
	if slices.Contains(r.Files(), "daytwo-4.27.1F.swi") {
		t.Error("an old image was kept")
	}
	back := maintenance.Work{Drain: true, Rollback: &maintenance.Image{Version: oldVersion}, Undrain: true}
	expect(back, r.drain, r.rollback, reboot, r.undrain)
}

func changes(commands []string) []string {
	return slices.DeleteFunc(commands, func(command string) bool {
		verb, _, _ := strings.Cut(command, " ")
		return slices.Contains([]string{"", "show", "dir", "verify", "enable", "sesame", "terminal"}, verb)
	})
}

// Staging deletes a corrupt copy, fetches a good image only once, and does not replace the file that the
// next boot needs.
func TestStage(t *testing.T) {
	r := newLeaf(t)
	r.SetFaults(fakeeos.Faults{CorruptDownload: true})
	r.unchangedBy(func() { r.expectError(r.stage(), maintenance.ErrFailed, "sha256") })
	r.SetFaults(fakeeos.Faults{})

	r.WriteFile(newFile, "half an image")
	r.must(r.stage())
	r.must(r.stage())
	if copies := r.count("copy"); copies != 2 {
		t.Errorf("the image was fetched %d times, want once after the corrupt copy", copies)
	}

	r.must(r.install())
	other := newImage.Listed()
	other.SHA256 = strings.Repeat("0", 64)
	r.expectError(r.driver.Stage(r.ctx, r.device, other), maintenance.ErrRefused, "not replaced")
}

func TestInstallProvesTheImageAndItsEffect(t *testing.T) {
	r := newLeaf(t)
	r.must(r.stage())
	r.SetFaults(fakeeos.Faults{InstallChangesNothing: true})
	r.expectError(r.install(), maintenance.ErrFailed, oldFile)

	r.SetFaults(fakeeos.Faults{})
	r.WriteFile(newFile, string(switchtest.Image{Version: "4.31.0F"}.Content()))
	r.expectError(r.install(), maintenance.ErrFailed, "sha256")
	if got := r.observe(0).Install; got != maintenance.InstallNone {
		t.Errorf("the install is %q", got)
	}
}

func TestABootNeedsItsImageAndRoomForACopy(t *testing.T) {
	r := newLeaf(t)
	r.device.Settings = map[string]string{"min_free_mb": "1"}
	r.Fill(2 * fakeeos.ImageSize)
	r.expectError(r.stage(), maintenance.ErrRefused, "a boot of")
	r.expectError(r.driver.Check(r.ctx, r.device, upgrade), maintenance.ErrRefused, "a boot of")
	r.expectError(r.install(), maintenance.ErrRefused, "a boot of")
	r.Fill(fakeeos.ImageSize - 1)
	r.expectError(r.reboot(), maintenance.ErrRefused, "a boot of")
	r.RemoveFile(oldFile)
	r.expectError(r.reboot(), maintenance.ErrRefused, "boot loader")
}

// Without the earlier file, a rollback is refused unless it is given an image to fetch.
func TestRollbackWhenTheEarlierFileHasGone(t *testing.T) {
	old := switchtest.Image{Version: oldVersion, URL: "https://images.example/old.swi"}
	spec := switchtest.Spine(oldVersion, fakeeos.PortName, newImage)
	spec.Images = append(spec.Images, old)
	r := newRig(t, spec)
	r.must(r.stage())
	r.must(r.install())
	r.Reload()
	r.Clock().Advance(time.Hour)
	r.RemoveFile(oldFile)

	r.expectError(r.rollback(), maintenance.ErrRefused, "no one file")
	r.must(r.driver.Rollback(r.ctx, r.device, old.Listed()))
	if got := r.observe(0); got.Install != maintenance.InstallPending || got.NextVersion != oldVersion {
		t.Errorf("the install is %q, of %q", got.Install, got.NextVersion)
	}
}

func TestRebootSavesNothing(t *testing.T) {
	r := newLeaf(t)
	r.SetFaults(fakeeos.Faults{ReloadNowAsks: true})
	saved := r.Config().Saved
	r.Configure("ntp server 192.0.2.7")
	_ = r.reboot()
	r.Clock().Advance(time.Hour)
	if r.State().Boots != 1 || r.Config().Saved != saved {
		t.Errorf("after %d boots it has saved:\n%s", r.State().Boots, r.Config().Saved)
	}
}

// The names are a stored format, so these must be read by every later release.
func TestRecordsOfFormat1(t *testing.T) {
	r := newLeaf(t)
	r.saved(fakeeos.Quiesced)
	r.WriteFile("daytwo1_drain_1_run-a.cfg", "")
	r.WriteFile("my_old.swi", "1234")
	r.WriteFile("daytwo1_ran_4.27.1F_4_my_old.swi.txt", "")
	r.WriteFile("boot-config", "SWI=flash:/my_old.swi")
	if got := r.observe(time.Minute); got.DrainedBy != "run-a" || got.NextVersion != "4.27.1F" {
		t.Errorf("drained by %q, with %q next", got.DrainedBy, got.NextVersion)
	}
	r.must(r.undrain())
	if saved := r.Config().Saved; !strings.Contains(saved, "maintenance") || strings.Contains(saved, "unit System") {
		t.Error(saved)
	}

	// A file that has been replaced may hold any version.
	r.WriteFile("my_old.swi", "12345")
	if got := r.observe(0).NextVersion; got != "" {
		t.Errorf("%q is next", got)
	}
}
