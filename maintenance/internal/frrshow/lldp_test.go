package frrshow

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

const ownChassis = `{"local-chassis": [{"chassis": [{"name": [{"value": "leaf1"}]}]}]}`

// lldpd's recorded answers give each neighbour with its chassis, far port and age, or none.
func TestRecordedLLDP(t *testing.T) {
	for file, want := range map[string][]maintenance.Neighbor{
		"json0_none.json": nil,
		"json0_alias.json": {
			{Port: "swp51", Name: "spine1", Chassis: "22:38:84:13:a2:8e", FarPort: "swp1", Age: 2 * time.Second},
			{Port: "swp52", Name: "spine2", Chassis: "7a:a5:b8:ed:26:0d", FarPort: "swp1", Age: 4 * time.Second},
		},
	} {
		t.Run(file, func(t *testing.T) {
			data := testenv.Must(os.ReadFile(filepath.Join(testenv.Corpus(t, "lldpd"), file)))
			got, err := ParseLLDP(string(data), ownChassis)
			if diff := cmp.Diff(maintenance.Neighborhood{Names: []string{"leaf1"}, Neighbors: want}, got); diff != "" || err != nil {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestLLDPOfAnotherShapeIsAnError(t *testing.T) {
	for _, output := range []string{"", "{}", `{"lldp": {"interface": []}}`} {
		t.Run(output, func(t *testing.T) {
			if _, err := ParseLLDP(output, ownChassis); err == nil {
				t.Error("it passes for no neighbours")
			}
		})
	}
}

func TestLLDPIsFilledInFromLivePeersOnPorts(t *testing.T) {
	lldp := maintenance.Neighbor{Port: "swp1", Name: "Spine1.example.net", Chassis: "aa:01"}
	peers := testenv.Must(ParseNeighbors(`{"default": {
		"swp1": {"hostname": "spine1", "bgpState": "Established", "remoteRouterId": "192.0.2.1"},
		"swp2": {"hostname": "spine2", "bgpState": "Established", "remoteRouterId": "192.0.2.2"},
		"swp3": {"hostname": "gone", "bgpState": "Idle"},
		"swp4": {"hostname": "Unknown", "bgpState": "Established"},
		"192.0.2.9": {"hostname": "reflector", "bgpState": "Established"}}}`))
	got := Router{Neighbors: peers}.WithPeers([]maintenance.Neighbor{lldp})
	if diff := cmp.Diff([]maintenance.Neighbor{lldp, {Port: "swp2", Name: "spine2", RouterID: "192.0.2.2"}}, got); diff != "" {
		t.Error(diff)
	}
}
