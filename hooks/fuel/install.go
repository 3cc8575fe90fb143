package fuel

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Plugin is an installed package.
type Plugin struct {
	ID int `json:"id"`
	Metadata
	Settings []Setting `json:"settings"`
	Warnings []Warning `json:"warnings"`
	// Removable is set if it has removal tasks.
	Removable bool `json:"removable"`
	// Environments are those that have it, or are to get it.
	Environments []int `json:"clusters"`

	// The rest is its standing in one environment, which [Manager.PluginsFor] sets.

	Status PluginStatus `json:"status,omitempty"`
	// Reason is why it is not available, or has failed.
	Reason string `json:"reason,omitempty"`
	// Values are the settings that it has or is to get, but no secret. For another version of an
	// assigned plugin, they are those that assigning it would keep.
	Values map[string]any `json:"values,omitempty"`
	// SecretsSet names the secret settings that have a value.
	SecretsSet []string `json:"secrets_set,omitempty"`
	// Changes says what a deployment of a pending or failed plugin is for.
	Changes []string `json:"changes,omitempty"`
	// Deployed is the version of an assigned plugin that the nodes have, which may be another.
	Deployed *DeployedPlugin `json:"deployed,omitempty"`
	// ByHost is set if the host deployed it with the environment. It cannot be changed here then.
	ByHost bool `json:"by_host,omitempty"`
	// CanUnassign is set if [Manager.Unassign] has something to take back.
	CanUnassign bool `json:"can_unassign,omitempty"`
	// Removing is set if the pending or failed work is the plugin's removal.
	Removing bool `json:"removing,omitempty"`
	// NeedsRetry is set if a step may or may not have run, so that Deploy needs DeployOptions.Retry.
	NeedsRetry bool `json:"needs_retry,omitempty"`
	// Replaces is the assigned version that assigning this one would replace. Dropped names
	// the settings that would then be lost, since this version lacks or refuses them.
	Replaces string   `json:"replaces,omitempty"`
	Dropped  []string `json:"dropped,omitempty"`
	// Leftovers says what [Manager.Forget] would leave on the nodes. It is empty if no step has run.
	Leftovers string `json:"leftovers,omitempty"`
}

// A DeployedPlugin is what an environment's nodes have of a plugin.
type DeployedPlugin struct {
	Version string `json:"version"`
	// Values has no secret.
	Values map[string]any `json:"values,omitempty"`
	Nodes  []string       `json:"nodes,omitempty"`
}

// String gives NAME==VERSION.
func (p Plugin) String() string {
	return p.Name + "==" + p.Version
}

func newPlugin(id int, pkg *Package) Plugin {
	return Plugin{
		ID:           id,
		Metadata:     pkg.Metadata,
		Settings:     pkg.Settings,
		Warnings:     pkg.Warnings,
		Removable:    len(pkg.RemovalTasks) > 0,
		Environments: []int{},
	}
}

// Install adds a plugin. Another of the same name and version is an [ErrConflict].
func (m *Manager) Install(ctx context.Context, pkg *Package) (Plugin, error) {
	if pkg == nil || pkg.parsed == nil {
		return Plugin{}, fmt.Errorf("%w: the package must be one that NewPackage made", ErrRefused)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	installed, err := load[Plugin](ctx, m.store, keyPlugin)
	if err != nil {
		return Plugin{}, err
	}
	p := newPlugin(m.last.Plugin+1, pkg)
	if slices.ContainsFunc(installed, func(other Plugin) bool { return other.String() == p.String() }) {
		return Plugin{}, fmt.Errorf("%w: %s is installed already", ErrConflict, p)
	}
	m.last.Plugin = p.ID
	if err := m.savePlugin(ctx, p, pkg.Files); err != nil {
		// A cancelled upload must give its room back too.
		cleanupErr := removeStrayPieces(context.WithoutCancel(ctx), m.store)
		return Plugin{}, errors.Join(err, cleanupErr)
	}
	return p, nil
}

// savePlugin saves the plugin's own record last, so that a listed plugin has all its contents.
func (m *Manager) savePlugin(ctx context.Context, p Plugin, files []File) error {
	stored, err := m.savePieces(ctx, p.ID, files)
	if err != nil {
		return err
	}
	var b batch
	put(&b, stored, keyFiles, p.ID)
	put(&b, p, keyPlugin, p.ID)
	return m.save(ctx, b)
}

// Remove deletes a plugin that no environment has.
func (m *Manager) Remove(ctx context.Context, id int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, err := m.survey(ctx)
	if err != nil {
		return err
	}
	p, err := s.plugin(id)
	if err != nil {
		return err
	}
	if len(p.Environments) > 0 {
		return fmt.Errorf("%w: %s is assigned to the environments %v", ErrConflict, p, p.Environments)
	}
	var b batch
	b.remove(keyPlugin, id)
	if err := removeFiles(ctx, m.store, &b, id); err != nil {
		return err
	}
	for _, a := range s.assignments {
		if !a.uses(id) {
			continue
		}
		// Only a deleted environment's can be left, unless it is in mid-deployment.
		if a.Status == PluginDeploying {
			return fmt.Errorf("%w: %s is being deployed", ErrConflict, p)
		}
		b.remove(keyAssignment, a.Environment, a.Plugin)
	}
	return m.save(ctx, b)
}

// Plugins lists every installed plugin.
func (m *Manager) Plugins(ctx context.Context) ([]Plugin, error) {
	s, err := m.currentSurvey(ctx)
	return s.plugins, err
}

// Plugin returns one installed plugin.
func (m *Manager) Plugin(ctx context.Context, id int) (Plugin, error) {
	s, err := m.currentSurvey(ctx)
	if err != nil {
		return Plugin{}, err
	}
	return s.plugin(id)
}

func (m *Manager) open(ctx context.Context, id int) (*Package, error) {
	files, err := loadFiles(ctx, m.store, id)
	if err != nil {
		return nil, err
	}
	return NewPackage(files)
}
