package sonic

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakesonic"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

// A snapshot gives what the fake's databases and hardware hold, also after somebody has cleared the counters.
func TestSnapshot(t *testing.T) {
	r := newRig(t)
	r.ClearCounters()
	r.wait()
	r.SetState("APPL_DB", "PORT_TABLE:Ethernet0", "flap_count", "3")
	r.SetState("STATE_DB", "PORT_TABLE|Ethernet0", "speed", "40000")
	r.SetState("STATE_DB", "SYSTEM_HEALTH_INFO", "PSU 2", "PSU 2 is out of power")
	r.SetState("STATE_DB", "BFD_SESSION_TABLE|default|Ethernet0|10.0.0.1", "state", "Up")
	r.SetState("STATE_DB", "FDB_TABLE|Vlan10:02:00:00:00:00:09", "port", "Ethernet0")
	r.Linux.FS.WriteFile("/var/core/orchagent.1.2.core.gz", "")
	s := r.observe()

	want := maintenance.Snapshot{
		Time: r.Now(), Skew: time.Second,
		Version: oldVersion, Model: fakesonic.Platform, Boot: r.BootID(),
		Drain: maintenance.DrainNone, DrainWithdraws: true,
		BFD:    []maintenance.BFDSession{{Peer: "10.0.0.1", Port: "Ethernet0", Up: true}},
		MACs:   1,
		Cores:  []string{"orchagent.1.2.core.gz"},
		Alarms: []string{"PSU 2 is not OK"},
		Unread: map[maintenance.Fact]string{"own": maintenance.NeverRead, "load": maintenance.NeverRead, "drops": maintenance.NeverRead},
		Ports:  s.Ports, Peers: s.Peers, Routes: s.Routes, Config: s.Config,
	}
	if diff := cmp.Diff(want, s); diff != "" {
		t.Error(diff)
	}
	link := r.Links()[0]
	wantPort := maintenance.Port{
		Name: "Ethernet0", Up: true, Flaps: 3, Speed: 40_000_000_000,
		InPackets: link.InPackets, OutPackets: link.OutPackets, InBytes: link.InBytes, OutBytes: link.OutBytes,
	}
	if diff := cmp.Diff(wantPort, s.Ports[0]); diff != "" {
		t.Error(diff)
	}
	if len(s.Peers) != 4 || s.Peers[0].Port != "Ethernet0" || !s.Peers[0].Established || s.Routes == 0 {
		t.Errorf("there are %d routes, and the peers %+v", s.Routes, s.Peers)
	}
}

func TestSkewCoversPollingAndPortstat(t *testing.T) {
	r := newRig(t)
	r.Set("FLEX_COUNTER_TABLE", "PORT", "POLL_INTERVAL", "10000")
	r.replace("portstat", "", func(p *switchtest.Process, real switchtest.Program) int {
		r.Clock().Advance(2 * time.Second)
		return real(p)
	})
	if skew := r.observe().Skew; skew != 12*time.Second {
		t.Errorf("Skew is %s, want 12s", skew)
	}
}

func TestCountersThatCannotBeTrustedAreUnread(t *testing.T) {
	for _, c := range []struct {
		name, words string
		spoil       func(*rig)
	}{
		{"polling is off", "not polled", setting("FLEX_COUNTER_TABLE", "PORT", "FLEX_COUNTER_STATUS", "disable")},
		{"a port is missing", "does not list Ethernet4", func(r *rig) { r.replaceOutput("portstat", `"Ethernet4"`, `"Ethernet400"`) }},
		{"a port has no state", `the state "N/A"`, func(r *rig) { r.replaceOutput("portstat", `"U"`, `"N/A"`) }},
		{"the counts are since a clear", "Last cached time", func(r *rig) {
			r.rewrite("portstat", func(string) string { return "Last cached time was now\n{}" })
		}},
		{"a count is missing", `"N/A" as RX_OK`, func(r *rig) {
			r.rewrite("portstat", func(output string) string {
				return regexp.MustCompile(`"RX_OK": "[^"]*"`).ReplaceAllString(output, `"RX_OK": "N/A"`)
			})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			c.spoil(r)
			if s := r.observe(); len(s.Ports) > 0 || !strings.Contains(s.Unread[maintenance.FactPorts], c.words) {
				t.Errorf("there are %d ports, and unread are %q", len(s.Ports), s.Unread)
			}
		})
	}
}

