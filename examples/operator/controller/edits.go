package controller

import (
	"context"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/command"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

const editVersion = 1

// An editStore has an object for each cluster, so no object grows with the fleet.
// ConfigMaps would need a right that also covers the one with the operator's scripts.
type editStore struct {
	api client.Client
}

// NewEditStore gives a value for [command.Options.Edits]. It keeps the label and annotation
// edits of a command fleet as ClusterEdit resources, where the next leader finds them.
func NewEditStore(manager ctrl.Manager) (command.EditStore, error) {
	api, err := newClient(manager)
	if err != nil {
		return nil, err
	}
	return editStore{api: api}, nil
}

// Load gives the edits by cluster.
func (s editStore) Load(ctx context.Context) (map[string]conditions.Edit, error) {
	var stored v1alpha1.ClusterEditList
	if err := s.api.List(ctx, &stored); err != nil {
		return nil, fmt.Errorf("list the ClusterEdits, whose CRD and role are in config/: %w", err)
	}
	edits := make(map[string]conditions.Edit, len(stored.Items))
	for _, item := range stored.Items {
		if item.Version != editVersion {
			return nil, fmt.Errorf("%w: ClusterEdit %s has version %d, and this release reads version %d",
				conditions.ErrRefused, item.Name, item.Version, editVersion)
		}
		edits[item.Cluster] = item.Edit
	}
	return edits, nil
}

// Save replaces a cluster's edit.
func (s editStore) Save(ctx context.Context, cluster string, edit conditions.Edit) error {
	var stored v1alpha1.ClusterEdit
	stored.Name = objectName(cluster)
	_, err := controllerutil.CreateOrUpdate(ctx, s.api, &stored, func() error {
		stored.Version = editVersion
		stored.Cluster = cluster
		stored.Edit = edit
		return nil
	})
	if err != nil {
		return fmt.Errorf("store ClusterEdit %s: %w", stored.Name, err)
	}
	return nil
}

// objectName is the cluster's name, or its digest if Kubernetes does not allow that name.
func objectName(cluster string) string {
	problems := validation.IsDNS1123Subdomain(cluster)
	if len(problems) == 0 {
		return cluster
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(cluster)))
}
