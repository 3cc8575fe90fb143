//go:build linux

package frrtest

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"github.com/daytwo/daytwo/maintenance"
)

// agentVariable is set for this program where it is the guest's first process.
const agentVariable = "DAYTWO_FRRTEST_AGENT"

// inGuest reports that the lab's kernel is user-mode Linux. The agent sets it.
var inGuest bool

// A verb is what the outer lab asks of the agent. It is the type of an SSH channel,
// which carries a request and then its reply. Closing the channel cancels the work.
type verb string

const (
	verbStart        verb = "start"
	verbExec         verb = "exec"
	verbSetPower     verb = "set-power"
	verbConverged    verb = "converged"
	verbStartTraffic verb = "start-traffic"
	verbStopTraffic  verb = "stop-traffic"
	verbFailure      verb = "failure" // asks whether a reboot went wrong
	verbLogin        verb = "login"   // carries a connection to the switch named in the extra data
)

// A request holds the arguments of every verb.
type request struct {
	Fabric    maintenance.Fabric `json:",omitzero"`
	Options   Options            `json:",omitzero"`
	Node      string
	Script    []byte
	On        bool
	PerSecond int
	Traffic   int // from the reply to verbStartTraffic
	// Patience, if set, is how long the agent waits for the lab to converge.
	Patience time.Duration
}

// A reply holds the results of every verb.
type reply struct {
	Error             string
	Fabric            maintenance.Fabric `json:",omitzero"`
	Identity, HostKey []byte
	Output            []byte
	Traffic           int
	Count             Count
}

// An agent runs the ordinary lab inside the guest, for the outer one.
type agent struct {
	lab *Lab // set by verbStart, which comes first and alone

	mu    sync.Mutex
	stops []func() Count
}

// runAgent serves the outer lab until the line closes.
func runAgent() error {
	inGuest = true
	const lineFD = 3
	if _, err := term.MakeRaw(lineFD); err != nil {
		return err
	}
	line := console{os.NewFile(lineFD, "line")}
	// Until now the terminal would have echoed and changed what it was sent.
	if _, err := line.Write([]byte{0}); err != nil {
		return err
	}

	// Only the outer lab holds the line's other end, so neither side proves who it is.
	config := &ssh.ServerConfig{NoClientAuth: true}
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		return err
	}
	config.AddHostKey(key)
	_, channels, requests, err := ssh.NewServerConn(line, config)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	a := &agent{}
	for channel := range channels {
		go a.serve(channel)
	}
	return nil
}

func (a *agent) serve(opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	if verb(opening.ChannelType()) == verbLogin {
		go ssh.DiscardRequests(requests)
		a.login(string(opening.ExtraData()), channel)
		return
	}

	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ssh.DiscardRequests(requests)
		cancel()
	}()
	var asked request
	var answer reply
	err = json.NewDecoder(channel).Decode(&asked)
	if err == nil {
		answer, err = a.do(ctx, verb(opening.ChannelType()), asked)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(channel).Encode(answer) // It fails only if nobody waits for it.
}

func (a *agent) do(ctx context.Context, v verb, asked request) (reply, error) {
	if asked.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, asked.Patience)
		defer cancel()
	}
	switch v {
	case verbStart:
		return a.start(ctx, asked)
	case verbExec:
		out, err := a.lab.Exec(ctx, asked.Node, string(asked.Script))
		return reply{Output: []byte(out)}, err
	case verbSetPower:
		return reply{}, a.lab.SetPower(ctx, asked.Node, asked.On)
	case verbConverged:
		return reply{}, a.lab.Converged(ctx)
	case verbStartTraffic:
		return a.startTraffic(ctx, asked.PerSecond)
	case verbStopTraffic:
		a.mu.Lock()
		stop := a.stops[asked.Traffic]
		a.mu.Unlock()
		return reply{Count: stop()}, nil
	case verbFailure:
		return reply{}, context.Cause(a.lab.ctx)
	}
	return reply{}, fmt.Errorf("the guest cannot %s", v)
}

func (a *agent) start(ctx context.Context, asked request) (reply, error) {
	lab, err := Start(ctx, asked.Fabric, asked.Options)
	if err != nil {
		return reply{}, err
	}
	a.lab = lab
	identity, identityErr := os.ReadFile(lab.IdentityFile)
	hostKey, hostKeyErr := os.ReadFile(lab.path("host_key.pub"))
	return reply{Fabric: lab.Fabric, Identity: identity, HostKey: hostKey}, errors.Join(identityErr, hostKeyErr)
}

func (a *agent) startTraffic(ctx context.Context, perSecond int) (reply, error) {
	stop, err := a.lab.StartTraffic(ctx, perSecond)
	if err != nil {
		return reply{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stops = append(a.stops, stop)
	return reply{Traffic: len(a.stops) - 1}, nil
}

// login joins the channel to the switch's port on the guest's loopback.
func (a *agent) login(name string, channel ssh.Channel) {
	for _, d := range a.lab.Fabric.Devices {
		if d.Name != name {
			continue
		}
		conn, err := net.Dial("tcp", net.JoinHostPort(d.Address, strconv.Itoa(d.Port)))
		if err != nil {
			return // The client reports a login that fails.
		}
		join(channel, conn)
	}
}

// join copies both ways until either side ends, and closes both.
func join(a, b io.ReadWriteCloser) {
	var copies sync.WaitGroup
	copies.Go(func() {
		_, _ = io.Copy(a, b)
		_ = a.Close()
	})
	_, _ = io.Copy(b, a)
	_ = b.Close()
	copies.Wait()
}

// A console is a terminal as the connection that package ssh wants.
type console struct{ *os.File }

func (console) LocalAddr() net.Addr  { return &net.UnixAddr{} }
func (console) RemoteAddr() net.Addr { return &net.UnixAddr{} }

// startTimeout is how long a lab of so many nodes may take to converge.
func startTimeout(nodes int) time.Duration {
	if inGuest {
		return time.Duration(2+nodes) * time.Minute
	}
	return 2 * time.Minute
}
