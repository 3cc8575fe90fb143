package sonic

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

func (r *rig) saveDescription(text string) {
	r.Set("PORT", "Ethernet0", "description", text)
	r.Save()
}

func (r *rig) description() string {
	return r.Get("PORT", "Ethernet0", "description")
}

func (r *rig) expectDescription(want string) {
	r.t.Helper()
	if got := r.description(); got != want {
		r.t.Errorf("the port's description is %q, want %q", got, want)
	}
}

func TestInstallOverAnEarlierOneStartsAfresh(t *testing.T) {
	r := newRig(t)
	r.AddImage(newVersion)
	leftover := image(newVersion).folder() + "/rw/etc/leftover"
	r.Linux.FS.WriteFile(leftover, "old")
	r.saveDescription("newer")
	r.upgrade()
	r.expectDescription("newer")
	if r.Linux.FS.Exists("/etc/leftover") {
		t.Error("the image booted with its old files")
	}
}

func TestSomebodyElsesInstallBootsDrainedAndUpToDate(t *testing.T) {
	r := newRig(t)
	r.installByHand()
	r.saveDescription("saved after the install")
	r.must(r.drain())
	r.boot(newVersion)
	r.expectDescription("saved after the install")
}

func TestDrainOutlastsAPowerCutIntoAPendingImage(t *testing.T) {
	r := newRig(t)
	r.installByHand()
	r.TSA()
	r.Save()
	r.expectDrain(maintenance.DrainPartial)
	r.must(r.drain())
	r.wait()
	r.PowerCycle()
	r.wait()
	r.expectDrain(maintenance.DrainFull)
}

func TestUndrainReachesTheImageThatWasLeft(t *testing.T) {
	r := newRig(t)
	before := r.file(savedConfig)
	r.upgrade()
	if diff := cmp.Diff(before, r.file(image(oldVersion).overlayConfig())); diff != "" {
		t.Errorf("the earlier image's configuration has changed:\n%s", diff)
	}
	if files := r.Linux.FS.Files(workDir); len(files) > 0 {
		t.Errorf("files are left: %q", files)
	}
}

func TestUndrainReachesACancelledInstall(t *testing.T) {
	r := newRig(t)
	before := r.file(savedConfig)
	r.must(r.drain())
	r.must(r.install())
	r.must(r.rollback())
	r.must(r.undrain())
	if diff := cmp.Diff(before, r.file(handedOverConfig)); diff != "" {
		t.Errorf("the installer's copy is still drained:\n%s", diff)
	}
}

func TestRollbackKeepsLaterChanges(t *testing.T) {
	r := newRig(t)
	r.upgrade()
	r.saveDescription("changed on the new image")
	r.must(r.drain())
	r.must(r.rollback())
	r.wait()
	r.PowerCycle()
	r.wait()
	r.expectDrain(maintenance.DrainFull)
	r.expectDescription("changed on the new image")
}

// An older release cannot read a newer schema. A rollback that would lose changes is therefore refused,
// until rollback_config says which file to boot.
func TestRollbackAcrossSchemas(t *testing.T) {
	prepare := func(t *testing.T) *rig {
		r := newRig(t)
		r.saveDescription("earlier")
		r.upgrade()
		r.Set("VERSIONS", "DATABASE", "VERSION", "version_209905_01")
		r.Save()
		r.must(r.drain())
		return r
	}
	t.Run("no change", func(t *testing.T) {
		r := prepare(t)
		r.must(r.rollback())
		r.boot(oldVersion)
		if r.Get("VERSIONS", "DATABASE", "VERSION") == "version_209905_01" {
			t.Error("the earlier image was given a schema that it does not know")
		}
	})
	for _, choice := range []string{earlierConfig, currentConfig} {
		t.Run(choice, func(t *testing.T) {
			r := prepare(t)
			r.saveDescription("current")
			const words = "changed PORT|Ethernet0 > description current"
			r.expectError(r.check(maintenance.Work{Drain: true, Rollback: &oldImage}), maintenance.ErrRefused, words)
			r.expectError(r.rollback(), maintenance.ErrRefused, words)
			r.device.Settings = map[string]string{setRollbackConfig: choice}
			r.must(r.rollback())
			r.boot(oldVersion)
			r.expectDescription(choice)
		})
	}
}

