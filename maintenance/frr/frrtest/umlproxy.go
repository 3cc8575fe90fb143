//go:build linux

package frrtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/maintenance"
)

// guestLimits allow for the guest's one slow processor.
var guestLimits = maintenance.Limits{
	Poll: time.Second, Settle: 2 * time.Second, Traffic: time.Minute, Health: 2 * time.Minute,
	Call: 2 * time.Minute, Boot: 3 * time.Minute, Doubt: 15 * time.Second,
}

// A guest is the outer side of a lab that runs in user-mode Linux.
type guest struct {
	kernel *kernel
	conn   ssh.Conn
	ctx    context.Context // ends with the lab
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// sending is held while a pacedChannel has data on its way.
	sending sync.Mutex

	mu    sync.Mutex
	stops []func() Count
	lost  error // why some traffic could not be counted
}

// startInGuest returns a Lab whose methods all pass through its guest.
func startInGuest(ctx context.Context, f maintenance.Fabric, o Options) (*Lab, error) {
	if err := checkUML(); err != nil {
		return nil, err
	}
	// The guest takes memory from this machine only as it uses it.
	k, err := bootKernel(768 + 128*(len(f.Devices)+len(f.Segments)))
	if err != nil {
		return nil, err
	}
	g := &guest{kernel: k}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	if err := g.connect(ctx); err != nil {
		g.end()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%w: user-mode Linux, which needs ptrace, did not boot: %w\n%s", ErrUnavailable, err, &k.console)
	}

	started, err := g.call(ctx, verbStart, request{Fabric: f, Options: o, Patience: patience(ctx)})
	if err != nil {
		g.end()
		return nil, err
	}
	l := &Lab{Fabric: started.Fabric, options: o, guest: g}
	l.Fabric.Limits = guestLimits
	if err := g.serveLogins(l, started); err != nil {
		g.end()
		return nil, err
	}
	return l, nil
}

// patience ends a little before ctx does, so that the agent has time to say what has not converged.
func patience(ctx context.Context) time.Duration {
	deadline, limited := ctx.Deadline()
	if !limited {
		return 0
	}
	left := time.Until(deadline)
	return left - min(left/5, 10*time.Second)
}

// connect waits for the agent's first byte, and opens the SSH connection that carries all else.
func (g *guest) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	defer context.AfterFunc(ctx, g.kernel.stop)()
	if _, err := g.kernel.line.Read(make([]byte, 1)); err != nil {
		return err
	}
	config := &ssh.ClientConfig{HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	conn, _, _, err := ssh.NewClientConn(g.kernel.line, "guest", config)
	g.conn = conn
	return err
}

// call has the agent do one thing, and cancels it there if ctx ends.
func (g *guest) call(ctx context.Context, v verb, asked request) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	var answer reply
	done := make(chan error, 1)
	go func() { done <- g.exchange(ctx, v, asked, &answer) }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
	}

	switch {
	case ctx.Err() != nil:
		return reply{}, fmt.Errorf("%s in the lab's guest: %w", v, ctx.Err())
	case err != nil && g.ctx.Err() != nil:
		return reply{}, errors.New("the lab is closed")
	case err != nil:
		g.kernel.stop()
		return reply{}, fmt.Errorf("the lab's guest has ended: %w\n%s", err, &g.kernel.console)
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func (g *guest) exchange(ctx context.Context, v verb, asked request, answer *reply) error {
	channel, requests, err := g.conn.OpenChannel(string(v), nil)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	defer channel.Close()
	defer context.AfterFunc(ctx, func() { _ = channel.Close() })()
	if err := json.NewEncoder(pacedChannel{Channel: channel, guest: g}).Encode(asked); err != nil {
		return err
	}
	return json.NewDecoder(channel).Decode(answer)
}

// serveLogins gives each switch a port on this machine's loopback, and the lab its files.
func (g *guest) serveLogins(l *Lab, started reply) error {
	var known strings.Builder
	for i, d := range l.Fabric.Devices {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		g.closeAtEnd(listener.Close)
		port := listener.Addr().(*net.TCPAddr).Port
		l.Fabric.Devices[i].Port = port
		fmt.Fprintf(&known, "[127.0.0.1]:%d %s", port, started.HostKey)
		g.tasks.Go(func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				g.tasks.Go(func() { g.login(d.Name, conn) })
			}
		})
	}

	var err error
	l.IdentityFile, err = g.unnamedFile(started.Identity)
	if err != nil {
		return err
	}
	l.KnownHostsFile, err = g.unnamedFile([]byte(known.String()))
	return err
}

