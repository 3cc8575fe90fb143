package fakesonic_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance/internal/fakesonic"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

const (
	url     = "http://images.example/sonic.bin"
	install = "curl -fsS -o /tmp/new " + url + " && sonic-installer install -y /tmp/new"
	drain   = "TSA; config save -y"
)

type box struct {
	*fakesonic.Switch
	t *testing.T
}

func newBox(t *testing.T) box {
	portName := func(n int) string { return fmt.Sprint("Ethernet", 4*n-4) }
	spec := switchtest.Spine("202405.1", portName, switchtest.Image{Version: "202411.2", URL: url})
	b := box{fakesonic.New(t, spec), t}
	t.Cleanup(func() {
		if unknown := b.Linux.Unknown(); len(unknown) > 0 {
			t.Errorf("unknown commands: %q", unknown)
		}
	})
	return b
}

// run gives a script to a root shell, and lets half a minute pass.
func (b box) run(script string) string {
	b.t.Helper()
	client := testenv.Must(b.Dial(b.t.Context(), "admin@spine1"))
	defer client.Close()
	session := testenv.Must(client.NewSession())
	session.Stdin = strings.NewReader("{\n" + script + "\n} 2>&1\n")
	output, _ := session.Output("sudo -n sh")
	b.Clock().Advance(30 * time.Second)
	return string(output)
}

func (b box) expect(script, want string) {
	b.t.Helper()
	if got := b.run(script); !strings.Contains(got, want) {
		b.t.Errorf("%s printed no %q:\n%s", script, want, got)
	}
}

func (b box) reboot() {
	b.run("reboot")
	b.Clock().Advance(switchtest.BootTime + switchtest.WarmTime)
}

func (b box) expectHarm(want ...string) {
	b.t.Helper()
	if got := b.Harm(); !slices.Equal(got, want) {
		b.t.Errorf("the harm is %q, want %q", got, want)
	}
}

func TestAnUpgradeInTheRightOrderDoesNoHarm(t *testing.T) {
	b := newBox(t)
	before := b.Config()
	b.expect("TSA; TSC no-stats", "System Mode: Normal\n")
	b.expect("TSC no-stats", "System Mode: Maintenance\n")
	b.expect("config save -y; touch /etc/sonic/mine /host/mine; "+install, "Done")
	b.reboot()
	b.expect("show version", "SONiC.202411.2\n")
	b.expect("sonic-installer list", "Current: SONiC-OS-202411.2\nNext: SONiC-OS-202411.2\n")
	b.expect("vtysh -c 'show running-config'", "route-map TO_BGP_PEER_V4 deny 40\n")
	b.run("TSB; config save -y")
	b.expectHarm()
	if b.Config() != before || !b.Attracts() || b.State().Version != "202411.2" {
		t.Errorf("it ends as %+v, with %+v", b.State(), b.Config())
	}
	if b.Linux.FS.Exists("/etc/sonic/mine") || !b.Linux.FS.Exists("/host/mine") {
		t.Error("/etc must be the image's own, and /host shared")
	}
}

// A new image boots with the copy that its first install made, so a drain that is saved later is lost.
func TestADrainThatMissesTheCopyIsLost(t *testing.T) {
	for name, script := range map[string]string{
		"not saved":             "TSA; " + install,
		"saved after":           install + "; " + drain,
		"installed once before": install + "; " + drain + "; " + install,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.run(script)
			b.reboot()
			b.expectHarm(switchtest.HarmBootedUndrained)
		})
	}
}

func TestARollbackBootsTheOldImagesOwnConfiguration(t *testing.T) {
	b := newBox(t)
	b.run(drain + "; " + install + "; cp /etc/sonic/init_cfg.json /etc/sonic/config_db.json")
	b.reboot()
	b.expectHarm()
	b.run("sonic-installer set-default SONiC-OS-202405.1")
	b.reboot()
	b.expect("sonic-installer list", "Current: SONiC-OS-202405.1\n")
	if got := b.Get("DEVICE_METADATA", "localhost", "hostname"); got != "" {
		t.Errorf("it has the new image's host name %q", got)
	}
}

func TestTSCCanSayMaintenanceWhileTrafficComes(t *testing.T) {
	for name, prepare := range map[string]func(box){
		"another name": func(b box) { b.SetOutboundMap("Ethernet4", "EXPORT") },
		"no route-map": func(b box) { b.SetOutboundMap("Ethernet4", "") },
		"an entry 10":  func(b box) { b.AddMapEntry("TO_BGP_PEER_V4", 10, "permit") },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			prepare(b)
			b.run("TSA")
			b.expect("TSC no-stats", "System Mode: Maintenance\n")
			if !b.Attracts() {
				t.Error("it is drained")
			}
		})
	}
}

