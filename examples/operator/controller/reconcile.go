package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/hub"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A reconciler is the loop around Step. It handles one upgrade at a time.
type reconciler struct {
	api     client.Client // It reads from the API server itself.
	cache   client.Reader
	events  *publisher
	fleet   Fleet
	options conditions.Options
	// idlePoll is the time between steps of an upgrade that has no deadline.
	idlePoll time.Duration

	// leadingSince is the time of the first Reconcile, which follows the election.
	leadingSince time.Time
	// active holds the upgrades that this process has stepped and not yet cleaned up.
	active map[types.NamespacedName]*activeUpgrade
	// latest holds each upgrade as this process last read it from the API server, or wrote it.
	latest map[types.NamespacedName]*v1alpha1.ClusterGroupUpgrade
	// warned holds the refusal that an upgrade's last Event gave.
	warned map[types.NamespacedName]string
}

func newReconciler(api client.Client, cache client.Reader, events *publisher, fleet Fleet, o Options) *reconciler {
	return &reconciler{
		api:      api,
		cache:    cache,
		events:   events,
		fleet:    fleet,
		options:  o.Step,
		idlePoll: cmp.Or(o.IdlePoll, time.Minute),
		active:   map[types.NamespacedName]*activeUpgrade{},
		latest:   map[types.NamespacedName]*v1alpha1.ClusterGroupUpgrade{},
		warned:   map[types.NamespacedName]string{},
	}
}

// An activeUpgrade is what this process knows of an upgrade between its steps.
type activeUpgrade struct {
	// upgrade is as it was last stored. CleanUp gets it if the resource vanishes.
	upgrade conditions.Upgrade
	// hasActed is set once the fleet has been given an action.
	hasActed bool
	// refusal is why the fleet refuses an action. A step in which it refuses none clears it.
	refusal error
}

// Reconcile takes one step. The fleet runs the commands in the background, so it waits
// for them only while those of a deleted upgrade are being ended.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if r.leadingSince.IsZero() {
		r.leadingSince = time.Now()
	}
	result, err := r.handle(ctx, request)
	if errors.Is(err, hub.ErrPending) {
		return ctrl.Result{RequeueAfter: stragglerPoll}, nil
	}
	return result, err
}

// handle reads the upgrade, steps it, and reports an error in the way that its kind calls for.
func (r *reconciler) handle(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if request == sweepRequest {
		return ctrl.Result{}, r.sweep(ctx)
	}
	name := request.NamespacedName
	cgu, err := r.read(ctx, name)
	if apierrors.IsNotFound(err) {
		r.forget(name)
		return ctrl.Result{}, r.cleanUpVanished(ctx, name, "")
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	// An upgrade whose labels have taken it out of the cache may be another controller's now.
	// If it has begun its work here, it goes on, since nobody else would end that work.
	if !r.mayHaveWork(cgu) && r.hasLeftCache(ctx, name) {
		return ctrl.Result{}, r.release(ctx, cgu)
	}

	recordClusters(cgu)
	// After a write that has failed, cgu holds what the API server does not.
	delete(r.latest, name)
	result, err := r.step(ctx, cgu)
	switch {
	case err == nil, errors.Is(err, hub.ErrPending):
		r.remember(cgu)
		delete(r.warned, name)
	case errors.Is(err, conditions.ErrRefused):
		err = errors.Join(err, r.suspend(ctx, cgu, err), r.refuse(ctx, cgu, err))
	case apierrors.IsConflict(err):
		// Somebody has edited the upgrade meanwhile.
	default:
		r.events.warn(cgu, "CannotStep", err.Error())
	}
	return result, err
}

// release stops stepping an upgrade that has no work.
func (r *reconciler) release(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) error {
	name := client.ObjectKeyFromObject(cgu)
	// An earlier upgrade of this name may still have some.
	if err := r.cleanUpVanished(ctx, name, cgu.UID); err != nil {
		return err
	}
	r.forget(name)
	delete(r.active, name)
	return nil
}

// forget drops the metrics and the copies of an upgrade that this controller no longer steps.
func (r *reconciler) forget(name types.NamespacedName) {
	forgetClusters(name)
	delete(r.warned, name)
	delete(r.latest, name)
}

// step observes, decides, stores the status and acts, in that order. It updates cgu with each write.
func (r *reconciler) step(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) (ctrl.Result, error) {
	if err := r.cleanUpVanished(ctx, client.ObjectKeyFromObject(cgu), cgu.UID); err != nil {
		return ctrl.Result{}, err
	}
	if cgu.DeletionTimestamp != nil {
		return ctrl.Result{}, r.finalize(ctx, cgu)
	}
	if isUnderOldCRD(cgu) {
		return ctrl.Result{}, errOldCRD
	}

	upgrade := upgradeOf(cgu)
	seen, err := r.observe(ctx, upgrade)
	if err != nil {
		return ctrl.Result{}, err
	}
	decision, err := conditions.Step(upgrade, seen, time.Now(), r.options)
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("%w: %w", conditions.ErrRefused, err)
	}
	// The watch may not show a pause or a deletion yet. A write of the status would meet it as a conflict.
	if len(decision.Actions) > 0 && !decision.Changed {
		current, err := r.isCurrent(ctx, cgu)
		if err != nil || !current {
			return ctrl.Result{}, err
		}
	}
	// kubectl replace takes the finalizer off, so an open batch puts it back even if no action is due.
	inBatch := !decision.Over && decision.Status.Rollout.CurrentBatchStartedAt != nil
	if len(decision.Actions) > 0 || inBatch {
		if err := r.setFinalizer(ctx, cgu, true); err != nil {
			return ctrl.Result{}, err
		}
	}
	if err := r.store(ctx, cgu, decision, seen.Upgrades); err != nil {
		return ctrl.Result{}, err
	}
	for _, event := range decision.Events {
		r.events.publish(cgu, event)
	}
	if err := r.act(ctx, cgu, decision.Actions); err != nil {
		return ctrl.Result{}, err
	}

	if decision.Over {
		return r.retire(ctx, cgu)
	}
	if decision.Wake.IsZero() {
		return ctrl.Result{RequeueAfter: r.idlePoll}, nil
	}
	return ctrl.Result{RequeueAfter: max(time.Until(decision.Wake), time.Millisecond)}, nil
}

