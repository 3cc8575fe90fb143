package frr

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/maintenance"
)

const (
	// routesScript prints the number of learnt routes in the kernel, and the ports that they use.
	routesScript = `r=$(ip -o -4 route show table all && ip -o -6 route show table all) &&
printf '%s\n' "$r" | awk '/ proto (bgp|isis|ospf|18[678]) / {n++; for (i = 1; i < NF; i++) if ($i == "dev") used[$(i+1)]} END {print n+0; for (p in used) print p}'`

	// bridgeScript prints the number of MAC addresses that the bridges have learnt, and the
	// tunnel ends that the kernel sends to.
	bridgeScript = `f=$(bridge fdb show) &&
printf '%s\n' "$f" | awk '/ master / && !/permanent/ {n++} {for (i = 1; i < NF; i++) if ($i == "dst") used[$(i+1)]} END {print n+0; for (v in used) print v}'`
)

// parseCountAndNames reads the output of routesScript or bridgeScript.
func parseCountAndNames(c command) (int, []string, error) {
	if err := c.err(); err != nil {
		return 0, nil, err
	}
	first, rest, _ := strings.Cut(c.output, "\n")
	n, err := strconv.Atoi(first)
	if err != nil {
		return 0, nil, fmt.Errorf("the switch answered %q", excerpt(c.output))
	}
	return n, strings.Fields(rest), nil
}

// remoteVTEPs leaves out the multicast groups that a tunnel floods to.
func remoteVTEPs(destinations []string) []string {
	var vteps []string
	for _, destination := range destinations {
		address, err := netip.ParseAddr(destination)
		if err == nil && !address.IsMulticast() && !address.IsUnspecified() {
			vteps = append(vteps, address.String())
		}
	}
	slices.Sort(vteps)
	return vteps
}

// A protocolQuery asks FRR about the protocols that only some switches run. A command
// has no script where the configuration shows that there is nothing to read.
type protocolQuery struct {
	evpn, segments, pim, neighbors command
}

func newProtocolQuery(r router) *protocolQuery {
	q := new(protocolQuery)
	for _, s := range r.running {
		switch {
		case s.Family() == "l2vpn evpn", s.Is("bgp", "default", "l2vpn-evpn"):
			q.evpn.script = vtysh("show bgp l2vpn evpn statistics json")
		case s.Is("evpn", "mh", "es-id"):
			q.segments.script = showScript([]string{showSegments, showEVPN})
		case s.Is("ip", "pim") && r.runs("pimd"):
			q.pim.script = vtysh("show ip pim vrf all neighbor json")
		}
	}

	var shows []string
	for _, protocol := range r.igps() {
		shows = append(shows, protocol.shows...)
	}
	if r.usesBFD() {
		shows = append(shows, bfdPeers, bfdCounters)
	}
	if len(shows) > 0 {
		q.neighbors.script = showScript(shows)
	}
	return q
}

func (q *protocolQuery) commands() []*command {
	return slices.DeleteFunc([]*command{&q.evpn, &q.segments, &q.pim, &q.neighbors}, func(c *command) bool { return c.script == "" })
}

// decode leaves the value empty for a command that was not needed.
func decode[T any](c command) (T, error) {
	var value T
	if c.script == "" {
		return value, nil
	}
	if err := c.err(); err != nil {
		return value, fmt.Errorf("vtysh: %w", err)
	}
	if err := json.Unmarshal([]byte(c.output), &value); err != nil {
		return value, fmt.Errorf("vtysh answered %q", excerpt(c.output))
	}
	return value, nil
}

// evpnRoutes counts routes and not their paths, which halve while a neighbour reboots.
func (q *protocolQuery) evpnRoutes() (int, error) {
	type table struct {
		Prefixes int `json:"totalPrefixes"`
	}
	families, err := decode[map[string][]table](q.evpn)
	routes := 0
	for _, t := range families["l2VpnEvpn"] {
		routes += t.Prefixes
	}
	return routes, err
}

func (q *protocolQuery) attachments(all links) ([]maintenance.Attachment, error) {
	if q.segments.script == "" {
		return nil, nil
	}
	segments, err := localSegments(splitAnswers(q.segments.output))
	var attachments []maintenance.Attachment
	for _, s := range segments {
		attachments = append(attachments, s.attachment(all))
	}
	return attachments, err
}

// heldDown says why FRR keeps the segments down, or is "".
func (q *protocolQuery) heldDown() (string, error) {
	if q.segments.script == "" {
		return "", nil
	}
	return segmentsHeldDown(splitAnswers(q.segments.output))
}

func (q *protocolQuery) pimNeighbors() (int, error) {
	type byAddress map[string]json.RawMessage
	type byInterface map[string]byAddress
	vrfs, err := decode[map[string]byInterface](q.pim)
	total := 0
	for _, interfaces := range vrfs {
		for _, neighbors := range interfaces {
			total += len(neighbors)
		}
	}
	return total, err
}
