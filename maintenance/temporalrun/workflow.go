package temporalrun

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/daytwo/daytwo/maintenance"
)

// A run goes on in a new history once this one has historyLimit events, at a moment
// when nothing is in flight. It makes such a moment by waiting for readings, and past
// historyCeiling for changes too.
const (
	historyLimit   = 1000
	historyCeiling = 10000
	keptEvents     = 100
)

// input is a request, or all that a run carries from one history to the next.
type input struct {
	Request maintenance.Request `json:"request,omitzero"`
	State   *maintenance.State  `json:"state,omitempty"`
	Inputs  []maintenance.Input `json:"inputs,omitempty"`
	Events  []maintenance.Event `json:"events,omitempty"`
	Time    time.Time           `json:"time,omitzero"` // when the last history ended
}

type run struct {
	*service
	input
	ctx               workflow.Context
	selector          workflow.Selector
	inFlight, changes int
}

func (s *service) workflow(cancellable workflow.Context, in input) (maintenance.Report, error) {
	// A cancellation is an abort, which lets the calls in flight end.
	ctx, _ := workflow.NewDisconnectedContext(cancellable)
	r := &run{service: s, input: in, ctx: ctx, selector: workflow.NewSelector(ctx)}
	if err := r.start(); err != nil {
		return maintenance.Report{}, err
	}
	signals := workflow.GetSignalChannel(ctx, signalName)
	r.selector.AddReceive(signals, func(workflow.ReceiveChannel, bool) {
		// A restart is for a shell to say. Here it would disown calls that are still running.
		for s := (maintenance.Signal{}); signals.ReceiveAsync(&s); s = (maintenance.Signal{}) {
			if s.Kind != maintenance.SignalRestart {
				r.Inputs = append(r.Inputs, maintenance.Input{Signal: new(s)})
			}
		}
	})
	cancelled, settle := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) { cancellable.Done().Receive(ctx, nil); settle.Set(nil, nil) })
	r.selector.AddFuture(cancelled, func(workflow.Future) {
		r.Inputs = append(r.Inputs, maintenance.Input{Signal: &maintenance.Signal{Kind: maintenance.SignalAbort}})
	})
	for wake := r.step(); !r.State.Status().Ended(); wake = r.step() {
		r.await(wake)
		if length := workflow.GetInfo(ctx).GetCurrentHistoryLength(); length > historyCeiling || r.changes == 0 && (length > historyLimit || workflow.GetInfo(ctx).GetContinueAsNewSuggested()) {
			r.drain()
			r.Time = workflow.Now(ctx)
			return maintenance.Report{}, workflow.NewContinueAsNewError(ctx, workflowName, r.input)
		}
	}
	r.drain()
	report := r.State.Report()
	if err := report.Err(); err != nil {
		return report, temporal.NewNonRetryableApplicationError(err.Error(), stoppedType, nil, report)
	}
	return report, nil
}

func (r *run) start() error {
	if r.State == nil {
		state, err := r.machine.Start(r.Request, workflow.Now(r.ctx))
		if err != nil {
			return err
		}
		r.State, r.Request = &state, maintenance.Request{}
	}
	for i, in := range r.Inputs {
		if in.Result != nil && in.Result.Snapshot != nil && workflow.Now(r.ctx).Sub(r.Time) > r.HeartbeatTimeout {
			r.Inputs[i].Result = new(outOfDate(in.Result.ID))
		}
	}
	// In a first history nothing else says which fabric the run began on.
	var digest string
	if err := workflow.SideEffect(r.ctx, func(workflow.Context) any { return r.machine.Digest() }).Get(&digest); err != nil || digest != r.machine.Digest() {
		r.decline(maintenance.ErrChanged)
	}
	return workflow.SetQueryHandler(r.ctx, queryName, func() (Progress, error) { return Progress{r.State.Report(), r.Events}, nil })
}

// outOfDate keeps a reading from before all workers were away from passing for the fabric's state.
func outOfDate(id int) maintenance.Result {
	return maintenance.Result{ID: id, Outcome: maintenance.OutcomeUnknown, Error: "the reading is out of date"}
}

// decline fails the task and not the run, which then waits for a worker that has its
// fabric and knows its version. A panic is how Temporal's SDK is told so.
func (r *run) decline(why error) {
	panic(fmt.Errorf("this worker cannot take the run: %w", why))
}

func (r *run) step() (wake time.Time) {
	now := workflow.Now(r.ctx)
	d, err := r.machine.Step(*r.State, r.Inputs, now)
	if err != nil {
		r.decline(err)
	}
	r.State, r.Inputs = &d.State, nil
	for _, e := range d.Events {
		workflow.GetLogger(r.ctx).Info(e.Message, "device", e.Device, "phase", e.Phase, "percent", e.Percent)
	}
	r.Events = append(r.Events, d.Events...)
	r.Events = r.Events[max(0, len(r.Events)-keptEvents):]
	for _, a := range d.Actions {
		r.begin(a)
	}
	return d.Wake
}

func (r *run) begin(a maintenance.Action) {
	change := 1
	if a.Kind == maintenance.ActCheck || a.Kind == maintenance.ActObserve {
		change = 0
	}
	r.inFlight, r.changes = r.inFlight+1, r.changes+change
	ctx := workflow.WithActivityOptions(r.ctx, workflow.ActivityOptions{
		TaskQueue: r.callQueue(), Summary: fmt.Sprint(a.Kind, " ", a.Device), HeartbeatTimeout: r.HeartbeatTimeout, StartToCloseTimeout: a.Timeout + r.HeartbeatTimeout,
		// A change that has waited long for a worker is no longer known to be safe.
		ScheduleToStartTimeout: time.Duration(change) * r.HeartbeatTimeout,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1}, // Only Step may repeat an action.
	})
	began := workflow.Now(ctx)
	r.selector.AddFuture(workflow.ExecuteActivity(ctx, activityName, a), func(f workflow.Future) {
		var result maintenance.Result
		if err := f.Get(ctx, &result); err != nil {
			result = maintenance.Result{ID: a.ID, Outcome: maintenance.OutcomeUnknown, Error: "the worker was lost"}
		} else if change == 0 && workflow.Now(ctx).Sub(began) > a.Timeout+r.HeartbeatTimeout {
			result = outOfDate(a.ID)
		}
		r.inFlight, r.changes, r.Inputs = r.inFlight-1, r.changes-change, append(r.Inputs, maintenance.Input{Result: &result})
	})
}

// await returns with the inputs that have come, waiting for one until wake.
func (r *run) await(wake time.Time) {
	ctx, cancel := workflow.WithCancel(r.ctx)
	defer cancel()
	due := false
	if !wake.IsZero() {
		r.selector.AddFuture(workflow.NewTimer(ctx, wake.Sub(workflow.Now(ctx))), func(workflow.Future) { due = true })
	}
	for !due && len(r.Inputs) == 0 || r.selector.HasPending() {
		r.selector.Select(r.ctx)
	}
}

func (r *run) drain() {
	for r.inFlight > 0 || r.selector.HasPending() {
		r.selector.Select(r.ctx)
	}
}
