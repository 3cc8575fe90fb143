package frr

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/driverkit"
	"github.com/daytwo/daytwo/maintenance/internal/frrconf"
	"github.com/daytwo/daytwo/maintenance/internal/frrshow"
)

// These tests cover what the lab cannot build: bonds, Ethernet segments, VRFs and a
// forwarding chip. Their inputs follow the sources of iproute2 and FRR, and are not recordings.
const bondedLinks = `[
{"ifname":"lo","link_type":"loopback","addr_info":[{"local":"127.0.0.1","prefixlen":8},{"local":"10.255.0.1","prefixlen":32}]},
{"ifname":"eth0","link_type":"ether","flags":["LOWER_UP"],"addr_info":[{"local":"192.0.2.1","prefixlen":24}]},
{"ifname":"swp1","link_type":"ether","flags":["LOWER_UP"],"master":"bond1","linkinfo":{"info_slave_kind":"bond","info_slave_data":{"ad_actor_oper_port_state":63,"ad_partner_oper_port_state":63}}},
{"ifname":"swp2","link_type":"ether","flags":["LOWER_UP"],"master":"bond1","linkinfo":{"info_slave_kind":"bond","info_slave_data":{"ad_actor_oper_port_state":71}}},
{"ifname":"bond1","link_type":"ether","flags":["LOWER_UP"],"master":"br0","linkinfo":{"info_kind":"bond","info_slave_kind":"bridge"}},
{"ifname":"swp3","link_type":"ether","flags":["LOWER_UP"],"addr_info":[{"local":"10.0.0.0","prefixlen":31},{"local":"fe80::1","prefixlen":64}]},
{"ifname":"swp3.7","link_type":"ether","flags":["LOWER_UP"],"master":"br0","linkinfo":{"info_kind":"vlan","info_slave_kind":"bridge"}},
{"ifname":"swp4","link_type":"ether","master":"RED","linkinfo":{"info_slave_kind":"vrf"},"addr_info":[{"local":"10.0.0.0","prefixlen":31}]}]`

func exampleLinks() links {
	all := testenv.Must(parseLinks(driverkit.Command{Output: bondedLinks}))
	all.markManagement(maintenance.Device{}, nil)
	return all
}

func expectEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Segments, single-homed ports, LAGs and the port of a peer in each VRF all follow from the kernel's links.
func TestBondsSegmentsAndVRFs(t *testing.T) {
	all := exampleLinks()
	r := router{daemons: []string{"pimd"}, running: frrconf.Parse("interface bond1\n evpn mh es-id 1\n ip pim")}
	r.interfaces = testenv.Must(frrshow.ParseInterfaces(bondedLinks))
	r.shown = frrshow.Answers{
		frrshow.ShowSegments:                `[{"esi":"03:01","flags":["local"],"accessPort":"bond1"},{"esi":"03:02","flags":["remote"]}]`,
		"show ip pim vrf all neighbor json": `{"default":{"swp3":{"10.0.0.1":{"upTime":"00:01:00"}},"pimreg":{}}}`,
	}
	segments := testenv.Must(r.attachments(all))
	expectEqual(t, []maintenance.Attachment{{ID: "03:01", Port: "bond1", Up: true}}, segments)
	expectEqual(t, []string{"swp3.7"}, all.singleHomed(segments))
	expectEqual(t, []string{"bond1", "swp3.7"}, all.singleHomed(nil))
	expectEqual(t, []maintenance.LAG{{Name: "bond1", Members: 2, Active: 1}}, all.lags())
	expectEqual(t, 1, testenv.Must(r.view().PIMNeighbors()))
	expectEqual(t, "swp3", r.view().PortOf(frrshow.Neighbor{VRF: "default", Name: "10.0.0.1"}))
	expectEqual(t, "swp4", r.view().PortOf(frrshow.Neighbor{VRF: "RED", Name: "10.0.0.1"}))
	expectEqual(t, "", r.view().PortOf(frrshow.Neighbor{VRF: "default", Name: "10.255.0.2"}))
}

