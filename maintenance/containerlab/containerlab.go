// Package containerlab reads a containerlab topology file as a [maintenance.Fabric].
//
// A node's tier comes from its label tier, role or graph-icon, else its group, else
// its name. A node of kind linux with no tier is a host, and the leaves that it is
// wired to form a segment. The labels daytwo.roles, daytwo.platform, daytwo.family,
// daytwo.model and daytwo.version fill in the device.
package containerlab

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/source"
	"github.com/daytwo/daytwo/internal/yamlfile"
	"github.com/daytwo/daytwo/maintenance"
)

// Load reads a topology file of at most 8 MiB.
func Load(path string) (maintenance.Fabric, []maintenance.Warning, error) {
	data, err := source.ReadFile(path, yamlfile.MaxSize)
	if err != nil {
		return maintenance.Fabric{}, nil, err
	}
	return Parse(path, data)
}

// Parse reads a topology. A wired node whose tier cannot be told is a
// [*maintenance.ParseError] that asks for a label.
func Parse(name string, data []byte) (maintenance.Fabric, []maintenance.Warning, error) {
	doc, err := yamlfile.Parse(name, data)
	if err != nil {
		return maintenance.Fabric{}, nil, err
	}
	r := reader{doc: doc, topology: doc.Get("topology"), nodes: map[string]*node{}}
	if nodes := r.topology.Get("nodes"); nodes == nil || len(nodes.Fields) == 0 {
		return maintenance.Fabric{}, nil, doc.Errorf("there is no topology with nodes here")
	}
	if err := cmp.Or(r.readNodes(), r.readLinks()); err != nil {
		return maintenance.Fabric{}, nil, err
	}
	if err := r.assemble(); err != nil {
		return maintenance.Fabric{}, nil, err
	}
	if err := r.fabric.Validate(); err != nil {
		return maintenance.Fabric{}, nil, source.Errorf(name, 0, "%v", err)
	}
	return r.fabric, r.warnings, nil
}

type reader struct {
	doc, topology *yamlfile.Node
	nodes         map[string]*node
	order         []*node
	cables        []maintenance.Link
	fabric        maintenance.Fabric
	warnings      []maintenance.Warning
}

type node struct {
	name, kind string
	line       int
	layers     []*yamlfile.Node // itself, then what it inherits from
	tier       maintenance.Tier // or host, or "" if unknown
	because    string
	neighbors  []*node
}

const host maintenance.Tier = "host"

func (n *node) get(path ...string) string {
	for _, layer := range n.layers {
		for _, key := range path {
			layer = layer.Get(key)
		}
		if layer != nil && layer.Text != "" {
			return layer.Text
		}
	}
	return ""
}

func (r *reader) note(line int, format string, args ...any) {
	r.warnings = append(r.warnings, maintenance.Warning{File: r.doc.File, Line: line, Message: fmt.Sprintf(format, args...)})
}

var tierWords = []struct {
	tier    maintenance.Tier
	pattern *regexp.Regexp
}{
	{maintenance.Superspine, regexp.MustCompile(`super[-_ ]?spine`)},
	{maintenance.Spine, regexp.MustCompile(`spine`)},
	{maintenance.Leaf, regexp.MustCompile(`leaf|leaves|(^|[^a-z])tor([^a-z]|$)`)},
	{host, regexp.MustCompile(`client|server|host`)},
}

// tierIn finds the one tier that text names. "leaf1-client" names two.
func tierIn(text string) (found maintenance.Tier, ambiguous bool) {
	text = strings.ToLower(text)
	for _, w := range tierWords {
		if w.pattern.MatchString(text) {
			if found != "" {
				return "", true
			}
			found, text = w.tier, w.pattern.ReplaceAllString(text, " ")
		}
	}
	return found, false
}

var hostKinds = []string{"linux", "ext-container", "host", "bridge", "ovs-bridge", "k8s-kind", "generic_vm"}

func (r *reader) readNodes() error {
	for _, f := range r.topology.Get("nodes").Fields {
		n := &node{name: f.Key, line: f.Line, layers: []*yamlfile.Node{f.Value, nil, nil, r.topology.Get("defaults")}}
		n.layers[1] = r.topology.Get("groups").Get(n.get("group"))
		n.kind = n.get("kind")
		n.layers[2] = r.topology.Get("kinds").Get(n.kind)
		r.nodes[n.name], r.order = n, append(r.order, n)
		unclear := false
		for _, clue := range [][2]string{
			{"label tier", n.get("labels", "tier")}, {"label role", n.get("labels", "role")}, {"group", n.get("group")},
			{"label graph-icon", n.get("labels", "graph-icon")}, {"name", n.name},
		} {
			tier, ambiguous := tierIn(clue[1])
			unclear = unclear || ambiguous
			if tier != "" {
				n.tier, n.because = tier, clue[0]
				break
			}
			if clue[0] == "label tier" && clue[1] != "" {
				return source.Errorf(r.doc.File, n.line, "the label tier of %s is %q; use leaf, spine, superspine or host", n.name, clue[1])
			}
		}
		if n.tier == "" && !unclear && slices.Contains(hostKinds, n.kind) {
			n.tier, n.because = host, "kind"
		}
	}
	return nil
}