// observe asks the fleet, and adds what only the controller knows.
func (r *reconciler) observe(ctx context.Context, upgrade conditions.Upgrade) (conditions.Observation, error) {
	if upgrade.Status.Ended() {
		return conditions.Observation{}, nil
	}
	seen, err := r.fleet.Observe(ctx, upgrade)
	if err != nil {
		return seen, err
	}
	if _, isSweeper := r.fleet.(Sweeper); seen.Standing && !isSweeper {
		return seen, errNoSweep
	}
	if seen.WatchedSince.Before(r.leadingSince) {
		seen.WatchedSince = r.leadingSince
	}
	others, err := r.others(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: upgrade.Name})
	if err != nil {
		return seen, err
	}
	seen.Upgrades = slices.Concat(seen.Upgrades, others)
	return seen, nil
}

// store writes the decision's status, with its health, if either has changed. From then on
// the upgrade is in r.active.
func (r *reconciler) store(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, decision conditions.Decision, others []conditions.Upgrade) error {
	upgrade := upgradeOf(cgu)
	upgrade.Status = decision.Status
	name := client.ObjectKeyFromObject(cgu)
	active := cmp.Or(r.active[name], &activeUpgrade{})
	condition := health(upgrade, others)
	if active.refusal != nil && len(decision.Actions) > 0 {
		condition = refusedHealth(active.refusal)
	}
	status := statusWith(cgu, decision.Status, condition)
	if decision.Changed || !sameHealth(cgu.Status, status) {
		cgu.Status = status
		if err := r.api.Status().Update(ctx, cgu); err != nil {
			return fmt.Errorf("store the status: %w", err)
		}
	}
	recordClusters(cgu)
	active.upgrade = upgradeOf(cgu)
	r.active[name] = active
	return nil
}

// act tries every action, so that one cluster does not hold up the others. An action
// that fails to start is still due at the next step. So is one that the fleet refuses: the
// upgrade then shows as stalled, but its steps go on, so that its timeout and window hold.
func (r *reconciler) act(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, actions []conditions.Action) error {
	active := r.active[client.ObjectKeyFromObject(cgu)]
	var refusal error
	failed := 0
	for i, err := range conditions.Start(ctx, r.fleet, actions) {
		action := actions[i]
		active.hasActed = true
		if refusal == nil && errors.Is(err, conditions.ErrRefused) {
			refusal = fmt.Errorf("%s: %w", action, err)
		}
		if err != nil {
			r.events.warn(cgu, "CannotStart", fmt.Sprintf("%s: %v", action, err))
			ctrl.LoggerFrom(ctx).Error(err, "cannot start an action", "action", action.String())
			failed++
		}
	}
	// The first wording stays, or an error that differs each time would cause write after write.
	if refusal == nil || active.refusal == nil {
		active.refusal = refusal
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d actions did not start", failed, len(actions))
	}
	return nil
}
