package fakeeos

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

const oldVersion = "4.30.5M"

var (
	image   = switchtest.Image{Version: "4.32.2F", URL: "http://images.test/EOS-4.32.2F.swi"}
	drain   = []string{"configure terminal", "maintenance", "unit System", "quiesce", "end"}
	install = []string{"copy " + image.URL + " flash:", "install source flash:EOS-4.32.2F.swi"}
	waiting = regexp.MustCompile(`\n([\w()-]+[>#]|.*diff\]:|.*\[confirm\]|Password: | --More-- )$`)
)

func spine(t *testing.T) *Switch { return New(t, switchtest.Spine(oldVersion, PortName, image)) }

func pair(t *testing.T) (leaf, partner *Switch) {
	first, second := switchtest.Leaf(oldVersion, PortName, image)
	return New(t, first), New(t, second)
}

// connect returns a function that types lines, and returns all that the last one printed.
func connect(t *testing.T, s *Switch) func(lines ...string) string {
	t.Helper()
	client, err := s.Dial(t.Context(), "switch")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	keys, _ := session.StdinPipe()
	stdout, _ := session.StdoutPipe()
	if err := session.Shell(); err != nil {
		t.Fatal(err)
	}
	screen := bufio.NewReader(stdout)
	read := func() string {
		var text []byte
		for {
			key, err := screen.ReadByte()
			if err != nil {
				break
			}
			text = append(text, key)
			if screen.Buffered() == 0 && waiting.Match(text) {
				break
			}
		}
		return string(text)
	}
	read()
	return func(lines ...string) (printed string) {
		for _, line := range lines {
			_, _ = io.WriteString(keys, line+"\n")
			printed = read()
		}
		return printed
	}
}

func login(t *testing.T, s *Switch) func(lines ...string) string {
	t.Helper()
	send := connect(t, s)
	send("enable", "terminal length 0")
	return send
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// The fake's terminal has EOS's prompts, privileges and pager, and does not echo a password.
func TestTerminal(t *testing.T) {
	s := spine(t)
	s.SetFaults(Faults{EnablePassword: "open"})
	send := connect(t, s)
	contains(t, send("show running-config"), "show running-config\r\n"+unprivileged+"\r\nspine1>")
	if printed := send("enable", "open"); printed != "\r\nspine1#" {
		t.Errorf("the password printed %q", printed)
	}
	contains(t, send("bogus"), invalidInput)
	contains(t, send(drain[:3]...), "spine1(config-builtin-unit-System)#")
	contains(t, send("show running-config"), "--More--")
}

func TestEveryShowIsJSON(t *testing.T) {
	leaf, _ := pair(t)
	leaf.Configure(OwnUnit)
	for _, s := range []*Switch{spine(t), leaf} {
		for command, show := range shows {
			if reply := show(s); !json.Valid([]byte(reply)) || strings.Contains(reply, "%!") {
				t.Errorf("%s: %s", command, reply)
			}
		}
	}
}

// An upgrade that is typed in the right order shows each state on the way, and does no harm.
func TestUpgradeOfAnMLAGLeaf(t *testing.T) {
	s, partner := pair(t)
	before := s.Config()
	send := login(t, s)
	send(drain...)
	contains(t, send("show maintenance | json"), `"state": "maintenanceModeEnter"`)
	s.Clock().Advance(EnterTime)
	contains(t, send("show maintenance | json"), `"state": "underMaintenance"`)
	sendToPartner := login(t, partner)
	contains(t, sendToPartner("show mlag interfaces | json"), "active-partial")
	send(install...)
	contains(t, send("verify /sha256 flash:EOS-4.32.2F.swi"), image.Listed().SHA256)
	contains(t, send("reload"), "Save?")
	send("yes", "")

	s.Clock().Advance(switchtest.BootTime + switchtest.WarmTime)
	send = login(t, s)
	contains(t, send("show version | json"), image.Version)
	contains(t, send("show mlag | json"), "portsErrdisabledTime")
	contains(t, send("show ip bgp summary vrf all | json"), `"Idle"`)
	s.Clock().Advance(ReloadDelay)
	contains(t, send("show mlag | json"), `"portsErrdisabled": false`)
	send("configure", "default maintenance", "write")
	s.Clock().Advance(ExitTime)
	contains(t, send("show maintenance | json"), "! Maintenance Mode is disabled.")
	if !s.InService() || s.Config() != before || len(s.Harm()) > 0 {
		t.Errorf("state %+v, harm %q, configuration %+v", s.State(), s.Harm(), s.Config())
	}
}

// The fake records the harm of each mistake, so that a driver's tests can see it.
func TestCarelessUpgradesDoHarm(t *testing.T) {
	tests := map[string]struct {
		faults Faults
		config string
		typed  []string
		want   string
	}{
		"no save":      {want: switchtest.HarmBootedUndrained},
		"empty save":   {faults: Faults{SaveSavesNothing: true}, typed: []string{"write"}, want: switchtest.HarmBootedUndrained},
		"drain lost":   {faults: Faults{NewImageDropsDrain: true}, typed: []string{"write"}, want: switchtest.HarmBootedUndrained},
		"OSPF":         {config: OSPF, want: switchtest.HarmRebootedInService},
		"never enters": {faults: Faults{MaintenanceNeverCompletes: true}, want: switchtest.HarmRebootedInService},
		"sick peer":    {faults: Faults{Peer: PeerPortsDown}, want: switchtest.HarmHostsCutOff},
		"no image":     {typed: []string{"delete flash:EOS-4.32.2F.swi"}, want: HarmAboot},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s, _ := pair(t)
			s.SetFaults(test.faults)
			s.Configure(test.config)
			send := login(t, s)
			send(slices.Concat(drain, install, test.typed)...)
			s.Clock().Advance(time.Minute)
			send("reload now")
			s.Clock().Advance(time.Hour)
			if !slices.Contains(s.Harm(), test.want) {
				t.Errorf("harm %q, want %q", s.Harm(), test.want)
			}
		})
	}
}

func TestOnBootHoldsAndLetsGo(t *testing.T) {
	s := spine(t)
	s.Configure(OnBoot)
	s.Save()
	s.Reload()
	s.Clock().Advance(switchtest.BootTime + time.Minute)
	send := login(t, s)
	contains(t, send("show maintenance | json"), `"onBootMaintenance": true`)
	if s.InService() {
		t.Error("in service during the on-boot duration")
	}
	s.Clock().Advance(15 * time.Minute)
	if !s.InService() {
		t.Error("still drained after the on-boot duration")
	}
}

func TestDefaultRemovesWhatItNames(t *testing.T) {
	s := spine(t)
	s.Configure(OwnUnit + Quiesced)
	send := login(t, s)
	send("configure", "maintenance", "unit System", "default quiesce")
	contains(t, s.Config().Running, "unit System", "unit OPTICS")
	send("default maintenance")
	if strings.Contains(s.Config().Running, "OPTICS") {
		t.Error("the user's unit outlived its block")
	}
}

// While somebody holds the configuration lock, a statement is rejected with their name.
func TestLockStopsOthers(t *testing.T) {
	s := spine(t)
	s.SetFaults(Faults{LockedBy: "ops"})
	send := login(t, s)
	contains(t, send("configure", "maintenance"), "locked by ops", "(config)#")
}

func TestCorruptDownloadLooksComplete(t *testing.T) {
	s := spine(t)
	s.SetFaults(Faults{CorruptDownload: true})
	send := login(t, s)
	contains(t, send(install[0]), copied)
	contains(t, send(install[1]), "not a valid")
}
