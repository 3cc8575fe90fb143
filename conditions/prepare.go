package conditions

import (
	"fmt"
	"slices"
)

// prepare walks the stages before the first batch, from the top each time.
func (s *step) prepare() {
	s.next.RemediationPlan = nil
	s.next.ManagedPoliciesForUpgrade = nil
	s.next.ManagedPoliciesCompliantBeforeUpgrade = nil
	s.next.Excluded = nil

	names, err := s.selection(nil)
	s.reportSelection(err)
	if err != nil {
		return
	}
	s.next.ComputedMaxConcurrency = s.Spec.RemediationStrategy.batchSize(len(names))
	if !s.validate() {
		return
	}
	if slices.ContainsFunc(names, s.checking) {
		s.awaitVerdicts()
		return
	}
	s.dropFailuresBeyond(names)

	gate := s.blockers()
	names, s.next.Excluded = gate.filter(names)
	s.choosePolicies(names)
	targets := slices.DeleteFunc(slices.Clone(names), s.compliant)
	if !s.fitsInObject(names, targets) {
		return
	}
	s.next.RemediationPlan = s.batches(targets)
	for _, name := range targets {
		s.reportFailedChecks(name)
	}
	if !s.Spec.Backup || len(targets) == 0 {
		s.next.Backup = Jobs{}
	}

	targets, done := s.precache(targets)
	if !done {
		return
	}
	if !s.mayBegin(gate, names, targets) {
		return
	}
	if !s.backUp(targets) {
		return
	}
	s.begin(names)
}

// awaitVerdicts keeps what was known until the verdicts are in, as after a restart.
func (s *step) awaitVerdicts() {
	conditions := s.next.Conditions
	s.next = *s.Status.DeepCopy()
	for _, c := range s.next.Conditions {
		isLater := c.Type != ClustersSelected && c.Type != Validated
		// A condition from before an edit may no longer hold.
		if isLater && c.ObservedGeneration == s.Generation {
			conditions = append(conditions, c)
		}
	}
	s.next.Conditions = conditions
	s.poll()
}

// precache returns the targets that may go on, once the stage is done.
func (s *step) precache(targets []string) (ready []string, done bool) {
	if !s.Spec.PreCaching || len(targets) == 0 {
		s.next.Precaching = Jobs{}
		return targets, true
	}
	if s.obs.PrecacheProblem != "" {
		s.set(precacheInvalid, s.obs.PrecacheProblem)
		s.explain(s.obs.PrecacheProblem)
		return nil, false
	}
	s.set(precacheValid, "")
	return s.runJobs(precacheStage, &s.next.Precaching, targets)
}

// mayBegin reports whether anything holds the upgrade back, and sets the condition if so.
func (s *step) mayBegin(gate gate, names, targets []string) bool {
	_, lostCanaries := gate.filter(s.Spec.RemediationStrategy.Canaries)
	switch {
	case !s.Spec.enabled():
		s.set(notEnabled, "")
	case gate.shut != nil:
		s.set(*gate.shut, gate.detail)
		s.explain("blocked by " + gate.detail)
	case len(names) == 0:
		s.end(failure("No clusters available for remediation: none is complete in every blocking CR"))
	case len(lostCanaries) > 0:
		s.end(failure(fmt.Sprintf("The canary %s is not complete in every blocking CR", lostCanaries[0])))
	case s.window.closed && len(targets) > 0:
		s.awaitWindow()
	default:
		return true
	}
	return false
}

// backUp reports whether the stage is done.
func (s *step) backUp(targets []string) bool {
	if !s.Spec.Backup || len(targets) == 0 {
		return true
	}
	_, done := s.runJobs(backupStage, &s.next.Backup, targets)
	if !done && !s.next.Ended() {
		s.set(backingUp, "")
	}
	return done
}

func (s *step) begin(names []string) {
	s.next.Rollout.StartedAt = s.timestamp()
	r := newRoller(s)
	for _, name := range names {
		if s.compliant(name) {
			r.record(ClusterResult{Name: name, State: Complete})
		}
	}
	r.roll()
}
