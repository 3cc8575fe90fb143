package main

import (
	"errors"
	"log/slog"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/daytwo/daytwo/conditions/command"
	"github.com/daytwo/daytwo/conditions/fleetfile"
	"github.com/daytwo/daytwo/examples/operator/controller"
	"github.com/daytwo/daytwo/examples/operator/hub"
)

// hubPoll is long because the hub's watches announce every change, and Step names its deadlines.
const hubPoll = time.Hour

// runWithCommands upgrades the clusters of the fleet file.
func runWithCommands(manager ctrl.Manager, s settings) error {
	file, err := fleetfile.Load(s.fleetPath)
	if err != nil {
		return err
	}
	s.commands.Edits, err = controller.NewEditStore(manager)
	if err != nil {
		return err
	}
	fleet, err := command.NewFleet(file, s.commands)
	if err != nil {
		return err
	}
	s.options.Step.Poll = s.commands.CheckInterval
	err = serve(manager, fleet, s.options)
	return errors.Join(err, fleet.Close())
}

// runOnHub upgrades the hub's clusters, with the commands for precache and backup.
func runOnHub(manager ctrl.Manager, s settings) error {
	s.commands.PreparationsOnly = true
	preparations, err := command.NewFleet(fleetfile.File{}, s.commands)
	if err != nil {
		return err
	}
	fleet, err := hub.NewFleet(manager.GetConfig(), hub.Options{
		Manager:      "operator",
		Preparations: preparations,
		Settle:       s.settle,
		Logger:       slog.Default(),
	})
	if err != nil {
		return errors.Join(err, preparations.Close())
	}
	s.options.Step.Poll = hubPoll
	s.options.IdlePoll = hubPoll
	err = serve(manager, fleet, s.options)
	fleet.Close()
	return errors.Join(err, preparations.Close())
}

// serve returns after a signal, or when this replica has lost the lead.
func serve(manager ctrl.Manager, fleet controller.Fleet, options controller.Options) error {
	if err := controller.Add(manager, fleet, options); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
