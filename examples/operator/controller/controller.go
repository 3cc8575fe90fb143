// Package controller carries out ClusterGroupUpgrade resources in a controller-runtime manager.
//
// It is the loop around [conditions.Step]: for one upgrade at a time, it reads the resource,
// observes the fleet, stores the new status and only then starts the actions. It also keeps
// the finalizer, the conditions that kstatus reads, the Events and the metrics. [Add] is the
// way in, and reconcile.go has the loop.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A Fleet is the clusters that the controller upgrades, such as a *hub.Fleet or a *command.Fleet.
// A deleted upgrade keeps its finalizer until CleanUp returns nil. Changed may return nil.
// To wrap a fleet, embed its concrete type, since this interface would hide a [Sweeper].
type Fleet interface {
	conditions.Fleet
	conditions.Notifier
	conditions.Cleaner
}

// A Sweeper is a Fleet whose work goes on until it is removed, as a hub's enforcement does.
// The controller also calls its CleanUp when a running upgrade is refused.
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

// Add has the manager carry out upgrades on the fleet, once it starts. Its scheme needs
// [v1alpha1.AddToScheme]. Close the fleet after the manager has stopped.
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
