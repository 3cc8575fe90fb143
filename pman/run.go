package pman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ErrStopped means that some provider did not get its new tag. The [Report] says which.
var ErrStopped = errors.New("not every provider was published")

// A Status is where a provider's step stands.
type Status string

// The statuses.
const (
	StatusRunning Status = "running" // only in an Event
	StatusOK      Status = "ok"
	StatusFailed  Status = "failed"
	StatusBlocked Status = "blocked" // by a base, or by the end of the context
)

// A Result is what became of a step.
type Result struct {
	Step
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
}

// A Report has a result for each step of the plan, in its order.
type Report struct {
	Results []Result `json:"results"`
}

// An Event is a step that starts or ends.
type Event struct {
	Time   time.Time `json:"time"`
	Result Result    `json:"result"`
	Done   int       `json:"done"`
	Total  int       `json:"total"`
}

// Run carries out a plan, bases first. A failure blocks only the providers that
// depend on it. A build that does not push its tags has failed.
func (p Publisher) Run(ctx context.Context, plan Plan) (Report, error) {
	if err := p.check(); err != nil {
		return Report{}, err
	}
	if len(plan.Steps) == 0 || slices.ContainsFunc(plan.Steps, func(s Step) bool { return len(s.Tags) == 0 }) {
		return Report{}, errors.New("the plan is empty, or is not from Publisher.Plan")
	}
	a := application{Publisher: p, byName: map[string]*Result{}, results: make([]Result, len(plan.Steps))}
	var waiting []*Result
	for i, step := range plan.Steps {
		if step.Kind == ActBuild && p.Build == nil {
			return Report{}, errors.New("the plan has builds, but the Publisher has no Build")
		}
		a.results[i].Step, a.byName[step.Name], waiting = step, &a.results[i], append(waiting, &a.results[i])
	}
	type ending struct {
		result *Result
		err    error
	}
	ended, running := make(chan ending), 0
	for len(waiting) > 0 || running > 0 {
		next := slices.IndexFunc(waiting, a.ready)
		if next < 0 && running == 0 {
			return Report{a.results}, fmt.Errorf("%s has a base that is in a cycle or not in the plan", waiting[0].Name)
		}
		if next < 0 || running == cmp.Or(p.MaxParallel, 4) {
			e := <-ended
			a.end(ctx, e.result, StatusFailed, e.err)
			running--
			continue
		}
		r := waiting[next]
		waiting = slices.Delete(waiting, next, next+1)
		if err := cmp.Or(ctx.Err(), a.blocker(r)); err != nil {
			a.end(ctx, r, StatusBlocked, err)
			continue
		}
		a.publish(ctx, Result{Step: r.Step, Status: StatusRunning})
		running++
		go func() { ended <- ending{r, p.perform(ctx, r.Step)} }()
	}
	if len(a.lost) > 0 {
		slices.Sort(a.lost)
		return Report{a.results}, errors.Join(fmt.Errorf("%w: %s", ErrStopped, strings.Join(a.lost, ", ")), ctx.Err())
	}
	return Report{a.results}, nil
}

type application struct {
	Publisher
	results []Result
	byName  map[string]*Result
	done    int
	lost    []string
}

func (a *application) ready(r *Result) bool {
	return !slices.ContainsFunc(r.DependsOn, func(base string) bool { return a.byName[base] == nil || a.byName[base].Status == "" })
}

func (a *application) blocker(r *Result) error {
	for _, base := range r.DependsOn {
		if a.byName[base].Status != StatusOK {
			return fmt.Errorf("its base %s was not published", base)
		}
	}
	return nil
}

func (a *application) end(ctx context.Context, r *Result, ifError Status, err error) {
	if r.Status = StatusOK; err != nil {
		r.Status, r.Error, a.lost = ifError, err.Error(), append(a.lost, r.Name)
	}
	a.done++
	a.publish(ctx, *r)
}

func (a *application) publish(ctx context.Context, r Result) {
	if a.Logger != nil {
		a.Logger.InfoContext(ctx, string(r.Kind), "provider", r.Name, "status", r.Status, "error", r.Error)
	}
	if a.OnEvent != nil {
		a.OnEvent(Event{time.Now(), r, a.done, len(a.results)})
	}
}

// perform does a step, and then reads the registry to see that it worked.
func (p Publisher) perform(ctx context.Context, s Step) error {
	if s.Kind == ActBuild {
		if err := p.Build(ctx, s); err != nil {
			return err
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(s.Digests)) {
		if err := p.Retagger.Retag(ctx, s.Name, s.Digests[tag], tag); err != nil {
			return err
		}
	}
	digests, err := p.digests(ctx, s.Name, s.Tags)
	for i, digest := range digests {
		if tag := s.Tags[i]; digest == "" || s.Digests[tag] != "" && s.Digests[tag] != digest {
			return fmt.Errorf("the %s reported success, but did not push %s", s.Kind, tag)
		}
	}
	return err
}