// A rollback is refused if its image is gone, or if the configuration that it would boot with cannot be read.
func TestRollbackRefusals(t *testing.T) {
	r := newRig(t)
	r.upgrade()
	gone := maintenance.Image{Version: "202305.1"}
	r.expectError(r.check(maintenance.Work{Rollback: &gone}), maintenance.ErrRefused, "not installed any more")
	r.expectError(r.driver.Rollback(r.ctx, r.device, gone), maintenance.ErrRefused, "not installed any more")
	r.Linux.FS.RemoveAll(image(oldVersion).overlayConfig())
	r.expectError(r.rollback(), maintenance.ErrRefused, "would boot with is unknown")
}

func TestRollbackThatSelectsNothingFails(t *testing.T) {
	r := newRig(t)
	r.upgrade()
	r.replace("sonic-installer", "set-default", doNothing)
	r.expectError(r.rollback(), maintenance.ErrFailed, "the next boot runs "+newVersion)
}

func TestRemovalThatRemovesNothingFails(t *testing.T) {
	r := newRig(t)
	r.AddImage(newVersion)
	r.replace("sonic-installer", "remove", doNothing)
	r.expectError(r.install(), maintenance.ErrFailed, "has not removed")
}

// The calls Rollback and Reboot need neither FRR nor CONFIG_DB.
func TestRollbackFromAnImageWhoseServicesAreDown(t *testing.T) {
	r := newRig(t)
	r.must(r.drain())
	r.must(r.install())
	r.boot(newVersion)
	r.replace("vtysh", "", func(p *switchtest.Process, _ switchtest.Program) int {
		return p.Failf(1, "Exiting: failed to connect to any daemons.")
	})
	if s := r.observe(); s.Drain != maintenance.DrainFull || s.Starting == "" || s.Unread[maintenance.FactPeers] == "" {
		t.Errorf("without BGP, the drain is %q, Starting is %q, and unread are %q", s.Drain, s.Starting, s.Unread)
	}
	r.replace("sonic-cfggen", "", func(p *switchtest.Process, _ switchtest.Program) int { return p.Failf(1, "no database") })
	r.must(r.rollback())
	r.boot(oldVersion)
}

func TestUnfinishedInstallIsNotBooted(t *testing.T) {
	r := newRig(t)
	r.must(r.drain())
	fails := true
	r.replace("sonic-installer", "install -y", func(p *switchtest.Process, real switchtest.Program) int {
		code := real(p)
		if fails {
			return p.Failf(1, "package migration failed")
		}
		return code
	})
	r.expectError(r.install(), maintenance.ErrFailed, "package migration failed")
	r.expectError(r.reboot(), maintenance.ErrRefused, "did not finish")
	fails = false
	r.must(r.install())
	r.boot(newVersion)
}

// The switch is not rebooted if the next boot's configuration is unknown or undrained, or its image does not verify.
func TestRebootRefusals(t *testing.T) {
	r := newRig(t)
	r.must(r.drain())
	r.must(r.install())
	r.Linux.FS.RemoveAll(image(newVersion).folder())
	r.Linux.FS.WriteFile(image(oldVersion).overlayConfig(), r.file(savedConfig))
	r.expectError(r.reboot(), maintenance.ErrRefused, "would boot with is unknown")
	r.must(r.rollback())
	r.replace("sonic-installer", "verify-next-image", func(p *switchtest.Process, _ switchtest.Program) int {
		return p.Failf(1, "Image verification failed")
	})
	r.expectError(r.reboot(), maintenance.ErrFailed, "Image verification failed")
	r.asRoot("TSB && config save -y")
	r.expectError(r.reboot(), maintenance.ErrRefused, "would boot undrained")
	r.expectError(r.install(), maintenance.ErrRefused, "would boot undrained")
}

func TestNothingStartsWhileTheInstallerRuns(t *testing.T) {
	r := newRig(t)
	r.SetInstalling(true)
	if state := r.observe().Install; state != maintenance.InstallRunning {
		t.Errorf("Install is %q", state)
	}
	for _, err := range []error{r.check(maintenance.Work{Image: &newImage}), r.stage(), r.install(), r.rollback(), r.reboot()} {
		r.expectError(err, maintenance.ErrRefused, "is installing an image")
	}
}

