package cumulus_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakecumulus"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

// A run may succeed in spite of a fault, but only if the fake bears that out.
func TestSilentFaultsGiveNoFalseSuccess(t *testing.T) {
	testenv.Slow(t)
	for name, c := range map[string]struct {
		quirk fakecumulus.Quirk
		// problem is in the run's error, or is empty if the run is to succeed.
		problem string
		// harm is what no driver could prevent.
		harm string
	}{
		"maintenance mode skips FRR":     {quirk: fakecumulus.MaintenanceSkipsFRR},
		"maintenance mode skips MLAG":    {quirk: fakecumulus.MaintenanceSkipsMLAG, problem: "hosts still use"},
		"an apply skips FRR":             {quirk: fakecumulus.ApplySkipsFRR, problem: "FRR's running configuration lacks"},
		"a save saves nothing":           {quirk: fakecumulus.SaveSavesNothing, problem: "has not saved"},
		"the download is corrupt":        {quirk: fakecumulus.DownloadIsCorrupt, problem: "sha256"},
		"the install changes nothing":    {quirk: fakecumulus.InstallChangesNothing, problem: "other partition has"},
		"boot-next changes nothing":      {quirk: fakecumulus.BootNextChangesNothing, problem: "has not changed the next boot"},
		"the new image forwards nothing": {quirk: fakecumulus.NewImageForwardsNothing, problem: "not back in service"},
		"the new image boots undrained":  {quirk: fakecumulus.NewImageBootsUndrained, harm: switchtest.HarmBootedUndrained},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := switchtest.NewBench(t, subject("5.14.0", "5.15.0", with(c.quirk)), "leaf1", "leaf2")
			fake := b.Fakes["leaf1"]
			before := fake.Config()
			_, err := b.Runner.Run(t.Context(), b.Upgrade("leaf1"))
			switch {
			case err == nil && c.problem == "":
				switchtest.ExpectInService(t, fake, "5.15.0", before)
			case err == nil || c.problem == "" || !strings.Contains(err.Error(), c.problem):
				t.Errorf("got %v, want %q", err, c.problem)
			}
			for _, harm := range fake.Hardware().Harm() {
				if c.harm == "" || !strings.Contains(harm, c.harm) {
					t.Errorf("harm: %s", harm)
				}
			}
		})
	}
}

// That NVUE has applied the drain is not enough: FRR, MLAG and the maintenance unit must each show it.
func TestDrainIsProvedBeyondNVUE(t *testing.T) {
	for _, c := range []struct {
		name, cause string
		prepare     func(*fakecumulus.Switch)
	}{
		{"FRR misses the apply", "FRR's running configuration lacks", with(fakecumulus.ApplySkipsFRR)},
		{"MLAG keeps its bonds up", "hosts still use the MLAG bonds", with(fakecumulus.MaintenanceSkipsMLAG)},
		{"the unit stays out of maintenance", "is not in maintenance mode", func(s *fakecumulus.Switch) {
			intercept(s, "nv", "show maintenance", func(p *switchtest.Process, _ switchtest.Program) int {
				p.Printf("Unit  State\n----  -----\nall-protocols  disabled\n")
				return 0
			})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := usualRig(t, c.prepare)
			before := r.fake.Config()
			r.expect(r.drain(), maintenance.ErrFailed, c.cause)
			r.expectDrain(maintenance.DrainPartial)
			r.must(r.undrain())
			r.expectConfig(before)
		})
	}
}

func TestUndrainThatFRRMissesKeepsItsRecord(t *testing.T) {
	r := usualRig(t, nil)
	r.must(r.drain())
	r.fake.Set(fakecumulus.ApplySkipsFRR)
	r.expect(r.undrain(), maintenance.ErrFailed, "still in effect")
	r.expectDrain(maintenance.DrainPartial)
}

func TestDeclinedApplyLeavesNothingPending(t *testing.T) {
	r := usualRig(t, func(s *fakecumulus.Switch) { s.EditFRR("ip route 192.0.2.0/24 blackhole\n", true) })
	before := r.fake.Config()
	r.expect(r.drain(), maintenance.ErrFailed, "Declined")
	r.expectConfig(before)
}

