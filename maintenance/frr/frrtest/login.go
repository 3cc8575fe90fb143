//go:build linux

package frrtest

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/internal/sshdial"
	"github.com/daytwo/daytwo/maintenance"
)

const sshdConfig = `HostKey /run/lab/host_key
AuthorizedKeysFile /run/lab/key.pub
StrictModes no
UsePAM no
PasswordAuthentication no
`

func (l *Lab) makeKeys() error {
	for _, name := range []string{"host_key", "key"} {
		if err := writeKeyPair(l.path(name)); err != nil {
			return err
		}
	}
	l.IdentityFile = l.path("key")
	l.KnownHostsFile = l.path("known_hosts")
	if err := os.WriteFile(l.KnownHostsFile, nil, 0o600); err != nil {
		return err
	}
	return os.WriteFile(l.path("sshd_config"), []byte(sshdConfig), 0o600)
}

func writeKeyPair(path string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
		return err
	}
	return os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(key), 0o600)
}

// addKnownHost lists the lab's host key for a loopback port.
func (l *Lab) addKnownHost(port int) error {
	known, err := os.ReadFile(l.KnownHostsFile)
	if err != nil {
		return err
	}
	hostKey, err := os.ReadFile(l.path("host_key.pub"))
	if err != nil {
		return err
	}
	return os.WriteFile(l.KnownHostsFile, fmt.Appendf(known, "[127.0.0.1]:%d %s", port, hostKey), 0o600)
}

// Dial logs in to a switch of the lab. It suits frr.Driver.
func (l *Lab) Dial(ctx context.Context, host string) (*ssh.Client, error) {
	dialer := sshdial.Dialer{ConfigFile: "none", IdentityFile: l.IdentityFile, KnownHostsFile: l.KnownHostsFile}
	if l.guest != nil {
		// On a busy machine, the guest's sshd is slower than the usual limit allows.
		dialer.Timeout = guestLimits.Call
	}
	return dialer.Dial(ctx, host)
}

// serve opens the switch's loopback port, and completes its description.
func (n *node) serve(d *maintenance.Device) error {
	l := n.lab
	n.conns = map[*net.TCPConn]bool{}
	pipe, err := os.OpenFile(l.path("nodes", n.name, "power"), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	context.AfterFunc(l.ctx, func() { _ = pipe.Close() })
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	context.AfterFunc(l.ctx, func() {
		_ = listener.Close()
		n.setOff(true)
	})
	port := listener.Addr().(*net.TCPAddr).Port
	if err := l.addKnownHost(port); err != nil {
		return err
	}

	l.tasks.Go(func() { n.rebootWhenAsked(pipe) })
	l.tasks.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			l.tasks.Go(func() { n.login(conn) })
		}
	})

	d.Platform = "frr"
	d.Version = n.version
	d.State = ""
	d.Address = "127.0.0.1"
	d.Port = port
	d.User = "admin"
	d.Sudo = false
	d.Settings = map[string]string{
		"version_command":  "cat ~/version",
		"install_command":  `echo "$IMAGE_VERSION" >~/next`,
		"rollback_command": `echo "$IMAGE_VERSION" >~/next`,
		"reboot_command":   "echo >~/power",
	}
	return nil
}

// login hands a connection to an sshd inside the node, so the lab needs no link to this machine.
func (n *node) login(conn *net.TCPConn) {
	defer hangUp(conn)
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	n.mu.Lock()
	off := n.off
	n.conns[conn] = true
	n.mu.Unlock()
	if !off {
		args := []string{"/usr/sbin/sshd", "-i", "-f", labDir + "/sshd_config", "-E", "/run/node/sshd.log"}
		if n.lab.rootless { // As the namespace's root it would try to drop privileges, which it cannot.
			args = append([]string{"unshare", "-U", "--map-user=1000", "--map-group=1000"}, args...)
		}
		cmd := n.lab.command(context.Background(), n, args...)
		cmd.Stdin = socket
		cmd.Stdout = socket
		_ = cmd.Run() // The client reports a login that fails.
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.conns, conn)
}

// hangUp ends the connection although sshd holds it too.
func hangUp(conn *net.TCPConn) {
	_ = conn.CloseWrite()
	_ = conn.CloseRead()
	_ = conn.Close()
}
