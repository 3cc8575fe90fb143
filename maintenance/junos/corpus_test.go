package junos

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
)

// A row is one record of expected.json.
type row map[string]any

func (r row) text(key string) string {
	text, _ := r[key].(string)
	return text
}

func (r row) number(key string) int64 {
	number, _ := r[key].(float64)
	return int64(number)
}

func recording(t *testing.T, name string) *element {
	data := testenv.Must(os.ReadFile(filepath.Join(testenv.Corpus(t, "maintenance/junos"), name)))
	return testenv.Must(parseReply(data))
}

// The recording lists each EVPN route under three tables.
func TestRecordedFamiliesCountEachPrefixOnce(t *testing.T) {
	now := m.Snapshot{Unread: map[m.Fact]string{}}
	readPeers(recording(t, "bgp_neighbor_evpn.xml"), nil, &now)
	var got []m.Family
	for _, peer := range now.Peers {
		got = append(got, peer.Families...)
	}
	want := []m.Family{
		{Name: "ipv4 unicast", Up: true, Prefixes: 3},
		{Name: "ipv4 unicast", Up: true, Prefixes: 4},
		{Name: "l2vpn evpn", Up: true, Prefixes: 5},
		{Name: "l2vpn evpn", Up: true, Prefixes: 3},
	}
	if diff := cmp.Diff(want, got); diff != "" || len(now.Unread) > 0 {
		t.Errorf("unread: %v\n%s", now.Unread, diff)
	}
}

func TestRecordedPortsAreReadWhole(t *testing.T) {
	for _, name := range []string{"interfaces_busy.xml", "interfaces_extensive_rates.xml"} {
		t.Run(name, func(t *testing.T) {
			now := m.Snapshot{Unread: map[m.Fact]string{}}
			readPorts(recording(t, name), &now)
			if len(now.Ports) != 2 || len(now.Unread) > 0 {
				t.Errorf("%d ports, unread: %v", len(now.Ports), now.Unread)
			}
		})
	}
}