func TestChangeThatJoinsOurRevisionIsNotApplied(t *testing.T) {
	r := usualRig(t, func(s *fakecumulus.Switch) {
		intercept(s, "nv", "set maintenance", func(p *switchtest.Process, nv switchtest.Program) int {
			s.LeavePending("system hostname other")
			return nv(p)
		})
	})
	r.expect(r.drain(), maintenance.ErrFailed, "hostname other")
	r.expectDrain(maintenance.DrainNone)
}

func TestInstallIsReadBack(t *testing.T) {
	for _, c := range []struct {
		name, cause string
		quirk       fakecumulus.Quirk
	}{
		{"the install changes nothing", "other partition has", fakecumulus.InstallChangesNothing},
		{"boot-next changes nothing", "has not changed the next boot", fakecumulus.BootNextChangesNothing},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := usualRig(t, with(c.quirk))
			r.expect(r.install(), maintenance.ErrFailed, c.cause)
		})
	}
}

func TestImageIsCheckedAgainAtTheInstall(t *testing.T) {
	r := usualRig(t, nil)
	r.must(r.Stage(r.ctx, r.device, r.image))
	for file := range r.fake.Linux.FS.Files("/var/images") {
		r.fake.Linux.FS.WriteFile(file, "spoilt")
	}
	r.fake.Set(fakecumulus.DownloadIsCorrupt)
	r.expect(r.install(), maintenance.ErrFailed, "sha256")
}

func TestStageRemovesOnlyItsOwnImages(t *testing.T) {
	r := usualRig(t, nil)
	files := r.fake.Linux.FS
	files.WriteFile("/var/images/daytwo-0123456789abcdef.bin", "earlier")
	files.WriteFile("/var/images/theirs.bin", "the user's")
	r.must(r.Stage(r.ctx, r.device, r.image))
	if files.Exists("/var/images/daytwo-0123456789abcdef.bin") || !files.Exists("/var/images/theirs.bin") {
		t.Errorf("the folder has %v", files.Files("/var/images"))
	}
}

func TestCancelThatIsRejectedFails(t *testing.T) {
	r := usualRig(t, with(fakecumulus.CannotNameRunning))
	r.must(r.install())
	r.expect(r.rollBack(), maintenance.ErrFailed, "cancelling")
}

func TestRunningInstallShowsAndHoldsUpTheRest(t *testing.T) {
	begun := make(chan struct{})
	finish := make(chan struct{})
	r := usualRig(t, func(s *fakecumulus.Switch) {
		intercept(s, "nv", "action install", func(p *switchtest.Process, nv switchtest.Program) int {
			close(begun)
			<-finish
			return nv(p)
		})
	})
	var installing sync.WaitGroup
	installing.Go(func() {
		if err := r.install(); err != nil {
			t.Error(err)
		}
	})
	defer installing.Wait()
	defer close(finish)
	<-begun
	if now := r.observe(); now.Install != maintenance.InstallRunning {
		t.Errorf("the install is %q", now.Install)
	}
	r.expect(r.Reboot(r.ctx, r.device), maintenance.ErrFailed, "still running")
	r.expect(r.rollBack(), maintenance.ErrFailed, "still running")
}

func TestStartingUntilTheInitDelayIsOver(t *testing.T) {
	r := usualRig(t, configured("mlag init-delay 400"))
	r.must(r.drain())
	r.reboot(400 * time.Second)
	if now := r.observe(); !strings.Contains(now.Starting, "init-delay") {
		t.Errorf("while the delay runs, Starting is %q", now.Starting)
	}
	r.fake.Clock().Advance(time.Minute)
	if now := r.observe(); now.Starting != "" {
		t.Errorf("after the delay, Starting is %q", now.Starting)
	}
}

// An image on which bgpd fails can be rolled back, but not undrained.
func TestRollbackFromAnImageWithoutBGP(t *testing.T) {
	r := usualRig(t, nil)
	r.must(r.drain())
	r.must(r.install())
	r.reboot(10 * time.Minute)
	intercept(r.fake, "vtysh", "", func(p *switchtest.Process, _ switchtest.Program) int {
		frr := switchtest.FRR{Hostname: "leaf1", Daemons: []string{"zebra", "staticd"}}
		return frr.Vtysh(p.Args[1:], p.Stdout, p.Stderr)
	})
	if now := r.observe(); now.Drain != maintenance.DrainFull || !strings.Contains(now.Starting, "bgpd") {
		t.Errorf("the drain is %q, and Starting is %q", now.Drain, now.Starting)
	}
	r.must(r.Check(r.ctx, r.device, maintenance.Work{Drain: true, Rollback: &r.old, Undrain: true}))
	r.must(r.rollBack())
	r.expect(r.undrain(), maintenance.ErrFailed, "bgpd is not running")
}

