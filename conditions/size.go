package conditions

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// defaultMaxObjectSize is the largest request that etcd takes by default.
const defaultMaxObjectSize = 1536 << 10

// fitsInObject sets Validated to False if the status would outgrow its Kubernetes object.
// Such an upgrade would otherwise begin, and stop part-way with a status that cannot be stored.
func (s *step) fitsInObject(names, targets []string) bool {
	// Only Kubernetes sets a resource version. Other stores have no such limit.
	if s.ResourceVersion == "" {
		return true
	}
	size := s.estimateSize(names, targets)
	limit := cmp.Or(s.MaxObjectSize, defaultMaxObjectSize)
	if size <= limit {
		return true
	}
	// The latest condition is Validated, which this replaces.
	s.next.Conditions = s.next.Conditions[:len(s.next.Conditions)-1]
	s.set(invalidSpec, fmt.Sprintf("with %d clusters the upgrade and its status would take about %d bytes, "+
		"and the limit of an object is %d; select fewer clusters in each upgrade", len(names), size, limit))
	return false
}

// estimateSize gives the object's largest size in a run with no failure: every cluster has
// its result, and a full batch is still open. It counts nothing that changes from step to
// step, so that a refusal's message stays the same.
func (s *step) estimateSize(names, targets []string) int {
	peak := Upgrade{Spec: s.Spec}
	peak.Labels = s.Labels
	peak.Annotations = s.Annotations
	peak.Status.RemediationPlan = s.batches(targets)

	jobs := Jobs{Status: make(map[string]string, len(targets))}
	for _, name := range targets {
		jobs.Status[name] = stateSucceeded
	}
	if s.Spec.PreCaching {
		peak.Status.Precaching = jobs
	}
	if s.Spec.Backup {
		peak.Status.Backup = jobs
	}

	batch := targets[:min(len(targets), s.next.ComputedMaxConcurrency)]
	progress := make(map[string]Progress, len(batch))
	for _, name := range batch {
		progress[name] = Progress{State: completed}
	}
	peak.Status.Rollout.CurrentBatchRemediationProgress = progress
	for _, name := range names {
		peak.Status.Clusters = append(peak.Status.Clusters, ClusterResult{Name: name, State: Complete})
	}
	text, _ := json.Marshal(peak) // An upgrade always encodes.
	return len(text) + sizeOfTheRest
}

// sizeOfTheRest allows for the conditions, the policies' names and the other metadata.
const sizeOfTheRest = 16 << 10
