// Package frr is the maintenance driver for Linux switches that route with FRRouting.
//
// It drains by prepending the switch's own AS number to all that it advertises, so
// it assumes nothing of the neighbours. The login needs a POSIX shell, ip, vtysh,
// and the right to read the saved configuration; Device.Sudo runs them as root.
package frr

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/internal/shell"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/scraplissh"
)

const (
	setVersion    = "version_command"
	setStage      = "stage_command"
	setInstall    = "install_command"
	setReboot     = "reboot_command"
	setRollback   = "rollback_command"
	setWorkDir    = "work_dir"
	setConfigFile = "config_file"
	setManagement = "management_ports"
)

// Platform declares the platform "frr" and its settings:
//
//	version_command   prints the running version; by default FRR's own
//	stage_command     fetches the image; by default curl does, if it has a URL
//	install_command   makes the next boot run the image, and must not reboot
//	reboot_command    reboots
//	rollback_command  makes the next boot run $IMAGE_VERSION again
//	work_dir          for the image and the install's record; by default ~/.daytwo
//	config_file       the saved configuration; by default /etc/frr/frr.conf
//	management_ports  left out of the counters; by default "eth0 mgmt0"
//
// The stage, install and rollback commands find IMAGE_VERSION, IMAGE_URL,
// IMAGE_SHA256 and IMAGE_FILE in their environment.
func Platform() maintenance.Platform {
	return maintenance.Platform{Name: "frr", Settings: []string{
		setVersion, setStage, setInstall, setReboot, setRollback, setWorkDir, setConfigFile, setManagement,
	}}
}

// A Driver is a [maintenance.Driver], Upgrader and Previewer. The zero
// value is ready. A connection is kept for 20 seconds after its last use.
type Driver struct {
	// Dial opens a connection. Nil means the user's own SSH set-up.
	Dial func(ctx context.Context, host string) (*ssh.Client, error)
	// DrainTemplate and UndrainTemplate replace [DrainTemplate] and [UndrainTemplate].
	DrainTemplate, UndrainTemplate string

	pool scraplissh.Pool
}

// Close closes the idle connections.
func (d *Driver) Close() error {
	d.pool.Close()
	return nil
}

// A session is a shell on one switch, for the length of one call.
type session struct {
	*scraplissh.Conn
	ctx    context.Context
	device maintenance.Device
}

func (d *Driver) on(ctx context.Context, device maintenance.Device, do func(session) error) error {
	if err := Platform().Validate(device); err != nil {
		return err
	}
	target := scraplissh.Target{Host: device.Host(), Command: "exec /bin/sh", Dial: d.Dial}
	if device.Sudo {
		target.Command = "exec sudo -n /bin/sh"
	}
	target.Greet = func(ctx context.Context, c *scraplissh.Conn) error {
		if _, err := (session{c, ctx, device}).run("PATH=$PATH:/usr/sbin:/sbin; export PATH", ":"); err != nil {
			return fmt.Errorf("%s gives no shell through %q: %w", device.Host(), target.Command, err)
		}
		return nil
	}
	return d.pool.Use(ctx, target, func(c *scraplissh.Conn) error { return do(session{c, ctx, device}) })
}

// A reply is a command's output and exit code.
type reply struct {
	text string
	exit int
}

// run runs scripts in one round trip, each in a shell of its own with no input,
// after preamble has run in the session's shell.
func (s session) run(preamble string, scripts ...string) ([]reply, error) {
	marker := rand.Text()
	request := preamble + "\n"
	for _, script := range scripts {
		request += fmt.Sprintf("(eval %s) </dev/null 2>&1; echo \"%s$?%[2]s\"\n", shell.Quote(script), marker)
	}
	out, err := s.Exchange(s.ctx, request+"echo end"+marker+"\n", "end"+marker+"\n")
	if err != nil {
		return nil, err
	}
	parts := strings.Split(string(out), marker)
	if len(parts) != 2*len(scripts)+1 {
		return nil, fmt.Errorf("the shell answered %.200q", out)
	}
	replies := make([]reply, len(scripts))
	for i := range replies {
		replies[i].text = strings.TrimSpace(parts[2*i])
		if replies[i].exit, err = strconv.Atoi(parts[2*i+1]); err != nil {
			return nil, err
		}
	}
	return replies, nil
}

// must runs one script, whose failure is ErrFailed.
func (s session) must(what, script string) (string, error) {
	replies, err := s.run("", script)
	if err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	if r := replies[0]; r.exit != 0 {
		return "", fmt.Errorf("%w: %s: %s", maintenance.ErrFailed, what, r.complaint())
	}
	return replies[0].text, nil
}

func (r reply) complaint() string {
	return fmt.Sprintf("%s (exit code %d)", r.text[max(0, len(r.text)-500):], r.exit)
}

// Check implements [maintenance.Driver].
func (d *Driver) Check(ctx context.Context, device maintenance.Device, w maintenance.Work) error {
	if w.Image != nil {
		for _, key := range []string{setInstall, setReboot, setRollback} {
			if _, err := command(device, key); err != nil {
				return err
			}
		}
		if w.Image.URL != "" && w.Image.SHA256 == "" {
			return errNoSum(*w.Image)
		}
	}
	_, err := d.Preview(ctx, device, w)
	return err
}

// Preview implements [maintenance.Previewer].
func (d *Driver) Preview(ctx context.Context, device maintenance.Device, w maintenance.Work) (string, error) {
	var drain, undrain []string
	err := d.on(ctx, device, func(s session) error {
		r, err := s.readRouter()
		if err != nil {
			return err
		}
		attached, maps := r.attached(), r.drainMaps()
		if w.Drain {
			if drain, err = d.drainLines(s, r); err != nil {
				return err
			}
			attached = append(attached, r.undrained()...)
		}
		if w.Undrain {
			undrain, err = d.undrainLines(device, attached, maps)
		}
		return err
	})
	var lines []string
	if len(drain) > 0 {
		lines = append(drain, "write memory")
	}
	for _, key := range []string{setStage, setInstall, setReboot} {
		if w.Image != nil && device.Settings[key] != "" {
			lines = append(lines, "$ "+device.Settings[key])
		}
	}
	if len(undrain) > 0 {
		lines = append(append(lines, undrain...), "write memory")
	}
	return strings.Join(lines, "\n"), err
}
