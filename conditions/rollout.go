package conditions

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// editGrace is how long a timeout waits for the afterCompletion edits of the
// clusters that did complete. Nothing is due once an upgrade has ended.
const editGrace = 5 * time.Minute

// A roller is a step through the batches.
type roller struct {
	*step
	*Rollout
	results  map[string]int // places in next.Clusters
	canaries sets.Set[string]
	prepared func(cluster string) bool // has had its beforeEnable edit
}

// batchBudget shares the time that is left among the batches that are.
func batchBudget(timeout, elapsed time.Duration, batches, current int) time.Duration {
	return (timeout - elapsed) / time.Duration(batches-current+1)
}

// roll moves the batches on. While the spec is not sound, only the timeout counts.
func (s *step) roll(sound bool) {
	r := roller{s, &s.next.Rollout, make(map[string]int, len(s.next.Clusters)), sets.New(s.Spec.RemediationStrategy.Canaries...), s.editor(ActBeforeEnable, s.Spec.Actions.BeforeEnable)}
	for i, c := range s.next.Clusters {
		r.results[c.Name] = i
	}
	if r.CurrentBatchRemediationProgress == nil {
		r.CurrentBatchRemediationProgress = map[string]Progress{}
	}
	paused := func() bool {
		return !s.Spec.enabled() && r.CurrentBatchStartedAt == nil && r.CurrentBatch < len(s.next.RemediationPlan)
	}
	wasPaused := s.Status.Rollout.StartedAt != nil && s.Status.is(Progressing, no)
	if wasPaused && !paused() {
		r.StartedAt = new(metav1.NewTime(r.StartedAt.Add(s.now.Sub(s.since(notEnabled).Time))))
	}
	deadline, where := r.StartedAt.Add(s.Spec.timeout()), ""
	expired := !paused() && (s.Spec.timeout() == 0 || s.passed(deadline))
	done := false
	if sound {
		if at, suffix := r.runBatches(expired); suffix != "" {
			expired, deadline, where = true, at, suffix
		}
		done = r.settle() && r.CurrentBatchStartedAt == nil && r.CurrentBatch == len(s.next.RemediationPlan)
	}
	switch {
	case done:
		message := allCompliant
		if len(s.next.RemediationPlan) == 0 {
			message = alreadyCompliant
		}
		s.set(remediated, "")
		s.set(succeeded, message)
		s.close()
	case expired && (!s.editing || s.passed(deadline.Add(editGrace))):
		r.timeOut(where)
	case paused():
		s.set(notEnabled, "")
		if s.wake = (time.Time{}); s.editing {
			s.poll()
		}
	default:
		s.set(remediating, "")
	}
	if expired {
		s.actions = slices.DeleteFunc(s.actions, func(a Action) bool { return a.Kind != ActAfterCompletion })
	}
}

// runBatches works on the open batch and opens the next. If a batch's timeout ends
// the upgrade, it returns that deadline and TALM's words for the batch.
func (r roller) runBatches(expired bool) (time.Time, string) {
	plan := r.next.RemediationPlan
	for {
		if r.CurrentBatchStartedAt != nil {
			batch := plan[r.CurrentBatch-1]
			if actions := len(r.actions); !r.work(batch) {
				deadline := r.CurrentBatchStartedAt.Add(batchBudget(r.Spec.timeout(), r.CurrentBatchStartedAt.Sub(r.StartedAt.Time), len(plan), r.CurrentBatch))
				switch {
				case expired || !r.passed(deadline):
					r.prepareLaterBatches()
					return time.Time{}, ""
				case r.canaries.HasAny(batch...):
					return deadline, " on canary clusters"
				case r.Spec.aborts():
					return deadline, " on some clusters"
				}
				r.actions = r.actions[:actions]
				r.giveUpOn(batch)
			}
			for _, name := range batch {
				delete(r.CurrentBatchRemediationProgress, name)
			}
			r.CurrentBatchStartedAt = nil
		}
		if r.CurrentBatch == len(plan) || expired || !r.Spec.enabled() || !r.canariesHold() {
			return time.Time{}, ""
		}
		r.CurrentBatch, r.CurrentBatchStartedAt = r.CurrentBatch+1, new(metav1.NewTime(r.now))
	}
}

func (r roller) prepareLaterBatches() {
	for _, batch := range r.next.RemediationPlan[r.CurrentBatch:] {
		for _, name := range batch {
			r.prepared(name)
		}
	}
}

// canariesHold reports whether the canaries that were found compliant still are.
func (r roller) canariesHold() bool {
	for name := range r.canaries {
		if r.state(name) == Complete && !r.compliant(name) {
			r.note = "no batch starts until every canary is compliant again"
			return false
		}
	}
	return true
}

