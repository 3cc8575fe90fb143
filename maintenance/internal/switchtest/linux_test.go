package switchtest_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

func newLinux(t *testing.T) (*switchtest.Chassis, *switchtest.Linux) {
	var linux *switchtest.Linux
	chassis := switchtest.NewChassis(t, switchtest.Spec{Name: "box"}, func(s *switchtest.Session) int { return linux.Serve(s) })
	linux = switchtest.NewLinux(chassis)
	return chassis, linux
}

// send gives a script to a shell over its input, and returns its standard output.
func send(t *testing.T, chassis *switchtest.Chassis, command, script string) string {
	t.Helper()
	client := testenv.Must(chassis.Dial(t.Context(), "box"))
	defer client.Close()
	session := testenv.Must(client.NewSession())
	session.Stdin = strings.NewReader(script)
	output, _ := session.Output(command)
	return string(output)
}

func TestScriptsGiveWhatTheRealShellGives(t *testing.T) {
	if _, err := exec.LookPath("flock"); err != nil {
		t.Skip("this needs Linux's utilities")
	}
	for _, script := range []string{
		"mkdir -p a/b && echo one >a/b/f && echo two >>a/b/f; cat a/b/f; ls a; cat missing; echo $?",
		"mkdir a/b; echo $?; mkdir a; mkdir a; echo $?; rm a; echo $?; rmdir a; rm -f a; echo $?; ls a; echo $?",
		"echo x >f; mkdir d; cp f d; mv f g; ls; ls d; mv f h; echo $?; cp -a d e; cat e/f; rm -rf d e; ls",
		"printf 'a b\\nc d\\ne\\n' >f; head -n 2 f; tail -n1 f; head -c 3 f; cut -d' ' -f2 f; sha256sum <f; sha256sum f",
		"printf 'a.b\\naxb\\n' >f; grep -F a.b f; grep -v x f; grep -qx a f; echo $?; grep a missing; echo $?",
		"(eval 'echo '\\''a\nb'\\''; exit 3') </dev/null 2>&1; echo \"m$?m\"",
		"cat >f <<'END'\n$HOME\nEND\ncat f; [ -s f ] && echo full; [ -d f ] || echo file; for n in *; do echo $n; done",
		"x=1; sh -c 'echo \"$0\" $1 [$x]' zero one; x=2 sh -c 'echo $x'; (set -e; false; echo on); echo $?",
		"exec 8>>lock; flock 8 && echo held; (flock -n lock -c 'echo in') 8>&-; echo $?; exec 8>&-; flock -n lock -c 'echo in'",
		"command -v no-such-program || echo absent; no-such-program; echo $?; sha256sum <missing || echo failed",
		"(eval 'if [[ a ]]; then') 2>/dev/null; echo $?; echo a \\\n b; mkdir d; (cd d; echo x >f); cat d/f",
		"mkdir a b; touch a/f; echo */f */g",
		"sh -c 'trap \"echo left\" EXIT; false'; echo $?",
	} {
		sh := exec.CommandContext(t.Context(), "/bin/sh")
		sh.Dir = t.TempDir()
		sh.Stdin = strings.NewReader(script + "\n")
		want, _ := sh.Output()
		chassis, _ := newLinux(t)
		if got := send(t, chassis, "exec /bin/sh", "cd /tmp\n"+script+"\n"); got != string(want) {
			t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
		}
	}
}

func TestOnlyRootWritesSystemFiles(t *testing.T) {
	for _, c := range []struct {
		name, command string
		writes        bool
	}{
		{"a plain login", "exec /bin/sh", false},
		{"root", "exec sudo -n /bin/sh", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			chassis, linux := newLinux(t)
			send(t, chassis, c.command, "echo x >/etc/file\n")
			if exists := linux.FS.Exists("/etc/file"); exists != c.writes {
				t.Errorf("the file exists: %t", exists)
			}
		})
	}
}

func TestAJobWaitsForTheClock(t *testing.T) {
	chassis, linux := newLinux(t)
	linux.OnReboot = func() { chassis.Reboot(func() string { return "2" }) }
	const script = "echo x >/tmp/f; (eval 'nohup sh -c \"sleep 2; reboot\" >/dev/null 2>&1 &'); cat /proc/sys/kernel/random/boot_id\n"
	before := send(t, chassis, "exec sudo -n /bin/sh", script)
	chassis.Clock().Advance(2 * time.Second)
	if !chassis.State().Up {
		t.Fatal("it rebooted early")
	}
	chassis.Clock().Advance(time.Second)
	if _, err := chassis.Dial(t.Context(), "box"); err == nil {
		t.Fatal("it answers while it reboots")
	}
	chassis.Clock().Advance(switchtest.BootTime)
	after := send(t, chassis, "cat /tmp/f /proc/sys/kernel/random/boot_id", "")
	if after == before || len(after) != len(before) {
		t.Errorf("%q before the reboot, and %q after", before, after)
	}
}

func TestACutEndsTheScriptAtItsPoint(t *testing.T) {
	for n, want := range []int{0, 1, 1, 2} {
		t.Run(fmt.Sprint("point ", n), func(t *testing.T) {
			chassis, linux := newLinux(t)
			passed := 0
			chassis.CutWhen(func(switchtest.Point) bool {
				passed++
				return passed > n
			})
			output := send(t, chassis, "exec /bin/sh", "touch /tmp/a; touch /tmp/b; echo done\n")
			if files := linux.FS.Files("/tmp"); len(files) != want || output != "" {
				t.Errorf("a cut at point %d left %v, and the output %q", n, files, output)
			}
		})
	}
}

func TestWhatTheFakeLacksIsRecorded(t *testing.T) {
	chassis, linux := newLinux(t)
	send(t, chassis, "awk 1; ls -l; ls", "")
	if got := linux.Unknown(); !slices.Equal(got, []string{"awk 1", "ls -l"}) {
		t.Errorf("got %q", got)
	}
}

func TestUptimeRisesWithinASession(t *testing.T) {
	chassis, _ := newLinux(t)
	const want = "86400.00\n86405.00\n"
	if got := send(t, chassis, "cut -d' ' -f1 /proc/uptime; sleep 5; cut -d' ' -f1 /proc/uptime", ""); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
