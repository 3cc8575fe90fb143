package fuel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A PluginStatus is a plugin's standing in one environment.
type PluginStatus string

// The statuses.
const (
	PluginNotAssigned  PluginStatus = "not_assigned"
	PluginNotAvailable PluginStatus = "not_available"
	PluginPending      PluginStatus = "pending"
	PluginDeploying    PluginStatus = "deploying"
	PluginAssigned     PluginStatus = "assigned" // and deployed
	PluginFailed       PluginStatus = "failed"
)

type assignment struct {
	Environment int            `json:"environment"`
	Plugin      int            `json:"plugin"`
	Status      PluginStatus   `json:"status"`
	Reason      string         `json:"reason,omitempty"`
	Settings    map[string]any `json:"settings"`
	Done        []StepID       `json:"done,omitempty"`
	Unknown     []StepID       `json:"unknown,omitempty"` // these may or may not have run
}

// An EnvironmentSummary is an environment as Fuel's API shows it, without its settings.
type EnvironmentSummary struct {
	ID      int                `json:"id"`
	Name    string             `json:"name"`
	Status  EnvironmentStatus  `json:"status"`
	Release EnvironmentRelease `json:"release"`
	Mode    string             `json:"mode"`
	Nodes   int                `json:"nodes"`
	// IsLocked means that a deployment is running, the host's or one of plugins.
	IsLocked       bool  `json:"is_locked"`
	PendingPlugins []int `json:"pending_plugins"`
}

// A view is one environment with its plugins.
type view struct {
	Environment
	plugins     []Plugin // all that are installed
	assignments map[int]assignment
	locked      bool
}

func (e Environment) has(p Plugin) bool {
	return e.Status != EnvironmentNew && e.Status != EnvironmentDeployment && slices.Contains(e.Plugins, p.String())
}

func (m *Manager) view(ctx context.Context, id int) (view, error) {
	environments, err := m.host.Environments(ctx)
	i := slices.IndexFunc(environments, func(e Environment) bool { return e.ID == id })
	if err != nil || i < 0 {
		return view{}, cmp.Or(err, refusal(ErrNotFound, "environment %d", id))
	}
	plugins, err := m.Plugins(ctx)
	v, viewErr := m.viewOf(ctx, environments[i], plugins)
	return v, errors.Join(err, viewErr)
}

func (m *Manager) viewOf(ctx context.Context, e Environment, plugins []Plugin) (view, error) {
	v := view{e, plugins, map[int]assignment{}, e.Status == EnvironmentDeployment}
	assignments, err := load[assignment](ctx, m.store, keyAssignment, e.ID)
	for _, a := range assignments {
		v.assignments[a.Plugin], v.locked = a, v.locked || a.Status == PluginDeploying
	}
	for _, p := range plugins {
		if a := v.assignments[p.ID]; e.has(p) {
			a.Environment, a.Plugin, a.Status = e.ID, p.ID, PluginAssigned
			v.assignments[p.ID] = a
		}
	}
	return v, err
}

// obstacle says why a plugin cannot be added to the environment, or is "".
func (v view) obstacle(p Plugin) string {
	if _, compatible := p.release(v.Environment); !compatible {
		return fmt.Sprintf("it does not support %s %s", v.Release.OS, v.Release.Version)
	}
	for _, other := range v.plugins {
		if a, assigned := v.assignments[other.ID]; assigned && other.Name == p.Name && other.ID != p.ID && a.Status != PluginPending {
			return fmt.Sprintf("the environment has version %s", other.Version)
		}
	}
	for _, hosted := range v.Plugins { // It need not be installed here.
		if name, version, _ := strings.Cut(hosted, "=="); name == p.Name && version != p.Version {
			return fmt.Sprintf("the environment has version %s", version)
		}
	}
	switch {
	case v.Status == EnvironmentNew:
	case v.Status != EnvironmentOperational:
		return fmt.Sprintf("the environment's status is %s, not operational", v.Status)
	case !p.InstallableAfterDeployment:
		return "it is not marked installable after deployment"
	}
	return ""
}

