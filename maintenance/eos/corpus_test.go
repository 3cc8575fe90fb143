package eos

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/driverkit"
)

// replies answers each command from a text, and rejects any other.
type replies map[string]string

func (r replies) Run(_ context.Context, command string) (driverkit.Reply, error) {
	text, known := r[strings.TrimSuffix(command, " | json")]
	if !known {
		return driverkit.Reply{Rejection: "% Invalid input"}, nil
	}
	return driverkit.Reply{Text: text}, nil
}

func (replies) Answer(context.Context, string) (driverkit.Reply, error) {
	return driverkit.Reply{}, errors.ErrUnsupported
}

func (replies) Configure(context.Context, ...string) (driverkit.Reply, error) {
	return driverkit.Reply{}, errors.ErrUnsupported
}

func (r replies) session() session { return session{terminal: r, ctx: context.Background()} }

func recording(t *testing.T, name string) string {
	return string(testenv.Must(os.ReadFile(testenv.Corpus(t, "eos/"+name))))
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

var recordedFabric = []string{"exit01", "exit02", "leaf01", "leaf02", "leaf03", "leaf04", "spine01", "spine02"}

// recordedSwitch has the switch's recordings, and stand-ins for what was not recorded.
func recordedSwitch(t *testing.T, name string) session {
	r := replies{"show running-config": "end", "show startup-config": "end", "show hostname": `{"fqdn": "` + name + `"}`}
	for _, path := range testenv.Must(filepath.Glob(testenv.Corpus(t, "eos/fabric/"+name) + "/*.json")) {
		file := filepath.Base(path)
		command := strings.ReplaceAll(strings.TrimSuffix(file, ".json"), "_", " ")
		r[command] = recording(t, "fabric/"+name+"/"+file)
	}
	return r.session()
}

// In the recorded fabric, each switch that LLDP hears on a port hears the first one back.
func TestRecordedFabricsLinks(t *testing.T) {
	type end struct{ device, port string }
	far := map[end]end{}
	for _, name := range recordedFabric {
		for _, n := range testenv.Must(recordedSwitch(t, name).neighbors()).Neighbors {
			if strings.HasPrefix(n.Port, "Ethernet") {
				far[end{name, n.Port}] = end{n.Name, n.FarPort}
			}
			if n.Name == "spine02" {
				expectEqual(t, "the chassis of spine02", n.Chassis, "44:38:39:fa:78:46")
			}
		}
	}
	links := map[string]int{}
	for near, heard := range far {
		isRecorded := slices.Contains(recordedFabric, heard.device)
		if isRecorded && far[heard] != near {
			t.Errorf("%v hears %v, which hears %v", near, heard, far[heard])
		}
		if !isRecorded || near.device < heard.device {
			links[strings.TrimRight(heard.device, "0123456789")]++
		}
	}
	expectEqual(t, "links by their far end", links, map[string]int{"spine": 12, "leaf": 4, "dcedge": 2})
}

// A snapshot holds what was recorded and lists the rest as unread. Both leaves of a pair name an MLAG alike.
func TestRecordedFabricsSnapshots(t *testing.T) {
	holders := map[string]string{}
	for _, name := range recordedFabric {
		s := testenv.Must(recordedSwitch(t, name).observe())
		expectEqual(t, name, []string{s.Version, s.Model, s.Starting}, []string{"4.23.5M", "vEOS", ""})
		for _, fact := range []maintenance.Fact{maintenance.FactPorts, maintenance.FactSegments, maintenance.FactSingleHomed} {
			expectEqual(t, name+"'s unread "+string(fact), s.Unread[fact], "")
		}
		if s.Unread[maintenance.FactDrain] == "" || s.Unread[maintenance.FactRoutes] == "" {
			t.Errorf("%s: what was not recorded must be unread: %v", name, s.Unread)
		}
		for _, segment := range s.Segments {
			if segment.Up {
				holders[segment.ID] += name + " "
			}
		}
		if name != "leaf01" {
			continue
		}
		want := maintenance.Port{
			Name: "Ethernet3", Up: true, LAG: "Port-Channel3", Flaps: 4,
			InPackets: 76127, OutPackets: 2424782, InBytes: 9696546, OutBytes: 308173546,
		}
		expectEqual(t, "ports", len(s.Ports), 6)
		expectEqual(t, "a port", s.Ports[2], want)
		expectEqual(t, "single-homed", s.SingleHomed, nil)
		expectEqual(t, "times", []int64{s.Time.Unix(), s.Skew.Milliseconds()}, []int64{1623025184, 1137})
		expectEqual(t, "the peer's health", testenv.Must(recordedSwitch(t, name).readMLAG()).checkPeer(), nil)
	}
	pairs := map[string]int{}
	for _, names := range holders {
		pairs[names]++
	}
	expectEqual(t, "segments by pair", pairs, map[string]int{"leaf01 leaf02 ": 2, "leaf03 leaf04 ": 2})
}

// NAPALM's reading of the same recording is an independent answer.
func TestCountersAgreeWithNAPALM(t *testing.T) {
	var napalm map[string]map[string]int64
	if err := json.Unmarshal([]byte(recording(t, "napalm_expected_counters.json")), &napalm); err != nil {
		t.Fatal(err)
	}
	c := napalm["Ethernet1"]
	want := maintenance.Port{
		Name: "Ethernet1", LAG: "Port-Channel1", Speed: 10e9, Flaps: 2,
		InPackets:  c["rx_unicast_packets"] + c["rx_multicast_packets"] + c["rx_broadcast_packets"],
		OutPackets: c["tx_unicast_packets"] + c["tx_multicast_packets"] + c["tx_broadcast_packets"],
		InBytes:    c["rx_octets"],
		OutBytes:   c["tx_octets"],
		Errors:     c["rx_errors"] + c["tx_errors"],
		Drops:      c["rx_discards"] + c["tx_discards"],
	}
	all := testenv.Must(replies{"show interfaces": recording(t, "show_interfaces.json")}.session().readInterfaces())
	var s maintenance.Snapshot
	expectEqual(t, "the error", all.addPorts(&s), nil)
	expectEqual(t, "ports", s.Ports, []maintenance.Port{want})
	expectEqual(t, "a peer's port", portOf("1.1.1.0", all.subnets()), "Port-Channel1.20")
}

var withBGP = config{{"router bgp 65001"}}

func TestPeersAgreeWithNAPALM(t *testing.T) {
	var napalm map[string]struct {
		Peers map[string]struct {
			IsUp     bool `json:"is_up"`
			Families map[string]struct {
				Received int `json:"received_prefixes"`
			} `json:"address_family"`
		}
	}
	if err := json.Unmarshal([]byte(recording(t, "napalm_expected_bgp.json")), &napalm); err != nil {
		t.Fatal(err)
	}
	s := replies{
		"show ip bgp neighbors vrf all": recording(t, "show_ip_bgp_neighbors_vrf_all.json"),
		"show ipv6 bgp peers vrf all":   recording(t, "show_ipv6_bgp_peers_vrf_all.json"),
	}.session()
	peers, _, err := s.readPeers(withBGP, nil)
	expectEqual(t, "the error", err, nil)

	// The recording of IPv6 is of another switch than NAPALM's reading, with unnumbered sessions.
	var unnumbered []string
	for _, peer := range peers {
		want, known := napalm["global"].Peers[peer.Address]
		if !known {
			unnumbered = append(unnumbered, peer.Address+" on "+peer.Port)
			continue
		}
		expectEqual(t, peer.Address+" is up", peer.Established, want.IsUp)
		expectEqual(t, peer.Address+"'s prefixes", peer.Prefixes, want.Families["ipv4"].Received+want.Families["ipv6"].Received)
	}
	expectEqual(t, "peers", len(peers), 5)
	expectEqual(t, "unnumbered", unnumbered, []string{"Ethernet1 on Ethernet1", "Ethernet2 on Ethernet2", "Ethernet3 on Ethernet3"})
	expectEqual(t, "families", peers[0].Families, []maintenance.Family{{Name: "ipv4 unicast", Up: true, Prefixes: 3}})
}

func TestRecordedSummariesShowWhetherBGPIsQuiesced(t *testing.T) {
	none := recording(t, "show_ip_bgp_summary_nobgp.json")
	v4 := recording(t, "show_ip_bgp_summary_vrf_all.json")
	v6 := recording(t, "show_ipv6_bgp_summary_vrf_all.json")
	quiesced := strings.NewReplacer("false", "true").Replace
	for _, c := range []struct {
		name, v4, v6 string
		want         maintenance.DrainState
	}{
		{"no session is quiesced", v4, none, maintenance.DrainPartial},
		{"only IPv4 is quiesced", quiesced(v4), v6, maintenance.DrainPartial},
		{"both families are quiesced", quiesced(v4), quiesced(v6), maintenance.DrainFull},
		{"there are no sessions", recording(t, "show_ip_bgp_summary_nopeers.json"), none, maintenance.DrainFull},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := replies{
				"show maintenance":              recording(t, "anta/show_maintenance__failure-onboot-maintenance.json"),
				"show ip bgp summary vrf all":   c.v4,
				"show ipv6 bgp summary vrf all": c.v6,
			}.session()
			drained := append(config{quiesce}, withBGP...)
			var o observation
			expectEqual(t, "the error", s.addDrain(&o, configs{running: drained, startup: drained}, flash{}), nil)
			expectEqual(t, "the drain", o.Drain, c.want)
		})
	}
}

