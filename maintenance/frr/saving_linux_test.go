package frr_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
)

// ownMap gives one neighbour an outbound map, which a drain must displace.
const ownMap = `
# Do not lose this comment.
route-map HOST permit 10
exit
router bgp 65001
 neighbor 10.0.0.1 route-map HOST out
exit`

func (l lab) expectDrain(name string, want maintenance.DrainState) maintenance.Snapshot {
	l.t.Helper()
	now := l.observe(name)
	if now.Drain != want {
		l.t.Fatalf("the drain is %q, want %q; unread: %v", now.Drain, want, now.Unread)
	}
	return now
}

func (l lab) expectRefusal(device maintenance.Device, obstacle string) {
	l.t.Helper()
	before := l.running(device.Name)
	for call, err := range map[string]error{
		"Check": l.driver.Check(l.t.Context(), device, maintenance.Work{Drain: true}),
		"Drain": l.driver.Drain(l.t.Context(), device),
	} {
		if !errors.Is(err, maintenance.ErrRefused) || !strings.Contains(err.Error(), obstacle) {
			l.t.Errorf("%s must refuse and name %s: got %v", call, obstacle, err)
		}
	}
	l.same("the running configuration", before, l.running(device.Name))
}

func TestOnlyTheDrainIsSaved(t *testing.T) {
	l := start(t, 2, frrtest.Options{Config: map[string]string{"leaf1": filters + ownMap}})
	original := l.saved("leaf1")
	run := func(name string, test func(*testing.T, lab)) {
		l.run(name, func(t *testing.T, l lab) {
			test(t, l)
			l.exec("leaf1", "rm -f /etc/frr/frr.conf")
			l.save("leaf1", original)
			l.reboot("leaf1")
		})
	}

	run("an awkward file comes back byte for byte", func(_ *testing.T, l lab) {
		text := strings.ReplaceAll(original, "\n", "\r\n") + "exit\r\nend"
		l.save("leaf1", text)
		l.drain("leaf1")
		l.reboot("leaf1")
		l.expectDrain("leaf1", maintenance.DrainFull)
		l.undrain("leaf1")
		l.same("the saved file", text, l.saved("leaf1"))
	})
	run("unsaved changes stay unsaved", func(t *testing.T, l lab) {
		l.configure("leaf1", "route-map TRIAL permit 10", "exit",
			"router bgp", "neighbor 10.7.7.7 remote-as 7", "neighbor 10.0.0.1 route-map TRIAL out")
		before := l.running("leaf1")
		l.drain("leaf1")
		l.expectDrain("leaf1", maintenance.DrainFull)
		saved := l.saved("leaf1")
		if strings.Contains(saved, "TRIAL") || strings.Contains(saved, "10.7.7.7") || !strings.Contains(saved, "call HOST") {
			t.Errorf("saved:\n%s", saved)
		}
		l.undrain("leaf1")
		l.same("the running configuration", before, l.running("leaf1"))
	})
	run("a neighbour that the image lost is drained at the next boot", func(t *testing.T, l lab) {
		l.configure("leaf1", "router bgp", "no neighbor 10.0.0.3")
		l.drain("leaf1")
		now := l.expectDrain("leaf1", maintenance.DrainFull)
		if !slices.Contains(now.Unsaved, "removed: router bgp 65001 > neighbor 10.0.0.3 peer-group FABRIC") {
			t.Errorf("got %q", now.Unsaved)
		}
		l.reboot("leaf1")
		l.expectDrain("leaf1", maintenance.DrainFull)
	})
	run("a caller's templates, and write memory while drained", testOwnTemplates)
	run("a drain of the first release", testReleasedDrain)
	run("no vtysh.conf", func(_ *testing.T, l lab) {
		l.exec("leaf1", "mv /etc/frr/vtysh.conf /run/node")
		defer l.exec("leaf1", "mv /run/node/vtysh.conf /etc/frr")
		l.drain("leaf1")
		l.expectUnsaved("leaf1")
		l.undrain("leaf1")
		l.same("the saved file", original, l.saved("leaf1"))
	})
	run("a file for each daemon", func(_ *testing.T, l lab) {
		l.exec("leaf1", "grep -v -e zebra -e integrated /etc/frr/frr.conf >/etc/frr/bgpd.conf")
		defer l.exec("leaf1", "rm /etc/frr/bgpd.conf")
		named := l.withSettings("leaf1", map[string]string{"config_file": "/etc/frr/bgpd.conf"})
		l.expectRefusal(named, "frr.conf")
		l.exec("leaf1", "rm /etc/frr/frr.conf")
		l.expectRefusal(l.device("leaf1"), "not integrated")

		l.ok(l.driver.Drain(l.t.Context(), named))
		l.reboot("leaf1")
		now, err := l.driver.Observe(l.t.Context(), named)
		l.ok(err)
		l.same("the drain after a reboot", string(maintenance.DrainFull), string(now.Drain))
	})
	run("a file that cannot be written", func(t *testing.T, l lab) {
		const readOnly = "mount --bind -o ro /etc/frr/frr.conf /etc/frr/frr.conf"
		l.exec("leaf1", readOnly)
		l.expectRefusal(l.device("leaf1"), "may not write")
		l.exec("leaf1", "umount /etc/frr/frr.conf")
		l.drain("leaf1")
		l.exec("leaf1", readOnly)
		defer l.exec("leaf1", "umount /etc/frr/frr.conf")
		if err := l.driver.Undrain(t.Context(), l.device("leaf1")); !errors.Is(err, maintenance.ErrRefused) {
			t.Errorf("got %v", err)
		}
		l.expectDrain("leaf1", maintenance.DrainFull)
	})
	run("a file that is mounted, as in a container", func(_ *testing.T, l lab) {
		l.exec("leaf1", "mount --bind /etc/frr/frr.conf /etc/frr/frr.conf")
		defer l.exec("leaf1", "umount /etc/frr/frr.conf")
		l.drain("leaf1")
		l.undrain("leaf1")
		l.same("the saved file", original, l.saved("leaf1"))
	})
	run("what would not work is refused", func(_ *testing.T, l lab) {
		l.configure("leaf1", "router bgp", "bgp confederation identifier 64512")
		l.expectRefusal(l.device("leaf1"), "confederation")
		l.configure("leaf1", "router bgp", "no bgp confederation identifier")
		l.save("leaf1", "# Auto-generated by NVUE!\n"+original)
		l.expectRefusal(l.device("leaf1"), "NVUE")
		l.save("leaf1", original+"exit\nlog syslog\n")
		l.expectRefusal(l.device("leaf1"), `surplus "exit"`)
	})
}

