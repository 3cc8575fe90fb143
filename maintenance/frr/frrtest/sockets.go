//go:build linux

package frrtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
)

// A Go process cannot enter another user namespace, but it can use sockets that
// were opened in one. So this program is run again on a host, to open and pass them.
const (
	socketsVariable = "DAYTWO_FRRTEST_SOCKETS"
	flowsPerHost    = 64
	firstPort       = 20000 // receives; the next ones send
	firstProbePort  = 21000
)

func init() {
	if os.Getenv(agentVariable) != "" && os.Getpid() == 1 {
		// The guest's kernel stops when its first process does.
		fmt.Fprintln(os.Stderr, "the agent has ended:", runAgent())
		os.Exit(1)
	}
	if address := os.Getenv(socketsVariable); address != "" {
		if err := passSockets(address); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func passSockets(address string) error {
	first, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	var sockets []int
	for i := range 1 + flowsPerHost {
		fd, err := bindSocket(first.Addr(), int(first.Port())+i)
		if err != nil {
			return fmt.Errorf("binding to %s: %w", first.Addr(), err)
		}
		sockets = append(sockets, fd)
	}
	// A packet that waits for a busy receiver must not count as lost.
	if syscall.SetsockoptInt(sockets[0], syscall.SOL_SOCKET, syscall.SO_RCVBUFFORCE, 16<<20) != nil {
		_ = syscall.SetsockoptInt(sockets[0], syscall.SOL_SOCKET, syscall.SO_RCVBUF, 16<<20)
	}
	return syscall.Sendmsg(3, []byte{0}, syscall.UnixRights(sockets...), nil, 0)
}

func bindSocket(ip netip.Addr, port int) (int, error) {
	family := syscall.AF_INET6
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Addr: ip.As16(), Port: port}
	if ip.Is4() {
		family = syscall.AF_INET
		address = &syscall.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	fd, err := syscall.Socket(family, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return 0, err
	}
	return fd, syscall.Bind(fd, address)
}

// openSockets returns a receiving socket on the address, and then one for each flow.
func (n *node) openSockets(ctx context.Context, address netip.AddrPort) ([]net.PacketConn, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(pair[0]), "ours")
	defer ours.Close()
	theirs := os.NewFile(uintptr(pair[1]), "theirs")
	defer theirs.Close()
	cmd := n.lab.command(ctx, n, "/proc/self/fd/4")
	cmd.Env = append(cmd.Env, socketsVariable+"="+address.String())
	cmd.ExtraFiles = []*os.File{theirs, self}
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("opening sockets on %s: %w: %s", n.name, err, out)
	}
	control := make([]byte, syscall.CmsgSpace(4*(1+flowsPerHost)))
	_, size, _, _, err := syscall.Recvmsg(pair[0], make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC|syscall.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(errors.New("no sockets were passed"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	var conns []net.PacketConn
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "udp")
		conn, connErr := net.FilePacketConn(file)
		err = errors.Join(err, connErr, file.Close())
		if connErr == nil {
			conns = append(conns, conn)
		}
	}
	return conns, err
}
