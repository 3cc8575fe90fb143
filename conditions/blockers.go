package conditions

import (
	"cmp"
	"slices"
	"strings"
)

// TALM's annotations on the upgrade that waits.
const (
	completionMode   = "ran.openshift.io/blocking-cgu-completion-mode"
	clusterFiltering = "ran.openshift.io/blocking-cgu-cluster-filtering"
)

// A gate is what the blockers allow.
type gate struct {
	shut   *row // nil when open
	detail string
	only   map[string]bool // if set, the clusters that may take part
}

func (g gate) excludes(cluster string) bool { return g.only != nil && !g.only[cluster] }

func (u Upgrade) blockerRefs() (refs []Ref) {
	for _, b := range u.Spec.BlockingCRs {
		refs = append(refs, Ref{b.Name, cmp.Or(b.Namespace, u.ref().Namespace)})
	}
	return refs
}

func (s *step) blockers() gate {
	if len(s.Spec.BlockingCRs) == 0 {
		return gate{}
	}
	others := map[Ref]*Upgrade{}
	for i := range s.obs.Upgrades {
		others[s.obs.Upgrades[i].ref()] = &s.obs.Upgrades[i]
	}
	others[s.ref()] = &s.Upgrade
	partial := s.Annotations[completionMode] == "partial"
	var missing, incomplete []string
	for _, ref := range s.blockerRefs() {
		if b := others[ref]; b == nil {
			missing = append(missing, ref.Name)
		} else if !b.Status.Succeeded() && (!partial || !b.Status.Ended()) {
			incomplete = append(incomplete, ref.Name)
		}
	}
	switch cycle := findCycle(s.ref(), others, nil, map[Ref]bool{}); {
	case len(missing) > 0:
		return gate{shut: &blockerMissing, detail: list(missing)}
	case cycle != nil:
		return gate{shut: &blockerCycle, detail: strings.Join(cycle, " -> ")}
	case len(incomplete) > 0:
		return gate{shut: &blocked, detail: list(incomplete)}
	case !partial || s.Annotations[clusterFiltering] != "true":
		return gate{}
	}
	var only map[string]bool
	for _, ref := range s.blockerRefs() {
		complete := map[string]bool{}
		for _, c := range others[ref].Status.Clusters {
			complete[c.Name] = c.State == Complete && (only == nil || only[c.Name])
		}
		only = complete
	}
	return gate{only: only}
}

// findCycle follows the upgrades that are still waiting, and names the first loop.
func findCycle(at Ref, all map[Ref]*Upgrade, path []Ref, visited map[Ref]bool) (names []string) {
	if i := slices.Index(path, at); i >= 0 {
		for _, ref := range path[i:] {
			names = append(names, ref.Name)
		}
		return append(names, at.Name)
	}
	u := all[at]
	if u == nil || visited[at] || u.Status.Ended() || u.Status.Rollout.StartedAt != nil {
		return nil
	}
	visited[at] = true
	for _, next := range u.blockerRefs() {
		if names = findCycle(next, all, append(path, at), visited); names != nil {
			break
		}
	}
	return names
}
