package conditions

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Options are the settings that a Spec has no field for.
type Options struct {
	Wording Wording
	// PrecacheTimeout is the limit for each precache, from its own start. Zero means 4 hours.
	PrecacheTimeout time.Duration
	// BackupTimeout is the limit for each backup, from its own start. Zero means 20 minutes.
	BackupTimeout time.Duration
	// Poll is the time between looks at work in progress. Zero means 10 seconds.
	Poll time.Duration
	// MaxObjectSize is how many bytes an upgrade that Kubernetes stores may come to, with its
	// status. One that would take more is not valid. Zero means 1.5 MiB, which is etcd's default.
	// To a [Runner], zero means no limit.
	MaxObjectSize int
}

func (o Options) validate() error {
	switch {
	case o.Wording != WordingSpec && o.Wording != WordingTALM:
		return fmt.Errorf("Options.Wording must be WordingSpec or WordingTALM, got %q", o.Wording)
	case o.PrecacheTimeout < 0:
		return fmt.Errorf("Options.PrecacheTimeout must not be negative, got %s", o.PrecacheTimeout)
	case o.BackupTimeout < 0:
		return fmt.Errorf("Options.BackupTimeout must not be negative, got %s", o.BackupTimeout)
	case o.Poll < 0:
		return fmt.Errorf("Options.Poll must not be negative, got %s", o.Poll)
	case o.MaxObjectSize < 0:
		return fmt.Errorf("Options.MaxObjectSize must not be negative, got %d", o.MaxObjectSize)
	}
	return nil
}

func (o Options) pollInterval() time.Duration {
	return cmp.Or(o.Poll, 10*time.Second)
}

// A Decision is the outcome of a step. Store Status if it Changed, and only then
// start the Actions.
type Decision struct {
	Status  Status   `json:"status"`
	Changed bool     `json:"changed,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	// Wake is when to step again. It is zero if the upgrade has ended, or waits for
	// a change to its spec, the fleet or another upgrade.
	Wake time.Time `json:"wake,omitzero"`
	// Note is Status.Note: the cause behind the latest condition, where its message has no room for one.
	Note string `json:"note,omitempty"`
	// Events are what this step has changed. Publish them once Status is stored.
	Events []Event `json:"events,omitempty"`
	// Over is set at every step of an upgrade that has ended or is being deleted. Tell
	// the fleet, so that it can clean up: see [Cleaner].
	Over bool `json:"over,omitempty"`
}

// A step is one call of Step. The embedded Status is the one that was given, and is only read.
type step struct {
	Upgrade
	Options
	obs Observation
	// now is cut to seconds, like every stored time but a Recheck's, which takes exactNow.
	now      time.Time
	exactNow time.Time

	clusters  map[string]*Cluster
	window    windowState
	keyPrefix string
	// managed are all of the spec's policies, in order, once they are validated.
	managed []Policy
	// policies are those of managed that some cluster needs. Progress counts in them.
	policies []Policy

	// halted is set if no remediation may go on, since the upgrade must end or its spec is not sound.
	halted bool

	next    Status
	actions []Action
	events  []Event
	wake    time.Time
}

// Step decides what an upgrade does next. It calls no fleet and reads no clock, leaves its
// arguments as they were, and gives the same answer to the same arguments. A mistake in
// the spec is a False condition; the error is for a status or options that it cannot use.
func Step(u Upgrade, obs Observation, now time.Time, o Options) (Decision, error) {
	if err := checkArguments(u.Status, now, o); err != nil {
		return Decision{}, fmt.Errorf("upgrade %s: %w", u.Name, err)
	}
	s := &step{
		Upgrade:  u,
		Options:  o,
		obs:      obs,
		now:      now.UTC().Truncate(time.Second),
		exactNow: now.UTC().Truncate(time.Microsecond),
		next:     *u.Status.DeepCopy(),
	}
	switch {
	case u.DeletionTimestamp != nil:
		return Decision{Status: s.next, Note: s.next.Note, Over: true}, nil
	case u.Status.Ended():
		s.reviewEdit()
	default:
		s.run()
	}
	return s.decision(), nil
}

func checkArguments(s Status, now time.Time, o Options) error {
	if s.Version > statusVersion {
		return fmt.Errorf("its status has version %d, and this release reads up to %d; use a newer one", s.Version, statusVersion)
	}
	first := 0
	if s.Rollout.batchIsOpen() {
		first = 1
	}
	if s.Rollout.CurrentBatch < first || s.Rollout.CurrentBatch > len(s.RemediationPlan) {
		return fmt.Errorf("its status is damaged: it is at batch %d of %d", s.Rollout.CurrentBatch, len(s.RemediationPlan))
	}
	if now.IsZero() {
		return errors.New("the argument now must be set, got the zero time")
	}
	return o.validate()
}

// run steps an upgrade that has not ended. The conditions, the note and any recheck are
// set anew each time, so each is there only while its cause is.
func (s *step) run() {
	s.keyPrefix = keyPrefix(s.Upgrade)
	s.window = s.Spec.MaintenanceWindow.state(s.now)
	s.clusters = make(map[string]*Cluster, len(s.obs.Clusters))
	for i := range s.obs.Clusters {
		s.clusters[s.obs.Clusters[i].Name] = &s.obs.Clusters[i]
	}
	s.next.migrate()
	s.next.Conditions = nil
	s.next.Note = ""
	s.next.Rollout.Recheck = nil
	if s.Status.Rollout.StartedAt == nil {
		s.prepare()
	} else {
		s.proceed()
	}
	s.dropMendedFailures()
	s.stampConditions()
	s.withdraw()
}

func (s *step) stampConditions() {
	for i := range s.next.Conditions {
		s.next.Conditions[i].ObservedGeneration = s.Generation
	}
}

func (s *step) decision() Decision {
	d := Decision{Note: s.next.Note, Over: s.next.Ended()}
	d.Changed = !s.Status.equal(s.next)
	if d.Changed {
		d.Events = s.allEvents()
		// These two are no change by themselves, or a CRD that drops them would never rest.
		s.next.Version = statusVersion
		if !s.Status.Ended() && s.next.is(ClustersSelected, yes) {
			s.next.SelectionDigest = s.Spec.selectionDigest()
		}
	}
	d.Status = s.next
	if d.Over {
		return d
	}
	d.Actions = s.actions
	if !s.wake.IsZero() {
		s.poll()
		d.Wake = s.wake
	}
	return d
}

// wakeAt asks for the next step to come no later than t.
func (s *step) wakeAt(t time.Time) {
	if s.wake.IsZero() || t.Before(s.wake) {
		s.wake = t
	}
}

// poll asks for another look, although no deadline is near.
func (s *step) poll() {
	s.wakeAt(s.exactNow.Add(s.pollInterval()))
}

// passed reports whether a deadline is over, and otherwise wakes the upgrade for it.
func (s *step) passed(deadline time.Time) bool {
	if s.now.After(deadline) {
		return true
	}
	s.wakeAt(deadline.Truncate(time.Second).Add(time.Second))
	return false
}

func (s *step) timestamp() *metav1.Time {
	return new(metav1.NewTime(s.now))
}

// explain sets the note. The first cause that a step meets is the one that it gives.
func (s *step) explain(note string) {
	if s.next.Note == "" {
		s.next.Note = clip(note)
	}
}
