//go:build linux

package frrtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/maintenance"
)

const (
	labDir     = "/run/lab" // inside the lab
	searchPath = "PATH=/usr/lib/frr:/usr/sbin:/usr/bin:/sbin:/bin"
)

// ErrUnavailable means that this machine cannot run the lab. The error says what it lacks.
var ErrUnavailable = errors.New("the lab cannot run here")

// Options adjust a lab.
type Options struct {
	// Config is more FRR configuration, by the name of a switch or segment. Each
	// node's neighbours are in the peer group FABRIC.
	Config map[string]string
	// BootTime is how long a rebooting switch stays dead. Zero means 3 seconds.
	BootTime time.Duration
	// Daemons are FRR daemons that every node runs beside zebra and bgpd, such as "bfdd".
	Daemons []string
	// Overlay joins the hosts in one VXLAN segment, whose EVPN routes the switches pass
	// on. Half of the traffic then goes through it.
	Overlay bool
	// BadImage, if set, is what is wrong with every version that a switch is upgraded to.
	BadImage BadImage
	// UserModeLinux runs the lab in a guest kernel that has bonds, VRFs and VLANs, whatever
	// this machine's has. It is far slower, and needs the packages user-mode-linux and kmod.
	UserModeLinux bool
}

func (o Options) validate(f maintenance.Fabric) error {
	if o.BadImage == "" {
		return nil
	}
	if !slices.Contains(BadImages(), o.BadImage) {
		return fmt.Errorf("there is no bad image %q; the kinds are %v", o.BadImage, BadImages())
	}
	if len(f.Segments) < 2 || len(f.Links) == 0 {
		return errors.New("a bad image needs a fabric with links and two segments")
	}
	return nil
}

// A Lab is a running fabric. Each segment is one host of that name, which has a
// BGP session with each of its switches.
type Lab struct {
	// Fabric is the description, completed with addresses, settings and limits.
	Fabric maintenance.Fabric
	// The files of a login. They exist while the lab does, for this user's processes.
	IdentityFile, KnownHostsFile string

	guest    *guest // if set, the lab runs there, and only options is set below
	options  Options
	rootless bool
	first    *exec.Cmd // process 1 of the lab, whose end is the end of all
	lifeline io.Closer
	nodes    map[string]*node
	hosts    []*node
	ctx      context.Context
	cancel   context.CancelCauseFunc
	tasks    sync.WaitGroup
}

