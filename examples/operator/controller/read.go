package controller

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
