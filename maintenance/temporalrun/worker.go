package temporalrun

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/daytwo/daytwo/maintenance"
)

// A Worker serves one fabric. All workers of one Name must have the same Fabric and
// Options for as long as a run lasts; one with another fabric touches no device.
type Worker struct {
	Name   string
	Fabric maintenance.Fabric
	Driver maintenance.Driver
	maintenance.Options

	// HeartbeatTimeout is how long a worker may be silent before its calls count as
	// of unknown outcome. Zero means a minute.
	HeartbeatTimeout time.Duration
}

// Run serves until ctx ends.
func (w Worker) Run(ctx context.Context, c client.Client) error {
	s, err := w.service()
	if err != nil {
		return err
	}
	failed := make(chan error, 2)
	fail := func(err error) { failed <- err }
	// Planning a large fabric is one long stretch of work, and no deadlock.
	deciding := worker.New(c, id(w.Name), worker.Options{DeadlockDetectionTimeout: time.Minute, LocalActivityWorkerOnly: true, OnFatalError: fail})
	deciding.RegisterWorkflowWithOptions(s.workflow, workflow.RegisterOptions{Name: workflowName})
	calling := worker.New(c, s.callQueue(), worker.Options{DisableWorkflowWorker: true, OnFatalError: fail})
	calling.RegisterActivityWithOptions(s.perform, activity.RegisterOptions{Name: activityName})
	for _, each := range []worker.Worker{calling, deciding} {
		if err := each.Start(); err != nil {
			return err
		}
		defer each.Stop()
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

type service struct {
	Worker
	machine *maintenance.Machine
}

func (w Worker) service() (*service, error) {
	if w.Name == "" || w.Driver == nil || w.HeartbeatTimeout < 0 {
		return nil, errors.New("a Worker needs a Name, a Driver and a timeout that is not negative")
	}
	w.HeartbeatTimeout = cmp.Or(w.HeartbeatTimeout, time.Minute)
	machine, err := maintenance.NewMachine(w.Fabric, w.Options)
	return &service{w, machine}, err
}

// perform is the activity. Whatever the device does is a result, and never an error for Temporal to retry.
func (s *service) perform(ctx context.Context, a maintenance.Action) (maintenance.Result, error) {
	result, beats := make(chan maintenance.Result), time.Tick(s.HeartbeatTimeout/4)
	go func() { result <- s.machine.Perform(ctx, s.Driver, a) }()
	for {
		select {
		case r := <-result:
			return r, nil
		case <-beats:
			activity.RecordHeartbeat(ctx)
		}
	}
}
