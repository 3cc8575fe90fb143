package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/hub"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

var errOldCRD = fmt.Errorf("%w: the installed CRD would drop part of the status; apply the operator's config/ again, or on a hub just its CRD and config/hub", conditions.ErrRefused)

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

type activeUpgrade struct {
	// upgrade is as it was last stored, which the cache may not show yet.
	upgrade conditions.Upgrade
	// started holds the keys of the actions that were given to the fleet.
	started sets.Set[string]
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

func (r *reconciler) handle(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if request == sweepRequest {
		return ctrl.Result{}, r.sweep(ctx)
	}
	name := request.NamespacedName
	cgu, err := r.read(ctx, name)
	if apierrors.IsNotFound(err) {
		forgetClusters(name)
		delete(r.warned, name)
		return ctrl.Result{}, r.cleanUpVanished(ctx, name, "")
	}
	if err != nil {
		return ctrl.Result{}, err
	}

	recordClusters(cgu)
	// After a write that has failed, cgu holds what the API server does not.
	delete(r.latest, name)
	result, err := r.reconcile(ctx, cgu)
	switch {
	case err == nil, errors.Is(err, hub.ErrPending):
		r.latest[name] = cgu
		delete(r.warned, name)
	case errors.Is(err, conditions.ErrRefused):
		err = errors.Join(err, r.suspend(ctx, cgu), r.refuse(ctx, cgu, err))
	case apierrors.IsConflict(err):
		// Somebody has edited the upgrade meanwhile.
	default:
		r.events.warn(cgu, "CannotStep", err.Error())
	}
	return result, err
}

// refuse reports a refusal once, so that its retries cost the API server nothing.
func (r *reconciler) refuse(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, cause error) error {
	name := client.ObjectKeyFromObject(cgu)
	warning := fmt.Sprint(cgu.UID, cause)
	if r.warned[name] != warning {
		r.warned[name] = warning
		r.events.warn(cgu, "CannotStep", cause.Error())
	}
	if err := r.stall(ctx, cgu, cause); err != nil {
		return err
	}
	// A new CRD changes how an upgrade reads, and leaves its resource version as it was.
	if !errors.Is(cause, errOldCRD) {
		r.latest[name] = cgu
	}
	return nil
}

func (r *reconciler) reconcile(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) (ctrl.Result, error) {
	if err := r.cleanUpVanished(ctx, client.ObjectKeyFromObject(cgu), cgu.UID); err != nil {
		return ctrl.Result{}, err
	}
	if cgu.DeletionTimestamp != nil {
		return ctrl.Result{}, r.finalize(ctx, cgu)
	}
	// Our CRD gives this field a default, so it is missing only under an older one.
	if cgu.Status.ObservedGeneration == 0 {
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
	// Work that is under way needs no action, and kubectl replace takes the finalizer off.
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

func (r *reconciler) observe(ctx context.Context, upgrade conditions.Upgrade) (conditions.Observation, error) {
	if upgrade.Status.Ended() {
		return conditions.Observation{}, nil
	}
	seen, err := r.fleet.Observe(ctx, upgrade)
	if err != nil {
		return seen, err
	}
	if seen.WatchedSince.IsZero() {
		seen.WatchedSince = r.leadingSince
	}
	seen.Upgrades, err = r.others(ctx, upgrade.UID)
	return seen, err
}

// others gives every other upgrade. They share the cache's memory, which Step only reads.
func (r *reconciler) others(ctx context.Context, self types.UID) ([]conditions.Upgrade, error) {
	var all v1alpha1.ClusterGroupUpgradeList
	if err := r.cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the other upgrades: %w", err)
	}
	var others []conditions.Upgrade
	for _, cgu := range all.Items {
		if cgu.UID == self {
			continue
		}
		other := upgradeOf(&cgu)
		// The cache may not yet show that the other has just taken a cluster.
		known := r.active[client.ObjectKeyFromObject(&cgu)]
		if known != nil && known.upgrade.UID == cgu.UID {
			other.Status = known.upgrade.Status
		}
		others = append(others, other)
	}
	return others, nil
}

// store writes the decision's status, with its health, if either has changed.
func (r *reconciler) store(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, decision conditions.Decision, others []conditions.Upgrade) error {
	upgrade := upgradeOf(cgu)
	upgrade.Status = decision.Status
	status := statusWith(cgu, decision.Status, health(upgrade, others))
	if decision.Changed || !sameHealth(cgu.Status, status) {
		cgu.Status = status
		if err := r.api.Status().Update(ctx, cgu); err != nil {
			return fmt.Errorf("store the status: %w", err)
		}
	}
	recordClusters(cgu)
	name := client.ObjectKeyFromObject(cgu)
	if r.active[name] == nil {
		r.active[name] = &activeUpgrade{started: sets.New[string]()}
	}
	r.active[name].upgrade = upgradeOf(cgu)
	return nil
}

// act tries every action, so that one cluster does not hold up the others. An action
// that fails to start is still due at the next step.
func (r *reconciler) act(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, actions []conditions.Action) error {
	started := r.active[client.ObjectKeyFromObject(cgu)].started
	failed := 0
	for i, err := range conditions.Start(ctx, r.fleet, actions) {
		action := actions[i]
		started.Insert(action.Key)
		if err != nil {
			r.events.warn(cgu, "CannotStart", fmt.Sprintf("%s: %v", action, err))
			ctrl.LoggerFrom(ctx).Error(err, "cannot start an action", "action", action.String())
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d actions did not start", failed, len(actions))
	}
	return nil
}

// stall marks an upgrade that no retry can move, and leaves the rest of its status as it was.
func (r *reconciler) stall(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, cause error) error {
	upgrade := upgradeOf(cgu)
	if succeeded(upgrade) {
		return nil
	}
	// Step refuses the status of a newer release, whose fields a write would lose.
	if _, err := conditions.Step(upgrade, conditions.Observation{}, time.Now(), r.options); err != nil {
		return err
	}
	status := statusWith(cgu, upgrade.Status, &metav1.Condition{Type: v1alpha1.Stalled, Reason: "Refused", Message: cause.Error()})
	if sameHealth(cgu.Status, status) {
		return nil
	}
	cgu.Status = status
	return r.api.Status().Update(ctx, cgu)
}
