//go:build linux

package frrtest

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"time"
)

// SetPower switches a device off, with no warning to its neighbours, or on again.
func (l *Lab) SetPower(ctx context.Context, name string, on bool) error {
	if l.guest != nil {
		return l.guest.setPower(ctx, name, on)
	}
	n := l.nodes[name]
	if n == nil {
		return fmt.Errorf("the lab has no node %q", name)
	}
	script := n.powerOffScript()
	if on {
		script = n.powerOnScript()
	} else {
		n.setOff(true)
	}
	if _, err := l.shell(ctx, n, script); err != nil {
		return fmt.Errorf("switching %s: %w", name, err)
	}
	n.setOff(!on)
	return nil
}

func (n *node) setOff(off bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.off = off
	if off {
		for conn := range n.conns {
			hangUp(conn)
		}
	}
}

// rebootWhenAsked obeys the lines that the switch's reboot command writes to a pipe.
func (n *node) rebootWhenAsked(pipe *os.File) {
	requests := bufio.NewScanner(pipe)
	for requests.Scan() {
		if err := n.reboot(n.lab.ctx); err != nil {
			n.lab.cancel(err)
		}
	}
}

func (n *node) reboot(ctx context.Context) error {
	if err := n.lab.SetPower(ctx, n.name, false); err != nil {
		return err
	}
	select {
	case <-time.After(cmp.Or(n.lab.options.BootTime, 3*time.Second)):
	case <-ctx.Done():
	}
	return n.lab.SetPower(ctx, n.name, true)
}