func TestFRRCfgdIgnoresTSA(t *testing.T) {
	b := newBox(t)
	b.UseFRRCfgd()
	b.expect("TSA", "Normal -> Maintenance")
	b.expect("TSC no-stats", "System Mode: Normal\n")
}

// Under each fault every command still succeeds. Only the fake's record of harm, or its version, shows the fault.
func TestFaultsAreSilent(t *testing.T) {
	for fault, want := range map[fakesonic.Fault][]string{
		fakesonic.TSADrainsNothing:       {switchtest.HarmRebootedInService},
		fakesonic.SaveSavesNothing:       {switchtest.HarmBootedUndrained},
		fakesonic.BackupCopiesNothing:    {fakesonic.HarmLostConfig},
		fakesonic.NewImageBootsUndrained: {switchtest.HarmBootedUndrained},
		fakesonic.NewImageIgnoresTSA:     {switchtest.HarmBootedUndrained},
		fakesonic.InstallChangesNothing:  nil,
		fakesonic.RebootDoesNothing:      nil,
	} {
		t.Run(string(fault), func(t *testing.T) {
			b := newBox(t)
			b.Break(fault)
			b.expect("TSA && config save -y && "+install+" && echo fine", "fine")
			b.reboot()
			b.expectHarm(want...)
			if upgraded := b.State().Version == "202411.2"; upgraded != (want != nil) {
				t.Errorf("it runs %s", b.State().Version)
			}
		})
	}
}

func TestACorruptImageHasAVersionButDoesNotInstall(t *testing.T) {
	b := newBox(t)
	b.Break(fakesonic.CorruptDownload)
	b.expect(install, "Unable to verify archive checksum")
	b.expect("sonic-installer binary-version /tmp/new", "SONiC-OS-202411.2\n")
}

func TestAnInstallRemovesOtherImages(t *testing.T) {
	b := newBox(t)
	b.AddImage("202311.7")
	b.expect(install, "Removing old SONiC installation /host/image-202311.7\n")
	b.expect("sonic-installer list; echo end", "Available: \nSONiC-OS-202411.2\nSONiC-OS-202405.1\nend")
}

func TestTheStartupTimerUndrainsUnlessTSAStopsIt(t *testing.T) {
	for _, c := range []struct {
		name, script string
		attracts     bool
	}{
		{"left alone", "true", true},
		{"after TSA", "TSA", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBox(t)
			b.UseStartupTSA()
			b.reboot()
			b.expect("TSC no-stats", "System Mode: Maintenance\nTSB  : Pending")
			b.run(c.script)
			b.Clock().Advance(fakesonic.StartupTSBTime)
			if got := b.Attracts(); got != c.attracts {
				t.Errorf("it attracts traffic: %t", got)
			}
		})
	}
}

// portstat counts from the last clear unless it is given -r, and shows an image that forwards nothing.
func TestCounters(t *testing.T) {
	b := newBox(t)
	b.ClearCounters()
	b.expect("portstat -j", "Last cached time was ")
	b.expect("portstat -j", `"RX_OK": "378,015"`)
	b.run(drain + "; " + install)
	b.Break(fakesonic.NewImageForwardsNothing)
	b.reboot()
	b.run("TSB")
	var rows map[string]map[string]string
	if err := json.Unmarshal([]byte(b.run("portstat -r -j")), &rows); err != nil {
		t.Fatal(err)
	}
	if row := rows["Ethernet0"]; !strings.Contains(row["RX_OK"], ",") || strings.Contains(row["TX_OK"], ",") {
		t.Errorf("it must take in thousands and send few: %v", row)
	}
}

// Unplugging a cable takes down the port, its BGP session and its routes.
func TestStateFollowsTheCables(t *testing.T) {
	b := newBox(t)
	const port = "sonic-db-dump -n APPL_DB -y -k 'PORT_TABLE:*t4'"
	b.expect(port, `"oper_status": "up"`)
	b.expect("lldpcli -f json0 show neighbors", `"value": "leaf2"`)
	b.HearAlias("Ethernet4", "etp1", "")
	b.expect("lldpctl -f json0", `"value": "etp1"`)
	b.Unplug("Ethernet4", true)
	b.expect(port, `"oper_status": "down"`)
	b.expect("vtysh -c 'show bgp vrf all neighbors json'", `"bgpState": "Active"`)
	b.expect("vtysh -c 'show ip route vrf all summary json'", `"routesTotal": 6`)
	if neighbors := b.run("vtysh -c 'show bgp vrf all neighbors json'"); !json.Valid([]byte(neighbors)) {
		t.Errorf("this is no JSON: %s", neighbors)
	}
}
