package conditions

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

func (s *step) concurrency(clusters int) int {
	if n := s.Spec.RemediationStrategy.MaxConcurrency; n > 0 && n < clusters {
		return n
	}
	return max(1, clusters)
}

// unmet is the place of the first policy that a cluster is not known to meet, or -1.
func (s *step) unmet(name string) int {
	compliance := s.cluster(name).Compliance
	for i := range s.policies {
		if !compliance[s.policies[i].Name].met() {
			return i
		}
	}
	return -1
}

func (s *step) compliant(name string) bool { return s.unmet(name) < 0 }

func (s *step) checking(name string) bool {
	compliance := s.cluster(name).Compliance
	return slices.ContainsFunc(s.Spec.ManagedPolicies, func(policy string) bool { return compliance[policy] == Checking })
}

// choosePolicies drops the policies that all clusters comply with. After the start,
// one comes back if a cluster stops complying, and none goes.
func (s *step) choosePolicies(clusters []string, started bool) {
	var kept []Ref
	var dropped []string
	before := sets.New(s.Status.ManagedPoliciesForUpgrade...)
	s.policies = slices.DeleteFunc(s.policies, func(p Policy) bool {
		ref := Ref{p.Name, p.Namespace}
		needed := p.AlwaysCheck || started && before.Has(ref) || slices.ContainsFunc(clusters, func(name string) bool {
			c := s.cluster(name).Compliance[p.Name]
			return c != Compliant && (!started || c != NotApplicable && c != Checking)
		})
		if needed {
			kept = append(kept, ref)
		} else {
			dropped = append(dropped, p.Name)
		}
		return !needed
	})
	s.next.ManagedPoliciesForUpgrade, s.next.ManagedPoliciesCompliantBeforeUpgrade = kept, dropped
}

// batches gives each canary a batch, and cuts the rest in order.
func (s *step) batches(clusters []string) (plan [][]string) {
	rest := slices.Clone(clusters)
	if canaries := s.Spec.RemediationStrategy.Canaries; len(canaries) > 0 {
		left := sets.New(clusters...)
		for _, name := range canaries {
			if left.Has(name) {
				plan = append(plan, []string{name})
				left.Delete(name)
			}
		}
		rest = slices.DeleteFunc(rest, func(name string) bool { return !left.Has(name) })
	}
	return slices.AppendSeq(plan, slices.Chunk(rest, s.next.ComputedMaxConcurrency))
}

// revise brings a running plan up to date with the spec. The batches that have
// started only lose clusters; the others are cut anew.
func (s *step) revise(selection []string, edited bool) {
	next, progress := &s.next, s.next.Rollout.CurrentBatchRemediationProgress
	if edited {
		s.replan(selection)
	}
	if s.choosePolicies(slices.Concat(next.RemediationPlan...), true); !slices.Equal(next.ManagedPoliciesForUpgrade, s.Status.ManagedPoliciesForUpgrade) {
		for name, p := range progress {
			progress[name] = Progress{State: p.State}
		}
	}
}

// newPolicyBreach returns a test of whether a cluster fails a policy that an edit has added.
func (s *step) newPolicyBreach() func(cluster string) bool {
	added := sets.New(s.Spec.ManagedPolicies...).Delete(s.Status.ManagedPoliciesCompliantBeforeUpgrade...)
	for _, p := range s.Status.ManagedPoliciesForUpgrade {
		added.Delete(p.Name)
	}
	policies := added.UnsortedList()
	return func(name string) bool {
		return slices.ContainsFunc(policies, func(policy string) bool { return !s.cluster(name).Compliance[policy].met() })
	}
}

func (s *step) replan(selection []string) {
	next, rollout, chosen, breaches := &s.next, &s.next.Rollout, sets.New(selection...), s.newPolicyBreach()
	// A cluster that is done with has to go again for a policy that is new to it.
	settled, again := sets.New[string](), sets.New[string]()
	next.Clusters = slices.DeleteFunc(next.Clusters, func(c ClusterResult) bool {
		if c.State == Complete && breaches(c.Name) {
			again.Insert(c.Name)
			return true
		}
		settled.Insert(c.Name)
		return false
	})
	// A canary must have a new policy first, so the rest of the open batch waits for another turn.
	if canaries := s.Spec.RemediationStrategy.Canaries; slices.ContainsFunc(canaries, breaches) && rollout.CurrentBatchStartedAt != nil {
		if open := next.RemediationPlan[rollout.CurrentBatch-1]; !sets.New(canaries...).HasAll(open...) {
			again.Insert(slices.DeleteFunc(slices.Clone(open), settled.Has)...)
		}
	}
	gone := func(name string) bool { return !chosen.Has(name) || again.Has(name) }
	maps.DeleteFunc(rollout.CurrentBatchRemediationProgress, func(name string, _ Progress) bool { return gone(name) })
	var plan [][]string
	for i, batch := range next.RemediationPlan[:rollout.CurrentBatch] {
		if batch = slices.DeleteFunc(batch, gone); len(batch) > 0 {
			plan = append(plan, batch)
			settled.Insert(batch...)
		} else if i+1 == rollout.CurrentBatch {
			rollout.CurrentBatchStartedAt = nil
		}
	}
	next.ComputedMaxConcurrency, rollout.CurrentBatch = s.concurrency(len(selection)), len(plan)
	next.RemediationPlan = append(plan, s.batches(slices.DeleteFunc(selection, settled.Has))...)
}
