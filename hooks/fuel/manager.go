package fuel

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// The kinds of refusal from a [Manager].
var (
	ErrNotFound = errors.New("not found")
	// ErrRefused means that the request is not valid as things stand.
	ErrRefused = errors.New("refused")
	// ErrConflict means that a deployment holds the lock, or that the plugin exists or is in use.
	ErrConflict = errors.New("conflict")
)

// A Host is the program that owns the environments.
type Host struct {
	// Environments returns them as they are now. It is called for each request. One that it
	// leaves out counts as deleted, so return an error if the list may be incomplete.
	Environments func(context.Context) ([]Environment, error)
	// OnNotification, if set, is told of each deployment's end, once that is stored.
	OnNotification func(Notification)
	Options
}

// A Manager installs plugins, and keeps each environment's nodes in line with the plugins
// that are assigned to it. It is safe for concurrent use.
type Manager struct {
	host    Host
	store   Store
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// mu is held to change any record.
	mu   sync.Mutex
	last header
	// active has a channel for each running deployment, which is closed at its end.
	active map[int]chan struct{}
}

// NewManager opens the store's state. A deployment that a crash cut short is marked
// as failed, and its started steps as unknown; nothing runs again by itself.
func NewManager(ctx context.Context, store Store, host Host) (*Manager, error) {
	if store == nil {
		return nil, errors.New("NewManager needs a Store, got nil")
	}
	if host.Environments == nil {
		return nil, errors.New("Host.Environments must be set")
	}
	if err := host.check(); err != nil {
		return nil, err
	}
	last, err := loadHeader(ctx, store)
	if err != nil {
		return nil, err
	}
	m := &Manager{host: host, store: store, last: last, active: map[int]chan struct{}{}}
	if err := m.migrate(ctx); err != nil {
		return nil, fmt.Errorf("the plugin store cannot be brought up to date: %w", err)
	}
	if err := removeStrayPieces(ctx, store); err != nil {
		return nil, err
	}
	deployments, err := m.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range deployments {
		if d.Status != StatusRunning {
			continue
		}
		if err := m.finish(ctx, d, errors.New("the server stopped during the deployment")); err != nil {
			return nil, err
		}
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
