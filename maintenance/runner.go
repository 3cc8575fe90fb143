package maintenance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrStopped means that a run has stopped short. Its [Report] says why and what to do.
var ErrStopped = errors.New("the run has stopped")

// A Clock is virtual time, for a simulated fabric. With one, a [Runner] makes its
// calls one after another, and time passes only when it waits.
type Clock interface {
	Now() time.Time
	Advance(time.Duration)
}

// A Runner carries out runs in this process. Fabric and Driver are required, and
// so is Journal for anything that changes a device.
type Runner struct {
	Fabric Fabric
	Driver Driver
	// Journal is usually a [FileJournal]. Keep one for each fabric.
	Journal Journal
	Options

	Signals <-chan Signal // from the operator, while a run goes on
	OnEvent func(Event)   // never called twice at once; the run waits for it
	Logger  *slog.Logger
	Clock   Clock // nil means real time
}

// Run starts a run, or goes on with the unfinished one if that has the same
// request. It returns when the run ends, needs the operator or is paused, or when
// ctx ends. The error is nil only for [StatusDone]; a run that stops by its own
// rules gives [ErrStopped], and also [ErrRefused] if it was refused before any change.
func (r Runner) Run(ctx context.Context, request Request) (Report, error) {
	m, err := r.machine()
	if err != nil {
		return Report{}, err
	}
	fresh, err := m.Start(request, r.now())
	if err != nil {
		return Report{}, err
	}
	if request.DryRun || request.Operation == OpCheck {
		r.Journal = nil
		return r.loop(ctx, m, fresh, nil)
	}
	return r.locked(ctx, func(stored State, err error) (Report, error) {
		switch status, op := stored.Status(), stored.Request().Operation; {
		case errors.Is(err, ErrNoRun), err == nil && (status.Ended() || status == StatusChecking):
			return r.loop(ctx, m, fresh, nil)
		case err != nil:
			return Report{}, err
		case status == StatusWaiting && (op == OpDrain || op == OpUndrain):
			// All that such a run has done shows on the devices, so it need not hold up the next.
			return r.loop(ctx, m, fresh, nil)
		case !sameRequest(stored.Request(), fresh.Request()):
			return stored.Report(), fmt.Errorf("%w: its target or options differ; resume or abort it first", ErrChanged)
		}
		return r.loop(ctx, m, stored, []Signal{{Kind: SignalResume}})
	})
}

func sameRequest(a, b Request) bool {
	first, _ := json.Marshal(a) // A request that passed its checks has nothing that JSON refuses.
	second, _ := json.Marshal(b)
	return string(first) == string(second)
}

// Resume goes on with the journal's run, after a crash, a pause or a stop. It
// first gives it the signals, such as to retry or skip a device; if one is
// rejected nothing changes. With [SignalPause] it finishes only the open batch.
func (r Runner) Resume(ctx context.Context, signals ...Signal) (Report, error) {
	m, err := r.machine()
	if err != nil {
		return Report{}, err
	}
	return r.locked(ctx, func(stored State, err error) (Report, error) {
		if err != nil {
			return Report{}, err
		}
		stops := slices.ContainsFunc(signals, func(s Signal) bool { return s.Kind == SignalPause || s.Kind == SignalAbort })
		if !stored.Status().Ended() && !stops {
			signals = append(signals[:len(signals):len(signals)], Signal{Kind: SignalResume})
		}
		return r.loop(ctx, m, stored, signals)
	})
}

// Abort ends the journal's run and leaves every device as it is. It needs only Journal.
func (r Runner) Abort(ctx context.Context) (Report, error) {
	return r.locked(ctx, func(stored State, err error) (Report, error) {
		if err != nil {
			return Report{}, err
		}
		stored.record = stored.record.aborted()
		return stored.Report(), r.Journal.Save(ctx, stored)
	})
}

// A Preview is what a driver would send to one device.
type Preview struct {
	Device string `json:"device"`
	Text   string `json:"text"`
}

// Preview returns what the driver would send to each device, in the plan's order. It
// changes nothing. If the driver is no [Previewer], the error is [errors.ErrUnsupported].
func (r Runner) Preview(ctx context.Context, request Request) ([]Preview, error) {
	m, err := r.machine()
	if err != nil {
		return nil, err
	}
	state, err := m.Start(request, r.now())
	previewer, ok := r.Driver.(Previewer)
	if err != nil || !ok {
		return nil, cmp.Or(err, fmt.Errorf("%w: the driver %T cannot show its changes", errors.ErrUnsupported, r.Driver))
	}
	previews, s := []Preview{}, step{Machine: m, record: state.record}
	for _, batch := range s.Plan.Batches {
		for _, name := range batch.Devices {
			var text string
			d, work, err := m.subject(s.checkOf(name))
			if err == nil {
				ctx, cancel := context.WithTimeout(ctx, s.Request.Limits.Call)
				text, err = previewer.Preview(ctx, d, work)
				cancel()
			}
			if err != nil {
				return previews, fmt.Errorf("%s: %w", name, err)
			}
			previews = append(previews, Preview{name, text})
		}
	}
	return previews, nil
}

