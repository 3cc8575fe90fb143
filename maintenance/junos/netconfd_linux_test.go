package junos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/sshdial"
	"github.com/daytwo/daytwo/internal/sshtest"
	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
)

// netconfd is no Junos, but it is a NETCONF server that somebody else wrote.
func TestAgainstNetconfd(t *testing.T) {
	program := testenv.Program(t, "netconfd", "netconfd")
	dir := t.TempDir()
	const writable = 2
	if home := testenv.Must(user.Current()).HomeDir; syscall.Access(home, writable) != nil {
		testenv.Skip(t, "netconfd needs to write in %s, whatever HOME says", home)
	}
	socket := filepath.Join(dir, "s")
	wrapper := filepath.Join(dir, "subsystem")
	server := sshtest.Start(t, nil, "Subsystem netconf /bin/sh "+wrapper)
	_, port, _ := strings.Cut(server.Address, ":")
	subsystem := testenv.Program(t, "netconf-subsystem", "netconfd")
	testenv.WriteFile(t, dir, "subsystem", fmt.Sprintf("exec %s --ncxserver-sockname=%s@%s", subsystem, port, socket))
	login := testenv.Must(user.Current()).Username
	daemon := exec.Command(program,
		"--no-startup", "--superuser="+login, "--target=candidate", "--port="+port, "--ncxserver-sockname="+socket)
	daemon.Dir = dir
	daemon.Env = []string{"HOME=" + dir}
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		if _, err := os.Stat(socket); err == nil {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	inSession := func(do func(session) error) error {
		d := &Driver{Dial: sshdial.Dialer{ConfigFile: server.Config}.Dial}
		defer d.Close()
		// netconfd drops a request that it reads together with the hello, as it can on a
		// busy machine. So the test begins once a session has answered a first request.
		for {
			answered := false
			err := d.withSession(ctx, leaf, func(s session) error {
				probe, cancel := context.WithTimeout(ctx, 5*time.Second)
				defer cancel()
				first := s
				first.ctx = probe
				if _, err := first.ask(getSoftware); err != nil {
					return err
				}
				answered = true
				return do(s)
			})
			if answered || !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
				return err
			}
		}
	}
	lockAndUnlock := func(s session) error {
		return s.locked(func(session) error { return nil })
	}

	err := inSession(func(s session) error {
		if reply, err := s.do(`<get/>`); err != nil || len(reply.all("capability")) < 10 {
			t.Errorf("a long reply: %v", err)
		}
		if _, err := s.do(getSoftware); !errors.Is(err, m.ErrFailed) {
			t.Errorf("an unknown request: %v", err)
		}
		return s.locked(func(session) error {
			if err := inSession(lockAndUnlock); !errors.Is(err, m.ErrFailed) {
				t.Errorf("a second lock: %v", err)
			}
			return nil
		})
	})
	if err != nil {
		t.Fatalf("the first lock: %v", err)
	}
	if err := inSession(lockAndUnlock); err != nil {
		t.Fatalf("a lock after the first was given up: %v", err)
	}
	err = inSession(func(s session) error {
		return s.locked(func(s session) error {
			_ = daemon.Process.Kill()
			_, err := s.do(`<get/>`)
			return err
		})
	})
	if err == nil || errors.Is(err, m.ErrFailed) || ctx.Err() != nil {
		t.Errorf("a hang-up must promptly leave the outcome unknown: %v", err)
	}
}
