package eos_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakeeos"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

const shutdownProfile = "maintenance\n   profile interface OFF\n      shutdown max-delay 30\n"

// A drain is refused, with no change, where maintenance mode would not move the traffic. Staging is still allowed.
func TestADrainIsRefusedFor(t *testing.T) {
	for _, c := range []struct{ name, config, words string }{
		{"OSPF", fakeeos.OSPF, "router ospf 1"},
		{"OSPF for IPv6", "ipv6 router ospf 1", "IGP"},
		{"OSPFv3", "router ospfv3", "IGP"},
		{"IS-IS", "router isis CORE", "IGP"},
		{"RIP", "router rip", "IGP"},
		{"VRRP", "interface Vlan10\n   vrrp 1 ipv4 192.0.2.1", "VRRP"},
		{"PIM on an old release", "interface Vlan10\n   pim ipv4 sparse-mode", "PIM"},
		{"an MLAG without LACP", "interface Ethernet9\n   channel-group 1 mode on", "no LACP"},
		{"an Ethernet segment", "interface Port-Channel7\n   evpn ethernet-segment\n      identifier 0000:0000:0000:0000:0001", "EVPN multihoming"},
		{"a default profile that shuts ports", shutdownProfile + "   profile interface OFF default", "shuts every port"},
		{"such a profile on every port", shutdownProfile + "group interface AllEthernetInterface\n   maintenance profile interface OFF", "shuts every port"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newLeaf(t)
			r.saved(c.config)
			r.unchangedBy(func() {
				r.expectError(r.driver.Check(r.ctx, r.device, upgrade), maintenance.ErrRefused, c.words)
				r.expectError(r.drain(), maintenance.ErrRefused, c.words)
			})
			r.must(r.driver.Check(r.ctx, r.device, maintenance.Work{Image: upgrade.Image, StageOnly: true}))
		})
	}
}

// These configurations resemble refused ones, but have no bearing on the drain.
func TestADrainIsNotRefusedFor(t *testing.T) {
	for name, config := range map[string]string{
		"a shutdown profile that nothing uses": shutdownProfile,
		"an IGP that is shut down":             "router ospf 1\n   shutdown",
		"a static LAG that is no MLAG":         "interface Ethernet9\n   channel-group 9 mode on",
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeaf(t)
			r.saved(config)
			r.must(r.driver.Check(r.ctx, r.device, upgrade))
		})
	}
}

func TestMLAGNeedsAReleaseThatDrainsIt(t *testing.T) {
	t.Run("it runs 4.21.9M", func(t *testing.T) {
		spec, _ := switchtest.Leaf("4.21.9M", fakeeos.PortName, newImage)
		r := newRig(t, spec)
		r.expectError(r.driver.Check(r.ctx, r.device, upgrade), maintenance.ErrRefused, "4.22.0")
	})
	for version, allowed := range map[string]bool{"4.21.9M": false, "4.22.0F": true} {
		t.Run("the target is "+version, func(t *testing.T) {
			r := newLeaf(t)
			image := newImage.Listed()
			image.Version = version
			if err := r.driver.Check(r.ctx, r.device, maintenance.Work{Drain: true, Image: &image}); (err == nil) != allowed {
				t.Errorf("%s: got %v", version, err)
			}
		})
	}
}

// The check refuses an upgrade that could not be finished or undone, and changes nothing.
func TestAnUpgradeIsRefusedFor(t *testing.T) {
	for _, c := range []struct {
		name, words string
		prepare     func(*rig)
	}{
		{"two supervisors", "second supervisor", func(r *rig) { r.SetFaults(fakeeos.Faults{TwoSupervisors: true}) }},
		{"an MLAG peer that is gone", "not connected", func(r *rig) { r.SetFaults(fakeeos.Faults{Peer: fakeeos.PeerGone}) }},
		{"an unsaved change", "other changes", func(r *rig) { r.Configure("ntp server 192.0.2.7") }},
		{"a full flash", "MB free", func(r *rig) { r.Fill(2 * fakeeos.ImageSize) }},
		{"a missing boot image", "no way back", func(r *rig) { r.RemoveFile(oldFile) }},
		{"a record of a later format", "newer release", func(r *rig) { r.WriteFile("daytwo2_drain_x.cfg", "") }},
		{"a VRF's name with a command", "one name", func(r *rig) { r.device.Settings = map[string]string{"vrf": "MGMT; reload now"} }},
		{"a negative min_free_mb", "whole number", func(r *rig) { r.device.Settings = map[string]string{"min_free_mb": "-1"} }},
		{"a run's name with a pipe", "run's name", func(r *rig) { r.ctx = as(t, "a | b") }},
		{"two records", "two records", func(r *rig) {
			r.WriteFile("daytwo1_drain_0_a.cfg", "")
			r.WriteFile("daytwo1_drain_0_b.cfg", "")
		}},
		{"a pending install, and no file of the running image", "is not known", func(r *rig) {
			r.RemoveFile(oldFile)
			r.WriteFile("EOS-4.29.1F.swi", "")
			r.WriteFile("boot-config", "SWI=flash:/EOS-4.29.1F.swi")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newLeaf(t)
			c.prepare(r)
			r.unchangedBy(func() {
				r.expectError(r.driver.Check(r.ctx, r.device, upgrade), maintenance.ErrRefused, c.words)
			})
		})
	}
}

