package conditions

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
)

// A run is one call of Runner.Run, Plan or DryRun, with the journal locked.
type run struct {
	Runner
	journal Journal
	unlock  func() error
	// state has the upgrades that were given first, and then those of earlier runs.
	state   State
	started time.Time
	// retries and cleanedUp have an entry for each upgrade that was given.
	retries   []backoff
	cleanedUp []bool
	// fleetIsChecked has the upgrades whose stored clusters have been found in the fleet.
	fleetIsChecked map[Ref]bool
}

// open locks the journal and reads it. The caller must unlock the run.
func (r Runner) open(ctx context.Context, upgrades []Upgrade) (*run, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	if len(upgrades) == 0 {
		return nil, errors.New("a Runner needs at least one upgrade, got none")
	}
	// A journal is no Kubernetes object, even if an upgrade was copied from one.
	r.MaxObjectSize = cmp.Or(r.MaxObjectSize, math.MaxInt)
	journal := r.chooseJournal()
	unlock, err := journal.Lock(ctx)
	if err != nil {
		return nil, err
	}
	state, err := r.loadState(ctx, journal, upgrades)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	return &run{
		Runner:    r,
		journal:   journal,
		unlock:    unlock,
		state:     state,
		started:   r.now(),
		retries:   make([]backoff, len(upgrades)),
		cleanedUp: make([]bool, len(upgrades)),

		fleetIsChecked: map[Ref]bool{},
	}, nil
}

func (r Runner) validate() error {
	switch {
	case r.Fleet == nil:
		return errors.New("Runner.Fleet must be set, got nil")
	case r.StateFile != "" && r.Journal != nil:
		return fmt.Errorf("give either Runner.StateFile or Runner.Journal, got both %q and a %T", r.StateFile, r.Journal)
	case r.RetryFor < 0:
		return fmt.Errorf("Runner.RetryFor must not be negative, got %s", r.RetryFor)
	}
	return r.Options.validate()
}

func (r Runner) chooseJournal() Journal {
	switch {
	case r.StateFile != "":
		return &FileJournal{Path: r.StateFile}
	case r.Journal != nil:
		return r.Journal
	default:
		return noJournal{}
	}
}

// journalName is how an error speaks of the journal.
func (r Runner) journalName() string {
	if file, ok := r.chooseJournal().(*FileJournal); ok {
		return file.Path
	}
	return "the journal"
}

// loadState returns the state that the run starts from.
func (r Runner) loadState(ctx context.Context, journal Journal, upgrades []Upgrade) (State, error) {
	stored, err := journal.Load(ctx)
	if errors.Is(err, ErrNoRun) {
		stored = State{Version: stateVersion}
	} else if err != nil {
		return State{}, err
	}
	if err := checkStateVersion(stored.Version); err != nil {
		return State{}, fmt.Errorf("%s: %w", r.journalName(), err)
	}
	merged, err := r.merge(upgrades, stored.Upgrades)
	if err != nil {
		return State{}, err
	}
	return State{Version: stateVersion, Fleet: stored.Fleet, Upgrades: merged}, nil
}

// save gives the journal a list of its own, since the run goes on to replace the statuses in this one.
func (r *run) save(ctx context.Context) error {
	state := r.state
	state.Upgrades = slices.Clone(state.Upgrades)
	return r.journal.Save(ctx, state)
}

func (r *run) given() []Upgrade {
	return r.state.Upgrades[:len(r.retries)]
}

// merge gives the upgrades their stored statuses, and puts the other stored ones after them.
func (r Runner) merge(upgrades, stored []Upgrade) ([]Upgrade, error) {
	// The journal may still hold what it has returned.
	stored = slices.Clone(stored)
	var merged []Upgrade
	for _, u := range upgrades {
		isSame := func(other Upgrade) bool { return other.ref() == u.ref() }
		if slices.ContainsFunc(merged, isSame) {
			return nil, fmt.Errorf("the upgrade %s is given twice", u.Name)
		}
		if i := slices.IndexFunc(stored, isSame); i >= 0 {
			if err := r.resume(&u, stored[i]); err != nil {
				return nil, err
			}
			stored = slices.Delete(stored, i, i+1)
		} else if u.UID == "" {
			// No job of an earlier upgrade by this name may be taken for this one's.
			u.UID = types.UID(rand.Text())
		}
		u.Generation = max(1, u.Generation)
		merged = append(merged, u)
	}
	return append(merged, stored...), nil
}

func (r Runner) resume(u *Upgrade, stored Upgrade) error {
	u.UID = stored.UID
	u.Generation = stored.Generation
	u.Status = stored.Status
	if equality.Semantic.DeepEqual(stored.Spec, u.Spec) {
		return nil
	}
	u.Generation++
	if !u.Status.Ended() {
		return nil
	}
	if work := u.workThatNeverRan(); work != "" {
		return fmt.Errorf("%w: %s has ended in %s, and now asks for %s; give it a new name or state file", ErrChanged, u.Name, r.journalName(), work)
	}
	return nil
}

// observe asks the fleet, and adds what only the run knows.
func (r *run) observe(ctx context.Context, u Upgrade) (Observation, error) {
	if u.Status.Ended() || u.DeletionTimestamp != nil {
		return Observation{}, nil
	}
	obs, err := r.Fleet.Observe(ctx, u)
	if err != nil {
		return Observation{}, err
	}
	if err := r.checkFleet(u, obs); err != nil {
		return Observation{}, err
	}
	if obs.WatchedSince.Before(r.started) {
		obs.WatchedSince = r.started
	}
	obs.Upgrades = slices.Concat(obs.Upgrades, r.given())
	for _, earlier := range r.state.Upgrades[len(r.given()):] {
		// Nobody steps it, so it must not keep a cluster's turn. Its jobs still count.
		earlier.Status.Rollout.CurrentBatchRemediationProgress = nil
		obs.Upgrades = append(obs.Upgrades, earlier)
	}
	return obs, nil
}

// checkFleet refuses a state that was written for another fleet. It goes by the fleet's
// name, and by whether any planned cluster is still there.
func (r *run) checkFleet(u Upgrade, obs Observation) error {
	if r.state.Fleet == "" {
		r.state.Fleet = obs.Fleet
	}
	if obs.Fleet != r.state.Fleet {
		return fmt.Errorf("%w: %s was written for the fleet %q, and this is %q; use another state file, or give the fleet its old name",
			ErrChanged, r.journalName(), r.state.Fleet, obs.Fleet)
	}
	if r.fleetIsChecked[u.ref()] {
		return nil
	}
	members := u.Status.members()
	isMember := func(c Cluster) bool { return members.Has(c.Name) }
	if len(members) > 0 && !slices.ContainsFunc(obs.Clusters, isMember) {
		return fmt.Errorf("%w: none of the clusters in %s is in this fleet; use another state file", ErrChanged, r.journalName())
	}
	r.fleetIsChecked[u.ref()] = true
	return nil
}
