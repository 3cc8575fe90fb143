package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/conditions"
)

// Reconciling and Stalled are the types of the conditions that kstatus reads. At most one is
// there, and it is True. kstatus takes a resource with neither for finished and healthy.
const (
	Reconciling = "Reconciling"
	Stalled     = "Stalled"
)

// ClusterGroupUpgrade brings a group of clusters into line with policies, in batches.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cgu
// +kubebuilder:printcolumn:name=Stage,type=string,JSONPath=`.status.conditions[-1:].type`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[-1:].reason`
// +kubebuilder:printcolumn:name=Batch,type=integer,JSONPath=`.status.status.currentBatch`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Details,type=string,JSONPath=`.status.conditions[-1:].message`
type ClusterGroupUpgrade struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec conditions.Spec `json:"spec"`
	// +kubebuilder:default={}
	Status UpgradeStatus `json:"status,omitempty"`
}

// UpgradeStatus is the state machine's status, and what kstatus reads. Reconciling or
// Stalled comes first among the conditions, so that the last is still the stage.
// +kubebuilder:object:generate=true
type UpgradeStatus struct {
	conditions.Status `json:",inline"`

	// ObservedGeneration is -1 until the operator has seen the upgrade. Without the
	// default, kstatus would take a new upgrade for a finished one.
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// ClusterGroupUpgradeList is a list of upgrades.
// +kubebuilder:object:root=true
type ClusterGroupUpgradeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterGroupUpgrade `json:"items"`
}

// ClusterEdit holds the label and annotation edits that upgrades have made to one
// cluster. The operator lays it over the fleet file.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.cluster`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterEdit struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Version is that of this format.
	Version int `json:"version"`
	// Cluster is the name in the fleet file.
	Cluster string `json:"cluster"`
	// Edit is the sum of the edits so far.
	Edit conditions.Edit `json:"edit"`
}

// ClusterEditList is a list of edits.
// +kubebuilder:object:root=true
type ClusterEditList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterEdit `json:"items"`
}