// A URL or a version that the command line would act on is refused before any copy, and no secret shows.
func TestAnImagesTextStaysText(t *testing.T) {
	var images []maintenance.Image
	for _, tail := range []string{"?sig=hunter2", "|bash", ">flash:x", ";reload", " x", "\nreload now", "!x", "\"", "é"} {
		image := newImage.Listed()
		image.URL += tail
		images = append(images, image)
	}
	for _, version := range []string{"4.30.5", "4.30.5M;reload", "4.30.5M/../x", "4.30.0F-31408673.4300F", ""} {
		image := newImage.Listed()
		image.Version = version
		images = append(images, image)
	}
	images = append(images, maintenance.Image{Version: newImage.Version, URL: newImage.URL})

	r := newLeaf(t)
	for _, image := range images {
		for _, err := range []error{r.driver.Check(r.ctx, r.device, maintenance.Work{Image: &image}), r.driver.Stage(r.ctx, r.device, image)} {
			r.expectError(err, maintenance.ErrRefused, "")
			if strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("a secret shows: %v", err)
			}
		}
	}
	if r.count("copy") > 0 {
		t.Errorf("sent %q", r.Commands())
	}
}

// No error, snapshot or preview holds a secret of the configuration, or the password in the image's URL.
func TestNoSecretShows(t *testing.T) {
	r := newLeaf(t)
	r.Configure(fakeeos.Secrets)
	checked := r.driver.Check(r.ctx, r.device, upgrade)
	snapshot := r.observe(0)
	r.Save()
	preview, err := r.driver.Preview(r.ctx, r.device, upgrade)
	r.must(err)
	r.SetFaults(fakeeos.Faults{ImageVRF: "MGMT"})
	staged := r.stage()
	r.expectError(staged, maintenance.ErrFailed, "unreachable")

	shown := fmt.Sprint(checked, snapshot, preview, staged)
	if strings.Contains(shown, fakeeos.Secret) || strings.Contains(shown, "hunter2") || len(snapshot.Unsaved) < 10 {
		t.Error(shown)
	}
}

// A saved quiesce may take hold late in a boot. So a drained switch is rebooted only if on-boot
// maintenance or MLAG's reload delays keep traffic away meanwhile.
func TestADrainedRebootNeedsAHoldAtTheBoot(t *testing.T) {
	const profile = "maintenance\n   profile unit SLOW\n      on-boot duration 300\n"
	const byDefault = profile + "   profile unit SLOW default\n"
	spine := switchtest.Spine(oldVersion, fakeeos.PortName, newImage)
	leaf, _ := switchtest.Leaf(oldVersion, fakeeos.PortName, newImage)
	for _, c := range []struct {
		name    string
		spec    switchtest.Spec
		config  string
		allowed bool
	}{
		{"a spine with no profile", spine, "", false},
		{"a profile that nothing uses", spine, profile, false},
		{"another unit's profile", spine, profile + "   unit OTHER\n      profile unit SLOW", false},
		{"a default profile that the unit overrides", spine, byDefault + "   unit System\n      profile unit FAST", false},
		{"a default profile", spine, byDefault, true},
		{"the unit's own profile", spine, fakeeos.OnBoot, true},
		{"MLAG's default reload delays", leaf, "", true},
		{"no reload delay for MLAGs", leaf, "mlag configuration\n   reload-delay mlag 0", false},
		{"no reload delay for other ports", leaf, "mlag configuration\n   reload-delay non-mlag 0", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c.spec)
			r.saved(c.config)
			err := r.driver.Check(r.ctx, r.device, upgrade)
			if c.allowed {
				r.must(err)
				return
			}
			r.expectError(err, maintenance.ErrRefused, "on-boot duration")
			r.must(r.driver.Check(r.ctx, r.device, maintenance.Work{Drain: true, Undrain: true}))
			r.must(r.drain())
			r.expectError(r.reboot(), maintenance.ErrRefused, "on-boot duration")
		})
	}
}
