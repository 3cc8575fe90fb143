package fuel

import (
	"context"
	"slices"
)

// migrate brings an older store up to date, in one write.
func (m *Manager) migrate(ctx context.Context) error {
	switch m.last.Version {
	case 1:
		return m.migrateVersion1(ctx)
	case 2:
		// Its records stay as they are. The new number keeps out a release that would
		// take the files of a plugin in pieces for empty ones.
		m.last.Version = storeVersion
		return m.save(ctx, batch{})
	default:
		return nil
	}
}

// migrateVersion1 adds what each plugin was deployed with. That version did not keep it,
// so the environment of today stands in for it.
func (m *Manager) migrateVersion1(ctx context.Context) error {
	plugins, err := load[Plugin](ctx, m.store, keyPlugin)
	if err != nil {
		return err
	}
	assignments, err := load[assignment](ctx, m.store, keyAssignment)
	if err != nil {
		return err
	}
	environments, err := m.host.Environments(ctx)
	if err != nil {
		return err
	}
	s := survey{environments: environments, plugins: plugins, assignments: assignments}
	var b batch
	packages := map[int]*Package{}
	for _, p := range plugins {
		// The record lacks what is now read of a plugin's settings.
		packages[p.ID], err = m.open(ctx, p.ID)
		if err != nil {
			return err
		}
		put(&b, newPlugin(p.ID, packages[p.ID]), keyPlugin, p.ID)
	}
	for _, a := range assignments {
		// A deleted environment stays zero, and its assignment is retired at the next survey.
		e, _ := s.environment(a.Environment)
		if err := m.migrateAssignment(ctx, &a, s.view(e), packages); err != nil {
			return err
		}
		put(&b, a, keyAssignment, a.Environment, a.Plugin)
	}
	m.last.Version = storeVersion
	return m.save(ctx, b)
}

func (m *Manager) migrateAssignment(ctx context.Context, a *assignment, v view, packages map[int]*Package) error {
	pkg := packages[a.Plugin]
	if pkg == nil {
		_, err := v.all.plugin(a.Plugin)
		return err
	}
	a.EnvironmentName = v.Name
	if a.Status == PluginPending {
		return nil
	}
	var err error
	a.Touched, err = m.nodesInHistory(ctx, *a, pkg.Name)
	if err != nil {
		return err
	}
	a.setTarget(pkg, v.Environment)
	site, err := newSite(v.Environment, nil, pkg.parsed.PrimaryRoles)
	if err != nil {
		return err
	}
	a.Planned = withPlannedRoles(v.Environment, site.nodes)
	a.addToFootprint(a.Touched)
	a.Target.Others = map[string]OtherPlugin{}
	for id, other := range v.assignments {
		if id != a.Plugin && other.Status == PluginAssigned && packages[id] != nil {
			a.Target.Others[packages[id].Name] = OtherPlugin{Version: packages[id].Version, Settings: other.Settings}
		}
	}
	if a.Status == PluginAssigned {
		a.succeed(m.missedNodes(*a, pkg))
	}
	return nil
}

// nodesInHistory lists the nodes on which a step of the plugin has ever started.
func (m *Manager) nodesInHistory(ctx context.Context, a assignment, name string) ([]string, error) {
	deployments, err := m.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []string
	for _, d := range deployments {
		if d.Environment != a.Environment || !slices.Contains(d.Plugins, a.Plugin) {
			continue
		}
		results, err := m.History(ctx, d.ID)
		if err != nil {
			return nil, err
		}
		for _, r := range results {
			if r.Plugin == name && r.Status != StatusPending {
				nodes = append(nodes, r.Node)
			}
		}
	}
	return union(nodes, nil), nil
}

// missedNodes lists the nodes that the plugin is for today, and has never reached.
func (m *Manager) missedNodes(a assignment, pkg *Package) []string {
	request := Request{Environment: a.Target.Environment, Plugins: []Configured{{Package: pkg, Settings: a.Settings}}}
	plan, err := NewPlan(request, m.host.Options)
	var wanted []string
	for _, s := range plan.Steps {
		if s.Type != TypeWait {
			wanted = append(wanted, s.Node)
		}
	}
	// With no plan, as for settings that are now refused, it may be for any node.
	if err != nil {
		for _, n := range request.Environment.Nodes {
			wanted = append(wanted, n.Name)
		}
	}
	return slices.DeleteFunc(union(wanted, nil), func(node string) bool {
		_, wasReached := slices.BinarySearch(a.Touched, node)
		return wasReached
	})
}