func TestInstallForgetsWhatTheOtherPartitionHad(t *testing.T) {
	const note = "/var/lib/daytwo/rollback"
	r := usualRig(t, func(s *fakecumulus.Switch) { s.FillOtherPartition("5.13.0") })
	r.fake.Linux.FS.WriteFile(note, "format-1 left-partition2-5.13.0\n")
	r.old.Version = "5.13.0"
	r.must(r.Check(r.ctx, r.device, maintenance.Work{Drain: true, Rollback: &r.old}))
	r.must(r.install())
	if r.fake.Linux.FS.Exists(note) {
		t.Error("the note outlasts the partition that it is about")
	}
}

// A command that a setting replaces is run in place of the default, with its variable set.
func TestCommandsAreSettings(t *testing.T) {
	r := usualRig(t, nil)
	r.device.Settings = map[string]string{"install_command": `echo "$IMAGE_NAME" >/tmp/name; nv action install system image files "$IMAGE_NAME"`}
	r.must(r.install())
	files := r.fake.Linux.FS
	name, _ := files.ReadFile("/tmp/name")
	if name == "" || !files.Exists("/var/images/"+strings.TrimSpace(name)) {
		t.Errorf("the command was given the name %q", name)
	}
}

// A snapshot gives the fake's counters, alarms, core dumps and changes in vtysh, and leaves nothing readable unread.
func TestSnapshot(t *testing.T) {
	r := usualRig(t, with(fakecumulus.FanIsBad))
	r.fake.EditFRR("ip route 192.0.2.0/24 blackhole\n", false)
	r.fake.Linux.FS.WriteFile("/var/support/core/switchd.1.core.xz", "core")
	r.byHand("nv set system hostname pending")
	now := r.observe()
	for fact, why := range now.Unread {
		if why != maintenance.NeverRead {
			t.Errorf("%s is unread: %s", fact, why)
		}
	}
	links := r.fake.Links()
	if len(now.Ports) < len(links) || len(now.Segments) != 1 || len(now.SingleHomed) > 0 || now.Skew < 2*time.Second {
		t.Fatalf("snapshot %+v", now)
	}
	for i, link := range links {
		if port := now.Ports[i]; port.InPackets != link.InPackets || port.OutBytes != link.OutBytes || port.Speed != switchtest.Speed {
			t.Errorf("got %+v, and the hardware has %+v", port, link)
		}
	}
	expectAmong(t, now.Alarms, "BAD")
	expectAmong(t, now.Cores, "switchd")
	expectAmong(t, now.Unsaved, "ip route 192.0.2.0/24")
}

func TestPortsAreUnreadWithoutTheChipsCounters(t *testing.T) {
	r := usualRig(t, func(s *fakecumulus.Switch) {
		intercept(s, "ethtool", "swp2", func(*switchtest.Process, switchtest.Program) int { return 0 })
	})
	if now := r.observe(); now.Unread[maintenance.FactPorts] == "" {
		t.Errorf("the ports were read as %+v", now.Ports)
	}
}

// The preview must have each change that the calls then send, in their order.
func TestPreviewIsWhatIsSent(t *testing.T) {
	var sent []string
	r := usualRig(t, func(s *fakecumulus.Switch) {
		for _, verb := range []string{"nv set ", "nv unset ", "nv action ", "nv config apply"} {
			intercept(s, "nv", verb, func(p *switchtest.Process, nv switchtest.Program) int {
				sent = append(sent, strings.Join(p.Args, " "))
				return nv(p)
			})
		}
	})
	preview, err := r.Preview(r.ctx, r.device, r.upgradeWork())
	r.must(err)
	r.must(r.drain())
	r.must(r.install())
	r.reboot(10 * time.Minute)
	r.must(r.undrain())

	rest := preview
	for _, command := range sent {
		command, _, _ = strings.Cut(command, " daytwo-")
		_, after, found := strings.Cut(rest, command)
		if !found {
			t.Fatalf("%q is not in its place in:\n%s", command, preview)
		}
		rest = after
	}
	if len(sent) == 0 || strings.Contains(rest, "nv set") {
		t.Errorf("only %q were sent of:\n%s", sent, preview)
	}
}
