package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/hub"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

var errOldCRD = fmt.Errorf("%w: the installed CRD would drop part of the status; apply the operator's config/ again, or on a hub just its CRD and config/hub", conditions.ErrRefused)

var errNoSweep = fmt.Errorf("%w: the fleet's remediations stay in force, so it needs a Sweep method; a wrapper may hide it", conditions.ErrRefused)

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
	r.remember(cgu)
	return nil
}

// suspend ends the enforcement of an upgrade that cannot be stepped, since neither its
// timeout nor its window would. The batch is enforced again at the next step that works.
// Commands end by themselves, and a precache or backup is over before the rollout starts.
func (r *reconciler) suspend(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade, cause error) error {
	_, isSweeper := r.fleet.(Sweeper)
	isStanding := isSweeper || errors.Is(cause, errNoSweep)
	if !isStanding || cgu.Status.Rollout.StartedAt == nil {
		return nil
	}
	err := r.fleet.CleanUp(ctx, upgradeOf(cgu))
	if err != nil && !errors.Is(err, hub.ErrPending) {
		return fmt.Errorf("end the enforcement: %w", err)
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
	status := statusWith(cgu, upgrade.Status, refusedHealth(cause))
	if sameHealth(cgu.Status, status) {
		return nil
	}
	cgu.Status = status
	return r.api.Status().Update(ctx, cgu)
}

func refusedHealth(cause error) *metav1.Condition {
	return &metav1.Condition{Type: v1alpha1.Stalled, Reason: "Refused", Message: cause.Error()}
}
