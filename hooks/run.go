package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daytwo/daytwo/internal/capture"
)

// A runner is the shell that performs jobs.
type runner struct {
	Dispatcher
	haltAll  bool // at a failure, start nothing more anywhere
	haltNode bool // at a failure, start nothing more on that node
	state    *flowState
	verify   polling
	turn     sync.Mutex // for OnEvent
}

type polling struct{ timeout, interval time.Duration }

// stage runs each node's jobs in order, and the nodes in parallel.
func (r *runner) stage(ctx context.Context, c Call, work [][]job) ([]Result, error) {
	var halted atomic.Bool
	if r.haltAll || r.haltNode {
		for _, jobs := range work {
			if slices.ContainsFunc(jobs, func(j job) bool { return j.fault != nil }) {
				halted.Store(true)
			}
		}
	}
	env := c.env()
	starts := make([]int, len(work)+1)
	for i, jobs := range work {
		starts[i+1] = starts[i] + len(jobs)
	}
	results, faults := make([]Result, starts[len(work)]), make([]error, len(work))
	r.each(len(work), func(i int) {
		stopped := false
		for k, j := range work[i] {
			var outcome *StepError
			switch {
			case j.fault != nil:
				outcome = j.refusal()
			case stopped || halted.Load() || ctx.Err() != nil:
				outcome = &StepError{Result: Result{Step: j.Step, Status: StatusNotStarted, Exit: -1}}
			default:
				outcome = r.perform(ctx, j, env)
			}
			if status := outcome.Status; status != StatusOK && status != StatusNotStarted {
				faults[i] = errors.Join(faults[i], outcome)
				// A lost command may still be running, and the next must not overtake it.
				stopped = stopped || r.haltNode || status == StatusLost || status == StatusUnreachable
				halted.CompareAndSwap(false, r.haltAll)
			}
			results[starts[i]+k] = outcome.Result
			r.finished(ctx, &outcome.Result)
		}
	})
	err := errors.Join(faults...)
	if !errors.Is(err, ctx.Err()) && slices.ContainsFunc(results, func(r Result) bool { return r.Status != StatusOK }) {
		err = errors.Join(err, ctx.Err())
	}
	return results, err
}

// perform runs a job, noting in the state file that it begins before it does.
func (r *runner) perform(ctx context.Context, j job, env map[string]string) *StepError {
	if err := r.state.note(j.Step, begun); err != nil {
		j.fault = err
		return j.refusal()
	}
	r.emit(Event{Kind: EventStarted, Step: j.Step})
	run := r.attempt
	if j.Hook == stepVerify {
		run = r.poll
	}
	outcome := run(ctx, j, env)
	_ = r.state.note(j.Step, outcome.Status) // A failure sticks, and stops the next step.
	return outcome
}

func (r *runner) attempt(ctx context.Context, j job, env map[string]string) *StepError {
	limit, own := r.Timeouts[j.Hook]
	if !own {
		limit = r.Timeout
	}
	limited := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	out := capture.Output{Limit: cmp.Or(r.Tail, 16<<10)}
	if r.OnEvent != nil {
		out.OnLine = func(line string, stderr bool) {
			r.emit(Event{Kind: EventOutput, Step: j.Step, Line: line, Stderr: stderr})
		}
	}
	start := time.Now()
	exit, err := r.Transport.Run(limited, j.Node, Command{Script: j.script, Env: env, Stdout: out.Stdout(), Stderr: out.Stderr()})
	result := Result{Step: j.Step, Status: StatusOK, Exit: exit, Started: start, Duration: time.Since(start)}
	result.Output, result.Truncated = out.Finish()
	if err != nil {
		result.Exit, result.Error = -1, err.Error()
	}
	switch {
	case err == nil && exit != 0:
		result.Status, result.Error = StatusFailed, fmt.Sprintf("exit code %d", exit)
	case err == nil:
	case errors.Is(err, ErrNotStarted) && ctx.Err() != nil:
		result.Status = StatusNotStarted
	case errors.Is(err, ErrNotStarted):
		result.Status = StatusUnreachable
	case ctx.Err() != nil:
		result.Status = StatusCancelled
	case limited.Err() != nil:
		result.Status, result.Error = StatusTimedOut, fmt.Sprintf("after %s: %v", limit, err)
	default:
		result.Status = StatusLost
	}
	return &StepError{result, err}
}

// poll repeats a job until it succeeds. A node that is rebooting fails it in every way.
func (r *runner) poll(ctx context.Context, j job, env map[string]string) *StepError {
	limited, cancel := context.WithTimeout(ctx, r.verify.timeout)
	defer cancel()
	start := time.Now()
	last := r.attempt(limited, j, env)
	for last.Status != StatusOK && limited.Err() == nil {
		select {
		case <-limited.Done():
		case <-time.After(r.verify.interval):
			// An attempt that the deadline cut short says less than the one before.
			if next := r.attempt(limited, j, env); next.Status == StatusOK || limited.Err() == nil {
				last = next
			}
		}
	}
	last.Started, last.Duration = start, time.Since(start)
	switch {
	case last.Status == StatusOK:
	case ctx.Err() != nil:
		last.Status = StatusCancelled
	default:
		last.Status = StatusTimedOut
		last.Result.Error = fmt.Sprintf("did not succeed within %s; the last try gave: %s", r.verify.timeout, last.Result.Error)
	}
	return last
}

func (r *runner) finished(ctx context.Context, result *Result) {
	if r.Logger != nil {
		r.Logger.InfoContext(ctx, "step finished", "node", result.Node, "component", result.Component, "hook", result.Hook,
			"status", result.Status, "exit", result.Exit, "duration", result.Duration)
	}
	r.emit(Event{Kind: EventFinished, Step: result.Step, Result: result})
}

func (r *runner) emit(e Event) {
	if r.OnEvent != nil {
		r.turn.Lock()
		defer r.turn.Unlock()
		e.Time = time.Now()
		r.OnEvent(e)
	}
}