func (v view) describe(p Plugin) Plugin {
	a, assigned := v.assignments[p.ID]
	if p.Status, p.Reason, p.Values = a.Status, a.Reason, maps.Clone(a.Settings); !assigned {
		if p.Status, p.Reason = PluginNotAssigned, v.obstacle(p); p.Reason != "" {
			p.Status = PluginNotAvailable
		}
	}
	for _, s := range p.Settings {
		if s.Type == "password" || s.Type == "file" || s.Generated {
			delete(p.Values, s.Name)
		}
	}
	return p
}

// Environments lists the host's environments.
func (m *Manager) Environments(ctx context.Context) ([]EnvironmentSummary, error) {
	environments, err := m.host.Environments(ctx)
	plugins, pluginsErr := load[Plugin](ctx, m.store, keyPlugin)
	clusters := []EnvironmentSummary{}
	for _, e := range environments {
		v, err := m.viewOf(ctx, e, plugins)
		if err != nil {
			return nil, err
		}
		c := EnvironmentSummary{e.ID, e.Name, e.Status, e.Release, e.mode(), len(e.Nodes), v.locked, []int{}}
		for _, p := range plugins {
			if v.assignments[p.ID].Status == PluginPending {
				c.PendingPlugins = append(c.PendingPlugins, p.ID)
			}
		}
		clusters = append(clusters, c)
	}
	return clusters, errors.Join(err, pluginsErr)
}

// PluginsFor lists the plugins that suit an environment, each with its status there.
func (m *Manager) PluginsFor(ctx context.Context, environment int) ([]Plugin, error) {
	v, err := m.view(ctx, environment)
	plugins := []Plugin{}
	for _, p := range v.plugins {
		if _, compatible := p.release(v.Environment); compatible || slices.Contains(p.Environments, environment) {
			plugins = append(plugins, v.describe(p))
		}
	}
	return plugins, err
}

// changeable returns the plugin, if its assignment may change now.
func (m *Manager) changeable(ctx context.Context, environment, plugin int) (v view, p Plugin, err error) {
	if v, err = m.view(ctx, environment); err == nil {
		p, err = m.Plugin(ctx, plugin)
	}
	if err == nil && v.locked {
		err = refusal(ErrConflict, "the plugins of %s are locked while it is being deployed", v.Name)
	} else if err == nil && v.assignments[plugin].Status == PluginAssigned {
		err = refusal(ErrRefused, "%s is deployed on %s already", p, v.Name)
	}
	return v, p, err
}

// Assign marks a plugin as pending in an environment, in place of any other pending
// version. Settings that are not given keep their earlier value or their default.
// A failed plugin whose settings change starts again from its first task.
func (m *Manager) Assign(ctx context.Context, environment, plugin int, settings map[string]any) (Plugin, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, p, err := m.changeable(ctx, environment, plugin)
	if err != nil {
		return p, err
	} else if why := v.obstacle(p); why != "" {
		return p, refusal(ErrRefused, "%s cannot be assigned to %s: %s", p, v.Name, why)
	}
	a := v.assignments[plugin]
	values, err := (&Package{Metadata: p.Metadata, Settings: p.Settings}).Configure(settings)
	if err != nil {
		return p, refusal(ErrRefused, "%v", err)
	}
	for name, earlier := range a.Settings {
		if _, given := settings[name]; !given {
			values[name] = earlier
		}
	}
	if a.Status == "" || !sameJSON(values, a.Settings) {
		a = assignment{Environment: environment, Plugin: plugin, Status: PluginPending, Settings: values}
	}
	var b batch
	for _, other := range v.plugins {
		if other.Name == p.Name {
			b.set(nil, keyAssignment, environment, other.ID)
		}
	}
	put(&b, a, keyAssignment, environment, plugin)
	if v.assignments[plugin] = a; !slices.Contains(p.Environments, environment) {
		p.Environments = append(p.Environments, environment)
	}
	return v.describe(p), m.save(ctx, b)
}

// Unassign takes back a pending or failed plugin. What its tasks have done stays done.
func (m *Manager) Unassign(ctx context.Context, environment, plugin int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, p, err := m.changeable(ctx, environment, plugin)
	if _, assigned := v.assignments[plugin]; err != nil || !assigned {
		return cmp.Or(err, refusal(ErrRefused, "%s is not assigned to %s", p, v.Name))
	}
	var b batch
	b.set(nil, keyAssignment, environment, plugin)
	return m.save(ctx, b)
}
