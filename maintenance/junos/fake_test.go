package junos

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"html"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
)

const spineConfig = `set routing-options autonomous-system 65001
set protocols bgp group UNDERLAY type external
set protocols bgp group UNDERLAY export LOOPBACKS
set protocols bgp group UNDERLAY neighbor 10.0.0.1 peer-as 65100
set protocols bgp group OVERLAY type internal
set protocols bgp group OVERLAY family evpn signaling`

const baseConfig = spineConfig + `
set protocols evpn
set interfaces ae0 esi 00:01
set interfaces ae1 esi 00:02
set interfaces ae1 disable`

var newImage = m.Image{Version: "2.0", URL: "https://images.example/junos-2.0.tgz", SHA256: strings.Repeat("ab", 32)}

// A fake is one Junos device on loopback SSH.
type fake struct {
	address string
	key     ssh.PublicKey

	sync.Mutex
	committed, candidate, rollbackTo fakeConfig // the last is set while a commit is unconfirmed
	lockedBy                         net.Conn
	lastLog                          string
	version, next, previous          string
	boots, installs                  int
	traffic                          fakeTraffic
	fetched, lockedOut               bool
	installing                       bool   // an install has begun and not ended
	failsValidation                  bool   // the new image cannot check the configuration
	imageInstance                    string // the routing instance that reaches the image server
	inactive                         string // how the XML of each deactivated element begins
	requests                         []string
	replies                          map[string]string // by RPC, in place of its effect
	// cut says whether to hang up, before and again after a request takes effect.
	cut func(rpc string) bool
}

func newFake(t *testing.T, config string) *fake {
	signer := testenv.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	f := &fake{
		address: listener.Addr().String(),
		key:     signer.PublicKey(),
		version: "1.0",
		traffic: fakeTraffic{users: 1e7, own: 60, ownEachWay: 1000},
		replies: map[string]string{},
		cut:     func(string) bool { return false },
	}
	f.committed = testenv.Must(fakeConfig{}.load(config))
	f.candidate = f.committed
	server := &ssh.ServerConfig{NoClientAuth: true}
	server.AddHostKey(signer)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go f.serve(conn, server)
		}
	}()
	return f
}

func (f *fake) dial(context.Context, string) (*ssh.Client, error) {
	f.Lock()
	out := f.lockedOut && f.rollbackTo != nil
	f.Unlock()
	if out {
		return nil, io.EOF
	}
	config := &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(f.key)}
	config.KeyExchanges = []string{ssh.KeyExchangeCurve25519} // the cheapest
	return ssh.Dial("tcp", f.address, config)
}

func (f *fake) driver(t *testing.T) *Driver {
	d := &Driver{Dial: f.dial, LAGDelay: time.Nanosecond}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func (f *fake) observe(t *testing.T, device m.Device) m.Snapshot {
	t.Helper()
	now, err := f.driver(t).Observe(t.Context(), device)
	must(t, err)
	return now
}

func (f *fake) config() string {
	f.Lock()
	defer f.Unlock()
	return strings.Join(f.committed, "\n")
}

func (f *fake) with(change func()) {
	f.Lock()
	defer f.Unlock()
	change()
}

var fakeRequest = regexp.MustCompile(`^message-id="(\d+)"[^>]*>(<([\w-]+))`)

func (f *fake) serve(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	defer f.with(func() {
		if f.lockedBy == conn {
			f.lockedBy = nil
			f.candidate = f.committed
		}
	})
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	opened := <-channels
	if opened == nil {
		return
	}
	channel, requests, _ := opened.Accept()
	first := <-requests
	if first == nil {
		return
	}
	if err := first.Reply(first.Type == "subsystem", nil); err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	greeting := nest("hello capabilities capability", "urn:ietf:params:netconf:base:1.0")
	fmt.Fprint(channel, "<!-- No zombies were killed -->\n"+greeting+"\n]]>]]>\n")
	messages := bufio.NewScanner(channel)
	messages.Split(func(data []byte, _ bool) (int, []byte, error) {
		if message, _, ok := bytes.Cut(data, []byte("]]>]]>")); ok {
			return len(message) + len("]]>]]>"), message, nil
		}
		return 0, nil, nil
	})
	for messages.Scan() {
		_, message, _ := strings.Cut(messages.Text(), "<rpc ")
		message, isWhole := strings.CutSuffix(message, "</rpc>")
		match := fakeRequest.FindStringSubmatch(message)
		if match == nil || !isWhole {
			continue
		}
		id := match[1]
		rpc := match[3]
		request := match[2] + message[len(match[0]):]
		reply, connected := f.handle(conn, rpc, request)
		if !connected {
			return
		}
		fmt.Fprintf(channel, "<rpc-reply message-id=%q>\r\n%s\r\n</rpc-reply>\n]]>]]>\n", id, reply)
	}
}

func (f *fake) handle(conn net.Conn, rpc, request string) (reply string, connected bool) {
	f.Lock()
	defer f.Unlock()
	if f.cut(rpc) {
		return "", false
	}
	f.requests = append(f.requests, request)
	reply = f.replies[rpc]
	if reply == "" {
		reply = f.answer(conn, rpc, request)
	}
	return reply, !f.cut(rpc)
}

func rpcError(severity, message string) string {
	return "<rpc-error><error-severity>" + severity + "</error-severity><error-message>" + message + "</error-message></rpc-error>"
}

// nest wraps its contents in the elements of a path.
func nest(path string, contents ...string) string {
	text := strings.Join(contents, "")
	for _, name := range slices.Backward(strings.Fields(path)) {
		text = "<" + name + ">" + text + "</" + name + ">"
	}
	return text
}

// argument gives the text of a request's element, or "".
func argument(request, name string) string {
	_, rest, _ := strings.Cut(request, "<"+name+">")
	end := strings.LastIndex(rest, "</"+name+">")
	if end < 0 {
		return ""
	}
	return html.UnescapeString(rest[:end])
}

func (f *fake) answer(conn net.Conn, rpc, request string) string {
	if !f.knows(rpc, request) {
		return rpcError("error", "syntax error")
	}
	inner := func(name string) string { return argument(request, name) }
	switch rpc {
	case "lock":
		if f.lockedBy != nil || !slices.Equal(f.candidate, f.committed) {
			return rpcError("error", "configuration database modified")
		}
		f.lockedBy = conn
	case "unlock":
		f.lockedBy = nil
	case "discard-changes":
		f.candidate = f.committed
	case "load-configuration":
		loaded, err := f.candidate.load(inner("configuration-set"))
		if err != nil || f.lockedBy != conn {
			return nest("load-configuration-results", rpcError("error", fmt.Sprint(err)))
		}
		f.candidate = loaded
	case "commit-configuration":
		f.rollbackTo = nil
		if strings.Contains(request, "<confirmed/>") {
			f.rollbackTo = f.committed
		}
		f.committed = f.candidate
		f.lastLog = inner("log")
		return nest("commit-results routing-engine", "<commit-success/>")
	case "get-configuration":
		c := f.committed
		if strings.Contains(request, `"candidate"`) {
			c = f.candidate
		}
		if strings.Contains(request, "inherit=") {
			c = c.inherited()
		}
		if strings.Contains(request, "<configuration>") {
			return nest("configuration", f.markInactive(c.filtered(inner("configuration")).xml()))
		}
		return nest("configuration", nest("version", f.version), f.markInactive(c.xml()))
	default:
		return f.software(rpc, request)
	}
	return "<ok/>"
}
