//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
)

// A containment is how far a bad image got, and what it cost.
type containment struct {
	Kind    frrtest.BadImage `json:"kind"`
	Reached int              `json:"reached"`
	Stopped bool             `json:"stopped"`
	// Reason is why the run stopped.
	Reason string `json:"reason,omitempty"`
	// During is the traffic until the run stopped, which it does once the switch is drained again.
	During frrtest.Count `json:"during"`
	After  frrtest.Count `json:"after"`
}

func (c command) showBadImage(ctx context.Context) error {
	result, err := c.tryBadImage(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		if err := cli.PrintJSON(result); err != nil {
			return err
		}
		return result.err()
	}
	fmt.Printf("Switches that %s reached: %d\n", result.Kind, result.Reached)
	if result.Stopped {
		fmt.Printf("Why the run stopped: %s\n", result.Reason)
	}
	fmt.Printf("Packets lost until the second drain: %d of %d\n", result.During.Lost, result.During.Sent)
	fmt.Printf("Packets lost afterwards: %d of %d\n", result.After.Lost, result.After.Sent)
	return result.err()
}

func (c command) tryBadImage(ctx context.Context) (containment, error) {
	result := containment{Kind: c.BadImage}
	options := c.options()
	options.BootTime = time.Second
	err := withLab(ctx, options, func(lab *frrtest.Lab) error {
		var limits maintenance.Limits
		if c.BadImage == frrtest.LostConfig || c.BadImage == frrtest.LostEVPN {
			// A switch that has lost part of its configuration is waited for until this limit.
			limits.Health = lab.Fabric.Limits.Health / 3
		}
		o, err := c.upgrade(ctx, lab, string(c.BadImage), maintenance.Request{Limits: limits})
		if err != nil {
			return err
		}
		result.Reached = o.Upgraded
		result.During = o.Count
		result.Stopped = errors.Is(o.runErr, maintenance.ErrStopped)
		if o.runErr != nil && !result.Stopped {
			return o.runErr
		}
		if result.Stopped {
			result.Reason = o.runErr.Error()
		}

		stop, err := lab.StartTraffic(ctx, c.rate())
		if err != nil {
			return err
		}
		time.Sleep(2 * time.Second)
		result.After = stop()
		return ctx.Err()
	})
	return result, err
}

// err is nil if the image was contained.
func (c containment) err() error {
	switch {
	case c.Reached != 1:
		return fmt.Errorf("the bad image reached %d switches, and not one", c.Reached)
	case !c.Stopped:
		return errors.New("the run did not stop")
	case c.During.Sent == 0:
		return errors.New("no packet was sent during the run, so it shows nothing")
	case c.After.Sent == 0:
		return errors.New("no packet was sent after the run, so it shows nothing")
	case c.After.Lost > 0:
		return errors.New("the fabric still loses packets")
	}
	return nil
}
