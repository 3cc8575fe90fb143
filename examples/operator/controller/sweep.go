package controller

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// sweepRequest names no upgrade. It goes through their queue, so that none makes an object
// between the sweep's list and its deletions.
var sweepRequest = ctrl.Request{}

// sweep removes what the fleet keeps for upgrades that went without their finalizer.
// The cache might lack a new upgrade, so the list comes from the API server.
func (r *reconciler) sweep(ctx context.Context) error {
	sweeper, ok := r.fleet.(Sweeper)
	if !ok {
		return nil
	}
	var all metav1.PartialObjectMetadataList
	all.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ClusterGroupUpgradeList"))
	if err := r.api.List(ctx, &all); err != nil {
		return fmt.Errorf("list the upgrades: %w", err)
	}
	var keep []types.UID
	for _, upgrade := range all.Items {
		keep = append(keep, upgrade.UID)
	}
	if err := sweeper.Sweep(ctx, keep); err != nil {
		return fmt.Errorf("remove the objects of deleted upgrades: %w", err)
	}
	return nil
}
