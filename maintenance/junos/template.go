package junos

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/jinja"
	"github.com/daytwo/daytwo/maintenance"
)

// DrainTemplate returns the Jinja template of a drain. It is rendered once for each
// commit, and sees:
//
//	phase     "bgp", and then "lags"
//	prepends  the policies for eBGP: name, asn
//	overlay   the policy for a gateway's iBGP EVPN sessions, or ""
//	exports   the places whose export chain gets a policy: path, policy, copy (the
//	          chain, if it is inherited), before (its first policy, if it is not),
//	          and vpn_apply_export (if that is needed)
//	lags      on a leaf, the ESI LAGs that are not disabled
//
// A replacement may use set and insert, and may only add to the configuration.
// The undrain is derived from it, by deleting what it added.
//
// The policies end in "next policy", so the existing ones still decide what is exported.
func DrainTemplate() string { return drainTemplate }

const drainTemplate = `{% if phase == "bgp" %}
{% for p in prepends %}
set policy-options policy-statement {{ p.name }} then as-path-prepend "{{ p.asn }} {{ p.asn }} {{ p.asn }}"
set policy-options policy-statement {{ p.name }} then next policy
{% endfor %}
{% if overlay %}
set policy-options policy-statement {{ overlay }} from protocol evpn
set policy-options policy-statement {{ overlay }} then local-preference 10
set policy-options policy-statement {{ overlay }} then next policy
{% endif %}
{% for e in exports %}
set {{ e.path }} export {{ e.policy }}
{% if e.before %}insert {{ e.path }} export {{ e.policy }} before {{ e.before }}{% endif %}
{% for policy in e.copy %}
set {{ e.path }} export {{ policy }}
{% endfor %}
{% if e.vpn_apply_export %}set {{ e.path }} vpn-apply-export{% endif %}
{% endfor %}
{% else %}
{% for lag in lags %}
set interfaces {{ lag }} disable
{% endfor %}
{% endif %}`

const (
	policyPrefix  = "DAYTWO-"
	overlayPolicy = policyPrefix + "OVERLAY"
)

// An export is a BGP group, or a neighbour with a chain of its own. No chain is
// given to a neighbour that has none, since that would reset its session.
type export struct {
	path        []string
	policy, asn string
	applyToVPN  bool
}

var plainWord = regexp.MustCompile(`^[\w.:/+-]+$`)

// instances gives the prefix of each routing instance, the master's first.
func instances(t tree) [][]string {
	all := [][]string{nil}
	for _, name := range t.values("routing-instances") {
		all = append(all, []string{"routing-instances", name})
	}
	return all
}

func isOurs(policy string) bool { return strings.HasPrefix(policy, policyPrefix) }

func findExports(t tree, gateway bool) (exports []export, err error) {
	for _, igp := range []string{"ospf", "ospf3", "isis"} {
		if t.has("protocols", igp) {
			return nil, refuse("an %s underlay is not supported", map[string]string{"ospf": "OSPF", "ospf3": "OSPF", "isis": "IS-IS"}[igp])
		}
	}
	for _, instance := range instances(t) {
		bgp := t.below(instance...).below("protocols", "bgp")
		ownAS := cmp.Or(bgp.value("local-as", "as-number"), t.below(instance...).value("routing-options", "autonomous-system", "as-number"), t.value("routing-options", "autonomous-system", "as-number"))
		for _, name := range bgp.values("group") {
			group := bgp.below("group", name)
			e := export{path: slices.Concat(instance, []string{"protocols", "bgp", "group", name}), asn: cmp.Or(group.value("local-as", "as-number"), ownAS)}
			var filtered []string
			for _, neighbor := range group.values("neighbor") {
				if e.asn == "" {
					e.asn = group.value("neighbor", neighbor, "local-as", "as-number")
				}
				if group.has("neighbor", neighbor, "export") {
					filtered = append(filtered, neighbor)
				}
			}
			switch external := group.value("type") != "internal"; {
			case external && e.asn == "":
				return nil, refuse("the BGP group %s has no AS number", name)
			case external:
				e.policy = policyPrefix + "PREPEND-" + e.asn
			case !gateway || !group.has("family", "evpn") && !bgp.has("family", "evpn"):
				continue
			default:
				// Without vpn-apply-export, no export policy sees the device's own EVPN routes.
				e.policy, e.asn = overlayPolicy, ""
				e.applyToVPN = !group.has("vpn-apply-export") && !bgp.has("vpn-apply-export") && !group.has("cluster") && !bgp.has("cluster")
				if e.applyToVPN && (group.has("export") || bgp.has("export") || len(filtered) > 0) {
					return nil, refuse("the overlay group %s has export policies but no vpn-apply-export, so the drain would subject its EVPN routes to them", name)
				}
			}
			exports = append(exports, e)
			for _, neighbor := range filtered {
				exports = append(exports, export{path: slices.Concat(e.path, []string{"neighbor", neighbor}), policy: e.policy})
			}
		}
	}
	if !slices.ContainsFunc(exports, func(e export) bool { return e.policy != overlayPolicy && e.path[0] == "protocols" }) {
		return nil, refuse("an underlay with no eBGP group is not supported")
	}
	return exports, nil
}

