//go:build linux

package frrtest

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/daytwo/daytwo/internal/shell"
)

// The drop comes first and the links stay up, so the neighbours get no warning.
const powerOffScript = `nft -f - <<RULES
table inet off {
  chain i { type filter hook input priority 0; policy drop; }
  chain f { type filter hook forward priority 0; policy drop; }
  chain o { type filter hook output priority 0; policy drop; }
}
RULES
kill -9 $(cat /run/frr/*.pid) || true
rm -f /run/frr/*.pid
ip route flush proto bgp
ip neigh flush all`

// A switch boots although FRR rejects a line of its configuration.
const powerOnScript = `cd /run/node
[ ! -e next ] || mv next version
cat /proc/sys/kernel/random/uuid >boot_id
%s
vtysh -b >boot.log 2>&1 || true
[ "$(cat version)" = %s ] || { %s; }
nft delete table inet off`

// SetPower switches a device off, with no warning to its neighbours, or on again.
func (l *Lab) SetPower(ctx context.Context, name string, on bool) error {
	if l.guest != nil {
		return l.guest.setPower(ctx, name, on)
	}
	n := l.nodes[name]
	if n == nil {
		return fmt.Errorf("the lab has no node %q", name)
	}
	script := powerOffScript
	if on {
		script = fmt.Sprintf(powerOnScript, clearFaultScript+n.startDaemonsScript(), shell.Quote(n.version), n.faultScript())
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
