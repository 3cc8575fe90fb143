package fuel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// A site is an environment's nodes, the master last, with the data that each sees.
type site struct {
	Environment
	nodes   []Node
	byRole  map[string][]int
	plugins []string // whose settings are in shared
	shared  map[string]any
	data    []map[string]any
}

func newSite(r Request) (*site, error) {
	s := &site{Environment: r.Environment, nodes: slices.Clone(r.Environment.Nodes), byRole: map[string][]int{}}
	for _, plugin := range slices.Concat(r.Deployed, r.Plugins) {
		for _, role := range plugin.Package.primaryRoles {
			holder := func(role string) int {
				return slices.IndexFunc(s.nodes, func(n Node) bool { return slices.Contains(n.Roles, role) })
			}
			if i := holder(role); i >= 0 && holder("primary-"+role) < 0 {
				s.nodes[i].Roles = slices.Clone(s.nodes[i].Roles)
				s.nodes[i].Roles[slices.Index(s.nodes[i].Roles, role)] = "primary-" + role
			}
		}
	}
	described := map[string]any{}
	for i := range s.nodes {
		n := &s.nodes[i]
		n.UID = cmp.Or(n.UID, strconv.Itoa(i+1))
		for _, role := range n.Roles {
			s.byRole[role] = append(s.byRole[role], i)
		}
		described["node-"+n.UID] = map[string]any{"uid": n.UID, "name": n.Name, "fqdn": n.Name, "node_roles": untyped(n.Roles)}
	}
	if master := s.Master; master.Name != "" {
		master.UID, master.Roles = "master", []string{"master"}
		s.nodes = append(s.nodes, master)
	}
	given := map[string]any{}
	maps.Copy(given, s.Settings)
	for _, plugin := range slices.Concat(r.Deployed, r.Plugins) {
		values, err := plugin.values()
		if err != nil {
			return nil, err
		}
		values["metadata"] = map[string]any{"enabled": true, "plugin_version": plugin.Package.Version}
		given[plugin.Package.Name], s.plugins = values, append(s.plugins, plugin.Package.Name)
	}
	// The round trip makes a copy, in the few types that conditions know.
	encoded, err := json.Marshal(given)
	if err == nil {
		err = json.Unmarshal(encoded, &s.shared)
	}
	if err != nil {
		return nil, fmt.Errorf("the settings: %w", err)
	}
	common, _ := s.shared["common"].(map[string]any)
	fill(s.shared, common)
	fill(s.shared, map[string]any{
		"deployment_id": s.ID, "master_ip": s.MasterIP, "openstack_version": s.Release.Version, "deployment_mode": s.mode(),
		"cluster":          map[string]any{"id": s.ID, "name": s.Name, "mode": s.mode(), "status": string(s.Status)},
		"network_metadata": map[string]any{"nodes": described},
	})
	s.data = make([]map[string]any, len(s.nodes))
	return s, nil
}

// values checks the settings and adds the defaults. It generates nothing, so that a plan can be made again.
func (c Configured) values() (map[string]any, error) {
	chosen, generated := maps.Clone(c.Settings), map[string]any{}
	for _, s := range c.Package.Settings {
		if value, set := chosen[s.Name]; s.Generated && !set {
			return nil, fmt.Errorf("the setting %s of %s has no value; take the settings from Package.Configure", s.Name, c.Package.Name)
		} else if s.Generated {
			generated[s.Name] = value
			delete(chosen, s.Name)
		}
	}
	values, err := c.Package.Configure(chosen)
	if err == nil {
		maps.Copy(values, generated)
	}
	return values, err
}

// fill adds what the host has not said itself.
func fill(to, from map[string]any) {
	for key, value := range from {
		inner, isMap := to[key].(map[string]any)
		if more, _ := value.(map[string]any); isMap {
			fill(inner, more)
		} else if _, said := to[key]; !said {
			to[key] = value
		}
	}
}

func untyped(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

func (s *site) nodeData(i int) map[string]any {
	n, data := s.nodes[i], maps.Clone(s.shared)
	data["uid"], data["fqdn"], data["roles"] = n.UID, n.Name, untyped(n.Roles)
	return data
}
