package cumulus

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/frrshow"
)

// The recordings are of NCLU on 3.7.9, which passes on what clagctl, lldpd, vtysh and
// decode-syseeprom print.
func recording(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Corpus(t, "cumulus"), "fabric", "leaf01", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(partitions{}, partition{}, record{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Each of clagd's bonds is a segment, named by the pair's system MAC and the bond's ID.
func TestRecordedMLAG(t *testing.T) {
	m := testenv.Must(parseMLAG(recording(t, "net_show_clag.json")))
	expectEqual(t, "segments", m.segments(), []maintenance.Attachment{
		{ID: "mlag-44:39:39:ff:40:94-1", Port: "bond01", Up: true},
		{ID: "mlag-44:39:39:ff:40:94-2", Port: "bond02", Up: true},
	})
	expectEqual(t, "serving", m.serving(nil), []string{"bond01", "bond02"})
	expectEqual(t, "alone", len(m.alone(nil)), 0)
	expectEqual(t, "peer link", m.peerLink(), "peerlink")
	expectEqual(t, "role", m.Status.Role, "primary")
}

// The version comes from lsb-release, and the model from the EEPROM.
func TestRecordedSystem(t *testing.T) {
	var system struct {
		Release string          `json:"lsb-release"`
		EEPROM  json.RawMessage `json:"eeprom"`
	}
	if err := json.Unmarshal([]byte(recording(t, "net_show_system.json")), &system); err != nil {
		t.Fatal(err)
	}
	expectEqual(t, "version", testenv.Must(parseVersion(system.Release)), "3.7.9")
	expectEqual(t, "model", testenv.Must(parseModel(string(system.EEPROM))), virtualModel)
}

// Each established session has its prefixes, and the host name that the peer announces.
func TestRecordedPeers(t *testing.T) {
	router := frrshow.Router{Neighbors: testenv.Must(frrshow.ParseNeighbors(recording(t, "net_show_bgp_vrf_all_neighbor.json")))}
	established := map[string]string{}
	for _, peer := range router.Peers() {
		if peer.Established && peer.Prefixes > 0 {
			established[peer.Address] = peer.Host
		}
	}
	expectEqual(t, "peers", established, map[string]string{"swp1": "spine01", "swp2": "spine02"})
}

// lldpd gives each port its neighbour and that neighbour's port.
func TestRecordedNeighbors(t *testing.T) {
	const chassis = `{"local-chassis": [{"chassis": [{"name": [{"value": "leaf01"}]}]}]}`
	heard := map[string]string{}
	for _, n := range testenv.Must(frrshow.ParseLLDP(recording(t, "net_show_lldp.json"), chassis)).Neighbors {
		heard[n.Port] = n.Name + ":" + n.FarPort
	}
	expectEqual(t, "neighbours", heard, map[string]string{
		"swp1": "spine01:swp1", "swp2": "spine02:swp1", "swp3": "leaf02:swp3", "swp4": "leaf02:swp4",
	})
}
