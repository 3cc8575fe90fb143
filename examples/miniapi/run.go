package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/hooks"
	"github.com/daytwo/daytwo/hooks/specdir"
	"github.com/daytwo/daytwo/hooks/sshexec"
)

// runFlags are those of both hook and flow.
type runFlags struct {
	Sw          []string      `type:"words" placeholder:"NAME" help:"Only these components."`
	CtxVars     []string      `type:"words" placeholder:"K=V" help:"Variables for the commands. K alone passes on this environment's value."`
	Targets     []string      `placeholder:"NAME" help:"Only these of the nodes, by name or glob."`
	Nodes       []string      `env:"MINIAPI_NODES" placeholder:"HOST" help:"The nodes, reached by SSH. Without any, the one node is this machine."`
	Root        string        `env:"MINIAPI_ROOT" default:"/opt/seagate/cortx" help:"The folder of the components on each node."`
	SSHConfig   string        `placeholder:"FILE" help:"In place of ~/.ssh/config."`
	Sudo        bool          `help:"Run as root on the SSH nodes."`
	StandIns    string        `placeholder:"DIR" help:"Make each node a folder in DIR on this machine, to rehearse."`
	Confstore   string        `env:"MINIAPI_CONFSTORE" placeholder:"URL" help:"The value of $$URL."`
	From        string        `placeholder:"VERSION" help:"The release that an upgrade starts from."`
	To          string        `placeholder:"VERSION" help:"The release that an upgrade goes to."`
	Order       []string      `placeholder:"NAME" help:"The components that run first."`
	MaxParallel int           `default:"32" help:"The most nodes at once."`
	Timeout     time.Duration `placeholder:"D" help:"The limit on each command, such as 10m."`
	DryRun      bool          `help:"List the commands and run none."`
	JSON        bool          `help:"Print JSON."`
	templateFlags
}

func (f runFlags) scope() (hooks.Scope, error) {
	scope := hooks.Scope{Targets: trimmed(f.Targets), Confstore: f.Confstore, From: f.From, To: f.To, Vars: map[string]string{}}
	for _, names := range f.Sw {
		scope.Components = append(scope.Components, strings.Split(names, ",")...)
	}
	// A shell variable that came out empty must not widen the call to every node.
	if f.Targets != nil && len(f.Targets) == 0 {
		return scope, cli.Usagef("--targets names no node")
	}
	for _, pair := range f.CtxVars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			if value, ok = os.LookupEnv(name); !ok {
				return scope, cli.Usagef("--ctx-vars: %q is neither K=V nor set in the environment", name)
			}
		}
		scope.Vars[name] = value
	}
	return scope, nil
}

func trimmed(names []string) (out []string) {
	for _, name := range names {
		out = append(out, strings.TrimSpace(name))
	}
	return out
}

// with calls do with a dispatcher for the nodes.
func (f runFlags) with(do func(hooks.Dispatcher, hooks.Scope) error) error {
	scope, err := f.scope()
	if err != nil {
		return err
	}
	d := hooks.Dispatcher{Nodes: trimmed(f.Nodes), Order: f.Order, MaxParallel: f.MaxParallel, Timeout: f.Timeout}
	switch {
	case f.Nodes != nil && len(f.Nodes) == 0:
		return cli.Usagef("--nodes or MINIAPI_NODES names no node")
	case len(f.Nodes) > 0 && f.StandIns == "":
		remote := &sshexec.Transport{Dial: sshexec.Dialer{ConfigFile: f.SSHConfig}.Dial, Sudo: f.Sudo}
		defer remote.Close()
		d.Transport = remote
	case f.Sudo || f.SSHConfig != "":
		return cli.Usagef("--sudo and --ssh-config are for SSH nodes; name them with --nodes")
	default:
		d.Transport = hooks.Local{Root: f.StandIns}
	}
	if len(d.Nodes) == 0 {
		name, err := os.Hostname()
		if d.Nodes = []string{name}; err != nil {
			return err
		}
	}
	d.Source = specdir.Source{Transport: d.Transport, Root: f.Root, Vars: f.vars()}
	return do(d, scope)
}

type hookCommand struct {
	Hook     string      `arg:"" help:"Such as config or pre-upgrade."`
	Flow     hooks.Flow  `arg:"" enum:"deploy,upgrade,upgrade-offline" help:"One of ${enum}."`
	Level    hooks.Level `arg:"" enum:"cluster,node" help:"One of ${enum}."`
	FailFast bool        `help:"Start nothing more after the first failure."`
	runFlags
}