func (r Runner) machine() (*Machine, error) {
	if r.Driver == nil {
		return nil, errors.New("a Runner needs a Driver")
	}
	return NewMachine(r.Fabric, r.Options)
}

func (r Runner) locked(ctx context.Context, do func(stored State, loadErr error) (Report, error)) (Report, error) {
	if r.Journal == nil {
		return Report{}, errors.New("a Runner needs a Journal, such as a FileJournal, to change devices")
	}
	unlock, err := r.Journal.Lock(ctx)
	if err != nil {
		return Report{}, err
	}
	stored, err := r.Journal.Load(ctx)
	report, err := do(stored, cmp.Or(err, stored.record.check()))
	return report, errors.Join(err, unlock())
}

func (r Runner) now() time.Time {
	if r.Clock != nil {
		return r.Clock.Now()
	}
	return time.Now()
}

func (r Runner) loop(ctx context.Context, m *Machine, state State, signals []Signal) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	calls := calls{results: make(chan Result)}
	defer calls.running.Wait()
	defer cancel()
	in := []Input{{Signal: &Signal{Kind: SignalRestart}}}
	for _, signal := range signals {
		in = append(in, Input{Signal: &signal})
	}
	for first := true; ; first = false {
		if err := ctx.Err(); err != nil {
			return state.Report(), fmt.Errorf("interrupted, and can be resumed: %w", err)
		}
		decision, err := m.Step(state, in, r.now())
		if err == nil && first && len(decision.Rejected) > 0 {
			err = errors.New(strings.Join(decision.Rejected, "; "))
		}
		if err == nil && r.Journal != nil {
			err = r.Journal.Save(ctx, decision.State)
		}
		if err != nil {
			return state.Report(), err
		}
		state, in = decision.State, nil
		r.publish(ctx, decision)
		for _, a := range decision.Actions {
			perform := func() Result { return m.Perform(ctx, r.Driver, a) }
			if r.Clock == nil {
				calls.start(ctx, perform)
			} else if ctx.Err() == nil {
				in = append(in, Input{Result: new(perform())})
			}
		}
		switch {
		case len(in) > 0 || ctx.Err() != nil:
		case calls.inFlight > 0 || !decision.Wake.IsZero():
			in = r.await(ctx, &calls, decision.Wake)
		default:
			report := state.Report()
			return report, report.Err()
		}
	}
}

type calls struct {
	results  chan Result
	inFlight int
	running  sync.WaitGroup
}

func (c *calls) start(ctx context.Context, perform func() Result) {
	c.inFlight++
	c.running.Go(func() {
		select {
		case c.results <- perform():
		case <-ctx.Done():
		}
	})
}

// await returns the inputs that have come, waiting for one until wake.
func (r Runner) await(ctx context.Context, c *calls, wake time.Time) (in []Input) {
	var alarm <-chan time.Time
	switch {
	case r.Clock != nil && len(r.Signals) == 0:
		r.Clock.Advance(wake.Sub(r.now()))
		return nil
	case r.Clock == nil && !wake.IsZero():
		alarm = time.After(time.Until(wake))
	}
	for signals := r.Signals; len(in) == 0; {
		select {
		case result := <-c.results:
			c.inFlight--
			in = append(in, Input{Result: &result})
		case signal, open := <-signals:
			if open {
				in = append(in, Input{Signal: &signal})
			}
			signals = nil
		case <-alarm:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	for { // One save serves all the results that are ready.
		select {
		case result := <-c.results:
			c.inFlight--
			in = append(in, Input{Result: &result})
		default:
			return in
		}
	}
}

func (r Runner) publish(ctx context.Context, d Decision) {
	for _, e := range d.Events {
		if r.Logger != nil {
			r.Logger.InfoContext(ctx, e.Message, "device", e.Device, "phase", e.Phase, "in_maintenance", e.InMaintenance, "percent", e.Percent)
		}
		if r.OnEvent != nil {
			r.OnEvent(e)
		}
	}
}
