package conditions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Upgrade is a ClusterGroupUpgrade. Of its metadata, the name, namespace, UID,
// generation, deletion timestamp and annotations count. Raise the generation with
// each edit of Spec, as Kubernetes does. An upgrade with a resource version is taken to be
// stored in Kubernetes, and is held to [Options.MaxObjectSize].
type Upgrade struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

func (u Upgrade) ref() Ref {
	return Ref{Name: u.Name, Namespace: cmp.Or(u.Namespace, metav1.NamespaceDefault)}
}

// +kubebuilder:object:generate=true

// Spec says which clusters to bring into line with which policies.
type Spec struct {
	// Clusters are selected by name, in this order, before those that selectors match.
	Clusters []string `json:"clusters,omitempty"`
	// ClusterSelector selects by "key=value". A key alone matches an empty value.
	ClusterSelector []string `json:"clusterSelector,omitempty"`
	// ClusterLabelSelectors select the clusters that match any of them. An empty one is refused.
	ClusterLabelSelectors []metav1.LabelSelector `json:"clusterLabelSelectors,omitempty"`
	// AllClusters selects the whole fleet.
	AllClusters bool `json:"allClusters,omitempty"`
	// ManagedPolicies are remediated on each cluster in this order.
	ManagedPolicies []string `json:"managedPolicies,omitempty"`
	// ManifestWorkTemplates is another kind of rollout, which fails validation here.
	ManifestWorkTemplates []string `json:"manifestWorkTemplates,omitempty"`

	// Enable, if false, holds back the backup and every batch that has not started.
	// +kubebuilder:default=true
	Enable *bool `json:"enable,omitempty"`
	// MaintenanceWindow, if set, holds back the backup and every batch while it is closed.
	MaintenanceWindow *Window `json:"maintenanceWindow,omitempty"`
	// PreCaching fetches images first, even while the upgrade is not enabled.
	PreCaching bool `json:"preCaching,omitempty"`
	// PreCachingConfigRef is for the fleet, which reports a problem with it.
	PreCachingConfigRef Ref `json:"preCachingConfigRef,omitempty,omitzero"`
	// Backup runs once the upgrade is enabled and not blocked.
	Backup bool `json:"backup,omitempty"`
	// BlockingCRs are upgrades that must succeed first.
	BlockingCRs []Ref `json:"blockingCRs,omitempty"`

	RemediationStrategy Strategy `json:"remediationStrategy"`
	// BatchTimeoutAction is Continue, the default, or Abort.
	BatchTimeoutAction string `json:"batchTimeoutAction,omitempty"`
	Actions            Edits  `json:"actions,omitempty,omitzero"`
}

// A Ref names an object. An empty namespace means the upgrade's own.
type Ref struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

func (s Spec) enabled() bool {
	return s.Enable == nil || *s.Enable
}

func (s Spec) aborts() bool {
	return strings.EqualFold(s.BatchTimeoutAction, "Abort")
}

// digest is stored in statuses and in the keys of jobs, so its result must never change.
func digest[T Spec | Edit](v T) string {
	sum := fnv.New32a()
	_ = json.NewEncoder(sum).Encode(v) // Both types always encode.
	return fmt.Sprintf("%08x", sum.Sum32())
}
