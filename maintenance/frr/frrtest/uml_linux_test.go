package frrtest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func TestAGuestNeedsItsPackages(t *testing.T) {
	for name, program := range map[string]*string{"user-mode-linux": &umlKernel, "kmod": &modprobe, "udev": &udevd} {
		t.Run(name, func(t *testing.T) {
			installed := *program
			*program = filepath.Join(t.TempDir(), "missing")
			defer func() { *program = installed }()
			_, err := startInGuest(t.Context(), maintenancetest.Clos{}.Fabric(), Options{})
			if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), name) {
				t.Errorf("got %v, want ErrUnavailable and the package's name", err)
			}
		})
	}
}

func TestAKernelThatDoesNotBootIsReportedAtOnce(t *testing.T) {
	if err := checkUML(); err != nil {
		testenv.Skip(t, "%v", err)
	}
	installed := umlKernel
	umlKernel = "/bin/false"
	defer func() { umlKernel = installed }()
	_, err := startInGuest(t.Context(), maintenancetest.Clos{}.Fabric(), Options{})
	if !errors.Is(err, ErrUnavailable) || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want ErrUnavailable for a line that has closed", err)
	}
}

const parentVariable = "FRRTEST_PARENT"

// The parent is a copy of this program. It deletes itself first, as "go run" may.
func TestAGuestEndsWithItsParent(t *testing.T) {
	if os.Getenv(parentVariable) != "" {
		bootAndWait(t)
		return
	}
	testenv.Slow(t)
	if err := checkUML(); err != nil {
		testenv.Skip(t, "%v", err)
	}
	folder := t.TempDir()
	program := filepath.Join(folder, "parent")
	if err := os.WriteFile(program, testenv.Must(os.ReadFile("/proc/self/exe")), 0o700); err != nil {
		t.Fatal(err)
	}
	parent := exec.CommandContext(t.Context(), program, "-test.run=^"+t.Name()+"$")
	parent.Env = []string{parentVariable + "=1", "TMPDIR=" + folder, "HOME=" + folder}
	output := bufio.NewReader(testenv.Must(parent.StdoutPipe()))
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := output.ReadString('\n')
	guard, booted := strings.CutPrefix(strings.TrimSpace(line), "guard ")
	if !booted {
		t.Fatalf("the guest did not boot: %s%s", line, testenv.Must(io.ReadAll(output)))
	}
	processes := descendants(guard)
	if len(processes) < 3 {
		t.Fatalf("the guest has only the processes %v", processes)
	}

	_ = parent.Process.Kill()
	_ = parent.Wait()
	deadline := time.Now().Add(30 * time.Second)
	for _, pid := range append(processes, guard) {
		for isRunning(pid) {
			if time.Now().After(deadline) {
				t.Fatalf("process %s has outlived the parent", pid)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	if left := testenv.Must(os.ReadDir(folder)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func bootAndWait(t *testing.T) {
	if err := os.Remove(os.Args[0]); err != nil {
		t.Fatal(err)
	}
	g := &guest{kernel: testenv.Must(bootKernel(256))}
	if err := g.connect(t.Context()); err != nil {
		g.kernel.stop()
		t.Fatal(err, &g.kernel.console)
	}
	fmt.Println("guard", g.kernel.guard.Process.Pid)
	time.Sleep(time.Minute)
}

// processStatus returns a process's state and parent, or nothing if it is gone.
func processStatus(pid string) (state, parent string) {
	stat, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	if err != nil {
		return "", ""
	}
	afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	fields := strings.Fields(afterName)
	return fields[0], fields[1]
}

func isRunning(pid string) bool {
	state, _ := processStatus(pid)
	return state != "" && state != "Z"
}

func descendants(ancestor string) []string {
	var found []string
	for _, path := range testenv.Must(filepath.Glob("/proc/[0-9]*")) {
		pid := filepath.Base(path)
		if _, parent := processStatus(pid); parent == ancestor {
			found = append(found, pid)
			found = append(found, descendants(pid)...)
		}
	}
	return found
}
