package frr

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
)

const (
	showVNIs     = "show evpn vni detail json"
	showNextHops = "show evpn next-hops vni all json"
)

// losesRouterMACs matches the releases of FRR whose zebra handles the two halves of a change
// to an EVPN route's best path in the wrong order. It then forgets the router MAC of a leaf
// that is in both the old route and the new, and drops all that it routes there, for good.
// A leaf is safe if it has a bridged VNI of the segment, since bgpd then holds the MAC itself.
var losesRouterMACs = regexp.MustCompile(`^(8\.4(\.[0-4])?|8\.5(\.[0-2])?|9\.0(\.0)?)($|[^.\d])`)

// A vni is an entry of showVNIs in those releases.
type vni struct {
	Number int    `json:"vni"`
	VRF    string `json:"vrf"`
	// The other leaves that have a bridged VNI are under one of these keys, by the release.
	Remote      json.RawMessage `json:"remoteVteps"`
	OlderRemote json.RawMessage `json:"numRemoteVteps"`
}

func (v vni) remoteVTEPs() []string {
	var vteps []string
	for _, list := range []json.RawMessage{v.Remote, v.OlderRemote} {
		if json.Unmarshal(list, &vteps) == nil {
			break
		}
	}
	return vteps
}

// routerMACObstacle names a leaf that the drain would make lose the partner's router MAC, or
// is "". It takes the other leaves to run the same release as this one.
func routerMACObstacle(r router, shown answers) (string, error) {
	version, found := r.running.Find("frr", "version", "*")
	if !found || !losesRouterMACs.MatchString(version.Words[2]) {
		return "", nil
	}
	lists, err := documents[[]vni](shown, showVNIs)
	if err != nil {
		return "", err
	}
	tables, err := documents[map[string]map[string]json.RawMessage](shown, showNextHops)
	if err != nil || len(tables) == 0 {
		return "", err
	}

	vnis := slices.Concat(lists...)
	bridged := map[string][]string{}
	for _, v := range vnis {
		bridged[v.VRF] = append(bridged[v.VRF], v.remoteVTEPs()...)
	}
	for _, v := range vnis {
		for _, key := range slices.Sorted(maps.Keys(tables[0][strconv.Itoa(v.Number)])) {
			leaf, err := netip.ParseAddr(key) // A count is among the addresses.
			if err == nil && !slices.Contains(bridged[v.VRF], leaf.Unmap().String()) {
				return fmt.Sprintf("FRR %s on %s would lose the partner's router MAC in the VRF %s; give that leaf one of this leaf's bridged VNIs in the VRF, or FRR 8.4.5, 8.5.3, 9.0.1 or later on all leaves",
					version.Words[2], leaf.Unmap(), v.VRF), nil
			}
		}
	}
	return "", nil
}
