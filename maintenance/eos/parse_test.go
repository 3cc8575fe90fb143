package eos

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

const sampleConfig = `! device: leaf1 (vEOS, EOS-4.23.5M)
banner login
% Keep out
router ospf 1
end
EOF
!
router bgp 65001
   !! the underlay
   address-family evpn
      neighbor SPINES activate
   !
   neighbor SPINES bfd
interface Vxlan1
end
`

// Blocks are read by their indentation, and the text of a banner is never taken for statements.
func TestParseConfig(t *testing.T) {
	want := []string{
		"banner login",
		"banner login > % Keep out",
		"banner login > router ospf 1",
		"banner login > end",
		"router bgp 65001",
		"router bgp 65001 > !! the underlay",
		"router bgp 65001 > address-family evpn",
		"router bgp 65001 > address-family evpn > neighbor SPINES activate",
		"router bgp 65001 > neighbor SPINES bfd",
		"interface Vxlan1",
	}
	for name, text := range map[string]string{
		"plain":                         sampleConfig,
		"with CRLF and trailing spaces": strings.ReplaceAll(sampleConfig, "\n", " \r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			c, whole := parseConfig(text)
			expectEqual(t, "lines", c.lines(), want)
			expectEqual(t, "whole", whole, true)
			expectEqual(t, "has an IGP", c.uses(igpRouter), false)
		})
	}
}

func TestAConfigurationThatBreaksOffIsNotRead(t *testing.T) {
	s := replies{"show running-config": strings.TrimSuffix(sampleConfig, "end\n"), "show startup-config": ""}.session()
	if _, err := s.readConfigs(); err == nil {
		t.Error("it was read")
	}
}

