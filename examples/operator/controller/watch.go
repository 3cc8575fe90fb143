package controller

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

const (
	// newsDelay gathers the fleet's news, which comes in bursts.
	newsDelay = 200 * time.Millisecond
	// maxRetryDelay keeps an error from holding an upgrade long after it is mended.
	maxRetryDelay = 10 * time.Second
)

// register has the manager call r when an upgrade or the fleet changes.
func (r *reconciler) register(manager ctrl.Manager) error {
	options := controller.Options{
		// Two upgrades that were stepped at once could both take the same cluster.
		MaxConcurrentReconciles: 1,
		// The same goes for two replicas, whatever the manager's other controllers do.
		NeedLeaderElection: new(true),
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, maxRetryDelay),
	}
	// A change to one upgrade can release those that wait for it, or for its clusters.
	wakeOthers := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
		return r.unfinished(ctx)
	})
	// An upgrade may lose its finalizer and go before this process has stepped it.
	sweepAfterDeletion := handler.Funcs{
		DeleteFunc: func(_ context.Context, _ event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
			queue.Add(sweepRequest)
		},
	}
	return ctrl.NewControllerManagedBy(manager).
		WithOptions(options).
		For(&v1alpha1.ClusterGroupUpgrade{}).
		Watches(&v1alpha1.ClusterGroupUpgrade{}, wakeOthers).
		Watches(&v1alpha1.ClusterGroupUpgrade{}, sweepAfterDeletion).
		WatchesRawSource(source.Func(r.followFleet)).
		Complete(r)
}

// unfinished lists the upgrades that have not ended, or may still have commands or objects.
func (r *reconciler) unfinished(ctx context.Context) []ctrl.Request {
	var all v1alpha1.ClusterGroupUpgradeList
	if err := r.cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil // The cache fails only before its start, which queues every upgrade.
	}
	var requests []ctrl.Request
	for _, cgu := range all.Items {
		if !cgu.Status.Ended() || controllerutil.ContainsFinalizer(&cgu, finalizer) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&cgu)})
		}
	}
	return requests
}

// followFleet asks for the first sweep, and then for a step of each unfinished upgrade
// whenever the fleet has news. It starts when this replica becomes the leader.
func (r *reconciler) followFleet(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	queue.Add(sweepRequest)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case _, isOpen := <-r.fleet.Changed():
				if !isOpen {
					return // The polls go on, as for a fleet that never has news.
				}
				for _, request := range r.unfinished(ctx) {
					queue.AddAfter(request, newsDelay)
				}
			}
		}
	}()
	return nil
}
