// Package junos is the maintenance driver for Junos switches, over NETCONF.
//
// It has not yet run on hardware. It is tested against recorded replies, another
// NETCONF server, and a fake Junos.
//
// It drains by putting a policy that prepends the device's AS before each eBGP
// export chain, and on a leaf then disables the ESI LAGs. The record of how to
// undo that is committed with it, in the configuration group daytwo-drain.
package junos

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/scraplissh"
)

const (
	setVMHost  = "vmhost"
	setMinFree = "min_free_mb"
)

// Platform declares the platform "junos" and its settings:
//
//	vmhost       true for a device that runs Junos as a guest, such as an MX204
//	min_free_mb  the space that /var/tmp needs before an image is fetched; by default 2048
func Platform() maintenance.Platform {
	return maintenance.Platform{Name: "junos", Settings: []string{setVMHost, setMinFree}}
}

// A Driver is a [maintenance.Driver], Upgrader and Previewer. The zero
// value is ready. A connection is kept for 20 seconds after its last use.
type Driver struct {
	// Dial opens a connection. Nil means the user's own SSH set-up. The port is
	// Device.Port, or else SSH's own, on which Junos also serves NETCONF.
	Dial func(ctx context.Context, host string) (*ssh.Client, error)
	// Templates replace [DrainTemplate] for the tiers that they name.
	Templates map[maintenance.Tier]string
	// LAGDelay is the wait between the BGP change and the LAGs', in both directions.
	// Zero means a minute. It counts against maintenance.Limits.Call.
	LAGDelay time.Duration
	Logger   *slog.Logger // receives the devices' warnings

	pool scraplissh.Pool
}

// Close closes the idle connections.
func (d *Driver) Close() error {
	d.pool.Close()
	return nil
}

func (d *Driver) target(device maintenance.Device) scraplissh.Target {
	return scraplissh.Target{Host: device.Host(), Subsystem: "netconf", Dial: d.Dial, Greet: greet}
}

func (d *Driver) on(ctx context.Context, device maintenance.Device, do func(session) error) error {
	if _, err := readSettings(device); err != nil {
		return err
	}
	return d.pool.Use(ctx, d.target(device), func(c *scraplissh.Conn) error { return do(session{c, ctx, device, d.Logger}) })
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", maintenance.ErrRefused, fmt.Sprintf(format, args...))
}

// checkHardware refuses what has more than one routing engine to upgrade.
func (s session) checkHardware() error {
	software, err := s.ask(getSoftware)
	if err != nil {
		return err
	}
	engines, err := s.do(getEngines)
	if err != nil {
		return err
	}
	var names []string
	for _, e := range software.all("re-name") {
		names = append(names, e.text)
	}
	switch {
	case len(names) > 1 && !strings.HasPrefix(names[0], "re"):
		return refuse("a virtual chassis or cluster (%s) is not supported", strings.Join(names, ", "))
	case len(names) > 1 || len(engines.all("route-engine")) > 1:
		return refuse("two routing engines are not supported")
	}
	return nil
}

// Check implements [maintenance.Driver].
func (d *Driver) Check(ctx context.Context, device maintenance.Device, w maintenance.Work) error {
	_, err := d.Preview(ctx, device, w)
	return err
}

// Preview implements [maintenance.Previewer]. It shows the statements of each
// commit, and the upgrade's requests.
func (d *Driver) Preview(ctx context.Context, device maintenance.Device, w maintenance.Work) (string, error) {
	var lines []string
	show := func(statements []string) {
		if len(statements) > 0 {
			lines = append(append(lines, statements...), "commit confirmed")
		}
	}
	err := d.on(ctx, device, func(s session) error {
		if w.Drain || w.Image != nil {
			if err := s.checkHardware(); err != nil {
				return err
			}
		}
		c, err := s.readConfig("committed")
		if err != nil {
			return err
		}
		for _, p := range phases {
			if w.Drain {
				statements, err := d.drainStatements(device, c, p)
				if err != nil {
					return err
				}
				show(statements)
				c.own = c.own.with(statements)
			}
		}
		if w.Image != nil {
			file, err := imageFile(device, *w.Image)
			if err != nil {
				return err
			}
			lines = append(lines, "fetch and check "+file, installRequest(device, file), rebootRequest(device))
		}
		for _, p := range []phase{lagPhase, bgpPhase} {
			if w.Undrain {
				statements, err := undrainStatements(c.own, p)
				if err != nil {
					return err
				}
				show(statements)
				c.own = c.own.with(statements)
			}
		}
		return nil
	})
	return strings.Join(lines, "\n"), err
}

func (d *Driver) pause(ctx context.Context) error {
	select {
	case <-time.After(cmp.Or(d.LAGDelay, time.Minute)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
