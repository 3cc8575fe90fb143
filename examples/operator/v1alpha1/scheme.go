// Package v1alpha1 has the Go types of the operator's resources, for a program that creates,
// reads or reconciles upgrades. Their CRDs are in the operator's config folder.
//
// +groupName=ran.openshift.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.19.0 object crd paths=. output:crd:dir=../config

// GroupVersion is that of TALM's ClusterGroupUpgrade, so that its manifests apply unchanged.
var GroupVersion = schema.GroupVersion{Group: "ran.openshift.io", Version: "v1alpha1"}

// AddToScheme registers the types. It has the signature that a [runtime.SchemeBuilder] takes.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ClusterGroupUpgrade{}, &ClusterGroupUpgradeList{})
	scheme.AddKnownTypes(GroupVersion, &ClusterEdit{}, &ClusterEditList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
