package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// RunFlow checks the flow as [Dispatcher.PlanFlow] does, then runs it stage by
// stage. When a command fails, its node stops, the other nodes finish that stage,
// and the flow halts. The report holds the stages that were reached.
//
// [Deploy] runs post_install, prepare, config, init and test. An upgrade runs backup and
// pre-upgrade for the cluster; then, for each batch of nodes, backup, pre-upgrade,
// Install, Verify, upgrade and post-upgrade; and last the cluster's upgrade and
// post-upgrade. The other hooks' pre- and post- events run with them.
func (d Dispatcher) RunFlow(ctx context.Context, f FlowCall) (report Report, err error) {
	report.Results = []Result{}
	targets, err := d.targets(f.Targets)
	if err = cmp.Or(f.validate(), err); err != nil {
		return report, err
	}
	state, err := openState(f, targets)
	if err != nil {
		return report, err
	}
	r := flowRunner{FlowCall: f, runner: runner{
		Dispatcher: d, haltNode: true, state: state,
		verify: polling{cmp.Or(f.VerifyTimeout, 10*time.Minute), cmp.Or(f.VerifyInterval, 2*time.Second)},
	}}
	defer func() { report.Warnings, err = r.warnings.list, errors.Join(err, state.close()) }()
	plan, err := d.planFlow(ctx, f, targets, state, &r.warnings)
	if err != nil {
		return report, err
	}
	if err := r.resolve(ctx, plan.Unknown); err != nil {
		return report, err
	}
	for _, s := range f.stages(targets) {
		results, err := r.runStage(ctx, s)
		if report.Results = append(report.Results, results...); err != nil {
			return report, err
		}
	}
	if len(report.Results) == 0 {
		report.Reason = fmt.Sprintf("no component has a hook in the flow %s, so nothing ran", f.Flow)
		if state.finished() > 0 {
			report.Reason = fmt.Sprintf("%s has every step as finished, so nothing ran", f.StateFile)
		}
	}
	return report, nil
}

type flowRunner struct {
	runner
	FlowCall
	warnings warningSet
	lost     map[string]Step // installs that await their verify, by node
}

func (r *flowRunner) resolve(ctx context.Context, unknown []Step) error {
	for _, step := range unknown {
		var answer Resolution
		var err error
		if r.Resolve != nil {
			answer, err = r.Resolve(ctx, step)
		}
		switch {
		case err != nil || answer == ResolveRepeat:
		case answer == ResolveSkip:
			err = r.state.note(step, StatusOK)
		default:
			err = fmt.Errorf("%w; look at the node, then say whether to repeat it", ErrUnknownOutcome)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return nil
}

// runStage reads the nodes afresh, since an install changes what they have to run.
func (r *flowRunner) runStage(ctx context.Context, s stage) ([]Result, error) {
	c, nodes := r.call(s), r.state.pending(s)
	work, own := r.ownJobs(s, nodes)
	if !own {
		surveys := r.survey(ctx, c, nodes)
		if err := cmp.Or(ctx.Err(), r.refuseSkipped(r.warnings.addFor(c, surveys))); err != nil {
			return nil, err
		}
		work = r.jobs(c, surveys)
	}
	work = r.state.unfinished(work)
	if !own { // The caller's commands were checked with the plan, and the node may now be rebooting.
		r.checkVariables(ctx, work)
	}
	results, err := r.stage(ctx, c, work)
	if s.hook == stepInstall && r.Verify != "" && r.awaitVerify(results) {
		return results, nil
	}
	for _, result := range results {
		if install, ok := r.lost[result.Node]; ok && s.hook == stepVerify && result.Status == StatusOK {
			err = errors.Join(err, r.state.note(install, StatusOK))
		}
	}
	if err != nil {
		return results, err
	}
	return results, r.state.endStage(s, nodes)
}

// awaitVerify reports whether some installs were lost and all others succeeded.
func (r *flowRunner) awaitVerify(results []Result) bool {
	r.lost = map[string]Step{}
	for _, result := range results {
		if result.Status == StatusLost {
			r.lost[result.Node] = result.Step
		}
	}
	return len(r.lost) > 0 && !slices.ContainsFunc(results, func(r Result) bool { return r.Status != StatusOK && r.Status != StatusLost })
}
