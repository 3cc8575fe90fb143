package conditions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Upgrade is a ClusterGroupUpgrade. Of its metadata, the name, namespace, UID,
// generation and annotations count. Raise the generation with each edit of Spec,
// as Kubernetes does.
type Upgrade struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// +kubebuilder:object:generate=true

// Spec says which clusters to bring into line with which policies.
type Spec struct {
	// Clusters are selected by name, in this order, before those that selectors match.
	Clusters []string `json:"clusters,omitempty"`
	// ClusterSelector selects by "key=value". A key alone matches an empty value.
	ClusterSelector []string `json:"clusterSelector,omitempty"`
	// ClusterLabelSelectors select the clusters that match any of them.
	ClusterLabelSelectors []metav1.LabelSelector `json:"clusterLabelSelectors,omitempty"`
	// ManagedPolicies are remediated on each cluster in this order.
	ManagedPolicies []string `json:"managedPolicies,omitempty"`
	// ManifestWorkTemplates is another kind of rollout, which fails validation here.
	ManifestWorkTemplates []string `json:"manifestWorkTemplates,omitempty"`

	// Enable, if false, holds back the backup and every batch that has not started.
	// +kubebuilder:default=true
	Enable *bool `json:"enable,omitempty"`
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

// +kubebuilder:object:generate=true

// Strategy says how the clusters are cut into batches.
type Strategy struct {
	// Canaries go first, one at a time. If one fails, the upgrade ends.
	Canaries []string `json:"canaries,omitempty"`
	// MaxConcurrency is the size of a batch. Zero means all clusters at once.
	MaxConcurrency int `json:"maxConcurrency"`
	// Timeout is the minutes for all batches together. Zero means already expired.
	// +kubebuilder:default=240
	Timeout *int `json:"timeout,omitempty"`
}

// +kubebuilder:object:generate=true

// Edits are made to the clusters' labels and annotations around their remediation.
type Edits struct {
	// BeforeEnable is made to the planned clusters when the upgrade starts.
	BeforeEnable Edit `json:"beforeEnable,omitempty,omitzero"`
	// AfterCompletion is made to each cluster that is compliant.
	AfterCompletion Edit `json:"afterCompletion,omitempty,omitzero"`
}

// +kubebuilder:object:generate=true

// An Edit changes a cluster's labels and annotations. Removal wins over addition.
type Edit struct {
	AddClusterLabels    map[string]string `json:"addClusterLabels,omitempty"`
	RemoveClusterLabels []string          `json:"removeClusterLabels,omitempty"`
	// DeleteClusterLabels is the older form of RemoveClusterLabels. Only its keys count.
	DeleteClusterLabels      map[string]string `json:"deleteClusterLabels,omitempty"`
	AddClusterAnnotations    map[string]string `json:"addClusterAnnotations,omitempty"`
	RemoveClusterAnnotations []string          `json:"removeClusterAnnotations,omitempty"`
	// DeleteObjects is for a controller that creates objects of its own. The machine creates none.
	DeleteObjects *bool `json:"deleteObjects,omitempty"`
}

// IsEmpty reports whether the edit names no label or annotation.
func (e Edit) IsEmpty() bool {
	return len(e.AddClusterLabels)+len(e.RemoveClusterLabels)+len(e.DeleteClusterLabels)+len(e.AddClusterAnnotations)+len(e.RemoveClusterAnnotations) == 0
}

// Apply returns the cluster as the edit leaves it.
func (e Edit) Apply(c Cluster) Cluster {
	edited := func(have, add map[string]string, remove []string) map[string]string {
		out := map[string]string{}
		maps.Copy(out, have)
		maps.Copy(out, add)
		maps.DeleteFunc(out, func(key, _ string) bool { return slices.Contains(remove, key) })
		return out
	}
	c.Labels = edited(c.Labels, e.AddClusterLabels, e.removedLabels())
	c.Annotations = edited(c.Annotations, e.AddClusterAnnotations, e.RemoveClusterAnnotations)
	return c
}

func (e Edit) removedLabels() []string {
	return slices.Concat(e.RemoveClusterLabels, slices.Sorted(maps.Keys(e.DeleteClusterLabels)))
}

func (e Edit) labelKeys() []string {
	return slices.AppendSeq(e.removedLabels(), maps.Keys(e.AddClusterLabels))
}

func digest[T Spec | Edit](v T) string {
	sum := fnv.New32a()
	_ = json.NewEncoder(sum).Encode(v) // Both always encode.
	return fmt.Sprintf("%08x", sum.Sum32())
}

func (s Spec) enabled() bool { return s.Enable == nil || *s.Enable }

func (s Spec) timeout() time.Duration {
	const century = 100 * 365 * 24 * 60 // More would overflow a Duration.
	if s.RemediationStrategy.Timeout == nil {
		return 240 * time.Minute
	}
	return time.Duration(max(0, min(*s.RemediationStrategy.Timeout, century))) * time.Minute
}

func (u Upgrade) ref() Ref { return Ref{u.Name, cmp.Or(u.Namespace, metav1.NamespaceDefault)} }
