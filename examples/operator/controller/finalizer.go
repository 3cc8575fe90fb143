package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// finalizer is on an upgrade from before its first action until none of its commands can be
// running, and none of its objects is left on the hub.
const finalizer = "ran.openshift.io/daytwo-commands"

// stragglerPoll is the time between looks at the commands of an upgrade that has ended.
const stragglerPoll = 5 * time.Second

// setFinalizer patches the metadata alone. An update would write the spec back in Go's
// spelling, which counts as an edit.
func (r *reconciler) setFinalizer(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, wanted bool) error {
	if controllerutil.ContainsFinalizer(cgu, finalizer) == wanted {
		return nil
	}
	patch := client.MergeFromWithOptions(cgu.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if wanted {
		controllerutil.AddFinalizer(cgu, finalizer)
	} else {
		controllerutil.RemoveFinalizer(cgu, finalizer)
	}
	if err := r.api.Patch(ctx, cgu, patch); err != nil {
		return fmt.Errorf("patch the finalizers, as the role in config/ allows: %w", err)
	}
	return nil
}

// finalize ends the work of an upgrade that is being deleted, and lets it go.
// It does not call Step, so an upgrade whose status Step refuses can be deleted too.
func (r *reconciler) finalize(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) error {
	if err := r.fleet.CleanUp(ctx, upgradeOf(cgu)); err != nil {
		return fmt.Errorf("end the work: %w", err)
	}
	delete(r.active, client.ObjectKeyFromObject(cgu))
	return client.IgnoreNotFound(r.setFinalizer(ctx, cgu, false))
}

// cleanUpVanished ends the work of an upgrade that went without its finalizer, as
// when somebody removes that by hand. present is the UID that has the name now, if any.
func (r *reconciler) cleanUpVanished(ctx context.Context, name types.NamespacedName, present types.UID) error {
	known := r.active[name]
	if known == nil || known.upgrade.UID == present {
		return nil
	}
	gone := known.upgrade
	gone.DeletionTimestamp = new(metav1.Now())
	if err := r.fleet.CleanUp(ctx, gone); err != nil {
		return fmt.Errorf("end the work: %w", err)
	}
	delete(r.active, name)
	return nil
}

// retire cleans up after an upgrade that has ended. A timeout leaves its remediations
// running, so the finalizer stays until they have finished.
func (r *reconciler) retire(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) (ctrl.Result, error) {
	// This comes first, since a fleet may keep something for an upgrade that it observes.
	working, err := r.hasCommands(ctx, cgu)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.fleet.CleanUp(ctx, upgradeOf(cgu)); err != nil {
		return ctrl.Result{}, fmt.Errorf("clean up: %w", err)
	}
	if working {
		return ctrl.Result{RequeueAfter: stragglerPoll}, nil
	}
	delete(r.active, client.ObjectKeyFromObject(cgu))
	return ctrl.Result{}, r.setFinalizer(ctx, cgu, false)
}

// mayHaveWork reports whether this process or an earlier one may have started work for the upgrade.
func (r *reconciler) mayHaveWork(cgu *v1alpha1.ClusterGroupUpgrade) bool {
	if controllerutil.ContainsFinalizer(cgu, finalizer) {
		return true
	}
	active := r.active[client.ObjectKeyFromObject(cgu)]
	return active != nil && active.hasActed
}

// hasCommands reports whether a command of the upgrade is queued or running, whichever process started it.
func (r *reconciler) hasCommands(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) (bool, error) {
	if !r.mayHaveWork(cgu) {
		return false, nil
	}
	// Without a spec, the fleet reports its jobs and starts no check.
	seen, err := r.fleet.Observe(ctx, conditions.Upgrade{ObjectMeta: cgu.ObjectMeta})
	if err != nil {
		return false, fmt.Errorf("look for commands that still run: %w", err)
	}
	// Step starts the key of each action with the upgrade that it is for.
	ownPrefix := fmt.Sprintf("%s/%s/%s/", cgu.Namespace, cgu.Name, cgu.UID)
	for key, state := range seen.Jobs {
		unfinished := state == conditions.JobQueued || state == conditions.JobRunning
		if unfinished && strings.HasPrefix(key, ownPrefix) {
			return true, nil
		}
	}
	return false, nil
}