// Both the check and the install refuse an image that cannot be verified, kept drained or safely replaced.
func TestImageRefusals(t *testing.T) {
	for _, c := range []struct {
		name, words string
		spoil       func(*rig, *maintenance.Image)
	}{
		{"no sum", "no sha256", func(_ *rig, i *maintenance.Image) { i.SHA256 = "" }},
		{"a path for a sum", "needs a url and a", func(_ *rig, i *maintenance.Image) { i.SHA256 = "../../etc" }},
		{"no URL", "has no url", func(_ *rig, i *maintenance.Image) { i.URL = "" }},
		{"a version with a command", "not a version", func(_ *rig, i *maintenance.Image) { i.Version = "1; reboot" }},
		{"a release before 202205", "would boot undrained", func(_ *rig, i *maintenance.Image) { i.Version = "202012.4" }},
		{"a version that begins another installed one", "in its place", func(r *rig, _ *maintenance.Image) {
			r.AddImage(newVersion)
			r.AddImage(newVersion + "0")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			listed := newImage
			c.spoil(r, &listed)
			r.expectError(r.check(maintenance.Work{Image: &listed}), maintenance.ErrRefused, c.words)
			r.expectError(r.driver.Install(r.ctx, r.device, listed), maintenance.ErrRefused, c.words)
		})
	}
}

func TestUpgradeWithoutDrainRefusesSeveralASICs(t *testing.T) {
	r := newRig(t)
	r.UseMultiASIC()
	r.expectError(r.check(maintenance.Work{Image: &newImage}), maintenance.ErrRefused, "multi-ASIC")
}

// Staging needs free space, fetches once through the VRF with no URL in its arguments, and refuses a mislabelled image.
func TestStage(t *testing.T) {
	r := newRig(t)
	r.Linux.FS.SetFree(100 << 20)
	r.expectError(r.stage(), maintenance.ErrRefused, "100 MB free")

	r.device.Settings = map[string]string{setMinFree: "50", setImageVRF: "mgmt"}
	r.must(r.stage())
	r.must(r.stage())
	sent := strings.Join(r.Commands(), "\n")
	if strings.Count(sent, "ip vrf exec mgmt curl") != 1 || strings.Contains(sent, "s3cret") {
		t.Errorf("want one fetch through the VRF, with no URL among its arguments:\n%s", sent)
	}

	mislabelled := newImage
	mislabelled.Version = "202411.1"
	r.expectError(r.driver.Stage(r.ctx, r.device, mislabelled), maintenance.ErrRefused, `holds "SONiC-OS-202405.12"`)
}

// A fabric may spell a version as show version does, or as sonic-installer does.
func TestVersionsInEachSpelling(t *testing.T) {
	for _, prefix := range []string{"SONiC.", "SONiC-OS-"} {
		t.Run(prefix, func(t *testing.T) {
			spelt := subject
			spelt.Old = prefix + oldVersion
			spelt.New.Version = prefix + newVersion
			b := switchtest.NewBench(t, spelt, "spine1")
			if _, err := b.Runner.Run(t.Context(), b.Upgrade("spine1")); err != nil {
				t.Fatal(err)
			}
			b.Expect(spelt.New.Version, "spine1")
		})
	}
}

// A preview lists each step of an upgrade, masks the URL's query, and changes no file.
func TestPreview(t *testing.T) {
	r := newRig(t)
	r.AddImage("202305.1")
	files := r.Linux.FS.Files("/host")
	got, err := r.driver.Preview(r.ctx, r.device, maintenance.Work{Drain: true, Image: &newImage, Undrain: true})
	r.must(err)
	const want = `rm -f /host/daytwo/*.bin
curl -fsSLg https://images.example/sonic.bin?<hidden> -o FILE
sonic-installer binary-version FILE
# write /host/daytwo/drain.json
TSA
# set tsa_enabled to "true" in the config_db.json of 202311.7
# the installer may remove 202305.1
sonic-installer install -y FILE
config-setup backup && sync
sonic-installer verify-next-image
reboot
TSB
# set tsa_enabled to "false" in the config_db.json of 202405.12
# set tsa_enabled to "false" in the config_db.json of 202311.7
rm -f /host/daytwo/drain.json`
	got = strings.ReplaceAll(got, testenv.Must(downloadOf(newImage)).file, "FILE")
	if diff := cmp.Diff(want, got) + cmp.Diff(files, r.Linux.FS.Files("/host")); diff != "" {
		t.Error(diff)
	}
}