// esiLAGs lists the aggregates that have an ESI, on themselves or on a unit.
func esiLAGs(t tree) (lags []string) {
	for _, words := range t.below("interfaces") {
		hasESI := hasPrefix(words[1:], []string{"esi"}) || len(words) > 3 && words[1] == "unit" && words[3] == "esi"
		if hasESI && strings.HasPrefix(words[0], "ae") && !slices.Contains(lags, words[0]) {
			lags = append(lags, words[0])
		}
	}
	return lags
}

func (d *Driver) render(device maintenance.Device, c configs, p phase) ([]string, error) {
	found, err := findExports(c.effective, slices.ContainsFunc(device.Roles, maintenance.Role.IsGateway))
	if err != nil {
		return nil, err
	}
	exports, prepends, lags, overlay := []any{}, []any{}, []any{}, ""
	asns, names := map[string]string{}, []string(nil)
	for _, e := range found {
		chainOf := func(t tree, path []string) []string {
			return slices.DeleteFunc(t.below(path...).values("export"), isOurs)
		}
		own, inherited := chainOf(c.own, e.path), chainOf(c.effective, e.path)
		if len(inherited) == 0 {
			inherited = chainOf(c.effective, e.path[:len(e.path)-2])
		}
		before, copied := "", []any{}
		if len(own) > 0 {
			before = own[0]
		} else {
			for _, policy := range inherited {
				copied = append(copied, policy)
			}
		}
		if e.policy == overlayPolicy {
			overlay = e.policy
		} else if e.asn != "" {
			asns[e.policy] = e.asn
		}
		names = slices.Concat(names, e.path, own, inherited, []string{e.policy})
		exports = append(exports, map[string]any{"path": strings.Join(e.path, " "), "policy": e.policy, "before": before, "copy": copied, "vpn_apply_export": e.applyToVPN})
	}
	for _, name := range slices.Sorted(maps.Keys(asns)) {
		prepends = append(prepends, map[string]any{"name": name, "asn": asns[name]})
	}
	for _, lag := range esiLAGs(c.effective) {
		if device.Tier == maintenance.Leaf && !c.effective.has("interfaces", lag, "disable") {
			lags, names = append(lags, lag), append(names, lag)
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !plainWord.MatchString(name) }); i >= 0 {
		return nil, refuse("the name or policy expression %q is not supported in an export chain", names[i])
	}
	out, err := jinja.Render(string(device.Tier)+" drain template", []byte(cmp.Or(d.Templates[device.Tier], DrainTemplate())), jinja.Options{Vars: map[string]any{
		"phase": string(p), "prepends": prepends, "overlay": overlay, "exports": exports, "lags": lags,
	}})
	if err != nil {
		return nil, refuse("%v", err)
	}
	return strings.Split(out.Text, "\n"), nil
}
