package fuel

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/hooks/hookstest"
	"github.com/daytwo/daytwo/internal/testenv"
)

func storedRecords(t *testing.T, name string) map[string][]byte {
	var stored map[string]json.RawMessage
	if err := json.Unmarshal(testenv.Must(os.ReadFile("testdata/"+name)), &stored); err != nil {
		t.Fatal(err)
	}
	records := map[string][]byte{}
	for key, value := range stored {
		records[key] = value
	}
	return records
}

func openStored(t *testing.T, name string, nodes ...string) *fixture {
	f := &fixture{t: t, env: environment(nodes...)}
	f.must(f.open(storedRecords(t, name)))
	return f
}

// The fixture is a store as a kill left it, with the second of three tasks running.
func TestAKilledDeploymentIsNeitherLostNorStuck(t *testing.T) {
	f := openStored(t, "store-v1.json", "a1")
	history := testenv.Must(f.History(t.Context(), 1))
	if history[2].Status != StatusUnknown || !f.standing(1).NeedsRetry {
		t.Errorf("got %+v", history)
	}
	f.statusesAre("failed")
	f.fails(f.deploy(), ErrRefused)

	t.Log("A retry that fails before it reaches the step in doubt leaves the doubt.")
	f.fake.On(hookstest.Rule{Script: "mkdir", Exit: 1, Times: 1})
	f.fails(f.deployWith(DeployOptions{Retry: true}), ErrStopped)
	f.fails(f.deploy(), ErrRefused)

	f.must(f.deployWith(DeployOptions{Retry: true}))
	f.statusesAre("assigned")
	scripts := strings.Join(f.fake.Scripts("a1"), "\n")
	if strings.Contains(scripts, "-c one") || !strings.Contains(scripts, "-c two") || !strings.Contains(scripts, "-c three") {
		t.Errorf("it ran:\n%s", scripts)
	}
}

func TestOtherSettingsDoNotClearADoubt(t *testing.T) {
	f := openStored(t, "store-v1.json", "a1")
	f.must(f.configure(1, map[string]any{"on": true}))
	f.fails(f.deploy(), ErrRefused)
}

// Each fixture has a plugin for the role a, deployed on a1, a2 and b1.
func TestADeployedPluginRunsNothingByItself(t *testing.T) {
	for _, name := range []string{"deployed-v1.json", "deployed-v2.json"} {
		t.Run(name, func(t *testing.T) {
			f := openStored(t, name, "a1", "a2", "b1")
			f.statusesAre("assigned")
			f.fails(f.deploy(), ErrRefused)
			if calls := f.fake.Calls(); len(calls) > 0 {
				t.Errorf("it ran %v", calls)
			}
			if p := f.standing(1); len(p.SecretsSet) != 1 || len(p.Deployed.Nodes) != 2 {
				t.Errorf("got %+v", p)
			}
		})
	}
}

func TestANodeThatVersion1NeverReachedIsPending(t *testing.T) {
	f := openStored(t, "deployed-v1.json", "a1", "a2", "b1", "a3")
	f.statusesAre("pending")
	plan := testenv.Must(f.Deploy(t.Context(), 1, DeployOptions{DryRun: true})).Plan
	var nodes []string
	for _, s := range plan.Steps {
		if s.Type == TypeShell {
			nodes = append(nodes, s.Node)
		}
	}
	if got := strings.Join(nodes, " "); got != "a3" {
		t.Errorf("the task is planned on %q", got)
	}
}

func TestAVersion1PluginThatCannotBePlannedIsNotBelieved(t *testing.T) {
	records := storedRecords(t, "deployed-v1.json")
	for key, value := range records {
		if strings.HasPrefix(key, keyAssignment) {
			records[key] = []byte(strings.Replace(string(value), `"on": null`, `"on": "perhaps"`, 1))
		}
	}
	f := &fixture{t: t, env: environment("a1", "a2", "a3")}
	f.must(f.open(records))
	f.statusesAre("pending")
	if err := f.deploy(); !errors.As(err, new(*SettingError)) {
		t.Errorf("got %v", err)
	}
}

func TestAStoreThatCannotBeTrustedIsRefused(t *testing.T) {
	for cause, header := range map[string][]byte{"version 4": []byte(`{"version": 4}`), "no header": nil} {
		t.Run(cause, func(t *testing.T) {
			records := storedRecords(t, "store-v1.json")
			records[keyHeader] = header
			f := &fixture{t: t, env: environment("a1")}
			if err := f.open(records); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v", err)
			}
		})
	}
}
