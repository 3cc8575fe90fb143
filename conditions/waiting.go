package conditions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	defaultRetryFor = 2 * time.Minute
	firstRetryDelay = time.Second
	maxRetryDelay   = 30 * time.Second
)

// A backoff spaces out the calls on a fleet that keep failing. The zero value has seen no failure.
type backoff struct {
	failingSince time.Time
	delay        time.Duration
	next         time.Time
}

// scheduleRetry sets the time of the next attempt, or returns the error that ends the run.
func (r Runner) scheduleRetry(ctx context.Context, b *backoff, upgrade string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted: %w", ctx.Err())
	}
	if errors.Is(err, ErrRefused) || errors.Is(err, ErrChanged) {
		return fmt.Errorf("%s: %w", upgrade, err)
	}
	now := r.now()
	if b.failingSince.IsZero() {
		b.failingSince = now
	}
	limit := cmp.Or(r.RetryFor, defaultRetryFor)
	if now.Sub(b.failingSince) > limit {
		return fmt.Errorf("%s: the fleet has been failing for over %s: %w", upgrade, limit, err)
	}
	b.delay = min(2*b.delay, maxRetryDelay)
	if b.delay == 0 {
		b.delay = min(firstRetryDelay, r.pollInterval())
	}
	b.next = now.Add(b.delay)
	r.publish(ctx, Event{Time: now, Upgrade: upgrade, Kind: EventRetry, Message: fmt.Sprintf("%v; trying again in %s", err, b.delay)})
	return nil
}

func (r Runner) now() time.Time {
	if r.Clock != nil {
		return r.Clock.Now()
	}
	return time.Now()
}

// await returns at wake, or when the fleet has news. It first rests for as long as the
// last round took, since a large fleet has news all the time and a round grows with it.
func (r Runner) await(ctx context.Context, wake time.Time, lastRound time.Duration) {
	if r.Clock != nil {
		r.Clock.Advance(wake.Sub(r.now()))
		return
	}
	sleep(ctx, min(lastRound, time.Until(wake)), nil)
	var news <-chan struct{}
	if notifier, ok := r.Fleet.(Notifier); ok {
		news = notifier.Changed()
	}
	sleep(ctx, time.Until(wake), news)
}

func sleep(ctx context.Context, d time.Duration, news <-chan struct{}) {
	deadline := time.Now().Add(d)
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case _, isOpen := <-news:
		// A closed channel would otherwise end every wait at once.
		if !isOpen {
			sleep(ctx, time.Until(deadline), nil)
		}
	case <-ctx.Done():
	}
}
