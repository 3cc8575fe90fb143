package frr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/jinja"
	"github.com/daytwo/daytwo/internal/shell"
	"github.com/daytwo/daytwo/maintenance"
)

// DrainTemplate returns the Jinja template of the drain, as lines for vtysh. It sees:
//
//	device     name and tier
//	maps       the route-maps to define: name, asn, and call, the filter to keep or ""
//	neighbors  where to attach them: router, family, name, map, and original, which is
//	           the neighbour's own outbound map or ""
//
// A replacement must attach the maps by these names, since they are the record of
// what to restore.
func DrainTemplate() string { return drainTemplate }

const drainTemplate = `{% for m in maps %}
route-map {{ m.name }} permit 10
 set as-path prepend {{ m.asn }} {{ m.asn }} {{ m.asn }}
 {% if m.call %}call {{ m.call }}{% endif %}
exit
{% endfor %}
{% for n in neighbors %}
{{ n.router }}
 address-family {{ n.family }}
  neighbor {{ n.name }} route-map {{ n.map }} out
 exit-address-family
exit
{% endfor %}`

// UndrainTemplate returns the reverse of [DrainTemplate], which sees the same variables.
func UndrainTemplate() string { return undrainTemplate }

const undrainTemplate = `{% for n in neighbors %}
{{ n.router }}
 address-family {{ n.family }}
  {% if n.original %}neighbor {{ n.name }} route-map {{ n.original }} out
  {% else %}no neighbor {{ n.name }} route-map {{ n.map }} out{% endif %}
 exit-address-family
exit
{% endfor %}
{% for m in maps %}
no route-map {{ m.name }}
{% endfor %}`

// A drain's map is named DAYTWO-<asn>, and then -own-<map> if it stands in for the
// neighbour's own filter, or -group-<map> if it hides the peer group's.
const mapPrefix = "DAYTWO-"

func splitMapName(name string) (asn, kind, call string) {
	parts := append(strings.SplitN(strings.TrimPrefix(name, mapPrefix), "-", 3), "", "")
	return parts[0], parts[1], parts[2]
}

// An attachment is a drain's map on one neighbour in one address family.
type attachment struct{ router, family, neighbor, routeMap string }

func (c config) attachments() (all []attachment) {
	for _, l := range c {
		if l.is("neighbor", "*", "route-map", "*", "out") {
			all = append(all, attachment{l.router, l.family, l.words[1], l.words[3]})
		}
	}
	return all
}

func (a attachment) foreign() bool { return !strings.HasPrefix(a.routeMap, mapPrefix) }

func (r router) attached() []attachment {
	return slices.DeleteFunc(r.running.attachments(), attachment.foreign)
}

func (r router) drainMaps() (names []string) {
	for _, l := range r.running {
		if l.is("route-map", "*") && strings.HasPrefix(l.words[1], mapPrefix) {
			names = append(names, l.words[1])
		}
	}
	return names
}

// undrained lists the attachments that a full drain still lacks.
func (r router) undrained() (missing []attachment) {
	existing := map[attachment]bool{}
	for _, a := range r.running.attachments() {
		existing[a] = true
	}
	for _, n := range r.neighbors {
		instance := r.running.bgp(n.vrf)
		for _, key := range slices.Sorted(maps.Keys(n.Families)) {
			f := n.Families[key]
			defined := f.MapOut == "" || r.running.has("route-map", f.MapOut)
			// One that is sent nothing, for want of a policy or of its map, must stay so.
			if len(instance.words) == 0 || f.Silenced != "" || defined == strings.HasPrefix(f.MapOut, mapPrefix) {
				continue
			}
			a := attachment{instance.router, familyWords(key), n.name, f.MapOut}
			if n.ListenRange != "" { // A dynamic neighbour has no configuration of its own.
				a.neighbor = n.Group
			}
			switch name := mapPrefix + instance.words[2]; {
			case !a.foreign():
			case f.MapOut == "":
				a.routeMap = name
			case existing[a]:
				a.routeMap = name + "-own-" + f.MapOut
			default:
				a.routeMap = name + "-group-" + f.MapOut
			}
			if !slices.Contains(missing, a) {
				missing = append(missing, a)
			}
		}
	}
	return missing
}