func TestASwitchWithNothingToDrainIsRefused(t *testing.T) {
	if err := checkConfig(nil, mlag{State: "disabled"}); !errors.Is(err, maintenance.ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestSecretsAreMaskedAndTheirChangesShow(t *testing.T) {
	for _, line := range []string{
		"neighbor SPINES password 7 XXX", "boot secret 5 XXX", "key 1a2b 7 XXX", "shared-key 7 XXX", "secret One 7 XXX",
		"isis authentication key-id 2 algorithm sha-512 key 0 XXX", "ip ospf message-digest-key 1 md5 7 XXX",
		"vrrp 1 peer authentication text XXX", "vrrp 1 peer authentication ietf-md5 key-string 7 XXX",
		"ospfv3 authentication ipsec spi 1 md5 7 XXX", "exec /usr/bin/TerminAttr -ingestauth=key,XXX",
		"exec /usr/bin/TerminAttr -cvopt dc1.auth=key,XXX", "snmp-server host 192.0.2.1 vrf MGMT version 2c XXX",
		"alias backup copy running-config ftp://ops:XXX@192.0.2.1/",
	} {
		changed := differences(config{{line}}, config{{strings.ReplaceAll(line, "XXX", "XXXX")}})
		if len(changed) != 2 || strings.Contains(strings.Join(changed, " "), "XXX") {
			t.Errorf("got %q", changed)
		}
	}
}

// No recording has these replies, so they are written with the keys that ANTA and NAPALM read.
func TestOverlayAndBFD(t *testing.T) {
	s := replies{
		"show bgp evpn summary":       `{"vrfs": {"default": {"peers": {"10.0.0.21": {"prefixReceived": 44}}}}}`,
		"show ipv6 bgp peers vrf all": `{"vrfs": {}}`,
		"show ip bgp neighbors vrf all": `{"vrfs": {
			"default": {"peerList": [
				{"peerAddress": "10.0.0.21", "state": "Established", "establishedTransitions": 3,
				 "prefixesReceived": 0, "v6PrefixesReceived": 0, "ttl": 255, "ifName": "Ethernet1",
				 "neighborCapabilities": {"multiprotocolCaps": {"l2VpnEvpn": {"advertised": true, "enabled": true}}}},
				{"peerAddress": "10.0.0.22", "state": "Idle", "idleReason": "Administratively shut down"}]},
			"red": {"peerList": [{"peerAddress": "10.0.0.21", "state": "Active"}]}}}`,
		"show vxlan vtep": `{"interfaces": {"Vxlan1": {"vteps": ["10.1.1.6", "10.1.1.5"]}}}`,
		"show bfd peers":  `{"vrfs": {"default": {"ipv4Neighbors": {"10.0.0.21": {"peerStats": {"Ethernet1": {"status": "down"}}}}}}}`,
	}.session()
	c, _ := parseConfig(sampleConfig)
	peers, routes, err := s.readPeers(c, nil)
	evpn := []maintenance.Family{{Name: "l2vpn evpn", Up: true, Prefixes: 44}}
	expectEqual(t, "the error", err, nil)
	expectEqual(t, "EVPN routes", routes, 44)
	expectEqual(t, "peers", peers, []maintenance.Peer{
		{Address: "10.0.0.21", Established: true, Prefixes: 44, Flaps: 2, Families: evpn},
		{Address: "10.0.0.21 in red"},
	})
	expectEqual(t, "VTEPs", testenv.Must(s.readVTEPs(c)), []string{"10.1.1.5", "10.1.1.6"})
	expectEqual(t, "BFD", testenv.Must(s.readBFD(c)), []maintenance.BFDSession{{Peer: "10.0.0.21", Port: "Ethernet1"}})
}

func TestSingleHomedPortsAndEthernetSegments(t *testing.T) {
	bridged := netInterface{Hardware: "ethernet", ForwardingModel: "bridged", LineProtocolStatus: "up"}
	all := interfaces{"Ethernet1": bridged, "Ethernet2": bridged, "Ethernet3": bridged, "Ethernet4": {Hardware: "ethernet"}}
	c := config{{"interface Ethernet2", "evpn ethernet-segment", "identifier 0000:0000:0000:0102:0304"}}
	segments := ethernetSegments(c, all)
	expectEqual(t, "segments", segments, []maintenance.Attachment{{ID: "00:00:00:00:00:00:01:02:03:04", Port: "Ethernet2", Up: true}})
	expectEqual(t, "single-homed", all.singleHomed(segments, "Ethernet3"), []string{"Ethernet1"})
}

func TestAReplyOfAnotherShapeIsNotZero(t *testing.T) {
	for _, text := range []string{"", "{}", `{"coreFiles": 1}`, `{"errors": ["no"], "coreFiles": []}`, `{"coreFiles": [`} {
		s := replies{"show system coredump": text}.session()
		if _, err := s.readCores(); !isReplyError(err) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAPortWithoutItsCountersIsNotQuiet(t *testing.T) {
	for _, c := range []*counters{nil, {InOctets: new(int64(1))}} {
		all := interfaces{"Ethernet1": {Hardware: "ethernet", LineProtocolStatus: "up", InterfaceCounters: c}}
		if all.addPorts(new(maintenance.Snapshot)) == nil {
			t.Errorf("%+v was read", c)
		}
	}
}

// Letter case, a leading v and surrounding space make no difference to a version.
func TestVersionsAsUsersTypeThem(t *testing.T) {
	for _, typed := range []string{"4.30.5M", "4.30.5m", "v4.30.5M", " 4.30.5M "} {
		expectEqual(t, typed, testenv.Must(releaseOf(maintenance.Image{Version: typed})), "4.30.5M")
		expectEqual(t, typed, sameVersion(typed, "4.30.5M"), true)
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(sampleConfig)
	f.Add("maintenance\n   unit System\n      quiesce\n   profile interface A\n      shutdown\ninterface A\n channel-group 1 mode on")
	f.Add("maintenance > profile interface A > shutdown\nrouter bgp 1")
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := parseConfig(text)
		_ = checkConfig(c, mlag{})
		_ = ethernetSegments(c, nil)
		drained := append(slices.Clone(c), quiesce[:1], quiesce[:2], quiesce)
		if changed := differences(c, drained); len(changed) > 0 || !slices.Equal(c.lines(), drained.lines()) {
			t.Errorf("a drain shows: %q", changed)
		}
	})
}

func FuzzParseFlash(f *testing.F) {
	f.Add("  -rwx 4 Jan 26 08:20 EOS.swi\n -rwx 1 Jan 1 2020 daytwo1_ran_4.1.1F_4_EOS.swi.txt\n" +
		" -rwx 1 x daytwo1_drain_0_a.cfg\n9 bytes total (1 bytes free)")
	f.Fuzz(func(t *testing.T, text string) {
		listing, _ := parseFlash(text)
		if found, err := listing.records(); err == nil && found.drain != nil && !listing.has(found.drain.file()) {
			t.Errorf("the record %+v is not in the listing", found.drain)
		}
		for _, file := range (boot{flash: listing, running: "4.1.1F"}).leftovers() {
			if !plainFile.MatchString(file) || !strings.HasPrefix(file, "daytwo") {
				t.Errorf("%q would be deleted", file)
			}
		}
	})
}
