package cumulus_test

import (
	"testing"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakecumulus"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

func inFRR(lines string) func(*fakecumulus.Switch) {
	return func(s *fakecumulus.Switch) { s.EditFRR(lines, false) }
}

// Both the check and the drain refuse a switch that cannot be drained safely, name the cause, and change nothing.
func TestRefusedDrains(t *testing.T) {
	const secretStatement = "system aaa tacacs server 9 secret " + fakecumulus.Secret
	const withoutCommunities = "router bgp 65000 vrf red\n address-family ipv4 unicast\n" +
		"  no neighbor swp9 send-community\n exit-address-family\nexit\n"
	for _, c := range []struct {
		name, version, cause string
		prepare              func(*fakecumulus.Switch)
	}{
		{"an old release", "5.11.1", "5.12 or later", nil},
		{"MLAG on 5.12", "5.12.1", "outlasts a reboot", nil},
		{"a dead peer", "5.14.0", "not alive", with(fakecumulus.PeerIsDead)},
		{"a peer without the host", "5.14.0", "does not have the hosts", with(fakecumulus.PeerBondsAreDown)},
		{"OSPF", "5.14.0", "OSPF", configured(fakecumulus.OSPF)},
		{"VRRP", "5.14.0", "VRRP", inFRR("interface vlan10\n vrrp 1 ip 192.0.2.1\nexit\n")},
		{"EVPN multihoming", "5.14.0", "multihoming", inFRR("interface bond9\n evpn mh es-id 1\nexit\n")},
		{"no communities", "5.14.0", "send-community", inFRR(withoutCommunities)},
		{"a routed host", "5.14.0", "swp1 look like hosts", func(s *fakecumulus.Switch) { s.RouteToHost("swp1") }},
		{"BGP outside NVUE", "5.14.0", "does not configure BGP", configured("router bgp enable off", "vrf default router bgp enable off")},
		{"an ignored file", "5.14.0", "ignore /etc/frr/frr.conf", configured("system config apply ignore /etc/frr/frr.conf")},
		{"a pending change", "5.14.0", "pending changes", func(s *fakecumulus.Switch) { s.LeavePending(secretStatement) }},
		{"an unsaved change", "5.14.0", "unsaved changes", func(s *fakecumulus.Switch) { s.LeaveUnsaved(secretStatement) }},
		{"the user's maintenance mode", "5.14.0", "all-protocols mode enabled", (*fakecumulus.Switch).EnterMaintenance},
		{"the user's maintenance action", "5.12.1", "maintenance mode (mode)", (*fakecumulus.Switch).EnterMaintenance},
		{"the user's ports in maintenance", "5.14.0", "all-interfaces", configured(fakecumulus.PortsMaintenance)},
		{"the user's graceful shutdown", "5.15.0", "graceful-shutdown enabled", configured(fakecumulus.GracefulShutdown)},
		{"a graceful shutdown in vtysh", "5.14.0", "with bgp graceful-shutdown", inFRR("bgp graceful-shutdown\n")},
		{"a later record", "5.14.0", "format-2", configured("router policy route-map DAYTWO-RECORD rule 1 description format-2")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.version, "5.16.0", c.prepare)
			before := r.fake.Config()
			r.expect(r.Check(r.ctx, r.device, maintenance.Work{Drain: true}), maintenance.ErrRefused, c.cause)
			r.expect(r.drain(), maintenance.ErrRefused, c.cause)
			r.expectConfig(before)
		})
	}
}

// stillWarm is a switch whose mode was set with csmgrctl, or changed to cold since its last boot.
func stillWarm(s *fakecumulus.Switch) {
	intercept(s, "nv", "show system reboot", func(p *switchtest.Process, _ switchtest.Program) int {
		p.Printf("      operational  applied\n----  -----------  -------\nmode  warm         cold\n")
		return 0
	})
}

