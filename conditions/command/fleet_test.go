package command_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/command"
	"github.com/daytwo/daytwo/conditions/fleetfile"
	"github.com/daytwo/daytwo/internal/testenv"
)

const hostile = "a b'$(touch pwned)"

var (
	file    = fleetfile.File{Policies: []conditions.Policy{{Name: "p"}}, Clusters: []fleetfile.Cluster{{Name: hostile}}}
	upgrade = conditions.Upgrade{Spec: conditions.Spec{Clusters: []string{hostile}, ManagedPolicies: []string{"p"}}}
)

func fleet(t *testing.T, o command.Options) *command.Fleet {
	o.CheckInterval, o.RetryDelay = 10*time.Millisecond, 10*time.Millisecond
	f := testenv.Must(command.NewFleet(file, o))
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func run(t *testing.T, f *command.Fleet, u conditions.Upgrade) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := conditions.Runner{Fleet: f, Options: conditions.Options{Poll: 10 * time.Millisecond}}.Run(ctx, u)
	return err
}

func TestRemediationsAreRepeatedOnlyAfterAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		remediate string
		runs      int
	}{
		"slow":           {"sleep 0.3; touch ok", 1},
		"only a start":   {"(sleep 0.3; touch ok) >/dev/null 2>&1 &", 1},
		"fails once":     {"test -e tried && touch ok; code=$?; touch tried; exit $code", 2},
		"hangs at first": {"test -e tried || { touch tried; sleep 60; }; touch ok", 2},
	} {
		t.Chdir(t.TempDir())
		// Exit 3 is unknown, which is not compliant.
		f := fleet(t, command.Options{Check: "test -e ok || exit 3", Remediate: `echo "$CLUSTER $POLICY" >>log; ` + c.remediate, Timeout: 2 * time.Second})
		if err, log := run(t, f, upgrade), string(testenv.Must(os.ReadFile("log"))); err != nil || log != strings.Repeat(hostile+" p\n", c.runs) {
			t.Errorf("%s: %v\n%s", name, err, log)
		}
	}
}

func TestEditsNeedTheirCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	u, o := upgrade, command.Options{Check: "true", Remediate: "false"}
	u.Spec.Actions.AfterCompletion = conditions.Edit{AddClusterLabels: map[string]string{"done": "1"}, DeleteClusterLabels: map[string]string{"busy": ""}}
	if err := run(t, fleet(t, o), u); err == nil || !strings.Contains(err.Error(), "no edit command") {
		t.Errorf("got %v", err)
	}
	o.Edit = `echo "$LABELS" >>labels`
	if err := run(t, fleet(t, o), u); err != nil || string(testenv.Must(os.ReadFile("labels"))) != "done=1\nbusy-\n" {
		t.Errorf("got %v", err)
	}
}

func TestAQueuedBackupDoesNotStartAfterARemediation(t *testing.T) {
	t.Chdir(t.TempDir())
	f := fleet(t, command.Options{Check: "true", Remediate: "touch go", Backup: "echo >>backups; until [ -e go ]; do sleep 0.01; done", MaxParallel: 1})
	for _, a := range []conditions.Action{{Key: "a", Kind: conditions.ActBackup}, {Key: "b", Kind: conditions.ActBackup}, {Key: "c", Kind: conditions.ActRemediate}} {
		if a.Cluster = hostile; f.Act(t.Context(), a) != nil {
			t.Fatal("not started")
		}
		awaitFile("backups")
	}
	for testenv.Must(f.Observe(t.Context(), upgrade)).Jobs["b"] == conditions.JobRunning {
		<-f.Changed()
	}
	if got := testenv.Must(os.ReadFile("backups")); len(got) != 1 {
		t.Errorf("%d backups ran", len(got))
	}
}

