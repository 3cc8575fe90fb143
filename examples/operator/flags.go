package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/command"
	"github.com/daytwo/daytwo/examples/operator/controller"
)

// settings are the command line.
type settings struct {
	// fleetPath is empty on a hub.
	fleetPath       string
	leaderNamespace string
	metricsAddress  string
	settle          time.Duration
	commands        command.Options
	options         controller.Options
}

func parseFlags(flags *flag.FlagSet, args []string) (settings, error) {
	s := settings{commands: command.Options{Logger: slog.Default()}}
	flags.StringVar(&s.fleetPath, "fleet", "", "the `file` of clusters and policies; without it, --check and --remediate, they are the hub's")
	flags.StringVar(&s.commands.Check, "check", "", "the `command` that exits 0 for compliant and 1 for not")
	flags.StringVar(&s.commands.Remediate, "remediate", "", "the `command` that brings $CLUSTER into line with $POLICY")
	flags.StringVar(&s.commands.Precache, "precache", "", "the `command` that fetches a cluster's images")
	flags.StringVar(&s.commands.Backup, "backup", "", "the `command` that backs a cluster up")
	flags.StringVar(&s.commands.Edit, "edit", "", "the `command` that makes the beforeEnable and afterCompletion edits")
	flags.DurationVar(&s.commands.CheckInterval, "interval", 5*time.Second, "the time between checks of a cluster that is being remediated")
	flags.DurationVar(&s.commands.CheckTimeout, "check-timeout", time.Minute, "the limit for each check; one that takes longer cannot tell")
	flags.IntVar(&s.commands.MaxParallel, "max-parallel", 16, "checks at once, and also precaches and backups")
	flags.DurationVar(&s.options.Step.PrecacheTimeout, "precache-timeout", 4*time.Hour, "the limit for each cluster's precache, from its own start")
	flags.DurationVar(&s.options.Step.BackupTimeout, "backup-timeout", 20*time.Minute, "the limit for each cluster's backup, from its own start")
	flags.IntVar(&s.options.Step.MaxObjectSize, "max-object-size", 0, "the most `bytes` that etcd takes for an upgrade; 0 means its default, 1.5 MiB")
	flags.DurationVar(&s.settle, "settle", 10*time.Second, "how long a hub's controllers may take to follow a change")
	flags.StringVar(&s.leaderNamespace, "leader-namespace", "", "where the leader's lease is; by default the pod's namespace")
	flags.StringVar(&s.metricsAddress, "metrics-address", "0", "the `address` that serves /metrics, such as :8080; 0 means none")
	talm := flags.Bool("talm", false, "use the types, reasons and messages that TALM shipped")
	if err := flags.Parse(args); err != nil {
		return settings{}, err
	}
	if flags.NArg() > 0 {
		return settings{}, fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	if *talm {
		s.options.Step.Wording = conditions.WordingTALM
	}

	// A flag that is given but empty, as by an unset variable, must not turn the operator on a hub.
	var commandFlag string
	flags.Visit(func(given *flag.Flag) {
		switch given.Name {
		case "fleet", "check", "remediate", "edit", "interval", "check-timeout":
			commandFlag = given.Name
		}
	})
	complete := s.fleetPath != "" && s.commands.Check != "" && s.commands.Remediate != ""
	if commandFlag != "" && !complete {
		return settings{}, errors.New("--" + commandFlag + " is for a fleet of commands, which needs --fleet, --check and --remediate; leave it out to use the hub")
	}
	return s, nil
}
