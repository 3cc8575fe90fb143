package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo/conditions"
)

// ErrPending means that a clean-up waits for the hub. [Fleet.Changed] receives when it may be through.
var ErrPending = errors.New("the hub has not caught up")

var errClosed = fmt.Errorf("%w: the fleet is closed", conditions.ErrRefused)

// Options are a fleet's settings. The zero value works.
type Options struct {
	// Manager is a label value that marks this program's objects, so that Sweep leaves
	// those of another program alone. Empty means "daytwo".
	Manager string
	// Preparations runs the precaches and backups. Without it, an upgrade that asks for one
	// is refused. The fleet passes on its news and cleans it up, but does not close it.
	Preparations conditions.Fleet
	// Settle is how long the hub's controllers may take to follow a change. Zero means 10 seconds.
	Settle time.Duration
	// Logger receives what the watches cannot do.
	Logger *slog.Logger
}

// A Fleet is the ManagedClusters of a hub. It is safe for concurrent use.
type Fleet struct {
	options  Options
	api      dynamic.Interface
	metadata metadata.Interface
	changed  chan struct{}

	// ctx ends with Close, which then waits for tasks.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	start  sync.Once
	// startedAt is when the watches began.
	startedAt time.Time

	// writing lets one call at a time change the hub. Take it before mu.
	writing sync.Mutex
	// mu guards the fields below. It is not held during a request.
	mu          sync.Mutex
	state       *state
	watches     map[string]*watchState
	failedEdits map[string]failedEdit
	alarm       time.Time
	// confirmed has the last request for fresh readings that was met, by upgrade.
	confirmed map[types.UID]conditions.Recheck
}

// NewFleet makes no request. The watches start with the first call that needs them, so
// a standby that takes over reads the hub as it is then. Close the fleet when done.
func NewFleet(config *rest.Config, o Options) (*Fleet, error) {
	if config == nil {
		return nil, errors.New("config must be the hub's configuration, got nil")
	}
	o.Manager = cmp.Or(o.Manager, "daytwo")
	if faults := validation.IsValidLabelValue(o.Manager); len(faults) > 0 {
		return nil, fmt.Errorf("Options.Manager must be a label value, got %q: %s", o.Manager, strings.Join(faults, "; "))
	}
	if o.Settle < 0 {
		return nil, fmt.Errorf("Options.Settle must not be negative, got %s", o.Settle)
	}
	o.Settle = cmp.Or(o.Settle, 10*time.Second)
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	config = rest.CopyConfig(config)
	// At the client's default of 5 requests a second, labelling 3,500 clusters takes 12 minutes.
	config.QPS = cmp.Or(config.QPS, 100)
	api, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataAPI, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		options:     o,
		api:         api,
		metadata:    metadataAPI,
		confirmed:   map[types.UID]conditions.Recheck{},
		changed:     make(chan struct{}, 1),
		state:       newState(o.Settle),
		watches:     map[string]*watchState{},
		failedEdits: map[string]failedEdit{},
	}
	f.state.wakeAt = f.wakeAt
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f, nil
}

// Changed implements [conditions.Notifier].
func (f *Fleet) Changed() <-chan struct{} {
	return f.changed
}

func (f *Fleet) announce() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// Close ends the watches. It leaves the hub as it is, so that another process can go on.
func (f *Fleet) Close() {
	f.cancel()
	f.start.Do(func() {})
	f.tasks.Wait()
}

// open starts the watches and waits for their lists. It fails while a watch is broken,
// since what the fleet remembers may no longer hold.
func (f *Fleet) open(ctx context.Context) error {
	f.start.Do(f.startWatches)
	for _, w := range f.watches {
		select {
		case <-w.tried:
		case <-f.ctx.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if f.ctx.Err() != nil {
		return errClosed
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for resource, w := range f.watches {
		if w.err != nil {
			return fmt.Errorf("watch the hub's %s: %w", resource, w.err)
		}
	}
	if f.watches[placements.Resource].absent && f.watches[placementRules.Resource].absent {
		return fmt.Errorf("%w: the hub has neither Placement nor PlacementRule", conditions.ErrRefused)
	}
	return nil
}

func (f *Fleet) startWatches() {
	f.startedAt = time.Now().Truncate(time.Microsecond)
	s := f.state
	follow(f, managedClusters, readCluster, s.setCluster)
	follow(f, policies, readPolicy, s.setPolicy)
	follow(f, placementBindings, readBinding, s.setBinding)
	follow(f, placementDecisions, readDecision, s.setDecision)
	follow(f, placements, readPlacement, s.setPlacement)
	follow(f, placementRules, readPlacement, s.setPlacement)
	follow(f, clusterSets, readClusterSet, s.setClusterSet)
	follow(f, clusterSetBindings, readSetBinding, s.setSetBinding)
	if notifier, ok := f.options.Preparations.(conditions.Notifier); ok {
		f.tasks.Go(func() { f.passOn(notifier.Changed()) })
	}
}

// wakeAt announces a deadline, which no change on the hub marks. Only the earliest is kept,
// since the observations that follow it ask for the others again. The mutex must be held.
func (f *Fleet) wakeAt(deadline time.Time) {
	if f.alarm.After(time.Now()) && !deadline.Before(f.alarm) {
		return
	}
	f.alarm = deadline
	time.AfterFunc(time.Until(deadline), f.announce)
}

func (f *Fleet) passOn(news <-chan struct{}) {
	for {
		select {
		case <-f.ctx.Done():
			return
		case _, isOpen := <-news:
			if !isOpen {
				return
			}
			f.announce()
		}
	}
}
