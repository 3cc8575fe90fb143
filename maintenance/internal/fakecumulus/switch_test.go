package fakecumulus_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/fakecumulus"
	"github.com/daytwo/daytwo/maintenance/internal/frrshow"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

const (
	drain    = "nv set maintenance unit all-protocols mode enabled; nv config apply"
	undrain  = "nv unset maintenance; nv config apply"
	install  = "nv action fetch system image http://images.test/new.bin; nv action install system image files new.bin"
	bootNext = "nv action boot-next system image other"
	rollBack = "nv action boot-next system image other rollback"
)

var image = switchtest.Image{Version: "5.15.0", URL: "http://images.test/new.bin"}

type bench struct {
	*fakecumulus.Switch
	t *testing.T
}

func spine(t *testing.T, version string) bench {
	return bench{fakecumulus.New(t, switchtest.Spine(version, fakecumulus.PortName, image)), t}
}

func pair(t *testing.T) (leaf, partner bench) {
	first, second := switchtest.Leaf("5.14.0", fakecumulus.PortName, image)
	return bench{fakecumulus.New(t, first), t}, bench{fakecumulus.New(t, second), t}
}

func (b bench) try(script string) (string, error) {
	b.t.Helper()
	client, err := b.Dial(b.t.Context(), "root@"+b.Spec.Name)
	if err != nil {
		b.t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	session, err := client.NewSession()
	if err != nil {
		b.t.Fatal(err)
	}
	output, err := session.CombinedOutput("sudo sh -c \"set -e; " + script + "\"")
	return string(output), err
}

// run expects the script to succeed and to print each of wanted.
func (b bench) run(script string, wanted ...string) string {
	b.t.Helper()
	output, err := b.try(script)
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			b.t.Errorf("%s printed no %q:\n%s", script, want, output)
		}
	}
	return output
}

func (b bench) rejects(script string) {
	b.t.Helper()
	if output, err := b.try(script); err == nil || !strings.Contains(output, "Error:") {
		b.t.Errorf("%s was not rejected: %v\n%s", script, err, output)
	}
}

// reboot returns once BGP is up again.
func (b bench) reboot() {
	b.t.Helper()
	b.Clock().Advance(switchtest.ConvergeTime)
	b.run("reboot")
	b.Clock().Advance(time.Second + switchtest.BootTime + switchtest.WarmTime)
}

func (b bench) expectHarm(want ...string) {
	b.t.Helper()
	if got := b.Harm(); !slices.Equal(got, want) {
		b.t.Errorf("harm is %q, want %q", got, want)
	}
}

// An upgrade takes NVUE's configuration along, but no file. A rollback brings back the old configuration and files.
func TestUpgradeAndRollback(t *testing.T) {
	b := spine(t, "5.14.0")
	before := b.Config()
	b.run(drain+"; "+install+"; "+bootNext+"; echo old >/var/lib/note", "applied_and_saved")
	b.run("nv show system image -o json", `"current":"1","next":"2"`, `"release":"5.15.0"`)
	b.reboot()
	b.run("cat /etc/lsb-release; nv config show -o commands", "RELEASE=5.15.0", "nv set router bgp state enabled", "swp1-4 type swp")
	if b.Linux.FS.Exists("/var/lib/note") {
		t.Error("a file reached the new partition")
	}
	b.run(undrain)
	if !b.InService() || b.Config() != before {
		t.Errorf("after the upgrade: %+v\n%+v", b.State(), b.Config())
	}

	b.Configure("interface swp1 description later")
	b.run(drain + "; " + rollBack)
	b.reboot()
	b.run("cat /etc/lsb-release /var/lib/note; "+undrain, "RELEASE=5.14.0", "old")
	if b.Config() != before {
		t.Errorf("the rollback did not restore the old configuration:\n%+v", b.Config())
	}
	b.expectHarm()
}