func (c hookCommand) Run(ctx context.Context) error {
	return c.with(func(d hooks.Dispatcher, scope hooks.Scope) error {
		call := hooks.Call{Hook: c.Hook, Flow: c.Flow, Level: c.Level, Scope: scope, FailFast: c.FailFast}
		if c.DryRun {
			plan, err := d.Plan(ctx, call)
			return errors.Join(c.printPlan(os.Stdout, plan, err), err)
		}
		progress := follow(&d, 0)
		report, err := d.Run(ctx, call)
		progress.Close()
		cli.Warn(report.Warnings)
		return errors.Join(c.printReport(report), err)
	})
}

type flowCommand struct {
	Flow          hooks.Flow    `arg:"" enum:"deploy,upgrade,upgrade-offline" help:"One of ${enum}."`
	Install       string        `xor:"install" placeholder:"CMD" help:"Puts the new software on a node."`
	NoInstall     bool          `xor:"install" help:"The software is in place already."`
	Verify        string        `placeholder:"CMD" help:"Tried after the install until it succeeds; the node may reboot."`
	VerifyTimeout time.Duration `default:"10m" help:"How long to keep trying."`
	Batch         int           `default:"1" help:"Nodes at a time in a rolling upgrade."`
	State         string        `placeholder:"FILE" help:"Record each step here, and skip those that it has as finished."`
	Unknown       string        `enum:"ask,repeat,skip" default:"ask" help:"What to do with a step whose outcome is unknown: ${enum}."`
	AllowSkipped  bool          `help:"Go on although a needed hook would not run as written."`
	AllowEmpty    bool          `help:"Succeed although nothing would run."`
	Yes           bool          `help:"Do not ask before starting."`
	runFlags
}

func (c flowCommand) Run(ctx context.Context) error {
	if c.Flow != hooks.Deploy && c.Install == "" && !c.NoInstall {
		return cli.Usagef("an upgrade needs --install CMD or --no-install")
	}
	return c.with(func(d hooks.Dispatcher, scope hooks.Scope) error {
		call := hooks.FlowCall{
			Flow: c.Flow, Scope: scope, Install: c.Install, NoInstall: c.NoInstall, Verify: c.Verify, VerifyTimeout: c.VerifyTimeout,
			Batch: c.Batch, StateFile: c.State, AllowSkipped: c.AllowSkipped, AllowEmpty: c.AllowEmpty,
		}
		plan, err := d.PlanFlow(ctx, call)
		if c.DryRun {
			return errors.Join(c.printPlan(os.Stdout, plan, err), withWayOut(err))
		}
		if cli.Warn(plan.Warnings); err != nil {
			return withWayOut(err)
		}
		listSteps(os.Stderr, plan)
		if call.Resolve, err = c.resolver(ctx, plan.Unknown); err != nil {
			return err
		}
		if err := cli.Confirm(ctx, fmt.Sprintf("Run these %d commands?", len(plan.Steps)), c.Yes); err != nil {
			return err
		}
		progress := follow(&d, len(plan.Steps))
		report, err := d.RunFlow(ctx, call)
		progress.Close()
		warnOfNew(plan.Warnings, report.Warnings)
		if err != nil && c.State != "" {
			err = fmt.Errorf("%w\nThe flow has halted. Run the same command again to go on from %s", err, c.State)
		} else if err != nil {
			err = fmt.Errorf("%w\nThe flow has halted. With no --state, a rerun starts from the beginning", err)
		}
		return errors.Join(c.printReport(report), withWayOut(err))
	})
}

// resolver settles the steps in doubt before the progress bar takes the terminal.
func (c flowCommand) resolver(ctx context.Context, unknown []hooks.Step) (func(context.Context, hooks.Step) (hooks.Resolution, error), error) {
	answers := map[hooks.Step]hooks.Resolution{}
	for _, step := range unknown {
		if answers[step] = hooks.Resolution(c.Unknown); c.Unknown == "ask" {
			answers[step] = hooks.ResolveRepeat
			if err := cli.Confirm(ctx, fmt.Sprintf("%s may already have run. Repeat it?", step), false); err != nil {
				return nil, fmt.Errorf("%s: %w; look at the node, then pass --unknown repeat or --unknown skip", step, hooks.ErrUnknownOutcome)
			}
		}
	}
	return func(_ context.Context, step hooks.Step) (hooks.Resolution, error) { return answers[step], nil }, nil
}

func withWayOut(err error) error {
	switch {
	case errors.Is(err, hooks.ErrSkippedHook):
		return fmt.Errorf("%w\nMend the spec, or pass --allow-skipped", err)
	case errors.Is(err, hooks.ErrNothingToRun):
		return fmt.Errorf("%w\nCheck --root and --sw, or pass --allow-empty", err)
	}
	return err
}
