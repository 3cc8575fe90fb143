package frr

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

func TestTheInstallRecordSaysOnlyWhatIsKnown(t *testing.T) {
	device := maintenance.Device{Settings: map[string]string{setWorkDir: t.TempDir()}}
	sh := func(script string) string {
		out, _ := exec.Command("/bin/sh", "-c", script).Output()
		return strings.TrimSpace(string(out))
	}
	for _, c := range []struct{ version, script, after, pending, want string }{
		{"2.0", "false", "pending", "", "  false"},
		{"2.0", "true", "pending", "", "pending 2.0 false"},
		{"1.0", "false", "none", "2.0", "pending 2.0 false"},
		{"1.0", "kill -9 $PPID", "none", "2.0", "  true"},
		{"1.0", "true", "none", "", "  false"},
	} {
		sh(withImage(device, maintenance.Image{Version: c.version}, record(c.script, c.after, c.pending)))
		replies := make([]reply, 7)
		replies[6].text = sh(workDir(device) + "\n" + installScript)
		now := snapshot(device, reply{}, replies)
		if got := fmt.Sprintf("%s %s %t", now.Install, now.NextVersion, now.Unread[maintenance.FactInstall] != ""); got != c.want {
			t.Errorf("after %+v: %q", c, got)
		}
	}
	// The first release's record, and a newer one's.
	for stored, want := range map[string]string{"1 %s pending 77 2.0\n": "pending 2.0", "2 %s pending 77 2.0\n": "unknown format 2"} {
		testenv.WriteFile(t, device.Settings[setWorkDir], "install", fmt.Sprintf(stored, sh(bootScript)))
		if got := sh(workDir(device) + "\n" + installScript); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
