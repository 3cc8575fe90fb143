// Package controller carries out ClusterGroupUpgrade resources in a controller-runtime manager.
//
// It is the loop around [conditions.Step]: for one upgrade at a time, it reads the resource,
// observes the fleet, stores the new status and only then starts the actions. It also keeps
// the finalizer, the conditions that kstatus reads, the Events and the metrics.
//
// [Add] is the way in. To follow an upgrade, read watch.go (what causes a step), read.go (the
// upgrade and the others), reconcile.go (the step), refusal.go and finalizer.go (its end).
package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A Fleet is the clusters that the controller upgrades, such as a *hub.Fleet or a *command.Fleet.
// A deleted upgrade keeps its finalizer until CleanUp returns nil. Changed may return nil.
// To wrap a fleet, embed its concrete type, since this interface would hide a [Sweeper]
// or a [conditions.Batcher].
type Fleet interface {
	conditions.Fleet
	conditions.Notifier
	conditions.Cleaner
}

// A Sweeper is a Fleet whose work goes on until it is removed, as a hub's enforcement does.
// The controller also calls its CleanUp when a running upgrade is refused. A fleet that sets
// Observation.Standing must be a Sweeper, or its upgrades are refused.
type Sweeper interface {
	// Sweep removes the work of every upgrade whose UID is not in keep.
	Sweep(ctx context.Context, keep []types.UID) error
}

// Options are the controller's settings. The zero value works.
type Options struct {
	// Step is given to each call of [conditions.Step].
	Step conditions.Options
	// IdlePoll is the time between steps of an upgrade that has no deadline, such as one that
	// waits for a policy. The fleet's news causes a step sooner. Zero means a minute.
	IdlePoll time.Duration
}

func (o Options) validate() error {
	if o.IdlePoll < 0 {
		return fmt.Errorf("Options.IdlePoll must not be negative, got %s", o.IdlePoll)
	}
	// Step checks its options first. Left until then, a bad one would refuse every upgrade.
	if _, err := conditions.Step(conditions.Upgrade{}, conditions.Observation{}, time.Now(), o.Step); err != nil {
		return fmt.Errorf("Options.Step: %w", err)
	}
	return nil
}

// usedManagers holds each manager that has the controller, by its Elected channel. A wrapped
// manager has the same channel, and the channel keeps nothing else of a stopped one in memory.
var usedManagers sync.Map

// Add has the manager carry out upgrades on the fleet, once it starts. Its scheme needs
// [v1alpha1.AddToScheme]. Close the fleet after the manager has stopped. Add refuses a manager
// that has the controller already, and one with Client.DryRun.
//
// Upgrades take turns on a cluster only within one controller. So give the manager leader
// election, and let its cache hold every upgrade that can select the fleet's clusters.
func Add(manager ctrl.Manager, fleet Fleet, o Options) error {
	if fleet == nil {
		return errors.New("fleet must be the clusters to upgrade, got nil")
	}
	if err := o.validate(); err != nil {
		return err
	}
	api, err := newClient(manager)
	if err != nil {
		return err
	}
	// A manager does not show its options, so only its client's type tells of a dry run.
	if reflect.TypeOf(manager.GetClient()) == reflect.TypeOf(client.NewDryRunClient(api)) {
		return errors.New("the manager's Client.DryRun must not be set, got true: the fleet's work would be real")
	}
	if _, isUsed := usedManagers.LoadOrStore(manager.Elected(), true); isUsed {
		return errors.New("the manager has the controller already: a second would step the same upgrades")
	}
	if err := registerMetrics(); err != nil {
		return fmt.Errorf("register the metrics: %w", err)
	}
	events, err := newPublisher(manager.GetConfig(), manager.GetScheme())
	if err != nil {
		return err
	}
	if err := manager.Add(events); err != nil {
		events.close()
		return err
	}
	return newReconciler(api, manager.GetCache(), events, fleet, o).register(manager)
}

// newClient gives one that reads from the API server itself. The manager's own reads from
// the cache, which may be from before our last write.
func newClient(manager ctrl.Manager) (client.Client, error) {
	if manager == nil {
		return nil, errors.New("manager must be a controller-runtime manager, got nil")
	}
	scheme := manager.GetScheme()
	if _, _, err := scheme.ObjectKinds(&v1alpha1.ClusterGroupUpgrade{}); err != nil {
		return nil, fmt.Errorf("the manager's scheme needs v1alpha1.AddToScheme: %w", err)
	}
	return client.New(manager.GetConfig(), client.Options{
		Scheme:     scheme,
		Mapper:     manager.GetRESTMapper(),
		HTTPClient: manager.GetHTTPClient(),
	})
}