func TestRecordedPortsGiveBytesAndSpeeds(t *testing.T) {
	cases := map[string]m.Port{
		"interfaces_busy.xml":            {Name: "ge-0/0/0", InBytes: 103273, OutBytes: 970186, Speed: 1e9},
		"interfaces_extensive_rates.xml": {Name: "ge-0/0/47", InBytes: 113437874, OutBytes: 1463153580, Speed: 1e9},
	}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			now := m.Snapshot{Unread: map[m.Fact]string{}}
			readPorts(recording(t, name), &now)
			var got m.Port
			for _, port := range now.Ports {
				if port.Name == want.Name {
					got = m.Port{Name: port.Name, InBytes: port.InBytes, OutBytes: port.OutBytes, Speed: port.Speed}
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAPortNamesItsAggregate(t *testing.T) {
	member := &element{name: "physical-interface", children: []*element{
		{name: "name", text: "et-0/0/1"},
		{name: "oper-status", text: "down"},
		{name: "logical-interface", children: []*element{
			{name: "address-family", children: []*element{{name: "ae-bundle-name", text: "ae1.0"}}},
		}},
	}}
	now := m.Snapshot{Unread: map[m.Fact]string{}}
	readPorts(&element{children: []*element{member}}, &now)
	if diff := cmp.Diff([]m.Port{{Name: "et-0/0/1", LAG: "ae1"}}, now.Ports); diff != "" {
		t.Error(diff)
	}
}

// fromJSON turns Junos's JSON, whose names are those of its XML, into elements.
func fromJSON(name string, data json.RawMessage) *element {
	e := &element{name: name}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(data, &members) // What is no object has no members.
	_ = json.Unmarshal(members["data"], &e.text)
	for child, value := range members {
		var items []json.RawMessage
		_ = json.Unmarshal(value, &items)
		for _, item := range items {
			e.children = append(e.children, fromJSON(child, item))
		}
	}
	return e
}

// The neighbours of an EVPN instance with VXLAN are its remote VTEPs.
func TestRecordedVTEPs(t *testing.T) {
	data := testenv.Must(os.ReadFile(filepath.Join(testenv.Corpus(t, "maintenance/junos"), "evpn_instance_vqfx.json")))
	now := m.Snapshot{Unread: map[m.Fact]string{}}
	readEVPN(fromJSON("", data), &now)
	if !slices.Equal(now.VTEPs, []string{"10.0.0.12"}) || len(now.Segments) > 0 || len(now.Unread) > 0 {
		t.Errorf("got %+v", now)
	}
}

// An expectation is what expected.json says of one recording. Only the fields of the recording's kind are set.
type expectation struct {
	Success                 *bool
	Errors, Warnings, Files []string
	MACs                    *int

	Alarms, Peers, ESI, FPCs, Interfaces              []row
	Engines, Tables, Software, Filesystems, Neighbors []row
}

// notExpected are the fields of a snapshot that expected.json lacks. It has rates, but no counters or speeds.
var notExpected = []string{
	"Unread", "Peers.Prefixes", "Peers.Families",
	"Ports.InPackets", "Ports.OutPackets", "Ports.InBytes", "Ports.OutBytes", "Ports.Speed",
}

func (r row) peer() m.Peer {
	address, _, _ := strings.Cut(r.text("peer-address"), "+")
	return m.Peer{Address: address, Established: r.text("peer-state") == "Established", Flaps: r.number("flap-count")}
}

func (r row) isTrafficPort() bool {
	kind, _, _ := strings.Cut(r.text("name"), "-")
	return slices.Contains([]string{"ge", "xe", "et"}, kind)
}

func (r row) port() m.Port {
	return m.Port{
		Name:   r.text("name"),
		Up:     r.text("oper-status") == "up",
		Flaps:  r.number("carrier-transitions"),
		Errors: r.number("input-errors") + r.number("output-errors"),
		Drops:  r.number("input-drops") + r.number("output-drops"),
	}
}

// Each recording is read as expected.json says, and a recording that it says nothing of fails.
func TestRecordedReplies(t *testing.T) {
	dir := testenv.Corpus(t, "maintenance/junos")
	var expected map[string]expectation
	if err := json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(dir, "expected.json"))), &expected); err != nil {
		t.Fatal(err)
	}
	for _, path := range testenv.Must(filepath.Glob(filepath.Join(dir, "*.xml"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			reply := recording(t, filepath.Base(path))
			facts := expected[filepath.Base(path)]
			got := m.Snapshot{Unread: map[m.Fact]string{}}
			var want m.Snapshot
			ignore := slices.Clone(notExpected)
			switch {
			case facts.Success != nil:
				v := judge(reply)
				succeeded := failure(reply) == ""
				if succeeded != *facts.Success || !slices.Equal(v.errors, facts.Errors) || !slices.Equal(v.warnings, facts.Warnings) {
					t.Errorf("got %+v", v)
				}
			case facts.Alarms != nil:
				readAlarms(reply, &got)
				for _, r := range facts.Alarms {
					want.Alarms = append(want.Alarms, r.text("alarm-class")+": "+r.text("alarm-description"))
				}
			case facts.Peers != nil:
				readPeers(reply, nil, &got)
				for _, r := range facts.Peers {
					want.Peers = append(want.Peers, r.peer())
				}
			case facts.ESI != nil:
				readSegments(reply, &got)
				want.Segments = []m.Attachment{{ID: facts.ESI[0].text("evpn-esi-value"), Port: facts.ESI[0].text("evpn-esi-local-intf-name"), Up: true}}
			case facts.FPCs != nil:
				readFPCs(reply, &got)
				readPICs(reply, &got)
				for i, fpc := range reply.all("fpc") {
					if r := facts.FPCs[i]; fpc.at("cpu-total") != nil || r["memory-heap-utilization"] != nil {
						want.Load = append(want.Load, m.Load{Name: fmt.Sprint("FPC ", r["slot"]), Memory: int(r.number("memory-heap-utilization"))})
					}
				}
				ignore = append(ignore, "Load.CPU")
			case facts.Engines != nil:
				readEngines(reply, &got)
				for _, r := range facts.Engines {
					want.Load = append(want.Load, m.Load{Name: fmt.Sprint("re", r["slot"]), CPU: 100 - int(r.number("cpu-idle"))})
				}
				ignore = append(ignore, "Load.Memory", "Boot")
				if got.Boot == "" {
					t.Error("no boot identity")
				}
			case facts.Interfaces != nil:
				readPorts(reply, &got)
				for _, r := range facts.Interfaces {
					if r.isTrafficPort() {
						want.Ports = append(want.Ports, r.port())
					}
				}
			case facts.Software != nil:
				readVersion(reply, &got)
				want.Model = facts.Software[0].text("model")
				want.Version = facts.Software[0].text("junos_version")
				if want.Version == "" {
					want.Version = facts.Software[0].text("version_in_comment")
				}
			case facts.Tables != nil:
				tables := reply.all("route-table")
				if len(tables) != len(facts.Tables) {
					t.Fatalf("got %d tables, want %d", len(tables), len(facts.Tables))
				}
				for i, table := range tables {
					if count, _ := table.number("active-route-count"); count != facts.Tables[i].number("active-route-count") {
						t.Errorf("table %d differs", i)
					}
				}
			case facts.Filesystems != nil:
				if free := freeMB(reply, "/"); free != facts.Filesystems[0].number("available-blocks")/2048 {
					t.Errorf("%d MB free", free)
				}
			case facts.MACs != nil:
				want.MACs = *facts.MACs
				readMACs(reply, &got)
				if len(got.Unread) > 0 {
					t.Errorf("unread: %v", got.Unread)
				}
			case facts.Files != nil:
				readCores(reply, &got)
				want.Cores = facts.Files
			case facts.Neighbors != nil:
				if heard := readLLDP(reply); len(heard) != len(facts.Neighbors) {
					t.Errorf("got %d neighbours, want %d", len(heard), len(facts.Neighbors))
				}
			default:
				t.Error("expected.json says nothing of this recording")
			}
			isIgnored := func(p cmp.Path) bool { return slices.Contains(ignore, p.String()) }
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.FilterPath(isIgnored, cmp.Ignore())); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(nest("rpc-reply configuration protocols bgp group name", "a") + rpcError("error", "no")))
	f.Add([]byte(secretConfig()))
	f.Fuzz(func(t *testing.T, data []byte) {
		reply, err := parseReply(data)
		if (reply == nil) == (err == nil) {
			t.Fatalf("got %v and %v", reply, err)
		}
		failure(reply)
		maskMessages(reply, newImage.URL)
		now := &m.Snapshot{Unread: map[m.Fact]string{}}
		for _, read := range []func(*element, *m.Snapshot){
			readVersion, readEngines, readFPCs, readPICs, readCores, readAlarms, readPorts,
			readDrops, readOwn, readRoutes, readPIM, readMACs, readLAGs, readEVPN,
		} {
			read(reply, now)
		}
		config := flatten(reply.first("configuration"), isActive)
		readPeers(reply, config, now)
		addUnreportedSegments(config, readLinks(reply), now)
		singleHomed(config, readLinks(reply))
		r, _ := readRecord(config)
		runningConfig(config, r)
	})
}

func TestAReplyPastItsLimitsIsRefused(t *testing.T) {
	for _, c := range []struct{ name, want, reply string }{
		{"too deep", "deeper than the limit", strings.Repeat("<a>", maxDepth+1)},
		{"too many elements", "attributes than the limit", "<r>" + strings.Repeat(`<a b=""/>`, maxElements/2) + "</r>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := parseReply([]byte(c.reply)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}
