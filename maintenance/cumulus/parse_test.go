package cumulus

import (
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

const imageTable = `               operational
-------------  ---------------------
current        2
next           1
partition1
  build-id     5.13.0.0007
  description  Cumulus Linux 5.13.0
  disk         /dev/sda5
  release      5.13.0
partition2
  build-id     5.14.0.0009
  description  Cumulus Linux 5.14.0
  disk         /dev/sda6
  release      5.14.0`

// The table gives the running and the other partition, and which of them boots next. Any other text is an error.
func TestPartitions(t *testing.T) {
	expectEqual(t, "two partitions", testenv.Must(parsePartitions(imageTable)), partitions{
		running:    partition{name: "partition2", version: "5.14.0"},
		other:      partition{name: "partition1", version: "5.13.0"},
		bootsOther: true,
	})
	for _, text := range []string{"", "Error: no such command", strings.Replace(imageTable, "next           1", "next  onie", 1)} {
		if disk, err := parsePartitions(text); err == nil {
			t.Errorf("%.30q was read as %+v", text, disk)
		}
	}
}

// Each release's table gives the units that are in maintenance. A message is not taken for an empty table.
func TestUnits(t *testing.T) {
	const header = "Maintenance Info\n==============\nUnit    State\n------  ------\n"
	for _, c := range []struct {
		name, table string
		want        []string
	}{
		{"the state enabled", header + "all-protocols  enabled\nall-interfaces  disabled", []string{"all-protocols"}},
		{"the state maintenance", header + "all-protocols  production\nall-interfaces  maintenance", []string{"all-interfaces"}},
		{"nothing in maintenance", header + "all-protocols  disabled", nil},
		{"the table of 5.12", "       operational\n-----  -----------\nmode   enabled\nports  enabled", []string{"mode"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectEqual(t, "units", testenv.Must(parseUnits(c.table)), c.want)
		})
	}
	if _, err := parseUnits("NVOS CLI is unavailable"); err == nil {
		t.Error("a message was taken for a table with nothing in maintenance")
	}
}

const chipCounters = `NIC statistics:
     HwIfInOctets: 9000
     HwIfInUcastPkts: 100
     HwIfInBcastPkts: 20
     HwIfInMcastPkts: 3
     HwIfOutOctets: 8000
     HwIfOutUcastPkts: 400
     HwIfOutMcastPkts: 50
     HwIfOutBcastPkts: 6
     HwIfInDiscards: 777
     HwIfInBufferDrops: 1
     HwIfInErrors: 2
     HwIfOutErrors: 4
     HwIfOutQDrops: 8`

// A port's counts are the sums of the chip's, without HwIfInDiscards. Without them the port is unread, not quiet.
func TestChipCounters(t *testing.T) {
	want := maintenance.Port{InPackets: 123, OutPackets: 456, InBytes: 9000, OutBytes: 8000, Errors: 6, Drops: 9}
	expectEqual(t, "port", testenv.Must(parseChipCounters(chipCounters)), want)
	if _, err := parseChipCounters("NIC statistics:\n rx_queue_0_packets: 5"); err == nil {
		t.Error("a port without the chip's counters was read as quiet")
	}
}

// clagd's age is the uptime less its start time, and is zero until it has started.
func TestClagdAge(t *testing.T) {
	expectEqual(t, "age", testenv.Must(parseClagdAge("ActiveEnterTimestampMonotonic=60000000\n100.50 80.00")), 40500*time.Millisecond)
	expectEqual(t, "age before it starts", testenv.Must(parseClagdAge("ActiveEnterTimestampMonotonic=0\n900.00 80.00")), 0)
}

func TestSecretsAreMasked(t *testing.T) {
	for _, statement := range []string{
		"vrf default router bgp neighbor swp1 password hunter2",
		"system aaa user admin hashed-password 'hunter2'",
		"system aaa tacacs server 5 secret 'two hunter2 words'",
		"system aaa radius server 192.0.2.1 secret $nvsec$hunter2",
		"system aaa ldap bind-password hunter2",
		"system dot1x radius server 192.0.2.1 shared-secret hunter2",
		"service snmp-server readonly-community hunter2 access any",
		"system snmp-server readonly-community-v6 hunter2 access any",
		"system snmp-server trap-destination localhost community-password hunter2 version 2c",
		"system snmp-server username ops auth-sha hunter2 encrypt-aes hunter2",
		"interface swp1 router ospf authentication md5-key hunter2",
		"service ntp mgmt key 1 value hunter2",
		"system config snippet tool content 'first line\nlogin hunter2\n'",
	} {
		if masked := mask(setPrefix + statement); strings.Contains(masked, "hunter2") {
			t.Errorf("mask leaves %q", masked)
		}
		if quoted := excerpt("Error at\n" + setPrefix + statement); strings.Contains(quoted, "hunter2") {
			t.Errorf("excerpt leaves %q", quoted)
		}
	}
	const harmless = "nv set router policy community-list RED rule 1 community 65000:1"
	expectEqual(t, "a BGP community", mask(harmless), harmless)
}

// Switches keep this text, so every later release must read it.
func TestRecordOfFormat1(t *testing.T) {
	const text = `nv set router policy route-map DAYTWO-RECORD rule 1 action deny
nv set router policy route-map DAYTWO-RECORD rule 1 description format-1-run-night-shift
nv set router policy route-map DAYTWO-RECORD rule 2 description 'shutdown-was-off'
nv set router policy route-map DAYTWO-RECORD rule 3 description mode-was-unset
nv set router policy route-map DAYTWO-RECORD rule 4 description left-partition1-5.14.0`
	expectEqual(t, "record", testenv.Must(parseRecord(testenv.Must(parseConfig(text)))), record{
		exists: true,
		run:    "night-shift",
		was:    map[string]string{shutdownToggle: wasOff, modeToggle: wasUnset},
		left:   partition{name: "partition1", version: "5.14.0"},
	})
	for _, fact := range []string{"format-1", "was-off", "was-unset", "partition1"} {
		changed := testenv.Must(parseConfig(strings.Replace(text, fact, "other", 1)))
		if r, err := parseRecord(changed); err == nil {
			t.Errorf("a record without %q was read as %+v", fact, r)
		}
	}
}

// A pending command is the driver's own only if a record is in sight and the command changes nothing of the user's.
func TestWhosePendingChange(t *testing.T) {
	drained := config{"router bgp graceful-shutdown off", recordPath + " rule 1 description format-1", "maintenance unit all-protocols mode disabled"}
	for _, c := range []struct {
		name    string
		applied config
		pending []string
		others  int
	}{
		{"our drain", nil, []string{setPrefix + recordPath + " rule 1 action deny", "nv set router bgp graceful-shutdown on"}, 0},
		{"the user's own drain", nil, []string{"nv set router bgp graceful-shutdown on"}, 1},
		{"our undrain, by its highest nodes", drained, []string{"nv unset router policy", "nv unset maintenance"}, 0},
		{"a node that has the user's policy", append(config{"router policy route-map MINE rule 1 action permit"}, drained...), []string{"nv unset router policy"}, 1},
		{"a map whose name starts as ours", drained, []string{setPrefix + recordPath + "2 rule 1 action deny"}, 1},
		{"no commands", drained, []string{"- set:"}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := state{applied: c.applied, commands: commandsFor(maintenance.Device{}, release{5, 14})}
			s.record.exists = c.applied.has(recordPath)
			expectEqual(t, "the changes of others", len(s.othersPending(c.pending)), c.others)
		})
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{
		imageTable, chipCounters, "DISTRIB_ID=\"Cumulus Linux\"\nDISTRIB_RELEASE=5.14.0",
		setPrefix + recordPath + " rule 1 description format-1\n" + setPrefix + recordPath + " rule 2 description shutdown-was-off",
		"ActiveEnterTimestampMonotonic=1\n2.0 3.0", "/sys/class/net/swp1/speed:1000", "---\nmode enabled",
		`{"clagIntfs":{"b":{"clagId":1}},"status":{"sysMac":"a"}}`, `[{"ifname":"swp1","name":"Fan1","state":"BAD"}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if disk, err := parsePartitions(text); err == nil {
			if parseLeft(leftText(disk.running)) != disk.running || disk.running.name == disk.other.name {
				t.Errorf("partitions %+v", disk)
			}
		}
		withoutSigns := strings.NewReplacer("~", "", "+", "")
		if version, err := parseVersion(text); err == nil && !oneWord.MatchString(withoutSigns.Replace(version)) {
			t.Errorf("version %q", version)
		}
		if port, err := parseChipCounters(text); err == nil && min(port.InPackets, port.OutPackets, port.Errors, port.Drops) < 0 {
			t.Errorf("port %+v", port)
		}
		for name, speed := range parseSpeeds(text) {
			if speed <= 0 {
				t.Errorf("%s has the speed %d", name, speed)
			}
		}
		if c, err := parseConfig(text); err == nil {
			if r, err := parseRecord(c); err == nil && r.exists && r.was[shutdownToggle] == "" {
				t.Errorf("record %+v", r)
			}
		}
		// The rest must only not panic.
		m, _ := parseMLAG(text)
		all, _ := parseLinks(text)
		all.singleHomed(m.segments(), m.peerLink())
		all.lags()
		_, _ = parseUnits(text)
		_, _ = parseClagdAge(text)
		_, _ = parseAlarms(text)
		_, _ = parseModel(text)
	})
}

// A statement is spelt as 5.15 does, and one that is spelt so already stays as it is.
func TestRespell(t *testing.T) {
	for earlier, later := range map[string]string{
		"interface bond1 bond mlag enable on":          "interface bond1 bond mlag state enabled",
		"interface eth0 ip address dhcp":               "interface eth0 ipv4 dhcp-client state enabled",
		"interface eth0 ip vrf mgmt":                   "interface eth0 vrf mgmt",
		"interface lo ip address 10.0.0.1/32":          "interface lo ipv4 address 10.0.0.1/32",
		"interface lo ip address 2001:db8::1/128":      "interface lo ipv6 address 2001:db8::1/128",
		"interface vlan10 ip vrr state up":             "interface vlan10 ipv4 vrr vrr-state up",
		"service ntp mgmt server 192.0.2.1 iburst on":  "system ntp server 192.0.2.1 iburst enabled",
		"vrf default router bgp neighbor swp1 type un": "vrf default router bgp neighbor swp1 type un",
	} {
		t.Run(earlier, func(t *testing.T) {
			expectEqual(t, earlier, respell(earlier), later)
			expectEqual(t, later, respell(later), later)
		})
	}
}