func (g *guest) login(name string, conn net.Conn) {
	defer conn.Close()
	channel, requests, err := g.conn.OpenChannel(string(verbLogin), []byte(name))
	if err != nil {
		return // The client reports a login that fails.
	}
	go ssh.DiscardRequests(requests)
	defer context.AfterFunc(g.ctx, func() { _ = conn.Close() })()
	join(pacedChannel{Channel: channel, guest: g}, conn)
}

// A pacedChannel never has more on its way than the guest's terminal holds. Once that is
// full, at 4096 bytes, user-mode Linux stops reading the line and never starts again.
type pacedChannel struct {
	ssh.Channel
	guest *guest
}

func (c pacedChannel) Write(data []byte) (int, error) {
	const most = 2048
	written := 0
	for part := range slices.Chunk(data, most) {
		if err := c.send(part); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// send returns once the agent has read the part, which its answer to any request shows.
func (c pacedChannel) send(part []byte) error {
	c.guest.sending.Lock()
	defer c.guest.sending.Unlock()
	if _, err := c.Channel.Write(part); err != nil {
		return err
	}
	_, _, err := c.guest.conn.SendRequest("read", true, nil)
	return err
}

// unnamedFile returns a path to content that lasts no longer than the lab or this process.
func (g *guest) unnamedFile(content []byte) (string, error) {
	file, err := os.CreateTemp("", "frrtest")
	if err != nil {
		return "", err
	}
	g.closeAtEnd(file.Close)
	if err := os.Remove(file.Name()); err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()), err
}

func (g *guest) closeAtEnd(closer func() error) {
	g.tasks.Go(func() {
		<-g.ctx.Done()
		_ = closer()
	})
}

func (g *guest) exec(ctx context.Context, name, script string) (string, error) {
	answer, err := g.call(ctx, verbExec, request{Node: name, Script: []byte(script)})
	return string(answer.Output), err
}

func (g *guest) setPower(ctx context.Context, name string, on bool) error {
	_, err := g.call(ctx, verbSetPower, request{Node: name, On: on})
	return err
}

func (g *guest) converged(ctx context.Context) error {
	_, err := g.call(ctx, verbConverged, request{Patience: patience(ctx)})
	return err
}

func (g *guest) startTraffic(ctx context.Context, perSecond int) (func() Count, error) {
	started, err := g.call(ctx, verbStartTraffic, request{PerSecond: perSecond})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	stop := sync.OnceValue(func() Count {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		stopped, err := g.call(ctx, verbStopTraffic, request{Traffic: started.Traffic})
		if err == nil {
			return stopped.Count
		}
		// No packet is known to have arrived, which must not read as none lost.
		g.mu.Lock()
		defer g.mu.Unlock()
		g.lost = fmt.Errorf("counting traffic: %w", err)
		due := 1 + int(time.Since(began).Seconds()*float64(perSecond))
		return Count{Sent: due, Lost: due}
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stops = append(g.stops, stop)
	return stop, nil
}

// close counts the traffic that still flows, so that its stop works afterwards, and ends the guest.
func (g *guest) close() error {
	if g.ctx.Err() != nil {
		return nil
	}
	g.mu.Lock()
	stops := g.stops
	g.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err := g.call(ctx, verbFailure, request{})
	g.end()

	g.mu.Lock()
	defer g.mu.Unlock()
	return errors.Join(err, g.lost)
}

func (g *guest) end() {
	g.cancel()
	g.kernel.stop()
	g.tasks.Wait()
}
