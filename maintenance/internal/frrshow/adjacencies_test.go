package frrshow

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/frrconf"
)

// These answers have the shape of FRR 8.4's, in states that the lab's designs do not reach.
var unsettledAnswers = Answers{
	ospfInterfaces: `{"default":{"vrfName":"default","interfaces":{
		"swp1":{"ospfEnabled":true,"state":"DROther"},"swp2":{"ospfEnabled":true,"state":"Waiting"},"lo":{"ospfEnabled":true}}}}`,
	ospfNeighbors: `{"default":{"vrfName":"default","neighbors":{
		"1.1.1.1":[{"nbrState":"2-Way/DROther","ifaceName":"swp1:10.0.0.0"},{"nbrState":"2-Way/DROther","ifaceName":"swp2:10.1.0.0"}],
		"1.1.1.2":[{"nbrState":"ExStart/DR","ifaceName":"swp1:10.0.0.0"}]}}}`,
	ospf6Interfaces: `{"swp1":{"attachedToArea":true},"lo":{"attachedToArea":true}} {"swp2":{"attachedToArea":true}}`,
	ospf6Neighbors:  `{"neighbors":[]} {"neighbors":[{"neighborId":"1.1.1.1","state":"Loading","interfaceName":"swp2"}]}`,
	isisNeighbors: `Area A:
 spine1
    Interface: swp1, Level: 1, State: Initializing, Expires in 9s

 spine1
    Interface: swp1, Level: 2, State: Up, Expires in 9s
`,
	isisHostNames:  "Level  System ID      Dynamic Hostname\n2      0000.0000.0003 spine1\n",
	isisInterfaces: "  Interface: swp1, State: Up, Active, Circuit Id: 0x2\n  Interface: swp2, State: Up, Passive, Circuit Id: 0x3\n",
	bfdPeers: `[{"peer":"10.0.0.1","vrf":"default","status":"down"},{"peer":"10.0.0.7","status":"shutdown"},
		{"peer":"10.1.0.1","vrf":"RED","interface":"swp2","status":"up"}]`,
	ShowBFDCounters: `[{"peer":"10.1.0.1","vrf":"RED","interface":"swp2","session-down":3}]`,
}

func TestOnlyASettledAdjacencyIsUp(t *testing.T) {
	r := routerWith("router ospf\nexit\nrouter ospf6\nexit\nrouter isis A")
	want := []maintenance.Adjacency{
		{Protocol: "ospf", Neighbor: "1.1.1.1", Port: "swp1", Up: true},
		{Protocol: "ospf", Neighbor: "1.1.1.2", Port: "swp1"},
		{Protocol: "ospf", Neighbor: "1.1.1.1", Port: "swp2"},
		{Protocol: "ospf6", Port: "swp1"},
		{Protocol: "ospf6", Neighbor: "1.1.1.1", Port: "swp2"},
		{Protocol: "isis", Neighbor: "0000.0000.0003", Port: "swp1"},
	}
	expectEqual(t, want, testenv.Must(r.Adjacencies()))

	t.Run("a daemon that does not answer leaves them unread", func(t *testing.T) {
		r.Shown = Answers{ospfInterfaces: "ospfd is not running\n"}
		if _, err := r.Adjacencies(); err == nil {
			t.Error("they pass for none")
		}
	})
}

// A BFD session has its port, VRF and flaps. One that the operator has shut down is left out.
func TestBFDSessions(t *testing.T) {
	r := routerWith("bfd\n peer 10.0.0.1")
	r.Daemons = []string{"bfdd"}
	want := []maintenance.BFDSession{{Peer: "10.0.0.1", Port: "swp1"}, {Peer: "10.1.0.1 in RED", Port: "swp2", Up: true, Flaps: 3}}
	expectEqual(t, want, testenv.Must(r.BFD()))
}

const routedInterfaces = `[{"ifname":"lo","link_type":"loopback"},
{"ifname":"swp1","link_type":"ether","addr_info":[{"local":"10.0.0.0","prefixlen":31}]},
{"ifname":"swp2","link_type":"ether","addr_info":[{"local":"10.1.0.0","prefixlen":31}]}]`

func routerWith(config string) Router {
	return Router{Running: frrconf.Parse(config), Shown: unsettledAnswers, Interfaces: testenv.Must(ParseInterfaces(routedInterfaces))}
}

func expectEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
