// Command cgu simulates ClusterGroupUpgrade manifests, or runs them through shell
// commands, with no Kubernetes.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/command"
	"github.com/daytwo/daytwo/conditions/conditionstest"
	"github.com/daytwo/daytwo/conditions/fleetfile"
	"github.com/daytwo/daytwo/examples/internal/cli"
)

func main() {
	var grammar struct {
		Simulate simulateCommand `cmd:"" help:"Run upgrades on a simulated fleet."`
		Run      runCommand      `cmd:"" help:"Run upgrades through your commands, which find CLUSTER, POLICY and ACTION_KEY in their environment."`
	}
	cli.Main("cgu", "Upgrade a group of clusters in batches.", &grammar)
}

type commonFlags struct {
	Manifests []string `arg:"" help:"Files of ClusterGroupUpgrade manifests."`
	Fleet     string   `required:"" placeholder:"FILE" help:"The clusters and policies."`
	TALM      bool     `help:"Use the types, reasons and messages that TALM shipped."`
	JSON      bool     `help:"Print each final status as JSON."`
}

func (f commonFlags) load() (upgrades []conditions.Upgrade, fleet fleetfile.File, err error) {
	for _, path := range f.Manifests {
		found, err := conditions.Load(path)
		if err != nil {
			return nil, fleet, err
		}
		upgrades = append(upgrades, found...)
	}
	fleet, err = fleetfile.Load(f.Fleet)
	return upgrades, fleet, err
}

func (f commonFlags) wording() conditions.Wording {
	if f.TALM {
		return conditions.WordingTALM
	}
	return conditions.WordingSpec
}

func (f commonFlags) run(ctx context.Context, r conditions.Runner, upgrades []conditions.Upgrade) error {
	r.Wording = f.wording()
	r.OnEvent = func(e conditions.Event) {
		fmt.Fprintf(os.Stderr, "%s %s: %s\n", e.Time.Format(time.TimeOnly), e.Upgrade, e.Message)
	}
	upgrades, err := r.Run(ctx, upgrades...)
	return errors.Join(err, f.print(upgrades))
}

func (f commonFlags) print(upgrades []conditions.Upgrade) (err error) {
	for _, u := range upgrades {
		if f.JSON {
			err = errors.Join(err, cli.PrintJSON(struct {
				Name string `json:"name"`
				conditions.Status
			}{u.Name, u.Status}))
		} else {
			fmt.Printf("%s: %s\n", u.Name, u.Status.Summary())
		}
	}
	return err
}

type simulateCommand struct{ commonFlags }

func (c simulateCommand) Run(ctx context.Context) error {
	upgrades, fleet, err := c.load()
	if err != nil {
		return err
	}
	return c.run(ctx, conditionstest.NewSimulator(fleet).Runner(), upgrades)
}

type runCommand struct {
	commonFlags
	State     string        `required:"" placeholder:"FILE" help:"Keeps the status. Run the same command again to go on."`
	Check     string        `required:"" placeholder:"CMD" help:"Exits 0 for compliant and 1 for not."`
	Remediate string        `required:"" placeholder:"CMD" help:"Brings a cluster into line with a policy."`
	Precache  string        `placeholder:"CMD" help:"Fetches a cluster's images."`
	Backup    string        `placeholder:"CMD" help:"Backs a cluster up."`
	Edit      string        `placeholder:"CMD" help:"Makes the beforeEnable and afterCompletion edits, from LABELS and ANNOTATIONS."`
	Timeout   time.Duration `default:"4h" help:"The limit for each command but check."`
	Interval  time.Duration `default:"5s" help:"The time between checks of a cluster that is being remediated."`
	DryRun    bool          `help:"Run the checks and print the plan, and change nothing."`
	Yes       bool          `help:"Do not ask first."`

	MaxParallel     int           `default:"16" help:"Checks at once, and also precaches and backups."`
	PrecacheTimeout time.Duration `default:"4h" help:"The limit for all precaches together."`
	BackupTimeout   time.Duration `default:"20m" help:"The limit for all backups together."`
}

func (c runCommand) Run(ctx context.Context) error {
	upgrades, file, err := c.load()
	if err != nil {
		return err
	}
	fleet, err := command.NewFleet(file, command.Options{
		Check: c.Check, Remediate: c.Remediate, Precache: c.Precache, Backup: c.Backup, Edit: c.Edit,
		Dir: c.State + ".jobs", Timeout: c.Timeout, CheckInterval: c.Interval, MaxParallel: c.MaxParallel, Logger: slog.Default(),
	})
	if err != nil {
		return err
	}
	defer fleet.Close()
	runner := conditions.Runner{Fleet: fleet, StateFile: c.State, Options: conditions.Options{Wording: c.wording(), Poll: c.Interval, PrecacheTimeout: c.PrecacheTimeout, BackupTimeout: c.BackupTimeout}}
	plans, err := runner.Plan(ctx, upgrades...)
	if err != nil {
		return err
	} else if c.DryRun && c.JSON {
		return c.print(plans)
	}
	out := os.Stderr
	if c.DryRun {
		out = os.Stdout
	}
	for _, u := range plans {
		fmt.Fprintf(out, "%s: policies %v, batches %v\n", u.Name, u.Spec.ManagedPolicies, u.Status.RemediationPlan)
	}
	if c.DryRun {
		return c.print(plans)
	} else if err := cli.Confirm(ctx, "Go ahead?", c.Yes); err != nil {
		return err
	}
	return errors.Join(c.run(ctx, runner, upgrades), fleet.Wait(ctx))
}