// The fake boots drained only if the drain was saved before the configuration was copied.
func TestWhatBootsUndrained(t *testing.T) {
	const both = install + "; " + bootNext
	for name, test := range map[string]struct {
		version, script string
		quirks          []fakecumulus.Quirk
		drained         bool
	}{
		"saved":                 {"5.14.0", drain, nil, true},
		"auto-save off":         {"5.14.0", "nv set " + fakecumulus.AutoSaveOff + "; " + drain, nil, false},
		"save saves nothing":    {"5.14.0", drain + "; nv config save", []fakecumulus.Quirk{fakecumulus.SaveSavesNothing}, false},
		"the old action":        {"5.12.0", "nv action enable system maintenance mode", nil, false},
		"graceful shutdown":     {"5.12.0", "nv set " + fakecumulus.GracefulShutdown + "; nv config apply; " + both, nil, true},
		"drained after install": {"5.14.0", both + "; " + drain, nil, false},
		"copied at boot-next":   {"5.14.0", install + "; " + drain + "; " + bootNext, []fakecumulus.Quirk{fakecumulus.CopiesAtBootNext}, true},
		"copied at the reboot":  {"5.14.0", both + "; " + drain, []fakecumulus.Quirk{fakecumulus.CopiesAtReboot}, true},
		"a bad image":           {"5.14.0", drain + "; " + both, []fakecumulus.Quirk{fakecumulus.NewImageBootsUndrained}, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := spine(t, test.version)
			b.Set(test.quirks...)
			b.run(test.script)
			b.reboot()
			if test.drained {
				b.expectHarm()
			} else {
				b.expectHarm(switchtest.HarmBootedUndrained)
			}
		})
	}
}

func TestEachReleaseHasItsOwnCommands(t *testing.T) {
	old := spine(t, "5.12.0")
	old.rejects("nv show maintenance")
	old.rejects(drain)
	old.rejects("nv action reboot system mode cold force")
	old.run("nv show system maintenance", "mode   disabled", "ports  enabled")

	recent := spine(t, "5.15.0")
	recent.rejects("nv action enable system maintenance mode")
	recent.rejects("nv set router bgp graceful-shutdown on")
	recent.rejects("nv action reboot system no-confirm")
	recent.rejects("nv action cancel system image")
	recent.run("nv action reboot system", "[y/N]")
	recent.Clock().Advance(time.Minute)
	if recent.State().Boots != 0 {
		t.Error("it rebooted without an answer")
	}
}

func TestApplyTakesTheUsersChangesAlong(t *testing.T) {
	b := spine(t, "5.14.0")
	b.LeavePending("interface swp1 description theirs")
	b.EditFRR("ip route 198.51.100.0/24 blackhole\n", true)
	b.run(drain+" --assume-no", "Declined apply after warnings")
	b.run("nv config diff -o commands", "nv set interface swp1 description theirs", "nv set maintenance")
	if b.State().Drained {
		t.Error("a declined apply drained the switch")
	}
	b.run("nv config apply -y; nv config show -r startup -o commands", "description theirs")
	if strings.Contains(b.Config().Running, "blackhole") {
		t.Error("the edit of frr.conf outlasted the apply")
	}
	if diff := b.run("nv unset maintenance unit all-protocols mode >/dev/null; nv config diff -o commands"); diff != "nv unset maintenance\n" {
		t.Errorf("the diff is %q", diff)
	}
}

func TestOnlyFRRShowsWhetherMaintenanceModeWorks(t *testing.T) {
	const ask = "vtysh -c 'show bgp router json'; csmgrctl -s"
	b := spine(t, "5.14.0")
	b.run(drain+"; "+ask, `"bgpInMaintenanceMode":"Yes"`, "frr             : Maintenance")
	b.Set(fakecumulus.MaintenanceSkipsFRR)
	b.run("nv show maintenance; "+ask, "enabled", `"bgpInMaintenanceMode":"No"`, "frr             : cold")
	b.Clock().Advance(time.Minute)
	if !b.Attracts() {
		t.Error("the switch attracts no traffic")
	}
}

