package command_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/command"
	"github.com/daytwo/daytwo/internal/testenv"
)

const logPiece = 256 << 10

// jobLog gives the only log in the folder "jobs".
func jobLog(t *testing.T) string {
	t.Helper()
	paths := testenv.Must(filepath.Glob("jobs/*.log*"))
	if len(paths) != 1 {
		t.Fatalf("the logs are %q, want one", paths)
	}
	return content(paths[0])
}

func wantJobLog(t *testing.T, want string) {
	t.Helper()
	if got := jobLog(t); got != want {
		t.Errorf("the log has %d bytes, want %d; it ends with %q", len(got), len(want), got[max(0, len(got)-200):])
	}
}

func runBackup(t *testing.T, script string, want conditions.JobState) {
	t.Helper()
	f := newFleet(t, command.Options{Backup: script, Dir: "jobs"})
	u := upgradeOf("u")
	a := actionOf(u, conditions.ActBackup, "a")
	act(t, f, a)
	awaitJob(t, f, u, a, want)
}

func TestAJobsLogIsMaskedWhenItEnds(t *testing.T) {
	const (
		script = `echo "got $HUB_TOKEN"; echo done`
		want   = "got <hidden>\ndone\n"
	)
	t.Setenv("HUB_TOKEN", "s3cr3t-value")
	u := upgradeOf("u")
	a := actionOf(u, conditions.ActBackup, "a")

	t.Run("a success", func(t *testing.T) {
		enterTempDir(t)
		runBackup(t, script, conditions.JobSucceeded)
		wantJobLog(t, want)
	})
	t.Run("a failure", func(t *testing.T) {
		enterTempDir(t)
		runBackup(t, script+"; exit 2", conditions.JobFailed)
		wantJobLog(t, want)
	})
	t.Run("an orphan that ends", func(t *testing.T) {
		enterTempDir(t)
		o := command.Options{Dir: "jobs"}
		leaveOrphan(t, awaitGo+"; "+script, o, a)
		touch(t, "go")
		awaitJob(t, newFleet(t, command.Options{Dir: "jobs", ReadOnly: true}), u, a, conditions.JobSucceeded)
		// A dry run writes nothing.
		wantJobLog(t, "got s3cr3t-value\ndone\n")
		awaitJob(t, newFleet(t, o), u, a, conditions.JobSucceeded)
		wantJobLog(t, want)
	})
	t.Run("an orphan that Stop ends", func(t *testing.T) {
		enterTempDir(t)
		o := command.Options{Dir: "jobs"}
		leaveOrphan(t, script+"; exec >/dev/null 2>&1; "+untilTerminated, o, a)
		awaitFile(t, "ready")
		f := newFleet(t, o)
		observe(t, f, u)
		if err := f.Stop(); err != nil {
			t.Fatal(err)
		}
		wantJobLog(t, want)
	})
}

func TestALongLogLosesOnlyItsSecrets(t *testing.T) {
	const (
		begin  = "-----BEGIN PRIVATE KEY-----"
		end    = "-----END PRIVATE KEY-----"
		output = "login --token abcdef\n" + begin + "\nMIIE\nvQIB\n" + end + "\nno line break"
		masked = "login --token <hidden>\n" + begin + "<hidden>" + end + "\nno line break"
	)
	// The first piece is full in the flag's value, in the key's first line, and in the key.
	for _, offset := range []int{17, 25, 55} {
		t.Run(fmt.Sprint("cut at ", offset), func(t *testing.T) {
			enterTempDir(t)
			before := strings.Repeat(".", logPiece-offset-1) + "\n"
			testenv.WriteFile(t, ".", "output", before+output)
			runBackup(t, "cat output", conditions.JobSucceeded)
			wantJobLog(t, before+masked)
		})
	}
}

func TestEachContextMasksByItself(t *testing.T) {
	lines := []string{
		"PASSWD=abcdef", "Password=abcdef", "secret=abcdef", "token=abcdef", "apikey=abcdef", "API_KEY=abcdef", "api-key=abcdef",
		"password: abcdef", "id-token: abcdef", "client-key-data: abcdef", "--password abcdef",
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			want := strings.Replace(line, "abcdef", "<hidden>", 1)
			if got := causeOf(t, "echo "+line); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestOverlappingSecretsAreBothMasked(t *testing.T) {
	t.Setenv("A_TOKEN", "first-shared")
	t.Setenv("B_TOKEN", "shared-second")
	if got := causeOf(t, "echo first-shared-second"); got != "<hidden>" {
		t.Errorf("the output is %q", got)
	}
}
