//go:build linux

// Command lab upgrades a fabric of real FRR under traffic twice, without maintenance
// mode and with it, and counts the packets lost. --design picks how the fabric is routed.
// With --bad-image it shows that a run stops at the first switch whose new image fails silently.
package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func main() {
	const description = "Upgrade 2 spines and 4 leaves of real FRR under traffic, and count the packets lost."
	cli.Main("lab", description, new(command), kong.Vars{"designs": list(frrtest.Designs()), "kinds": list(frrtest.BadImages())})
}

type command struct {
	Design      frrtest.Design   `default:"ebgp" placeholder:"NAME" help:"How the fabric is routed: ${designs}."`
	HitlessOnly bool             `xor:"mode" help:"Skip the upgrade without maintenance mode."`
	BadImage    frrtest.BadImage `xor:"mode" placeholder:"KIND" help:"Upgrade to an image with a silent fault: ${kinds}."`
	Rate        int              `placeholder:"N" help:"Packets a second from each host. The default suits the design."`
	JSON        bool             `help:"Print JSON."`
}

func list[Name ~string](names []Name) string {
	var words []string
	for _, name := range names {
		words = append(words, string(name))
	}
	return strings.Join(words, ", ")
}

func (c command) Run(ctx context.Context) error {
	if err := c.options().Validate(); err != nil {
		return cli.Usagef("%v", err)
	}
	if c.Rate < 0 {
		return cli.Usagef("--rate must not be negative, got %d", c.Rate)
	}
	if c.BadImage == "" {
		return c.compareModes(ctx)
	}
	return c.showBadImage(ctx)
}

func (c command) options() frrtest.Options {
	return frrtest.Options{Design: c.Design, BadImage: c.BadImage}
}

func (c command) rate() int {
	return cmp.Or(c.Rate, c.Design.Rate())
}

func withLab(ctx context.Context, options frrtest.Options, use func(*frrtest.Lab) error) error {
	lab, err := frrtest.Start(ctx, maintenancetest.Clos{Spines: 2, Leaves: 4}.Fabric(), options)
	if err != nil {
		return err
	}
	err = use(lab)
	return errors.Join(err, lab.Close())
}