// A corrupt image and a small disk are rejected. The quirk InstallChangesNothing reports success all the same.
func TestInstallsThatFail(t *testing.T) {
	corrupt := spine(t, "5.14.0")
	corrupt.Set(fakecumulus.DownloadIsCorrupt)
	corrupt.rejects("curl -o /var/images/new.bin " + image.URL + "; nv action install system image files new.bin")

	small := spine(t, "5.14.0")
	small.UseSmallDisk()
	small.rejects(install)

	idle := spine(t, "5.14.0")
	idle.FillOtherPartition("5.12.1")
	idle.Set(fakecumulus.InstallChangesNothing)
	idle.run(install+"; nv show system image", "Action succeeded", "5.12.1")
}

// A drain takes the bond down. The fake records harm if a leaf is undrained during its init-delay,
// or if a host is left with neither leaf.
func TestMLAG(t *testing.T) {
	leaf, partner := pair(t)
	partner.run("clagctl -j", `"status":"dual"`, `"ourRole":"secondary"`)
	leaf.run(drain+"; clagctl -j; grep -sH . /sys/class/net/swp4/speed", `"operstate":"down"`, "speed:-1")
	partner.run("clagctl -j", `"status":"single"`)
	leaf.reboot()
	leaf.run("systemctl is-system-running; systemctl show -p ActiveEnterTimestampMonotonic clagd", "running", "=25000000")
	leaf.expectHarm()
	leaf.run(undrain+"; clagctl -j", `"operstate":"down"`, `"peerAlive":true`)
	leaf.expectHarm(switchtest.HarmReturnedEarly)
	leaf.Clock().Advance(3 * time.Minute)
	leaf.run("clagctl -j", `"status":"dual"`)

	partner.Set(fakecumulus.PeerBondsAreDown)
	partner.run(drain)
	partner.expectHarm(switchtest.HarmHostsCutOff)
}

func TestNewImageForwardsNothing(t *testing.T) {
	b := spine(t, "5.14.0")
	b.Set(fakecumulus.NewImageForwardsNothing)
	const silent = "HwIfOutUcastPkts: 0\n"
	if strings.Contains(b.run("ethtool -S swp1"), silent) {
		t.Error("the old image forwards nothing")
	}
	b.run(drain + "; " + install + "; " + bootNext)
	b.reboot()
	b.run(undrain+"; sleep 10; ethtool -S swp1", silent, "HwIfInUcastPkts: 126000\n")
}

// The readers that the drivers use can parse what the fake's FRR prints.
func TestRoutingIsReadable(t *testing.T) {
	leaf, _ := pair(t)
	leaf.AddSecrets()
	leaf.Configure(fakecumulus.OSPF)
	router, err := frrshow.Parse(leaf.run(frrshow.RouterScript(), fakecumulus.Secret))
	if err != nil {
		t.Fatal(err)
	}
	if len(router.Neighbors) != 3 || len(router.IGPs()) != 1 {
		t.Errorf("neighbours are %+v, and protocols %v", router.Neighbors, router.IGPs())
	}
	leaf.run(frrshow.ListInterfaces, `"ifname":"peerlink.4094"`, "distributing")
	const routes = "vtysh -c 'show bgp vrf default ipv4 unicast neighbors swp1 routes json'"
	leaf.run(routes, `"path":"65001"`, `"path":"65001 64900"`)
	leaf.RouteToHost("swp1")
	if strings.Contains(leaf.run(routes), "64900") {
		t.Error("a host passes on another's route")
	}
	leaf.run(frrshow.LLDPNeighbors, "spine2")
	leaf.run("grep -sH . /sys/class/net/*/speed || echo unreadable", "/sys/class/net/swp1/speed:100000", "unreadable")
}
