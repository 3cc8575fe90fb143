package main

import (
	"bufio"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// The command, given a file and logins, upgrades real FRR, although it is killed
// in mid-drain, with a batch drained and in mid-reboot.
func TestKilledUpgradeLosesNoPacket(t *testing.T) {
	testenv.Slow(t)
	lab, err := frrtest.Start(t.Context(), maintenancetest.Clos{}.Fabric(), frrtest.Options{})
	if errors.Is(err, frrtest.ErrUnavailable) {
		testenv.Skip(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer lab.Close()
	file := testenv.WriteFile(t, t.TempDir(), "lab.yaml", string(lab.Fabric.YAML()))
	fabric := func(verb string, args ...string) *exec.Cmd {
		logins := []string{verb, file, "--identity", lab.IdentityFile, "--known-hosts", lab.KnownHostsFile, "--ssh-config", "none"}
		return exec.CommandContext(t.Context(), "fabric", append(logins, args...)...)
	}
	expect := func(cmd *exec.Cmd, succeeds bool, want string) {
		t.Helper()
		if out, err := cmd.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(out), want) {
			t.Fatalf("%s: %v, want %q in:\n%s", cmd.Args[1], err, want, out)
		}
	}
	stop := testenv.Must(lab.StartTraffic(t.Context(), 2000))
	expect(fabric("upgrade", "--to", "2.0", "--dry-run"), true, "set as-path prepend")
	expect(fabric("drain", "leaf1"), true, "done, drained")
	expect(fabric("drain", "leaf2"), false, "rack1")
	expect(fabric("undrain", "leaf1"), true, "Run: done")

	cmd := fabric("upgrade", "--to", "2.0", "--yes")
	for _, moment := range []struct{ line, device, until string }{
		{"leaf1: putting it", "leaf1", "until vtysh -c 'show running-config' | grep -q prepend; do :; done"},
		{"leaf2: installing", "leaf2", "true"},
		{"spine1: rebooting", "spine1", "until tc qdisc show | grep -q pfifo; do sleep 0.05; done"},
	} {
		lines := bufio.NewScanner(testenv.Must(cmd.StderrPipe()))
		log := ""
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for !strings.Contains(log, moment.line) {
			if !lines.Scan() {
				t.Fatalf("the run ended before %q:\n%s", moment.line, log)
			}
			log += lines.Text() + "\n"
		}
		testenv.Must(lab.Exec(t.Context(), moment.device, moment.until))
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		expect(exec.Command("fabric", "status", file), true, "Run: running")
		cmd = fabric("resume")
	}
	expect(cmd, true, "Run: done")
	if count := stop(); count.Lost != 0 || count.Sent < 20000 {
		t.Errorf("got %+v, want none lost", count)
	}
	for _, d := range lab.Fabric.Devices {
		if version := testenv.Must(lab.Exec(t.Context(), d.Name, "cat /run/node/version")); version != "2.0" {
			t.Errorf("%s runs %s", d.Name, version)
		}
	}
}