// A switch is starting until its services are up and FRR has each of CONFIG_DB's neighbours.
func TestStarting(t *testing.T) {
	for _, c := range []struct {
		name, words string
		spoil       func(*rig)
	}{
		{"a service is down", "not all up", func(r *rig) { r.SetState("STATE_DB", "SYSTEM_READY|SYSTEM_STATE", "Status", "DOWN") }},
		{"FRR lacks a neighbour", "10.9.9.9", setting("BGP_NEIGHBOR", "10.9.9.9", "asn", "65009")},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			c.spoil(r)
			if starting := r.observe().Starting; !strings.Contains(starting, c.words) {
				t.Errorf("Starting is %q, want %q", starting, c.words)
			}
		})
	}
}

func TestDrainIsUnreadIfFRRGivesNoAnswer(t *testing.T) {
	r := newRig(t)
	r.must(r.drain())
	r.rewrite("vtysh", func(string) string { return "out of memory" })
	if s := r.observe(); s.Drain != "" || s.Unread[maintenance.FactDrain] == "" {
		t.Errorf("the drain is %q", s.Drain)
	}
	r.expectError(r.undrain(), maintenance.ErrFailed, "out of memory")
}

func TestIsolationIsNoTransit(t *testing.T) {
	r := newRig(t)
	r.Set("BGP_DEVICE_GLOBAL", "STATE", "idf_isolation_state", "isolated_no_export")
	if why := r.observe().NoTransit; why != "idf_isolation_state is isolated_no_export" {
		t.Errorf("NoTransit is %q", why)
	}
}

func TestNeighbourThatOnlyFRRHasIsUnsaved(t *testing.T) {
	r := newRig(t)
	address := r.Spec.Ports[0].FarAddress
	r.replaceOutput("vtysh", `"`+address+`":`, `"10.9.9.9":`)
	want := []string{"added the neighbour 10.9.9.9 to FRR, and not to CONFIG_DB"}
	if diff := cmp.Diff(want, r.observe().Unsaved); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	const secret = "hunter 2!"
	r := newRig(t)
	places := []place{
		{"TACPLUS", "global", "passkey"}, {"RADIUS_SERVER", "10.0.0.1", "passkey"}, {"LDAP", "global", "bind_password"},
		{"SNMP_USER", "ops", "SNMP_USER_AUTH_PASSWORD"}, {"SNMP_USER", "ops", "SNMP_USER_ENCRYPTION_PASSWORD"},
		{"MACSEC_PROFILE", "a", "primary_cak"}, {"MACSEC_PROFILE", "a", "fallback_ckn"}, {"NTP_KEY", "1", "value"},
		{"BGP_PEER_GROUP", "default|a", "auth_password"}, {"SNMP_COMMUNITY", secret, "TYPE"},
	}
	for _, p := range places {
		text := secret
		if p.key == secret {
			text = "RO"
		}
		r.Set(p.table, p.key, p.field, text)
	}
	r.Set("ZTP", "mode", "url", "https://ops:hunter@files.example/ztp.json")
	s := r.observe()
	if text := string(testenv.Must(json.Marshal(s))); strings.Contains(text, "hunter") || strings.Contains(text, fakesonic.Secret) {
		t.Errorf("the snapshot holds a secret: %s", text)
	}
	if !slices.Contains(s.Unsaved, "changed TACPLUS|global > passkey <hidden>") {
		t.Errorf("a changed secret does not show among %q", s.Unsaved)
	}

	r.rewrite("sonic-cfggen", func(output string) string { return output[:strings.LastIndex(output, "hunter")+9] })
	r.Linux.FS.WriteFile(savedConfig, `{"NTP_KEY": {"1": {"value": "hunter 2!"`)
	text := string(testenv.Must(json.Marshal(r.observe()))) + r.drain().Error()
	if strings.Contains(text, "hunter") {
		t.Errorf("broken JSON gives a secret away: %s", text)
	}
}

