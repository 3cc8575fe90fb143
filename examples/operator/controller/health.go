package controller

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// namesInvalidPolicy matches both wordings, but not an empty list.
var namesInvalidPolicy = regexp.MustCompile(`(?i)invalid managed policies: \[[^\]]`)

func isHealth(c metav1.Condition) bool {
	return c.Type == v1alpha1.Reconciling || c.Type == v1alpha1.Stalled
}

// upgradeOf gives the resource as Step sees it, without its health. The two share memory.
func upgradeOf(cgu *v1alpha1.ClusterGroupUpgrade) conditions.Upgrade {
	status := cgu.Status.Status
	status.Conditions = slices.DeleteFunc(slices.Clone(status.Conditions), isHealth)
	return conditions.Upgrade{ObjectMeta: cgu.ObjectMeta, Spec: cgu.Spec, Status: status}
}

// succeeded reports whether the upgrade has done all that its present spec asks for.
func succeeded(u conditions.Upgrade) bool {
	condition, _ := u.Status.Condition(conditions.Succeeded)
	return u.Status.Succeeded() && condition.ObservedGeneration == u.Generation
}

// health gives Reconciling or Stalled, or nil for an upgrade that has succeeded.
func health(u conditions.Upgrade, others []conditions.Upgrade) *metav1.Condition {
	if succeeded(u) {
		return nil
	}
	result := &metav1.Condition{Type: v1alpha1.Reconciling, Reason: "NotStarted", Message: u.Status.Summary()}
	if u.Status.Note != "" {
		result.Message += "; " + u.Status.Note
	}
	for _, condition := range u.Status.Conditions {
		result.Reason = condition.Reason
	}
	if u.Status.Ended() {
		result.Type = v1alpha1.Stalled
		// In TALM's wording, Succeeded is True although clusters were left out.
		last := u.Status.Conditions[len(u.Status.Conditions)-1]
		if last.Status == metav1.ConditionTrue {
			result.Reason = "PartiallyDone"
		}
		return result
	}
	for _, condition := range u.Status.Conditions {
		if needsEdit(condition, u, others) {
			return &metav1.Condition{Type: v1alpha1.Stalled, Reason: condition.Reason, Message: condition.Message}
		}
	}
	return result
}

// needsEdit reports whether the condition holds the upgrade back until somebody mends it.
func needsEdit(condition metav1.Condition, u conditions.Upgrade, others []conditions.Upgrade) bool {
	if condition.Status != metav1.ConditionFalse {
		return false
	}
	switch condition.Type {
	case conditions.ClustersSelected:
		// A blocker may yet give the clusters the labels that select them.
		return !awaitsBlocker(u, others)
	case conditions.Validated:
		// A policy may yet appear. One that is invalid has the same reason, so only the message tells.
		isInvalid := namesInvalidPolicy.MatchString(condition.Message)
		return isInvalid || condition.Reason != "NotAllManagedPoliciesExist"
	case conditions.PrecacheSpecValid:
		return true
	}
	return false
}

// awaitsBlocker reports whether one of the upgrade's blockers is missing or has not ended.
func awaitsBlocker(u conditions.Upgrade, others []conditions.Upgrade) bool {
	for _, ref := range u.Spec.BlockingCRs {
		namespace := cmp.Or(ref.Namespace, u.Namespace)
		ended := slices.ContainsFunc(others, func(other conditions.Upgrade) bool {
			return other.Namespace == namespace && other.Name == ref.Name && other.Status.Ended()
		})
		if !ended {
			return true
		}
	}
	return false
}

// statusWith gives the status to store: the machine's, with the health condition if there is one.
func statusWith(cgu *v1alpha1.ClusterGroupUpgrade, status conditions.Status, condition *metav1.Condition) v1alpha1.UpgradeStatus {
	if condition != nil {
		first := *condition
		first.Status = metav1.ConditionTrue
		first.ObservedGeneration = cgu.Generation
		first.LastTransitionTime = metav1.Now()
		if old := meta.FindStatusCondition(cgu.Status.Conditions, first.Type); old != nil {
			first.LastTransitionTime = old.LastTransitionTime
		}
		status.Conditions = append([]metav1.Condition{first}, status.Conditions...)
	}
	return v1alpha1.UpgradeStatus{Status: status, ObservedGeneration: cgu.Generation}
}

// sameHealth reports whether kstatus would read the same from both statuses.
func sameHealth(a, b v1alpha1.UpgradeStatus) bool {
	if a.ObservedGeneration != b.ObservedGeneration {
		return false
	}
	return healthOf(a) == healthOf(b)
}

func healthOf(status v1alpha1.UpgradeStatus) metav1.Condition {
	i := slices.IndexFunc(status.Conditions, isHealth)
	if i < 0 {
		return metav1.Condition{}
	}
	return status.Conditions[i]
}