// Only the unit System makes a drain. Any other unit that is quiesced means that the switch carries no transit.
func TestRecordedMaintenance(t *testing.T) {
	for name, want := range map[string]string{
		"success-no-maintenance-configured":                "none",
		"success-maintenance-configured-but-not-enabled":   "none",
		"success-multiple-units-but-not-enabled":           "none",
		"failure-maintenance-enabled":                      "none the maintenance unit mlag is quiesced",
		"failure-multiple-reasons":                         "partial the maintenance unit mlag is quiesced",
		"failure-entering-maintenance-interface-violation": "partial",
		"failure-onboot-maintenance":                       "partial on-boot maintenance is running",
	} {
		t.Run(name, func(t *testing.T) {
			s := replies{"show maintenance": recording(t, "anta/show_maintenance__"+name+".json")}.session()
			var o observation
			expectEqual(t, name, s.addDrain(&o, configs{}, flash{}), nil)
			expectEqual(t, name, strings.TrimSpace(string(o.Drain)+" "+o.NoTransit+o.Starting), want)
		})
	}
}

// A LAG's members and active members are counted without those of the MLAG peer.
func TestRecordedLAGs(t *testing.T) {
	two := []maintenance.LAG{{Name: "Port-Channel1", Members: 2, Active: 2}, {Name: "Port-Channel5", Members: 2, Active: 1}}
	for name, want := range map[string][]maintenance.LAG{
		"success":                               {{Name: "Port-Channel42"}},
		"failure":                               {{Name: "Port-Channel42", Members: 1}},
		"success-ignored-interface":             two,
		"success-ignored-all-interface":         two,
		"success-specified-interface":           two,
		"failure-specified-interface-not-found": two,
	} {
		t.Run(name, func(t *testing.T) {
			s := replies{"show port-channel": recording(t, "anta/show_port-channel__"+name+".json")}.session()
			expectEqual(t, name, testenv.Must(s.readLAGs()), want)
		})
	}
}

