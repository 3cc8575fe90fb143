package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/internal/hookname"
)

// A Dispatcher runs hooks on a set of nodes. Transport, Source and Nodes are
// required. It keeps no state, so it is safe for concurrent use.
type Dispatcher struct {
	Transport Transport
	Source    Source
	Nodes     []string

	// Order lists the components that run first; the others follow by name. Nil
	// means provisioner, utils, motr, s3, hare, ha, sspl, uds, csm.
	Order []string
	// MaxParallel is the most nodes worked on at once. Zero means 32.
	MaxParallel int
	// Timeout limits each command. Zero means no limit.
	Timeout time.Duration
	// Timeouts replaces Timeout for the hooks named, or for "install" or "verify".
	Timeouts map[string]time.Duration
	// Tail is the most bytes of a command's output that its result keeps. Zero means 16 KiB.
	Tail int
	// OnEvent is called as work goes on, never twice at once within a run. The
	// command that an event is about waits for it.
	OnEvent func(Event)
	Logger  *slog.Logger
}

var defaultOrder = []string{"provisioner", "utils", "motr", "s3", "hare", "ha", "sspl", "uds", "csm"}

// Plan returns the commands that [Dispatcher.Run] would run. If some are unfit or
// a node cannot be read, it returns the rest along with an error.
func (d Dispatcher) Plan(ctx context.Context, c Call) (Plan, error) {
	work, warnings, err := d.prepare(ctx, c)
	plan := Plan{Steps: []Step{}, Warnings: warnings.list}
	return plan, errors.Join(err, plan.add(work))
}

// Run runs a hook: nodes in parallel, and each node's components in order. The
// report is complete even when there is an error, which joins a [*StepError] for
// each step that went wrong. A hook that no component has is no error, but if
// one is written and none would run, the error is [ErrSkippedHook].
func (d Dispatcher) Run(ctx context.Context, c Call) (Report, error) {
	work, warnings, err := d.prepare(ctx, c)
	report := Report{Results: []Result{}, Warnings: warnings.list}
	if err != nil {
		return report, err
	}
	r := runner{Dispatcher: d, haltAll: c.FailFast}
	results, err := r.stage(ctx, c, work)
	if report.Results = results; len(results) == 0 && err == nil {
		report.Reason = fmt.Sprintf("no component has the hook %s in %s/%s, so nothing ran", c.Hook, c.Flow, c.Level)
	}
	return report, err
}

func (d Dispatcher) prepare(ctx context.Context, c Call) ([][]job, warningSet, error) {
	var warnings warningSet
	targets, err := d.targets(c.Targets)
	if err = cmp.Or(c.validate(), err); err != nil {
		return nil, warnings, err
	}
	if c.Level == Cluster {
		targets = targets[:1]
	}
	surveys := d.survey(ctx, c, targets)
	if err := cmp.Or(ctx.Err(), checkComponents(c.Components, surveys)); err != nil {
		return nil, warnings, err
	}
	skipped, work := warnings.addFor(c, surveys), d.jobs(c, surveys)
	if len(skipped) > 0 && !slices.ContainsFunc(work, func(jobs []job) bool { return len(jobs) > 0 }) {
		return nil, warnings, fmt.Errorf("%w: %s", ErrSkippedHook, skipped[0])
	}
	d.checkVariables(ctx, work)
	return work, warnings, nil
}

// targets checks the dispatcher and picks its nodes, in the order of the patterns.
func (d Dispatcher) targets(patterns []string) ([]string, error) {
	if d.Transport == nil || d.Source == nil || len(d.Nodes) == 0 {
		return nil, errors.New("a Dispatcher needs a Transport, a Source and at least one node")
	}
	if d.MaxParallel < 0 || d.Timeout < 0 || d.Tail < 0 {
		return nil, errors.New("the parallel limit, timeout and tail cannot be negative")
	}
	for name := range d.Timeouts {
		if err := hookname.Check("hook", name, append([]string{stepInstall, stepVerify}, hookname.All...)); err != nil {
			return nil, fmt.Errorf("timeouts: %w", err)
		}
	}
	picked := make(map[string]bool, len(d.Nodes))
	for _, node := range d.Nodes {
		if _, twice := picked[node]; twice || node == "" {
			return nil, fmt.Errorf("the node %q is listed twice or has no name", node)
		}
		picked[node] = false
	}
	if len(patterns) == 0 {
		return d.Nodes, nil
	}
	var targets []string
	for _, pattern := range patterns {
		matches := []string{pattern}
		if _, isName := picked[pattern]; !isName {
			matches = slices.DeleteFunc(slices.Clone(d.Nodes), func(node string) bool {
				ok, _ := path.Match(pattern, node) // A bad pattern matches nothing, which is reported.
				return !ok
			})
		}
		if len(matches) == 0 {
			return nil, hookname.Check("target", pattern, d.Nodes)
		}
		for _, node := range matches {
			if !picked[node] {
				picked[node], targets = true, append(targets, node)
			}
		}
	}
	return targets, nil
}

// each calls do for 0 to n-1, starting them in order, within the parallel limit.
func (d Dispatcher) each(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(d.MaxParallel, 32))
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait()
}

func (d Dispatcher) compareComponents(a, b Component) int {
	order := d.Order
	if order == nil {
		order = defaultOrder
	}
	// As unsigned, the -1 of a name that is not listed sorts last.
	return cmp.Or(cmp.Compare(uint(slices.Index(order, a.Name)), uint(slices.Index(order, b.Name))), strings.Compare(a.Name, b.Name))
}
