package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// read gives an upgrade, and asks the API server only if the watch shows another version
// than this process last read or wrote. The cache's own copy is never stepped: it may be
// from before our last write, and the actions of an older status must not start again.
func (r *reconciler) read(ctx context.Context, name types.NamespacedName) (*v1alpha1.ClusterGroupUpgrade, error) {
	if known := r.latest[name]; known != nil {
		var watched v1alpha1.ClusterGroupUpgrade
		err := r.cache.Get(ctx, name, &watched, client.UnsafeDisableDeepCopy)
		if err == nil && watched.ResourceVersion == known.ResourceVersion {
			return known, nil
		}
	}
	delete(r.latest, name)
	var cgu v1alpha1.ClusterGroupUpgrade
	if err := r.api.Get(ctx, name, &cgu); err != nil {
		return nil, err
	}
	return &cgu, nil
}

// remember keeps an upgrade for read. One that was read under an older CRD is not kept, since
// a new CRD changes how it reads, and leaves its resource version as it was.
func (r *reconciler) remember(cgu *v1alpha1.ClusterGroupUpgrade) {
	if !isUnderOldCRD(cgu) {
		r.latest[client.ObjectKeyFromObject(cgu)] = cgu
	}
}

// isUnderOldCRD goes by a field that our CRD gives a default, so that it is missing only under an older one.
func isUnderOldCRD(cgu *v1alpha1.ClusterGroupUpgrade) bool {
	return cgu.Status.ObservedGeneration == 0
}

// others gives every other upgrade, in the order of their names. The cache only says which there
// are: its copies may be stale, or cut by the manager's transform, and so hide a cluster's turn.
func (r *reconciler) others(ctx context.Context, self types.NamespacedName) ([]conditions.Upgrade, error) {
	var watched v1alpha1.ClusterGroupUpgradeList
	if err := r.cache.List(ctx, &watched, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the other upgrades: %w", err)
	}
	// An upgrade that is at work keeps its clusters, even if its labels take it out of the cache.
	unique := sets.KeySet(r.active)
	for i := range watched.Items {
		unique.Insert(client.ObjectKeyFromObject(&watched.Items[i]))
	}
	unique.Delete(self)
	names := unique.UnsortedList()
	slices.SortFunc(names, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	var others []conditions.Upgrade
	for _, name := range names {
		cgu, err := r.read(ctx, name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read the upgrade %s: %w", name, err)
		}
		r.remember(cgu)
		others = append(others, upgradeOf(cgu))
	}
	return others, nil
}

// hasLeftCache reports whether the manager's cache no longer holds the upgrade.
func (r *reconciler) hasLeftCache(ctx context.Context, name types.NamespacedName) bool {
	err := r.cache.Get(ctx, name, &v1alpha1.ClusterGroupUpgrade{}, client.UnsafeDisableDeepCopy)
	return apierrors.IsNotFound(err)
}

// isCurrent asks the API server whether nobody has edited or deleted the upgrade.
func (r *reconciler) isCurrent(ctx context.Context, cgu *v1alpha1.ClusterGroupUpgrade) (bool, error) {
	var stored v1alpha1.ClusterGroupUpgrade
	err := r.api.Get(ctx, client.ObjectKeyFromObject(cgu), &stored)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return stored.ResourceVersion == cgu.ResourceVersion, nil
}
