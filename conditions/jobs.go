package conditions

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A jobStage is precaching or backup: one job on each planned cluster, all at once.
type jobStage struct {
	kind                               ActionKind
	timeoutState                       string
	due, active, done, partial, failed row
}

var (
	precache = jobStage{ActPrecache, "PrecacheTimeout", precacheDue, precacheActive, precacheDone, precachePartial, precacheFailed}
	backup   = jobStage{ActBackup, "BackupTimeout", backupActive, backupActive, backupDone, backupPartial, backupFailed}
)

const (
	stateStarting  = "Starting"
	stateActive    = "Active"
	stateSucceeded = "Succeeded"
	stateError     = "UnrecoverableError"
)

func jobFailed(state string) bool {
	return state == stateError || state == precache.timeoutState || state == backup.timeoutState
}

type tally struct{ starting, active, failed int }

func (j Jobs) tally() (t tally) {
	for _, state := range j.Status {
		switch {
		case jobFailed(state):
			t.failed++
		case state == stateActive:
			t.active++
		case state != stateSucceeded:
			t.starting++
		}
	}
	return t
}

// runJobs reports whether the upgrade may go on, with the targets whose job succeeded.
func (s *step) runJobs(stage jobStage, jobs *Jobs, targets *[]string) bool {
	limit := cmp.Or(s.PrecacheTimeout, 4*time.Hour)
	if stage.kind == ActBackup {
		limit = cmp.Or(s.BackupTimeout, 20*time.Minute)
	}
	deadline, states := s.since(stage.active).Add(limit), make(map[string]string, len(*targets))
	for _, name := range *targets {
		state := jobs.Status[name]
		if state != stateSucceeded && !jobFailed(state) {
			state = s.jobState(stage, name, deadline)
		}
		states[name] = state
	}
	if jobs.Status = states; s.reportJobs(stage, *jobs) {
		return false
	}
	lost := func(name string) bool { return jobFailed(states[name]) }
	*targets = slices.DeleteFunc(*targets, lost)
	canaries := s.Spec.RemediationStrategy.Canaries
	if len(*targets) == 0 {
		s.fail(fmt.Sprintf("No clusters available for remediation: every %s failed", stage.kind))
	} else if i := slices.IndexFunc(canaries, lost); i >= 0 {
		s.fail(fmt.Sprintf("The %s of the canary %s failed", stage.kind, canaries[i]))
	} else {
		s.next.RemediationPlan = s.batches(*targets)
	}
	return !s.next.Ended()
}

// restartJobClocks keeps the time between two runs from timing out the jobs that the
// first run took with it, which would leave their clusters out of the upgrade.
func (s *Status) restartJobClocks(now time.Time) {
	for i, c := range s.Conditions {
		if t := misspelt(c.Type); c.Reason == backupActive.spec.reason && (t == misspelt(PrecachingSucceeded) || t == misspelt(BackupSucceeded)) {
			s.Conditions[i].LastTransitionTime = metav1.NewTime(now.UTC().Truncate(time.Second))
		}
	}
}

func (s *step) jobState(stage jobStage, cluster string, deadline time.Time) string {
	switch job := s.obs.Jobs[s.key(stage.kind, cluster, "")]; {
	case job == JobSucceeded:
		return stateSucceeded
	case job == JobFailed, s.cluster(cluster).Unreachable && s.Spec.enabled():
		return stateError
	case job == JobTimedOut, s.passed(deadline):
		return stage.timeoutState
	case job != "":
		return stateActive
	case !s.cluster(cluster).Unreachable:
		s.require(Action{Kind: stage.kind, Cluster: cluster}, "")
	}
	return stateStarting
}

func (s *step) reportJobs(stage jobStage, jobs Jobs) (pending bool) {
	t := jobs.tally()
	switch {
	case t.starting == len(jobs.Status):
		s.set(stage.due, strconv.Itoa(t.starting))
	case t.starting+t.active > 0:
		s.set(stage.active, strconv.Itoa(t.starting+t.active))
	case t.failed == len(jobs.Status):
		s.set(stage.failed, "")
	case t.failed > 0:
		s.set(stage.partial, strconv.Itoa(t.failed))
	default:
		s.set(stage.done, "")
	}
	return t.starting+t.active > 0
}
