package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A FlowCall asks for a whole deployment or upgrade.
type FlowCall struct {
	Flow Flow
	Scope

	// Install is the command that puts the new software on a node. An upgrade
	// needs it, or else NoInstall.
	Install   string
	NoInstall bool
	// Verify follows Install and is tried until it succeeds, so the node may
	// reboot. It must succeed only once the new version is in place: with it, an
	// Install that loses its connection is taken to have rebooted the node.
	Verify         string
	VerifyTimeout  time.Duration // zero means 10 minutes
	VerifyInterval time.Duration // zero means 2 seconds
	// Batch is the number of nodes that a rolling upgrade takes at a time. Zero means 1.
	Batch int

	AllowSkipped bool // go on although a needed hook would not run as written
	AllowEmpty   bool // succeed although nothing would run

	// StateFile, if set, records each step, so that the same call made again
	// skips what has finished.
	StateFile string
	// Resolve is asked, before anything runs, about each step that an earlier run
	// began with no known outcome. Nil refuses with [ErrUnknownOutcome].
	Resolve func(ctx context.Context, s Step) (Resolution, error)
}

// A Resolution says what to do with a step that may or may not have run.
type Resolution string

// The resolutions. Any other value refuses with [ErrUnknownOutcome].
const (
	ResolveRepeat Resolution = "repeat"
	ResolveSkip   Resolution = "skip" // count it as done
)

const (
	stepInstall = "install"
	stepVerify  = "verify"
)

func (f FlowCall) validate() error {
	if err := f.validateFor(f.Flow); err != nil {
		return err
	}
	env := Call{Scope: f.Scope}.env()
	switch upgrade := f.Flow != Deploy; {
	case f.Batch < 0 || f.VerifyTimeout < 0 || f.VerifyInterval < 0:
		return errors.New("the batch size and the verify times cannot be negative")
	case f.Batch > 1 && f.Flow != Upgrade:
		return fmt.Errorf("the flow %s takes all nodes at once, so it has no batch size", f.Flow)
	case !upgrade && f.Install+f.Verify != "":
		return errors.New("the flow deploy has no install or verify step")
	case upgrade && (env[envFrom] == "" || env[envTo] == ""):
		return errors.New("an upgrade needs the version that it comes from and the one that it goes to")
	case upgrade && (f.Install == "") != f.NoInstall:
		return errors.New("an upgrade needs either an install command or to be told that there is none")
	}
	return nil
}

// A stage is one hook on some nodes. It ends everywhere before the next begins.
type stage struct {
	hook  string
	level Level
	nodes []string
}

// stages lays out the flow.
func (f FlowCall) stages(targets []string) []stage {
	var all []stage
	add := func(level Level, nodes []string, hooks ...string) {
		for _, hook := range hooks {
			if (hook != stepInstall || f.Install != "") && (hook != stepVerify || f.Verify != "") {
				all = append(all, stage{hook, level, nodes})
			}
		}
	}
	first := targets[:1]
	if f.Flow == Deploy {
		for _, hook := range []string{"post_install", "prepare", "config", "init", "test"} {
			add(Cluster, first, "pre-"+hook)
			add(Node, targets, "pre-"+hook)
			add(Cluster, first, hook)
			add(Node, targets, hook, "post-"+hook)
			add(Cluster, first, "post-"+hook)
		}
		return all
	}
	batch := len(targets)
	if f.Flow == Upgrade {
		batch = cmp.Or(f.Batch, 1)
	}
	add(Cluster, first, "pre-backup", "backup", "post-backup", "pre-upgrade")
	for group := range slices.Chunk(targets, batch) {
		add(Node, group, "pre-backup", "backup", "post-backup", "pre-upgrade", stepInstall, stepVerify, "upgrade", "post-upgrade")
	}
	add(Cluster, first, "upgrade", "post-upgrade")
	return all
}

// call is the stage as a single hook.
func (f FlowCall) call(s stage) Call {
	return Call{Hook: s.hook, Flow: f.Flow, Level: s.level, Scope: f.Scope}
}

// ownJobs gives the caller's command for an install or verify stage.
func (f FlowCall) ownJobs(s stage, nodes []string) (work [][]job, own bool) {
	script, own := map[string]string{stepInstall: f.Install, stepVerify: f.Verify}[s.hook]
	if !own {
		return nil, false
	}
	bound := bind(script, f.call(s).env())
	for _, node := range nodes {
		work = append(work, []job{{Step: Step{Node: node, Hook: s.hook, Level: Node, Script: script}, binding: bound}})
	}
	return work, true
}

// PlanFlow checks every command of the flow on every node and lists them in order,
// without those that the state file has as finished. It returns the error with
// which [Dispatcher.RunFlow] would refuse, and as much of the plan as is sound.
func (d Dispatcher) PlanFlow(ctx context.Context, f FlowCall) (Plan, error) {
	targets, err := d.targets(f.Targets)
	if err = cmp.Or(f.validate(), err); err != nil {
		return Plan{}, err
	}
	state, err := readState(f, targets)
	if err != nil {
		return Plan{}, err
	}
	return d.planFlow(ctx, f, targets, state, new(warningSet))
}

func (d Dispatcher) planFlow(ctx context.Context, f FlowCall, targets []string, state *flowState, warnings *warningSet) (Plan, error) {
	surveys := map[Level]map[string]survey{Cluster: {}, Node: {}}
	var all []survey
	for level, nodes := range map[Level][]string{Cluster: targets[:1], Node: targets} {
		for _, s := range d.survey(ctx, f.call(stage{level: level}), nodes) {
			surveys[level][s.node], all = s, append(all, s)
		}
	}
	if err := cmp.Or(ctx.Err(), checkComponents(f.Components, all)); err != nil {
		return Plan{}, err
	}
	var work [][]job
	var skipped []Warning
	for _, s := range f.stages(targets) {
		nodes := state.pending(s)
		jobs, own := f.ownJobs(s, nodes)
		if !own {
			var found []survey
			for _, node := range nodes {
				found = append(found, surveys[s.level][node])
			}
			skipped = append(skipped, warnings.addFor(f.call(s), found)...)
			jobs = d.jobs(f.call(s), found)
		}
		work = append(work, state.unfinished(jobs)...)
	}
	d.checkVariables(ctx, work)
	plan := Plan{Steps: []Step{}, Finished: state.finished(), Unknown: state.unknown(), Warnings: warnings.list}
	err := errors.Join(plan.add(work), f.refuseSkipped(skipped))
	acts := slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.Hook != stepVerify })
	if err == nil && !acts && plan.Finished == 0 && !f.AllowEmpty {
		err = fmt.Errorf("%w: no component has a hook in the flow %s", ErrNothingToRun, f.Flow)
	}
	return plan, err
}

func (f FlowCall) refuseSkipped(skipped []Warning) error {
	if len(skipped) == 0 || f.AllowSkipped {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrSkippedHook, skipped[0])
}