// Both the check and the install refuse an image that cannot be verified, or a boot that might lose the drain.
func TestRefusedUpgrades(t *testing.T) {
	for _, c := range []struct {
		name, from, to, cause string
		prepare               func(*fakecumulus.Switch)
		change                func(*maintenance.Image)
	}{
		{name: "one partition", from: "5.14.0", to: "5.15.0", cause: "second partition", prepare: (*fakecumulus.Switch).UseSmallDisk},
		{name: "a warm reboot", from: "5.14.0", to: "5.15.0", cause: "warm", prepare: configured("system reboot mode warm")},
		{name: "a warm reboot that only csmgrd has", from: "5.14.0", to: "5.15.0", cause: "warm", prepare: stillWarm},
		{name: "an old image", from: "5.14.0", to: "5.11.1", cause: "5.12 or later"},
		{name: "back across 5.15", from: "5.15.0", to: "5.14.0", cause: "changed in 5.15"},
		{name: "back across 5.13", from: "5.14.0", to: "5.12.1", cause: "changed in 5.13"},
		{name: "no URL", from: "5.14.0", to: "5.15.0", cause: "no url", change: func(i *maintenance.Image) { i.URL = "" }},
		{name: "no sum", from: "5.14.0", to: "5.15.0", cause: "no sha256", change: func(i *maintenance.Image) { i.SHA256 = "" }},
		{name: "a short sum", from: "5.14.0", to: "5.15.0", cause: "64 hex", change: func(i *maintenance.Image) { i.SHA256 = "abc" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.from, c.to, c.prepare)
			if c.change != nil {
				c.change(&r.image)
			}
			r.expect(r.Check(r.ctx, r.device, r.upgradeWork()), maintenance.ErrRefused, c.cause)
			r.expect(r.install(), maintenance.ErrRefused, c.cause)
		})
	}
}

// A setting with a bad value, or an unknown one, is refused by its name.
func TestRefusedSettings(t *testing.T) {
	for key, value := range map[string]string{
		"maintenance_on":   "enabled; reboot",
		"maintenance_path": "system",
		"fetch_vrf":        "a b",
		"routed_hosts":     "yes",
		"reboot":           "now",
		"vtysh_changes":    "keep",
	} {
		t.Run(key, func(t *testing.T) {
			r := usualRig(t, nil)
			r.device.Settings = map[string]string{key: value}
			r.expect(r.drain(), maintenance.ErrRefused, key)
		})
	}
}

func TestRoutedHostsCanBeAllowed(t *testing.T) {
	r := usualRig(t, func(s *fakecumulus.Switch) { s.RouteToHost("swp1") })
	r.device.Settings = map[string]string{"routed_hosts": "allow"}
	r.must(r.drain())
}

func TestUndrainLeavesTheUsersMaintenance(t *testing.T) {
	r := usualRig(t, (*fakecumulus.Switch).EnterMaintenance)
	before := r.fake.Config()
	r.expect(r.Check(r.ctx, r.device, maintenance.Work{Undrain: true}), maintenance.ErrRefused, "out of service")
	r.must(r.undrain())
	r.expectConfig(before)
	if now := r.observe(); now.NoTransit == "" {
		t.Error("the snapshot does not say that the switch is out")
	}
}

func TestUndrainWaitsForOthersChanges(t *testing.T) {
	r := usualRig(t, nil)
	r.must(r.drain())
	r.fake.LeavePending("system hostname other")
	before := r.fake.Config()
	r.expect(r.undrain(), maintenance.ErrRefused, "hostname other")
	r.expectConfig(before)
}

// A rollback is allowed only to a partition that has the version and is known to be drained.
func TestRefusedRollbacks(t *testing.T) {
	drained := usualRig(t, func(s *fakecumulus.Switch) { s.FillOtherPartition("5.13.0") })
	drained.must(drained.drain())
	for _, c := range []struct{ name, version, cause string }{
		{"the other partition was not left drained", "5.13.0", "not known to be drained"},
		{"the other partition has another version", "5.13.1", `has "5.13.0"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := *drained
			r.t = t
			r.old.Version = c.version
			r.expect(r.Check(r.ctx, r.device, maintenance.Work{Drain: true, Rollback: &r.old}), maintenance.ErrRefused, c.cause)
			r.expect(r.rollBack(), maintenance.ErrRefused, c.cause)
		})
	}
}

func TestNoRebootIntoAnInstallFromBeforeTheDrain(t *testing.T) {
	r := usualRig(t, nil)
	r.must(r.install())
	r.must(r.drain())
	r.expect(r.Reboot(r.ctx, r.device), maintenance.ErrRefused, "not installed during this drain")
}

func TestNoInstallOrRebootWithAnUnsavedDrain(t *testing.T) {
	r := usualRig(t, with(fakecumulus.SaveSavesNothing))
	r.expect(r.drain(), maintenance.ErrFailed, "has not saved")
	r.expectDrain(maintenance.DrainPartial)
	r.expect(r.install(), maintenance.ErrRefused, "not whole and saved")
	r.expect(r.Reboot(r.ctx, r.device), maintenance.ErrRefused, "not whole and saved")
}

func TestAnotherRunIsRefused(t *testing.T) {
	r := usualRig(t, nil)
	r.must(r.drain())
	r.ctx = maintenance.WithClaim(t.Context(), maintenance.Claim{Run: "theirs"})
	r.expect(r.undrain(), maintenance.ErrRefused, "the run ours")
	r.expectDrain(maintenance.DrainFull)
}
