package junos

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/maintenance/driverkit"
)

// A policy that is on the device is never changed, since it is recorded as a whole.
// A policy with other statements therefore needs another name.
const (
	policyPrefix   = "DAYTWO-"
	prependPrefix  = policyPrefix + "PREPEND-"
	overlayPolicy  = policyPrefix + "OVERLAY"
	withdrawPolicy = policyPrefix + "WITHDRAW"
)

// An export is a BGP group, or a neighbour with a chain of its own. No chain is
// given to a neighbour that has none, since that would reset its session.
type export struct {
	path       []string
	policy     string
	asn        string // what the policy prepends; empty on iBGP
	withdraw   string // a second policy, on a gateway's EVPN sessions
	applyToVPN bool
}

var plainWord = regexp.MustCompile(`^[\w.:/+-]+$`)

func isNotPlain(word string) bool { return !plainWord.MatchString(word) }

func isOurs(policy string) bool { return strings.HasPrefix(policy, policyPrefix) }

// refuseOtherRouting refuses what would go on attracting traffic, whatever BGP exports.
func refuseOtherRouting(t tree) error {
	igps := []struct{ protocol, name string }{{"ospf", "OSPF"}, {"ospf3", "OSPFv3"}, {"isis", "IS-IS"}}
	for _, igp := range igps {
		if running := t.running(igp.protocol); len(running) > 0 {
			return driverkit.Refusef("the driver cannot drain %s, which runs in the instance %s", igp.name, running[0].name)
		}
	}
	for _, words := range t.below("interfaces") {
		if slices.Contains(words, "vrrp-group") || slices.Contains(words, "vrrp-inet6-group") {
			return driverkit.Refusef("the driver cannot drain the VRRP gateway on %s", words[0])
		}
	}
	return nil
}

// findExports lists every place whose export chain the drain changes.
func findExports(t tree, gateway bool) ([]export, error) {
	if err := refuseOtherRouting(t); err != nil {
		return nil, err
	}
	var exports []export
	globalAS := t.value("routing-options", "autonomous-system", "as-number")
	for _, i := range t.instances() {
		statements := t.below(i.path...)
		bgp := statements.below("protocols", "bgp")
		instanceAS := statements.value("routing-options", "autonomous-system", "as-number")
		for _, name := range bgp.values("group") {
			own := bgp.below("group", name)
			group := bgpGroup{
				name: name,
				path: slices.Concat(i.path, []string{"protocols", "bgp", "group", name}),
				own:  own,
				bgp:  bgp,
				asn:  cmp.Or(localAS(own), localAS(bgp), instanceAS, globalAS),
			}
			found, err := group.exports(gateway)
			if err != nil {
				return nil, err
			}
			exports = append(exports, found...)
		}
	}
	inUnderlay := func(e export) bool { return e.asn != "" && e.path[0] == "protocols" }
	if !slices.ContainsFunc(exports, inUnderlay) {
		return nil, driverkit.Refusef("an underlay with no eBGP group is not supported")
	}
	return exports, nil
}

func localAS(t tree) string { return t.value("local-as", "as-number") }

type bgpGroup struct {
	name string
	path []string
	own  tree   // the statements below the group
	bgp  tree   // the statements below its instance's "protocols bgp"
	asn  string // the AS of a neighbour that has no local-as
}

// applies reports whether the group has a statement, or inherits it.
func (g bgpGroup) applies(words ...string) bool { return g.own.has(words...) || g.bgp.has(words...) }

// appliesToAny also counts a statement that only one neighbour has.
func (g bgpGroup) appliesToAny(words ...string) bool {
	onNeighbor := func(address string) bool { return g.neighbor(address).has(words...) }
	return g.applies(words...) || slices.ContainsFunc(g.own.values("neighbor"), onNeighbor)
}

// appliesToAll reports whether every session has a statement, wherever it is set.
func (g bgpGroup) appliesToAll(words ...string) bool {
	if g.applies(words...) {
		return true
	}
	neighbors := g.own.values("neighbor")
	lacks := func(address string) bool { return !g.neighbor(address).has(words...) }
	return len(neighbors) > 0 && !g.isDynamic() && !slices.ContainsFunc(neighbors, lacks)
}

// isDynamic reports whether the group takes sessions from neighbours that it does not list.
func (g bgpGroup) isDynamic() bool { return g.own.has("allow") || g.own.has("dynamic-neighbor") }

func (g bgpGroup) neighbor(address string) tree { return g.own.below("neighbor", address) }

func (g bgpGroup) neighborPath(address string) []string {
	return slices.Concat(g.path, []string{"neighbor", address})
}

// exports gives the group's export, and those of its neighbours that have a chain.
func (g bgpGroup) exports(gateway bool) ([]export, error) {
	withdraw := ""
	if gateway && g.appliesToAny("family", "evpn") {
		withdraw = withdrawPolicy
	}
	switch {
	case g.own.value("type") != "internal":
		return g.externalExports(withdraw)
	case withdraw != "":
		return g.overlayExports()
	}
	return nil, nil
}

// externalExports prepends each session's own AS. Another, such as one that the overlay
// shares, would make other switches drop the routes as a loop.
func (g bgpGroup) externalExports(withdraw string) ([]export, error) {
	var exports []export
	var sharing []string // the AS of each session that uses the group's chain
	if g.isDynamic() {
		sharing = append(sharing, g.asn)
	}
	for _, address := range g.own.values("neighbor") {
		neighbor := g.neighbor(address)
		asn := cmp.Or(localAS(neighbor), g.asn)
		if neighbor.has("export") {
			exports = append(exports, export{path: g.neighborPath(address), asn: asn})
		} else {
			sharing = append(sharing, asn)
		}
	}
	slices.Sort(sharing)
	sharing = slices.Compact(sharing)
	switch {
	case len(sharing) > 1:
		return nil, driverkit.Refusef("the neighbours of the BGP group %s have the local AS numbers %q but one export chain; "+
			"give them groups or export statements of their own", g.name, sharing)
	case len(sharing) == 1:
		exports = slices.Insert(exports, 0, export{path: g.path, asn: sharing[0]})
	case g.asn != "":
		exports = slices.Insert(exports, 0, export{path: g.path, asn: g.asn})
	}
	for i, e := range exports {
		if e.asn == "" {
			return nil, driverkit.Refusef("the BGP group %s has no AS number", g.name)
		}
		exports[i].policy = prependPrefix + e.asn
		exports[i].withdraw = withdraw
	}
	return exports, nil
}

// overlayExports gives the exports of a gateway's iBGP EVPN group. Export policies see the
// device's own EVPN routes only on a reflector, or with vpn-apply-export.
func (g bgpGroup) overlayExports() ([]export, error) {
	bypassed := !g.applies("vpn-apply-export") && !g.appliesToAll("cluster")
	exports := []export{{path: g.path, policy: overlayPolicy, withdraw: withdrawPolicy, applyToVPN: bypassed}}
	hasIdleFilter := g.applies("export")
	for _, address := range g.own.values("neighbor") {
		neighbor := g.neighbor(address)
		if !neighbor.has("export") {
			continue
		}
		exports = append(exports, export{path: g.neighborPath(address), policy: overlayPolicy, withdraw: withdrawPolicy})
		if !neighbor.has("vpn-apply-export") && !neighbor.has("cluster") {
			hasIdleFilter = true
		}
	}
	if bypassed && hasIdleFilter {
		return nil, driverkit.Refusef("the overlay group %s has export policies but no vpn-apply-export, "+
			"so the drain would subject its EVPN routes to them", g.name)
	}
	return exports, nil
}