// work reports whether every cluster of the batch is through.
func (r roller) work(batch []string) bool {
	progress, free, left := r.CurrentBatchRemediationProgress, r.next.ComputedMaxConcurrency, len(batch)
	if r.canaries.HasAny(batch...) { // It may have displaced a batch whose commands still run.
		for _, name := range slices.Concat(r.next.RemediationPlan[r.CurrentBatch:]...) {
			if r.busy(name) {
				free--
			}
		}
	}
	advance := func(name string, p Progress) {
		if r.advance(name, &p, true) {
			p, left = Progress{State: completed}, left-1
			r.record(ClusterResult{Name: name, State: Complete})
		} else {
			free--
		}
		progress[name] = p
	}
	var waiting []string
	for _, name := range batch {
		switch p := progress[name]; p.State {
		case completed:
			left--
		case inProgress:
			advance(name, p)
		default:
			waiting = append(waiting, name)
		}
	}
	for _, name := range waiting {
		if progress[name] = (Progress{State: notStarted}); r.prepared(name) && free > 0 {
			advance(name, Progress{State: inProgress})
		}
	}
	return left == 0
}

// busy reports whether a remediation is at work on the cluster.
func (r roller) busy(name string) bool {
	return slices.ContainsFunc(r.policies, func(policy Policy) bool { return r.obs.Jobs[r.key(ActRemediate, name, policy.Name)] == JobRunning })
}

// advance takes a cluster past the policies that it meets, and reports whether that is all of them.
func (r roller) advance(name string, p *Progress, remediate bool) bool {
	if r.busy(name) { // although its policy may already read as met
		return false
	}
	for p.PolicyIndex = max(0, p.PolicyIndex); ; p.PolicyIndex, p.FirstCompliantAt = p.PolicyIndex+1, nil {
		if p.PolicyIndex >= len(r.policies) {
			back := r.unmet(name) // A later policy may have undone an earlier one.
			if checking := r.checking(name); back < 0 || checking {
				return !checking
			}
			p.PolicyIndex = back
		}
		policy := r.policies[p.PolicyIndex]
		switch verdict := r.cluster(name).Compliance[policy.Name]; {
		case verdict == Checking:
			return false
		case !verdict.met():
			if p.FirstCompliantAt = nil; remediate && r.clusters[name] != nil {
				r.require(Action{Kind: ActRemediate, Cluster: name, Policy: policy.Name}, policy.Name)
			}
			return false
		case verdict == Compliant && policy.Soak > 0:
			if p.FirstCompliantAt == nil {
				p.FirstCompliantAt = new(metav1.NewTime(r.now))
			}
			if !r.passed(p.FirstCompliantAt.Add(policy.Soak)) {
				return false
			}
		}
	}
}

// settle notices stragglers that have recovered, and makes the afterCompletion edits
// due. It reports whether nothing is wanting in the batches that are over.
func (r roller) settle() bool {
	settled, progress := true, r.CurrentBatchRemediationProgress
	for _, batch := range r.next.RemediationPlan[:r.CurrentBatch] {
		for _, name := range batch {
			state, fine := r.state(name), r.compliant(name) && (len(r.next.ManagedPoliciesCompliantBeforeUpgrade) == 0 || !r.checking(name))
			if state == TimedOut {
				p := progress[name]
				if delete(progress, name); fine && r.advance(name, &p, false) {
					state = Complete
					r.record(ClusterResult{Name: name, State: state})
				} else if p.FirstCompliantAt != nil && (fine || r.checking(name)) {
					progress[name] = p
				}
			}
			settled = settled && fine && state == Complete
		}
	}
	edit := r.editor(ActAfterCompletion, r.Spec.Actions.AfterCompletion)
	for _, c := range r.next.Clusters {
		if c.State == Complete && !edit(c.Name) {
			settled, r.note = false, "the afterCompletion edit is not yet made on every cluster"
		}
	}
	return settled
}

func (r roller) state(name string) ClusterState {
	if i, ok := r.results[name]; ok {
		return r.next.Clusters[i].State
	}
	return ""
}

func (r roller) record(result ClusterResult) {
	if i, ok := r.results[result.Name]; ok {
		r.next.Clusters[i] = result
		return
	}
	r.results[result.Name], r.next.Clusters = len(r.next.Clusters), append(r.next.Clusters, result)
}

// giveUpOn records the clusters that are not through, or have fallen back since.
func (r roller) giveUpOn(batch []string) {
	for _, name := range batch {
		at := r.unmet(name)
		if r.state(name) == Complete && (at < 0 || r.checking(name)) {
			continue
		}
		result := ClusterResult{Name: name, State: TimedOut}
		if at >= 0 {
			result.CurrentPolicy = PolicyResult{r.policies[at].Name, NonCompliant}
		}
		r.record(result)
	}
}

func (r roller) timeOut(where string) {
	r.giveUpOn(slices.Concat(r.next.RemediationPlan[:r.CurrentBatch]...))
	if where != "" {
		r.note = "a batch took too long" + where
	}
	r.set(outOfTime, where)
	r.set(timedOut, where)
	r.close()
}