func (r *reader) readLinks() error {
	links := r.topology.Get("links")
	if links.IsNull() {
		return nil
	}
	if links.Kind != yamlfile.List {
		return links.Errorf("links: expected a list, found %s", links.Kind)
	}
	for _, link := range links.Items {
		ends := link.Get("endpoints")
		if ends == nil && link.Get("endpoint") != nil {
			r.note(link.Line, "this link leaves the lab, and is left out")
			continue
		}
		if ends == nil || len(ends.Items) != 2 {
			return link.Errorf("a link needs two endpoints")
		}
		var pair [2]maintenance.Endpoint
		outside := false
		for i, end := range ends.Items {
			pair[i].Device, pair[i].Port, _ = strings.Cut(end.Text, ":")
			if name, port := end.Get("node"), end.Get("interface"); name != nil && port != nil {
				pair[i] = maintenance.Endpoint{Device: name.Text, Port: port.Text}
			}
			if r.nodes[pair[i].Device] == nil {
				outside = true
				if !slices.Contains([]string{"host", "mgmt-net", "macvlan"}, pair[i].Device) {
					return end.Errorf("unknown node %q", pair[i].Device)
				}
			}
		}
		if a, b := r.nodes[pair[0].Device], r.nodes[pair[1].Device]; outside || a == b {
			r.note(link.Line, "this link joins no two nodes, and is left out")
		} else {
			a.neighbors, b.neighbors = append(a.neighbors, b), append(b.neighbors, a)
			r.cables = append(r.cables, maintenance.Link{A: pair[0], B: pair[1]})
		}
	}
	return nil
}

func (r *reader) assemble() error {
	for _, n := range r.order {
		var switches []string
		for _, far := range n.neighbors {
			if far.tier != host && !slices.Contains(switches, far.name) {
				switches = append(switches, far.name)
			}
		}
		// FRR and others run as kind linux, so one that hangs on a spine may be a leaf.
		// And one named pc-leaf1 that does not may be a host.
		onSpine := slices.ContainsFunc(n.neighbors, func(far *node) bool { return far.tier != host && far.tier != maintenance.Leaf })
		doubtful := n.because == "kind" && onSpine ||
			n.because == "name" && n.tier == maintenance.Leaf && slices.Contains(hostKinds, n.kind) && len(switches) > 0 && !onSpine
		switch {
		case len(n.neighbors) == 0 && (n.tier == "" || n.tier == host):
			r.note(n.line, "%s has no links, and is left out", n.name)
		case n.tier == "" || doubtful:
			return source.Errorf(r.doc.File, n.line, "the tier of %s cannot be told; give it the label tier: leaf, spine, superspine or host", n.name)
		case n.tier == host && len(switches) == 0:
			r.note(n.line, "%s is a host, by its %s, wired to no switch", n.name, n.because)
		case n.tier == host:
			r.note(n.line, "%s is a host, by its %s, and so a segment on %s", n.name, n.because, strings.Join(switches, " and "))
			r.fabric.Segments = append(r.fabric.Segments, maintenance.Segment{Name: n.name, Devices: switches})
		default:
			r.note(n.line, "%s is a %s, by its %s", n.name, n.tier, n.because)
			if err := r.addDevice(n); err != nil {
				return err
			}
		}
	}
	for _, cable := range r.cables {
		if r.nodes[cable.A.Device].tier != host && r.nodes[cable.B.Device].tier != host {
			r.fabric.Links = append(r.fabric.Links, cable)
		}
	}
	return nil
}

func (r *reader) addDevice(n *node) error {
	label := func(key string) string { return n.get("labels", "daytwo."+key) }
	d := maintenance.Device{
		Name: n.name, Tier: n.tier, Platform: label("platform"), Family: label("family"), Model: cmp.Or(label("model"), n.get("type")), Version: label("version"),
		Address: cmp.Or(n.get("mgmt-ipv4"), n.get("mgmt-ipv6"), r.containerName(n.name)),
	}
	switch {
	case d.Platform != "":
	case strings.HasPrefix(n.kind, "juniper_v") || strings.HasPrefix(n.kind, "vr-vqfx") || strings.HasPrefix(n.kind, "vr-vmx"):
		d.Platform = "junos"
	case n.kind == "linux" && strings.Contains(n.get("image"), "frr"):
		d.Platform = "frr"
	}
	for _, text := range strings.FieldsFunc(label("roles"), func(r rune) bool { return r == ',' || r == ' ' }) {
		role, _, err := maintenance.ParseRole(text)
		if err != nil {
			return source.Errorf(r.doc.File, n.line, "%s: %v", n.name, err)
		}
		if !slices.Contains(d.Roles, role) {
			d.Roles = append(d.Roles, role)
		}
	}
	r.fabric.Devices = append(r.fabric.Devices, d)
	return nil
}

// containerName is the host name that containerlab gives a node.
func (r *reader) containerName(name string) string {
	lab, prefix := r.doc.Get("name"), r.doc.Get("prefix")
	switch {
	case lab.IsNull() || !prefix.IsNull() && prefix.Text == "":
		return name
	case prefix.IsNull():
		return "clab-" + lab.Text + "-" + name
	case prefix.Text == "__lab-name":
		return lab.Text + "-" + name
	}
	return prefix.Text + "-" + lab.Text + "-" + name
}
