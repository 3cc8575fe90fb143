package conditions

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// ErrRefused is for a [Fleet] to wrap in an error that no retry can mend, such as a
// command that was not given. It ends a [Runner] at once.
var ErrRefused = errors.New("refused")

// A Fleet is the clusters, as a shell around [Step] needs them. Neither method
// waits for work on a cluster.
type Fleet interface {
	// Observe reports what u needs. It may leave Observation.Upgrades empty.
	Observe(ctx context.Context, u Upgrade) (Observation, error)
	// Act starts an action. From then on Observe must report its job in Observation.Jobs,
	// or its effect: an action that shows in neither is started again at each step.
	Act(ctx context.Context, a Action) error
}

// A Notifier is a Fleet that can say when it has news, which saves waiting for the next poll.
type Notifier interface {
	// Changed receives after something that Observe reports has changed.
	// A nil or closed channel means no news.
	Changed() <-chan struct{}
}

// A Batcher is a Fleet that can start many actions for less than each would cost alone.
type Batcher interface {
	// ActOnAll is Act for the actions of one decision. It returns an error or nil for each, in their order.
	ActOnAll(ctx context.Context, actions []Action) []error
}

// Start gives a decision's actions to the fleet, and returns an error or nil for each. A
// [Batcher] gets them together. Any other fleet gets none after one that it has refused.
func Start(ctx context.Context, fleet Fleet, actions []Action) []error {
	if len(actions) == 0 {
		return nil
	}
	if batcher, ok := fleet.(Batcher); ok {
		return batcher.ActOnAll(ctx, actions)
	}
	errs := make([]error, len(actions))
	var refusal error
	for i, a := range actions {
		errs[i] = cmp.Or(refusal, ctx.Err())
		if errs[i] != nil {
			continue
		}
		errs[i] = fleet.Act(ctx, a)
		if errors.Is(errs[i], ErrRefused) {
			refusal = errs[i]
		}
	}
	return errs
}

// A Cleaner is a Fleet that keeps something for an upgrade, such as jobs or objects on a hub.
type Cleaner interface {
	// CleanUp is called when Decision.Over is set, and may be called again. If u has a
	// deletion timestamp, none of its work may be running when CleanUp returns nil.
	CleanUp(ctx context.Context, u Upgrade) error
}

// A Clock is virtual time, for a simulated fleet. It passes only when a [Runner] waits.
type Clock interface {
	Now() time.Time
	Advance(time.Duration)
}