// The folder minidump, which a healthy switch has too, is no core dump.
func TestRecordedCores(t *testing.T) {
	for name, want := range map[string]int{
		"success-with-minidump": 0, "success-without-minidump": 0, "failure-with-minidump": 2, "failure-without-minidump": 2,
	} {
		t.Run(name, func(t *testing.T) {
			s := replies{"show system coredump": recording(t, "anta/show_system_coredump__"+name+".json")}.session()
			expectEqual(t, name, len(testenv.Must(s.readCores())), want)
		})
	}
}

// The release, load, alarms, free space and boot image are read from recordings, and a container is refused.
func TestRecordedSystems(t *testing.T) {
	var wrapped struct{ Result json.RawMessage }
	if err := json.Unmarshal([]byte(recording(t, "show_boot-config.json")), &wrapped); err != nil {
		t.Fatal(err)
	}
	r := replies{
		"show version":            recording(t, "show_version_7010t.json"),
		"show processes top once": recording(t, "show_processes_top_once.txt"),
		"dir flash:":              recording(t, "dir.txt"),
		"show boot-config":        string(wrapped.Result),
	}
	for _, subject := range []string{"cooling", "power", "temperature"} {
		r["show system environment "+subject] = recording(t, "show_system_environment_"+subject+".json")
	}
	s := r.session()
	sys := testenv.Must(s.readSystem())
	f := testenv.Must(s.readFlash())
	expectEqual(t, "the release", sys.release(), "4.20.7M")
	expectEqual(t, "the load", testenv.Must(s.readLoad(sys)), []maintenance.Load{{Name: "supervisor", CPU: 4, Memory: 33}})
	expectEqual(t, "alarms", testenv.Must(s.readAlarms(sys)), []string{"Minor: power supply 2 is in the state powerLoss"})
	expectEqual(t, "free space", f.free, 3029774336)
	expectEqual(t, "the boot image", testenv.Must(s.readBoot(sys, f)).image, "EOS.swi")

	r["show version"] = recording(t, "show_version_ceos430.json")
	sys = testenv.Must(s.readSystem())
	expectEqual(t, "an engineering build", sys.release(), "4.30.0F")
	expectEqual(t, "a container is refused", errors.Is(s.checkHardware(sys), maintenance.ErrRefused), true)
}
