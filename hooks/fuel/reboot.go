package fuel

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/daytwo/daytwo/hooks"
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

func (c call) reboot() error {
	// A stand-in says so, whichever transport made it one.
	const identify = `if [ -n "$root" ]; then echo stand-in; else cat ` + bootIDFile + "; fi"
	before, err := c.read(c.node, identify)
	own, _ := os.ReadFile(bootIDFile)
	switch {
	case err != nil || len(before) == 0:
		return fmt.Errorf("its boot cannot be identified, so it was not rebooted: %v", fmt.Sprint(err))
	case string(before) == "stand-in\n":
		return c.run(`echo "A stand-in is not rebooted." && echo reboot >>"$root/reboots"`, nil)
	case bytes.Equal(before, own):
		return errors.New("the node is the machine that runs this deployment, which is never rebooted")
	}
	// The shutdown itself may end the command, or the connection.
	if err := c.run("reboot", nil); err != nil && !errors.Is(err, hooks.ErrLost) && exitCode(err) <= 128 {
		return err
	}
	for pause(c.ctx, 5*time.Second) {
		if now, err := c.read(c.node, identify); err == nil && len(now) > 0 && !bytes.Equal(now, before) {
			return nil
		}
	}
	return fmt.Errorf("%w: the node has not come back from its reboot", hooks.ErrLost)
}