// Each source has a digit of its own, and whatever must not count is a 9.
const chipCounters = `@start
1000000000
@sockets
0 0 10.0.0.0:179 10.0.0.1:40000
	 cubic segs_out:2 segs_in:1 data_segs_out:9 data_segs_in:9
0 0 [fe80::1]%swp3:179 [fe80::2]:40000
	 cubic segs_out:20 segs_in:10
0 0 [::ffff:10.255.0.1]:22 [::ffff:203.0.113.5]:40000
	 cubic segs_out:200 segs_in:100
0 0 192.0.2.1:22 203.0.113.5:40000
	 cubic segs_out:9 segs_in:9
0 0 10.255.0.1:22 192.0.2.7:40000
	 cubic segs_out:9 segs_in:9
0 0 10.255.0.1:6379 10.255.0.1:40000
	 cubic segs_out:9 segs_in:9
@kernel
/proc/net/dev:  swp3:123456789012 5000000000 0 0 0 0 0 0 987654321098 6000000000 0 0 0 0 0 0
/proc/net/dev_snmp6/swp3:Icmp6InMsgs 1000
/proc/net/dev_snmp6/swp3:Icmp6OutMsgs 2000
/proc/net/dev_snmp6/eth0:Icmp6InMsgs 9
/proc/net/dev_snmp6/lo:Icmp6OutMsgs 9
@lacp
[{"ifname":"swp1","802.3ad":{"lacpdu_rx":10000,"lacpdu_tx":20000}}]
@stp
[{"ifname":"bond1","stp":{"rx_bpdu":100000,"tx_bpdu":200000}}]
@lldp
lldp.eth0.tx.tx=9
lldp.swp3.tx.tx=2000000
lldp.swp3.rx.rx=1000000
@end
1004000000
@daemons
leaf1# show bfd peers counters json
[{"peer":"10.0.0.1","interface":"swp3","control-packet-input":10000000,"control-packet-output":20000000},
{"peer":"10.0.0.1","interface":"swp4","control-packet-output":9},
{"peer":"192.0.2.7","local":"192.0.2.1","control-packet-input":9}]`

func TestOwnPacketsAreThoseThatCrossThePorts(t *testing.T) {
	daemons := []daemonCounter{{show: frrshow.ShowBFDCounters, packets: bfdPackets}}
	got := parseCounters(chipCounters, exampleLinks(), daemons, time.Second)
	if got.ownErr != nil {
		t.Fatal(got.ownErr)
	}
	expectEqual(t, maintenance.Packets{In: 11111111, Out: 22222222}, got.own)
	expectEqual(t, maintenance.Packets{In: 5000000000, Out: 6000000000}, got.ports["swp3"])
	expectEqual(t, int64(123456789012), got.bytes["swp3"].in)
	expectEqual(t, int64(987654321098), got.bytes["swp3"].out)
	expectEqual(t, 4*time.Millisecond, got.skew)

	t.Run("a clock with no fractions", func(t *testing.T) {
		coarse := strings.NewReplacer("\n1000000000", "\n1", "\n1004000000", "\n2").Replace(chipCounters)
		expectEqual(t, time.Second, parseCounters(coarse, exampleLinks(), daemons, time.Second).skew)
	})
	t.Run("a switch that is slow, but for reading its ports", func(t *testing.T) {
		slow := strings.NewReplacer("\n1004000000", "\n1300000000", "@kernel\n", "@kernel\n/proc/uptime:99.99 5.00\n/proc/uptime:100.01 5.00\n")
		got := parseCounters(slow.Replace(chipCounters), exampleLinks(), daemons, time.Second)
		expectEqual(t, 300*time.Millisecond, got.skew)
		expectEqual(t, 30*time.Millisecond, got.portSkew)
	})
	t.Run("a source that fails", func(t *testing.T) {
		if parseCounters("@sockets\nss: not found\n@failed\n", exampleLinks(), nil, time.Second).ownErr == nil {
			t.Error("the count passes for known")
		}
	})
}

func TestAFailedVtyshDoesNotQuoteTheConfiguration(t *testing.T) {
	const config = "a# show daemons\n zebra bgpd\na# show running-config\nBuilding configuration...\n\nCurrent configuration:\nnew-protocol token S3CR3T\n"
	for name, output := range map[string]string{"cut short": config, "bgpd fails": config + "end\na# " + frrshow.ShowNeighbors + "\n% bgpd is busy"} {
		t.Run(name, func(t *testing.T) {
			query := routerQuery{shown: driverkit.Command{Output: output, Exit: 1}}
			if _, err := query.parse(); err == nil || strings.Contains(err.Error(), "S3CR3T") {
				t.Errorf("got %v", err)
			}
		})
	}
}

// BenchmarkCompare is the work that each reading does on the two configurations.
func BenchmarkCompare(b *testing.B) {
	for _, lines := range []int{1000, 10000} {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "ip prefix-list L seq %d permit 10.%d.%d.0/24\n", i+1, i/256, i%256)
		}
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			for b.Loop() {
				r := router{running: frrconf.Parse(text.String()), saved: frrconf.Parse(text.String()), file: savedFile{text: text.String()}}
				r.compare()
			}
		})
	}
}