// Start builds the fabric and returns once BGP has converged. Every device starts
// active, on its listed version or else 1.0. Any image can be installed.
func Start(ctx context.Context, f maintenance.Fabric, o Options) (*Lab, error) {
	places, err := layOut(f)
	if err != nil {
		return nil, err
	}
	if err := o.validate(f); err != nil {
		return nil, err
	}
	if o.BadImage == LostEVPN {
		o.Overlay = true
	}
	for _, program := range []string{"/usr/lib/frr/bgpd", "/usr/bin/vtysh", "/usr/sbin/sshd", "/usr/sbin/nft", "/sbin/ip", "/usr/bin/nsenter"} {
		if _, err := os.Stat(program); err != nil {
			return nil, fmt.Errorf("%w: %s is missing; install the packages frr, openssh-server, iproute2 and nftables", ErrUnavailable, program)
		}
	}
	if o.UserModeLinux && !inGuest {
		return startInGuest(ctx, f, o)
	}
	l := &Lab{Fabric: f, options: o, rootless: os.Geteuid() != 0, nodes: map[string]*node{}}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	if err := l.isolate(); err != nil {
		return nil, fmt.Errorf("%w: it needs root or user namespaces: %w", ErrUnavailable, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout(len(places)))
	defer cancel()
	if err := l.build(ctx, places); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// The first process reaps the others, and exits when its input closes, as it does
// when this process dies in any way. FRR's users are root, the only one there may be.
const firstScript = `set -e
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/lab /run/frr /run/sshd /run/node
cd /run/lab
printf '%s\n' root:x:0:0::/:/bin/sh frr:x:0:0::/:/bin/false sshd:x:65534:65534::/:/bin/false "admin:*:$1:$1::/run/node:/bin/sh" >passwd
printf '%s\n' root:x:0: frr:x:0:frr frrvty:x:0:frr >group
for f in passwd group; do mount --bind $f /etc/$f; done
echo ready
exec 3<&0
cat <&3 >/dev/null &
wait $!`

func (l *Lab) isolate() error {
	admin := "0"
	attr := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET, Setsid: true}
	if l.rootless {
		admin = "1000"
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	l.first = exec.Command("/bin/sh", "-c", "exec 2>&1\n"+firstScript, "sh", admin)
	l.first.SysProcAttr = attr
	l.first.Env = []string{searchPath}
	l.first.Dir = "/"
	stdin, err := l.first.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := l.first.StdoutPipe()
	if err != nil {
		return err
	}
	if err := l.first.Start(); err != nil {
		return err
	}
	l.lifeline = stdin
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		return errors.Join(errors.New(line), stdin.Close(), l.first.Wait())
	}
	return nil
}

// path is where this process finds a file of the lab's.
func (l *Lab) path(parts ...string) string {
	return filepath.Join(append([]string{"/proc", strconv.Itoa(l.first.Process.Pid), "root", labDir}, parts...)...)
}

// command runs args in the lab, and there in n if that is set.
func (l *Lab) command(ctx context.Context, n *node, args ...string) *exec.Cmd {
	enter := []string{"-t", strconv.Itoa(l.first.Process.Pid), "-m", "-p", "-n"}
	if l.rootless {
		enter = append(enter, "-U", "--preserve-credentials")
	}
	if n != nil {
		enter = append(enter, "nsenter", "-t", n.pid, "-m", "-n", "-u")
	}
	cmd := exec.CommandContext(ctx, "/usr/bin/nsenter", append(enter, args...)...)
	cmd.Env = []string{searchPath}
	cmd.WaitDelay = time.Second
	// A group of its own keeps a Ctrl-C for this process from reaching it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (l *Lab) shell(ctx context.Context, n *node, script string) (string, error) {
	out, err := l.command(ctx, n, "sh", "-ec", script).CombinedOutput()
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return string(out), fmt.Errorf("%w: %s", err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Exec runs a shell script as root on a switch or host, and returns its output.
func (l *Lab) Exec(ctx context.Context, name, script string) (string, error) {
	if l.guest != nil {
		return l.guest.exec(ctx, name, script)
	}
	if l.nodes[name] == nil {
		return "", fmt.Errorf("the lab has no node %q", name)
	}
	return l.shell(ctx, l.nodes[name], script)
}

func (l *Lab) build(ctx context.Context, places []*place) error {
	if err := l.makeKeys(); err != nil {
		return err
	}
	for _, p := range places {
		n := &node{place: p, lab: l}
		l.nodes[p.name] = n
		if p.host {
			l.hosts = append(l.hosts, n)
		}
		if err := n.create(ctx); err != nil {
			return fmt.Errorf("creating %s: %w", p.name, err)
		}
	}
	var cables strings.Builder
	for _, p := range places {
		for _, port := range p.ports {
			if port.own.Less(port.peer) {
				fmt.Fprintf(&cables, "ip link add name %s netns %s type veth peer name %s netns %s\n", port.name, l.nodes[p.name].pid, port.farPort, l.nodes[port.far.name].pid)
			}
		}
	}
	if _, err := l.shell(ctx, nil, cables.String()); err != nil {
		return fmt.Errorf("cabling: %w", err)
	}
	var group errgroup.Group
	for _, n := range l.nodes {
		group.Go(func() error { return n.start(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	l.Fabric.Devices = slices.Clone(l.Fabric.Devices)
	for i, d := range l.Fabric.Devices {
		if err := l.nodes[d.Name].serve(&l.Fabric.Devices[i]); err != nil {
			return err
		}
	}
	l.Fabric.Limits = maintenance.Limits{
		Poll: 250 * time.Millisecond, Settle: 500 * time.Millisecond, Traffic: 20 * time.Second, Health: 30 * time.Second,
		Call: 30 * time.Second, Boot: time.Minute, Doubt: 3 * time.Second,
	}
	return l.Converged(ctx)
}

// Converged waits until every session is up and every node has a route to every host.
func (l *Lab) Converged(ctx context.Context) error {
	if l.guest != nil {
		return l.guest.converged(ctx)
	}
	for _, name := range slices.Sorted(maps.Keys(l.nodes)) {
		n := l.nodes[name]
		for {
			_, err := l.shell(ctx, n, n.convergedScript())
			if err == nil {
				break
			}
			if ctx.Err() != nil {
				return fmt.Errorf("BGP on %s has not converged: %w", name, err)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

func (n *node) convergedScript() string {
	script := fmt.Sprintf(`[ "$(vtysh -c 'show bgp ipv4 unicast summary json' | grep -c '"state":"Established"')" -ge %d ]`, len(n.ports))
	for _, host := range n.lab.hosts {
		script += "\nip route get " + host.loopback().String()
		if n.lab.options.Overlay && n.host && host != n {
			script += fmt.Sprintf("\nbridge fdb show dev vni100 | grep -q 'dst %s '", host.loopback())
		}
	}
	return script
}

// Close ends every process of the lab. It also reports a reboot that went wrong.
func (l *Lab) Close() error {
	if l.guest != nil {
		return l.guest.close()
	}
	err := context.Cause(l.ctx)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	l.cancel(nil)
	_ = l.lifeline.Close()
	l.tasks.Wait()
	_ = l.first.Wait()
	return err
}
