package fuel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// The kinds of refusal from a [Manager].
var (
	ErrNotFound = errors.New("not found")
	ErrRefused  = errors.New("refused")  // the request is not valid as things stand
	ErrConflict = errors.New("conflict") // a deployment holds the lock, or the plugin exists or is in use
)

func refusal(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

// A Host is the program that owns the environments.
type Host struct {
	// Environments returns them as they are now. It is called for each request.
	Environments func(context.Context) ([]Environment, error)
	// OnNotification, if set, is told of each deployment's end, once that is stored.
	OnNotification func(Notification)
	Options
}

// A Manager installs, assigns and deploys plugins. It is safe for concurrent use.
type Manager struct {
	host    Host
	store   Store
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex // held to change any record
	last   header
	active map[int]chan struct{} // by deployment; closed at its end
}

// NewManager opens the store's state. A deployment that a crash cut short is marked
// as failed, and its started steps as unknown; nothing runs again by itself.
func NewManager(ctx context.Context, store Store, host Host) (m *Manager, err error) {
	if store == nil || host.Environments == nil {
		return nil, errors.New("a Manager needs a Store and the host's Environments")
	}
	m = &Manager{host: host, store: store, active: map[int]chan struct{}{}}
	if m.last, err = loadHeader(ctx, store); err != nil {
		return nil, err
	}
	deployments, err := m.Deployments(ctx)
	for _, d := range deployments {
		if d.Status == StatusRunning && err == nil {
			err = m.finish(ctx, d, errors.New("the server stopped during the deployment"))
		}
	}
	if err != nil {
		return nil, err
	}
	m.ctx, m.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return m, nil
}

// Close interrupts the running deployments, and waits until that is recorded. It leaves the store open.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.running.Wait()
	return nil
}

// A Plugin is an installed package.
type Plugin struct {
	ID int `json:"id"`
	Metadata
	Settings []Setting `json:"settings"`
	Warnings []Warning `json:"warnings"`
	// Environments are the environments that it is assigned to, whether deployed yet or not.
	Environments []int `json:"clusters"`

	// These are set only by [Manager.PluginsFor].
	Status PluginStatus   `json:"status,omitempty"`
	Reason string         `json:"reason,omitempty"` // why it is not available, or has failed
	Values map[string]any `json:"values,omitempty"` // of an assigned plugin's settings, but no passwords
}

// String gives NAME==VERSION.
func (p Plugin) String() string { return p.Name + "==" + p.Version }

// Install adds a plugin. Another of the same name and version is an [ErrConflict].
func (m *Manager) Install(ctx context.Context, pkg *Package) (Plugin, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := Plugin{Metadata: pkg.Metadata, Settings: pkg.Settings, Warnings: pkg.Warnings, Environments: []int{}}
	all, err := load[Plugin](ctx, m.store, keyPlugin)
	if err != nil {
		return p, err
	} else if slices.ContainsFunc(all, func(other Plugin) bool { return other.String() == p.String() }) {
		return p, refusal(ErrConflict, "%s is installed already", p)
	}
	m.last.Plugin++
	p.ID = m.last.Plugin
	var b batch
	put(&b, p, keyPlugin, p.ID)
	put(&b, pkg.Files, keyFiles, p.ID)
	return p, m.save(ctx, b)
}

// Remove deletes a plugin that no environment has.
func (m *Manager) Remove(ctx context.Context, id int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	p, err := m.Plugin(ctx, id)
	if err != nil {
		return err
	} else if len(p.Environments) > 0 {
		return refusal(ErrConflict, "%s is assigned to the environments %v", p, p.Environments)
	}
	var b batch
	b.set(nil, keyPlugin, id)
	b.set(nil, keyFiles, id)
	return m.save(ctx, b)
}

// Plugins lists every installed plugin.
func (m *Manager) Plugins(ctx context.Context) ([]Plugin, error) {
	plugins, pluginsErr := load[Plugin](ctx, m.store, keyPlugin)
	assignments, assignmentsErr := load[assignment](ctx, m.store, keyAssignment)
	environments, err := m.host.Environments(ctx)
	for i := range plugins {
		p := &plugins[i]
		for _, a := range assignments {
			if a.Plugin == p.ID {
				p.Environments = append(p.Environments, a.Environment)
			}
		}
		for _, e := range environments {
			if e.has(*p) && !slices.Contains(p.Environments, e.ID) {
				p.Environments = append(p.Environments, e.ID)
			}
		}
	}
	return plugins, errors.Join(pluginsErr, assignmentsErr, err)
}

// Plugin returns one installed plugin.
func (m *Manager) Plugin(ctx context.Context, id int) (Plugin, error) {
	all, err := m.Plugins(ctx)
	if i := slices.IndexFunc(all, func(p Plugin) bool { return p.ID == id }); i >= 0 {
		return all[i], err
	}
	return Plugin{}, cmp.Or(err, refusal(ErrNotFound, "plugin %d", id))
}

func (m *Manager) open(ctx context.Context, id int) (*Package, error) {
	files, err := loadOne[[]File](ctx, m.store, keyFiles, id)
	if err != nil {
		return nil, err
	}
	return NewPackage(files)
}
