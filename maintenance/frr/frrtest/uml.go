//go:build linux

package frrtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// The files of Debian's packages user-mode-linux, kmod and udev.
var (
	umlKernel = "/usr/bin/linux.uml"
	modprobe  = "/sbin/modprobe"
	udevd     = "/lib/systemd/systemd-udevd"
)

// guardScript runs the kernel, and ends it when its own input closes, as it does when
// this process dies in any way. The kernel leads a process group, in which there is
// one process of this machine for each of the guest's.
const guardScript = `"$@" </dev/null &
exec 3>&-
read -r _
kill -9 $! -$! 2>/dev/null
wait`

// initScript is the guest's first process. The overlay is there for speed: hostfs alone
// reads each program and library afresh whenever it is run. The disk holds this program,
// whose file may have been deleted. The second console is the line to the outer lab.
const initScript = `mount -t tmpfs tmpfs /run
cd /run
mkdir lib upper work root
ln -s /usr/lib/uml/modules lib/modules
mount -t proc proc /proc
modprobe -d /run -a overlay ipv6 veth bridge vxlan vrf 8021q dummy macvlan nf_tables sch_ingress cls_u32 act_gact
modprobe -d /run bonding max_bonds=0
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
cd root
mount --move /dev dev
mount --move /proc proc
mount -t sysfs sysfs sys
mkdir dev/pts dev/shm
mount -t devpts devpts dev/pts
cp dev/ubda frrtest
chmod +x frrtest
mount --move . /
exec chroot . sh -ec 'ln -s /proc/self/fd /dev/fd; ip link set lo up; exec /frrtest 3<>/dev/tty1'`

// A kernel is a running user-mode Linux, with this program as its agent.
type kernel struct {
	line     net.Conn // to the agent
	guard    *exec.Cmd
	lifeline io.Closer
	console  bytes.Buffer // complete once stop has returned
	stop     func()
}

func checkUML() error {
	for _, program := range []string{umlKernel, modprobe, udevd} {
		if _, err := os.Stat(program); err != nil {
			return fmt.Errorf("%w: bonds, VRFs and VLANs need %s; install the packages user-mode-linux, kmod and udev", ErrUnavailable, program)
		}
	}
	return nil
}

// bootKernel starts a guest that sees this machine's files, but cannot change them.
func bootKernel(megabytes int) (*kernel, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(pair[0]), "ours")
	defer ours.Close()
	theirs := os.NewFile(uintptr(pair[1]), "theirs")
	defer theirs.Close()

	k := &kernel{}
	k.guard = exec.Command("/bin/sh", append([]string{"-c", guardScript, "sh"}, kernelArguments(megabytes)...)...)
	k.guard.Env = []string{searchPath, "HOME=/", "TMPDIR=" + memoryFolder(megabytes)}
	k.guard.Dir = "/"
	k.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	k.guard.ExtraFiles = []*os.File{theirs, self}
	k.guard.Stdout = &k.console
	k.guard.Stderr = &k.console
	k.guard.WaitDelay = 5 * time.Second
	k.lifeline, err = k.guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	k.line, err = net.FileConn(ours)
	if err != nil {
		return nil, errors.Join(err, k.lifeline.Close())
	}
	if err := k.guard.Start(); err != nil {
		return nil, errors.Join(err, k.line.Close())
	}
	k.stop = sync.OnceFunc(func() {
		_ = k.lifeline.Close()
		_ = k.line.Close()
		_ = k.guard.Wait()
	})
	return k, nil
}

func kernelArguments(megabytes int) []string {
	return []string{
		umlKernel,
		fmt.Sprintf("mem=%dM", megabytes),
		// No folder can be made here, so the kernel leaves no files and has no control socket.
		"uml_dir=/dev/null/",
		"root=/dev/root", "rootfstype=hostfs", "rootflags=/", "ro",
		"ubd0rc=/proc/self/fd/4",
		"con=null", "ssl=null", "con0=null,fd:1", "con1=fd:3", "console=tty0", "quiet",
		"pty.legacy_count=0", "selinux=0", "audit=0",
		searchPath, agentVariable + "=1",
		"init=/bin/sh", "--", "-ec", `"` + initScript + `"`,
	}
}

// memoryFolder is where the kernel keeps the unnamed file that is the guest's memory.
// A container's /dev/shm is often too small, or may hold no programs.
func memoryFolder(megabytes int) string {
	var shm syscall.Statfs_t
	if err := syscall.Statfs("/dev/shm", &shm); err != nil {
		return os.TempDir()
	}
	free := shm.Bavail * uint64(shm.Bsize) >> 20
	if free < uint64(megabytes) || shm.Flags&syscall.MS_NOEXEC != 0 {
		return os.TempDir()
	}
	return "/dev/shm"
}
