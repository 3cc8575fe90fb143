package cumulus_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakecumulus"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

const routeByHand = "ip route 192.0.2.0/24 blackhole\n"

// hideInFRR makes FRR show its configuration as after a "no" of the line.
func hideInFRR(s *fakecumulus.Switch, line string) {
	intercept(s, "vtysh", "running-config", func(p *switchtest.Process, vtysh switchtest.Program) int {
		var shown bytes.Buffer
		stdout := p.Stdout
		p.Stdout = &shown
		exit := vtysh(p)
		p.Stdout = stdout
		p.Printf("%s", strings.ReplaceAll(shown.String(), line, ""))
		return exit
	})
}

// An apply reloads FRR from NVUE's file. So each call that applies is refused while FRR differs from that file.
func TestNoApplyUndoesAChangeInVtysh(t *testing.T) {
	changes := []struct {
		name, cause string
		apply       func(*fakecumulus.Switch)
	}{
		{"an added line", "added: frr > ip route 192.0.2.0/24", inFRR(routeByHand)},
		{"a removed line", "removed: frr > router bgp", func(s *fakecumulus.Switch) { hideInFRR(s, "  redistribute connected\n") }},
	}
	calls := map[string]func(*rig) error{"drain": (*rig).drain, "undrain": (*rig).undrain, "install": (*rig).install}
	for _, change := range changes {
		for name, call := range calls {
			t.Run(name+" after "+change.name, func(t *testing.T) {
				t.Parallel()
				r := usualRig(t, nil)
				work := maintenance.Work{Drain: true}
				if name != "drain" {
					r.must(r.drain())
					work = maintenance.Work{Undrain: true}
				}
				change.apply(r.fake)
				before := r.fake.Config()
				r.expect(call(r), maintenance.ErrRefused, change.cause)
				r.expectConfig(before)
				r.expect(r.Check(r.ctx, r.device, work), maintenance.ErrRefused, change.cause)
				expectAmong(t, r.observe().Unsaved, change.cause)
			})
		}
	}
}

// The refusal names the statement, and expect checks that it does not hold the password.
func TestChangeInVtyshIsMasked(t *testing.T) {
	r := usualRig(t, inFRR("router bgp 65000 vrf red\n neighbor 192.0.2.1 password "+fakecumulus.Secret+"\nexit\n"))
	r.expect(r.drain(), maintenance.ErrRefused, "192.0.2.1 password")
}

func TestChangesInVtyshCanBeDiscarded(t *testing.T) {
	r := usualRig(t, inFRR(routeByHand))
	r.device.Settings = map[string]string{"vtysh_changes": "Discard"}
	r.must(r.Check(r.ctx, r.device, maintenance.Work{Drain: true}))
	r.must(r.drain())
}

// NVUE's file has no indentation, spells out defaults, and has a block for the default VRF.
func TestNVUEsOwnFileIsNoChange(t *testing.T) {
	r := usualRig(t, inFRR(routeByHand))
	files := r.fake.Linux.FS
	written, _ := files.ReadFile("/etc/frr/frr.conf")
	written = strings.ReplaceAll(written, "\n ", "\n")
	written = strings.Replace(written, "\nbgp router-id", " vrf default\ntimers bgp 3 9\nbgp deterministic-med\nbgp router-id", 1)
	files.WriteFile("/etc/frr/frr.conf", "evpn mh mac-holdtime 1080\nvrf default\n"+routeByHand+"exit-vrf\n"+written)
	if now := r.observe(); len(now.Unsaved) > 0 {
		t.Errorf("unsaved: %q", now.Unsaved)
	}
	r.must(r.drain())
}

// An install that is refused leaves the note which allows a rollback to the other partition.
func TestRefusedInstallKeepsTheWayBack(t *testing.T) {
	const note = "/var/lib/daytwo/rollback"
	for _, c := range []struct {
		name, cause string
		change      func(*fakecumulus.Switch)
	}{
		{"a change in vtysh", "FRR has changes", inFRR(routeByHand)},
		{"a pending change", "pending changes", func(s *fakecumulus.Switch) { s.LeavePending("system hostname other") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := usualRig(t, func(s *fakecumulus.Switch) { s.FillOtherPartition("5.13.0") })
			r.fake.Linux.FS.WriteFile(note, "format-1 left-partition2-5.13.0\n")
			r.must(r.drain())
			c.change(r.fake)
			r.expect(r.install(), maintenance.ErrRefused, c.cause)
			r.old.Version = "5.13.0"
			r.must(r.rollBack())
		})
	}
}
