package conditions

import (
	"fmt"
	"maps"
	"time"
)

// An Observation is what is known of the fleet at one moment.
type Observation struct {
	Clusters []Cluster `json:"clusters,omitempty"`
	// Policies are those that exist. A name listed in two namespaces is ambiguous.
	Policies []Policy `json:"policies,omitempty"`
	// Jobs are the actions that have been started, by their keys. An action that is
	// listed is not due. To have a failed remediation or edit tried again, forget it.
	Jobs map[string]JobState `json:"jobs,omitempty"`
	// Upgrades are the others that exist, among which blockers are found.
	Upgrades []Upgrade `json:"upgrades,omitempty"`
	// PrecacheProblem, if set, is why the policies do not say enough to precache.
	PrecacheProblem string `json:"precacheProblem,omitempty"`
}

// A Cluster is one member of the fleet.
type Cluster struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Compliance is by policy name. A policy that is not listed is Unknown.
	Compliance map[string]Compliance `json:"compliance,omitempty"`
	// Unreachable fails the cluster's precache or backup, once the upgrade is enabled.
	Unreachable bool `json:"unreachable,omitempty"`
}

// Compliance is a cluster's standing with a policy.
type Compliance string

// The kinds of compliance.
const (
	Compliant     Compliance = "Compliant"
	NonCompliant  Compliance = "NonCompliant"
	Unknown       Compliance = "Unknown"       // counts as NonCompliant
	NotApplicable Compliance = "NotApplicable" // the policy is not for this cluster
	Checking      Compliance = "Checking"      // a verdict is on its way, and the machine waits for it
)

func (c Compliance) met() bool { return c == Compliant || c == NotApplicable }

// A Policy is a state that clusters can be brought to. Only Name is required.
type Policy struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	// Soak is how long a cluster must stay compliant before it goes on.
	Soak time.Duration `json:"soakNs,omitempty"`
	// DependsOn names policies that must not come later in the upgrade.
	DependsOn []string `json:"dependsOn,omitempty"`
	// AlwaysCheck keeps the policy in an upgrade although every cluster complies beforehand.
	AlwaysCheck bool `json:"alwaysCheck,omitempty"`
	// PlatformImage is the release that the policy asks for. An upgrade may have only one.
	PlatformImage string `json:"platformImage,omitempty"`
	// Problem and ImageProblem, if set, are why the policy or its image is invalid.
	Problem      string `json:"problem,omitempty"`
	ImageProblem string `json:"imageProblem,omitempty"`
}

// A JobState is what has become of an action.
type JobState string

// The job states.
const (
	JobRunning   JobState = "running"
	JobSucceeded JobState = "succeeded"
	JobFailed    JobState = "failed"
	JobTimedOut  JobState = "timedout"
)

// An ActionKind is a kind of work on a cluster.
type ActionKind string

// The kinds of action.
const (
	ActPrecache        ActionKind = "precache"
	ActBackup          ActionKind = "backup"
	ActBeforeEnable    ActionKind = "beforeEnable"
	ActRemediate       ActionKind = "remediate"
	ActAfterCompletion ActionKind = "afterCompletion"
)

// An Action is work for the fleet to start. It stays due, under the same key, until
// its effect or its job is observed.
type Action struct {
	Key     string     `json:"key"`
	Kind    ActionKind `json:"kind"`
	Upgrade Ref        `json:"upgrade"`
	Cluster string     `json:"cluster"`
	Policy  string     `json:"policy,omitempty"` // for ActRemediate
	Edit    Edit       `json:"edit,omitzero"`    // for ActBeforeEnable and ActAfterCompletion
}

// String gives the kind, the cluster and any policy.
func (a Action) String() string {
	if a.Policy != "" {
		return fmt.Sprintf("%s %s on %s", a.Kind, a.Policy, a.Cluster)
	}
	return fmt.Sprintf("%s on %s", a.Kind, a.Cluster)
}

func (s *step) key(kind ActionKind, cluster, detail string) string {
	if detail != "" {
		detail = "/" + detail
	}
	return s.keyPrefix + string(kind) + "/" + cluster + detail
}

// require makes the action due unless it has a job, whose state it returns.
func (s *step) require(a Action, detail string) JobState {
	a.Key, a.Upgrade = s.key(a.Kind, a.Cluster, detail), s.ref()
	job := s.obs.Jobs[a.Key]
	if job == "" {
		s.actions = append(s.actions, a)
	}
	return job
}

// editor returns a function that makes an edit due on a cluster until it shows.
func (s *step) editor(kind ActionKind, e Edit) func(cluster string) (done bool) {
	if e.IsEmpty() {
		return func(string) bool { return true }
	}
	e.RemoveClusterLabels, e.DeleteClusterLabels, e.DeleteObjects = e.removedLabels(), nil, nil
	detail := digest(e) // Another edit is another action.
	return func(name string) bool {
		have := s.clusters[name]
		if have == nil { // It has left the fleet, so it cannot be edited, nor go on.
			return kind == ActAfterCompletion
		}
		if want := e.Apply(*have); maps.Equal(have.Labels, want.Labels) && maps.Equal(have.Annotations, want.Annotations) {
			return true
		}
		job := s.require(Action{Kind: kind, Cluster: name, Edit: e}, detail)
		s.editing = s.editing || kind == ActAfterCompletion && (job == "" || job == JobRunning)
		return job == JobSucceeded
	}
}