func testOwnTemplates(t *testing.T, l lab) {
	own := l.newDriver()
	own.DrainTemplate = strings.Replace(frr.DrainTemplate(), "prepend ", "prepend {{ m.asn }} ", 1) +
		"\nip prefix-list {{ device.name }}-DRAINED seq 5 permit any\nend\nclear bgp * soft out"
	own.UndrainTemplate = frr.UndrainTemplate() + "\nno ip prefix-list {{ device.name }}-DRAINED"
	l.exec("leaf1", "vtysh -c 'write memory'")
	saved := l.saved("leaf1")
	running := l.running("leaf1")
	config := strings.Join(l.observe("leaf1").Config, "\n")

	l.ok(own.Drain(l.as("run-1", ""), l.device("leaf1")))
	l.reboot("leaf1")
	if drained := l.running("leaf1"); !strings.Contains(drained, "65001 65001 65001 65001") || !strings.Contains(drained, "leaf1-DRAINED") {
		t.Errorf("the template was not used:\n%s", drained)
	}
	l.same("Config", config, strings.Join(l.expectUnsaved("leaf1").Config, "\n"))

	l.exec("leaf1", "vtysh -c 'write memory'")
	l.reboot("leaf1")
	l.same("the holder", "run-1", l.expectDrain("leaf1", maintenance.DrainFull).DrainedBy)
	l.ok(own.Undrain(t.Context(), l.device("leaf1")))
	l.same("the running configuration", running, l.running("leaf1"))
	l.same("the saved file", saved, l.saved("leaf1"))
}

// The two fixtures are the saved file after the first release's Drain, and after its Undrain.
func testReleasedDrain(t *testing.T, l lab) {
	drained := string(testenv.Must(os.ReadFile("testdata/drained-v1.conf")))
	undrained := string(testenv.Must(os.ReadFile("testdata/undrained-v1.conf")))
	for _, adopted := range []bool{false, true} {
		l.save("leaf1", drained)
		l.reboot("leaf1")
		l.same("the holder", "", l.expectDrain("leaf1", maintenance.DrainFull).DrainedBy)
		l.expectUnsaved("leaf1")
		if adopted {
			l.ok(l.driver.Drain(l.as("run-1", ""), l.device("leaf1")))
			l.same("the holder", "run-1", l.expectDrain("leaf1", maintenance.DrainFull).DrainedBy)
		}
		l.ok(l.driver.Undrain(l.as("run-1", ""), l.device("leaf1")))
		l.same("the saved file", undrained, l.saved("leaf1"))
		l.expectUnsaved("leaf1")
	}
	if strings.Contains(l.running("leaf1"), "DAYTWO") {
		t.Error("the drain is still running")
	}
}