func (c config) drainLines() (lines []string) {
	for _, l := range c {
		if text := l.String(); strings.Contains(text, " "+mapPrefix) {
			lines = append(lines, text)
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func (r router) drainState() maintenance.DrainState {
	running, saved := r.running.drainLines(), r.saved.drainLines()
	switch {
	case len(running)+len(saved) == 0:
		return maintenance.DrainNone
	case slices.Equal(running, saved) && len(r.attached()) > 0 && len(r.undrained()) == 0:
		return maintenance.DrainFull
	}
	return maintenance.DrainPartial
}

// obstacle names traffic that prepending would not move, or is "".
func (r router) obstacle() string {
	for _, l := range r.running {
		switch {
		case l.is("router", "*") && slices.Contains([]string{"ospf", "ospf6", "isis", "openfabric", "rip", "ripng", "eigrp", "babel"}, l.words[1]):
			return fmt.Sprintf("an IGP underlay (%s)", l)
		case l.is("evpn", "mh", "es-id"), l.is("evpn", "mh", "es-sys-mac"):
			return fmt.Sprintf("EVPN multihoming (%s)", l)
		case l.is("neighbor", "*", "default-originate"):
			return fmt.Sprintf("a default route that bypasses outbound route-maps (%s)", l)
		}
	}
	if i := slices.IndexFunc(r.neighbors, func(n neighbor) bool { return n.Internal }); i >= 0 {
		return "the iBGP session with " + r.neighbors[i].name
	}
	if len(r.undrained())+len(r.attached()) == 0 {
		return "a switch that advertises to no BGP neighbour"
	}
	return ""
}

func (d *Driver) drainLines(s session, r router) ([]string, error) {
	obstacle := r.obstacle()
	if obstacle == "" {
		out, err := s.must("reading the interfaces", linksScript)
		if err != nil {
			return nil, err
		}
		links, err := parseLinks(out)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", maintenance.ErrFailed, err)
		}
		if i := slices.IndexFunc(links, link.isBridgedBond); i >= 0 {
			obstacle = fmt.Sprintf("the bridged bond %s, as MLAG uses", links[i].Name)
		}
	}
	if obstacle != "" {
		return nil, fmt.Errorf("%w: AS-path prepending cannot drain %s", maintenance.ErrRefused, obstacle)
	}
	return render("drain template", cmp.Or(d.DrainTemplate, DrainTemplate()), s.device, r.undrained(), nil)
}

func (d *Driver) undrainLines(device maintenance.Device, attached []attachment, defined []string) ([]string, error) {
	return render("undrain template", cmp.Or(d.UndrainTemplate, UndrainTemplate()), device, attached, defined)
}

func render(name, template string, device maintenance.Device, attachments []attachment, mapNames []string) ([]string, error) {
	neighbors, routeMaps := []any{}, []any{}
	for _, a := range attachments {
		_, kind, original := splitMapName(a.routeMap)
		if kind != "own" {
			original = ""
		}
		mapNames = append(mapNames, a.routeMap)
		neighbors = append(neighbors, map[string]any{"router": a.router, "family": a.family, "name": a.neighbor, "map": a.routeMap, "original": original})
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(mapNames))) {
		asn, _, call := splitMapName(name)
		routeMaps = append(routeMaps, map[string]any{"name": name, "asn": asn, "call": call})
	}
	if len(routeMaps) == 0 {
		return nil, nil
	}
	out, err := jinja.Render(name, []byte(template), jinja.Options{Vars: map[string]any{
		"maps": routeMaps, "neighbors": neighbors,
		"device": map[string]any{"name": strings.Join(strings.Fields(device.Name), "_"), "tier": string(device.Tier)},
	}})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", maintenance.ErrRefused, err)
	}
	return slices.DeleteFunc(strings.Split(out.Text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" }), nil
}

// Drain implements [maintenance.Driver]. It saves the whole running configuration.
func (d *Driver) Drain(ctx context.Context, device maintenance.Device) error {
	return d.change(ctx, device, maintenance.DrainFull, d.drainLines)
}

// Undrain implements [maintenance.Driver].
func (d *Driver) Undrain(ctx context.Context, device maintenance.Device) error {
	return d.change(ctx, device, maintenance.DrainNone, func(_ session, r router) ([]string, error) {
		return d.undrainLines(device, r.attached(), r.drainMaps())
	})
}

func (d *Driver) change(ctx context.Context, device maintenance.Device, want maintenance.DrainState, plan func(session, router) ([]string, error)) error {
	return d.on(ctx, device, func(s session) error {
		r, err := s.readRouter()
		if err != nil || r.drainState() == want {
			return err
		}
		lines, err := plan(s, r)
		if err != nil {
			return err
		}
		script := "vtysh -c 'configure terminal'"
		for _, line := range lines {
			script += " -c " + shell.Quote(strings.TrimSpace(line))
		}
		// Not every complaint of FRR's comes with an exit code, or even a percent sign.
		if out, err := s.must("configuring", script); err != nil {
			return err
		} else if out != "" {
			return fmt.Errorf("%w: configuring: %.500s", maintenance.ErrFailed, out)
		}
		saving, err := s.must("saving", "vtysh -c 'write memory'")
		if err != nil {
			return err
		}
		if r, err = s.readRouter(); err == nil && r.drainState() != want {
			return fmt.Errorf("%w: read back, the drain is %s and not %s; saving said %.300q", maintenance.ErrFailed, r.drainState(), want, saving)
		}
		return err
	})
}