func TestJobRecords(t *testing.T) {
	stored := string(testenv.Must(os.ReadFile("testdata/v1.job")))
	o := command.Options{Check: "true", Remediate: "true", Dir: filepath.Dir(testenv.WriteFile(t, t.TempDir(), "a.job", stored))}
	if obs, err := fleet(t, o).Observe(t.Context(), upgrade); err != nil || obs.Jobs["default/u/-/backup/a"] != conditions.JobSucceeded {
		t.Errorf("got %v, %v", obs.Jobs, err)
	}
	testenv.WriteFile(t, o.Dir, "a.job", strings.Replace(stored, `"version":1`, `"version":2`, 1))
	if _, err := fleet(t, o).Observe(t.Context(), upgrade); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer version: %v", err)
	}
}

// once is one process's run on a state file.
func once(ctx context.Context, file fleetfile.File, o command.Options, u conditions.Upgrade) error {
	o.Dir, o.CheckInterval = "jobs", 10*time.Millisecond
	f := testenv.Must(command.NewFleet(file, o))
	defer f.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := conditions.Runner{Fleet: f, StateFile: "state", Options: conditions.Options{Poll: 10 * time.Millisecond}}.Run(ctx, u)
	return err
}

func awaitFile(name string) {
	for _, err := os.Stat(name); err != nil; _, err = os.Stat(name) {
		time.Sleep(time.Millisecond)
	}
}

func TestALaterProcessReplaysEditsInTheirOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	file, u := fleetfile.File{Policies: []conditions.Policy{{Name: "p"}, {Name: "q"}}}, conditions.Upgrade{}
	for i := range 12 {
		file.Clusters, u.Spec.Clusters = append(file.Clusters, fleetfile.Cluster{Name: fmt.Sprint(i)}), append(u.Spec.Clusters, fmt.Sprint(i))
	}
	u.Spec.Actions.BeforeEnable.AddClusterLabels, u.Spec.Actions.AfterCompletion.RemoveClusterLabels = map[string]string{"busy": "1"}, []string{"busy"}
	for _, policy := range []string{"p", "q"} {
		u.Name, u.Spec.ManagedPolicies = policy, []string{policy}
		err := once(t.Context(), file, command.Options{Check: "test -e $CLUSTER.$POLICY", Remediate: "touch $CLUSTER.$POLICY", Edit: "echo $UPGRADE $ACTION >>log"}, u)
		if n := strings.Count(string(testenv.Must(os.ReadFile("log"))), policy+" beforeEnable"); err != nil || n != 12 {
			t.Errorf("%s edited %d of 12: %v", policy, n, err)
		}
	}
}

func TestAResumedRunRemediatesWhatALaterPolicyUndid(t *testing.T) {
	t.Chdir(t.TempDir())
	file, u := file, upgrade
	file.Policies, u.Spec.ManagedPolicies = []conditions.Policy{{Name: "a"}, {Name: "b"}}, []string{"a", "b"}
	o := command.Options{Check: "test -e $POLICY", Remediate: "if [ $POLICY = b ] && [ ! -e hung ]; then rm a; touch hung; sleep 60; fi; touch $POLICY"}
	ctx, interrupt := context.WithCancel(t.Context())
	go func() { awaitFile("hung"); interrupt() }()
	if first, second := once(ctx, file, o, u), once(t.Context(), file, o, u); !errors.Is(first, context.Canceled) || second != nil {
		t.Errorf("got %v, and then %v", first, second)
	}
}

func TestWaitLetsARemediationEnd(t *testing.T) {
	t.Chdir(t.TempDir())
	f := fleet(t, command.Options{Check: "false", Remediate: "until [ -e go ]; do sleep 0.01; done; touch ended"})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := cmp.Or(f.Act(t.Context(), conditions.Action{Kind: conditions.ActRemediate, Cluster: hostile, Policy: "p"}), f.Wait(ended)); !strings.Contains(fmt.Sprint(err), "remediate p on") {
		t.Errorf("got %v", err)
	}
	testenv.WriteFile(t, ".", "go", "")
	if err := f.Wait(t.Context()); err != nil || os.Remove("ended") != nil {
		t.Errorf("it has not ended: %v", err)
	}
}
