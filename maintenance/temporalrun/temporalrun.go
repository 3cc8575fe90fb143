// Package temporalrun carries out a maintenance run as a Temporal workflow, so that
// it outlasts any one process.
//
// Start a [Worker] in two or more processes, and then a run through a [Client]. The
// workflow is a loop around [maintenance.Machine.Step], and each call on a device is
// an activity. The fabric, its settings and the logins stay in the workers, so the
// history holds names and snapshots only.
package temporalrun

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/daytwo/daytwo/maintenance"
)

// These names are in histories, and are what Temporal's own tools need.
const (
	workflowName = "daytwo.maintenance"
	activityName = "daytwo.maintenance.perform"
	signalName   = "signal"
	queryName    = "progress"
	stoppedType  = "stopped"
)

// id is both the workflow's id, which makes runs on a fabric exclude each other, and the task queue.
func id(fabric string) string { return "daytwo-maintenance/" + fabric }

// callQueue is served only by the workers that have this very fabric.
func (s *service) callQueue() string { return id(s.Name) + "/" + s.machine.Digest() }

// Progress is where a run stands.
type Progress struct {
	Report maintenance.Report `json:"report"`
	// Events are the latest hundred, which also say why a signal was not obeyed.
	Events []maintenance.Event `json:"events"`
}

// A Client starts and steers the runs on one fabric.
type Client struct {
	Temporal client.Client
	Name     string // the fabric's, as in Worker.Name
}

// Start starts a run. While another has not ended, the error is [maintenance.ErrLocked].
func (c Client) Start(ctx context.Context, r maintenance.Request) error {
	_, err := c.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id(c.Name), TaskQueue: id(c.Name), WorkflowExecutionErrorWhenAlreadyStarted: true}, workflowName, input{Request: r})
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
		return fmt.Errorf("the fabric %s is %w", c.Name, maintenance.ErrLocked)
	}
	return err
}

// Signal pauses, resumes or aborts the run, or retries or skips a device.
func (c Client) Signal(ctx context.Context, s maintenance.Signal) error {
	return c.Temporal.SignalWorkflow(ctx, id(c.Name), "", signalName, s)
}

// Progress asks a worker where the latest run stands.
func (c Client) Progress(ctx context.Context) (p Progress, err error) {
	answer, err := c.Temporal.QueryWorkflow(ctx, id(c.Name), "", queryName)
	if err == nil {
		err = answer.Get(&p)
	}
	return p, err
}

// Wait returns when the latest run has ended. A run that is paused, or needs the
// operator, has not. One that is refused or aborted gives [maintenance.ErrStopped].
func (c Client) Wait(ctx context.Context) (report maintenance.Report, err error) {
	err = c.Temporal.GetWorkflow(ctx, id(c.Name), "").Get(ctx, &report)
	if stopped, ok := errors.AsType[*temporal.ApplicationError](err); ok && stopped.Type() == stoppedType {
		if err = stopped.Details(&report); err == nil {
			err = report.Err()
		}
	}
	return report, err
}