// What every boot adds, such as the image's defaults and the levels of logging, is no unsaved change.
func TestUnsavedChanges(t *testing.T) {
	parse := func(text string) configDB { return testenv.Must(parseConfigDB(text)) }
	defaults := parse(`{"FEATURE": {"bgp": {"state": "{% if x %}enabled{% endif %}", "auto_restart": "enabled"}}, "CRM": {"Config": {"polling_interval": "300"}}}`)
	saved := parse(`{"PORT": {"Ethernet0": {"mtu": 9100, "fec": "rs"}}, "VLAN": {"Vlan1": {"dhcp_servers": ["a", "b"]}}, "INTERFACE": {"Ethernet0": {"NULL": "NULL"}}}`)
	running := parse(`{"PORT": {"Ethernet0": {"mtu": "9100"}}, "VLAN": {"Vlan1": {"dhcp_servers": ["a", "b"]}}, "INTERFACE": {"Ethernet0": {}, "Ethernet4": {}},
		"FEATURE": {"bgp": {"state": "enabled", "auto_restart": "disabled"}}, "CRM": {"Config": {"polling_interval": "300"}},
		"LOGGER": {"orchagent": {"LOGLEVEL": "NOTICE"}}, "VERSIONS": {"DATABASE": {"VERSION": "version_202405_01"}}}`)
	want := []string{"added FEATURE|bgp > auto_restart disabled", "added INTERFACE|Ethernet4", "removed PORT|Ethernet0 > fec rs"}
	if diff := cmp.Diff(want, unsavedChanges(running, saved, defaults)); diff != "" {
		t.Error(diff)
	}
}

// A port that is up is single-homed if it is in a VLAN, or is routed with no BGP neighbour. Only enabled
// members of a LAG are active.
func TestHostsAndLAGs(t *testing.T) {
	db := testenv.Must(parseConfigDB(`{
		"PORTCHANNEL": {"PortChannel1": {}},
		"PORTCHANNEL_MEMBER": {"PortChannel1|Ethernet0": {}, "PortChannel1|Ethernet4": {}},
		"VLAN_MEMBER": {"Vlan1|PortChannel1": {}, "Vlan2|PortChannel1": {}, "Vlan1|Ethernet8": {}, "Vlan1|Ethernet12": {}},
		"INTERFACE": {"Ethernet16|10.0.0.0/31": {}, "Ethernet16|FC00::1/126": {}, "Ethernet20|10.0.1.1/24": {}},
		"VLAN_SUB_INTERFACE": {"Eth24.10|10.0.2.1/24": {}},
		"BGP_NEIGHBOR": {"default|10.0.0.1": {}}}`))
	ports := []maintenance.Port{{Name: "Ethernet0", LAG: "PortChannel1", Up: true}, {Name: "Ethernet12"}}
	for _, name := range []string{"Ethernet8", "Ethernet16", "Ethernet20", "Ethernet24"} {
		ports = append(ports, maintenance.Port{Name: name, Up: true})
	}
	if diff := cmp.Diff([]string{"Ethernet20", "Ethernet24", "Ethernet8", "PortChannel1"}, singleHomed(db, ports)); diff != "" {
		t.Error(diff)
	}
	members := dump{
		"LAG_MEMBER_TABLE:PortChannel1:Ethernet0": {"status": "enabled"},
		"LAG_MEMBER_TABLE:PortChannel1:Ethernet4": {"status": "disabled"},
	}
	if diff := cmp.Diff([]maintenance.LAG{{Name: "PortChannel1", Members: 2, Active: 1}}, lags(db, members)); diff != "" {
		t.Error(diff)
	}
}

// A SONiC neighbour announces an alias as its port's ID, so the far port comes from the description.
func TestNeighbors(t *testing.T) {
	r := newRig(t)
	r.HearAlias("Ethernet0", "Ethernet1", "")
	heard, err := r.driver.Neighbors(r.ctx, r.device)
	r.must(err)
	first := heard.Neighbors[0]
	if !slices.Equal(heard.Names, []string{"spine1"}) || first.Port != "Ethernet0" || first.Name != "leaf1" || first.FarPort != "Ethernet0" {
		t.Errorf("it hears %+v", heard)
	}
}
