package eos

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

// ANTA's tests have the first revision's keys, and netlab's tests those of a later one.
func TestBFDInBothRevisions(t *testing.T) {
	c, _ := parseConfig(sampleConfig)
	want := []maintenance.BFDSession{{Peer: "10.0.0.21", Up: true}, {Peer: "fe80::1 in red", Port: "Ethernet1"}}
	for _, text := range []string{
		`{"vrfs": {"default": {"ipv4Neighbors": {"10.0.0.21": {"peerStats": {"": {"status": "up"}}}}},
			"red": {"ipv6Neighbors": {"fe80::1": {"peerStats": {"Ethernet1": {"status": "down"}}}}}}}`,
		`{"vrfs": {"default": {"ipv4Neighbors": {"10.0.0.21": {"peers": {"": {"types": {
				"multihop": {"peerStats": {"10.0.0.1": {"status": "up"}}}}}}}}},
			"red": {"ipv6Neighbors": {"fe80::1": {"peers": {"Ethernet1": {"types": {
				"normal": {"peerStats": {"fe80::2": {"status": "down"}, "fe80::3": {"status": "up"}}}}}}}}}}}`,
	} {
		expectEqual(t, "BFD", testenv.Must(replies{"show bfd peers": text}.session().readBFD(c)), want)
	}
}

func TestEVPNSessionsMustBeQuiescedToo(t *testing.T) {
	c, _ := parseConfig(sampleConfig)
	for _, quiesced := range []bool{true, false} {
		t.Run(fmt.Sprint("under maintenance: ", quiesced), func(t *testing.T) {
			s := replies{
				"show ip bgp summary vrf all":   `{"vrfs": {}}`,
				"show ipv6 bgp summary vrf all": `{"vrfs": {}}`,
				"show bgp evpn summary": `{"vrfs": {"default": {"peers": {
				"10.0.0.21": {"peerState": "Established", "underMaintenance": ` + fmt.Sprint(quiesced) + `}}}}}`,
			}.session()
			expectEqual(t, "quiesced", testenv.Must(s.bgpIsQuiesced(c)), quiesced)
		})
	}
}

// A release may rename a key of its JSON. The fact is then unread, and never taken for zero.
func TestARenamedKeyLeavesItsFactUnread(t *testing.T) {
	whole := maps.Clone(recordedSwitch(t, "leaf01").terminal.(replies))
	maps.Copy(whole, replies{
		"show running-config":           sampleConfig,
		"dir flash:":                    recording(t, "dir.txt"),
		"show maintenance":              recording(t, "anta/show_maintenance__failure-maintenance-enabled.json"),
		"show port-channel":             recording(t, "anta/show_port-channel__success-ignored-interface.json"),
		"show ip bgp neighbors vrf all": recording(t, "show_ip_bgp_neighbors_vrf_all.json"),
		"show ipv6 bgp peers vrf all":   recording(t, "show_ipv6_bgp_peers_vrf_all.json"),
		"show bgp evpn summary":         recording(t, "show_ip_bgp_summary_vrf_all.json"),
		"show ip route vrf all summary": `{"vrfs": {"default": {"bgpCounts": {"bgpTotal": 7}}}}`,
		"show mac address-table count":  `{"vlanCounts": {"10": {"dynamic": 2}}}`,
		"show vxlan vtep":               `{"interfaces": {"Vxlan1": {"vteps": ["10.1.1.5"]}}}`,
		"show bfd peers":                `{"vrfs": {"default": {"ipv4Neighbors": {"10.0.0.21": {"peerStats": {"": {"status": "up"}}}}}}}`,
	})
	before := testenv.Must(whole.session().observe())
	for fact, keys := range map[maintenance.Fact]string{
		maintenance.FactPorts: "hardware lineProtocolStatus inUcastPkts inMulticastPkts outBroadcastPkts inOctets outOctets " +
			"totalInErrors totalOutErrors inDiscards outDiscards linkStatusChanges",
		maintenance.FactSingleHomed: "forwardingModel",
		maintenance.FactPeers:       "peerList peerAddress state establishedTransitions prefixesReceived v6PrefixesReceived",
		maintenance.FactEVPNRoutes:  "peers prefixReceived",
		maintenance.FactLAGs:        "activePorts inactivePorts",
		maintenance.FactSegments:    "localInterface localInterfaceStatus peerPortsErrdisabled",
		maintenance.FactDrain:       "state",
		maintenance.FactRoutes:      "bgpCounts bgpTotal",
		maintenance.FactMACs:        "dynamic",
		maintenance.FactVTEPs:       "vteps",
		maintenance.FactBFD:         "ipv4Neighbors peerStats status",
	} {
		t.Run(string(fact), func(t *testing.T) {
			expectEqual(t, string(fact)+" with every key", before.Unread[fact], "")
			for key := range strings.FieldsSeq(keys) {
				renamed := replies{}
				for command, text := range whole {
					renamed[command] = strings.ReplaceAll(text, `"`+key+`"`, `"renamed"`)
				}
				if testenv.Must(renamed.session().observe()).Unread[fact] == "" {
					t.Errorf("%s was read without %s", fact, key)
				}
			}
		})
	}
}
