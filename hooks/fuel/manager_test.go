package fuel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/hooks"
	"github.com/daytwo/daytwo/hooks/fuel/boltstore"
	"github.com/daytwo/daytwo/hooks/hookstest"
	"github.com/daytwo/daytwo/internal/testenv"
)

type fixture struct {
	*Manager
	*testing.T
	env  Environment
	fake hookstest.Fake
}

func newFixture(t *testing.T, records map[string][]byte) (*fixture, error) {
	store, f := testenv.Must(boltstore.Open(filepath.Join(t.TempDir(), "db"))), &fixture{T: t, env: environment("a1")}
	t.Cleanup(func() { _ = store.Close() })
	err := store.Save(t.Context(), records)
	if err == nil {
		f.Manager, err = NewManager(t.Context(), store, Host{Environments: func(context.Context) ([]Environment, error) { return []Environment{f.env}, nil }, Options: Options{Transport: &f.fake}})
	}
	return f, err
}

func (f *fixture) install(name string, commands ...string) int {
	var tasks string
	for _, command := range commands {
		tasks += staged("shell", "cmd: "+command)
	}
	return testenv.Must(f.Install(f.Context(), plugin(name, "tasks.yaml", tasks, "environment_config.yaml", "attributes: {on: {type: checkbox}, key: {type: password, value: {generator: password}}}"))).ID
}

func (f *fixture) assign(id int) error { _, err := f.Assign(f.Context(), 1, id, nil); return err }

func (f *fixture) deploy(o DeployOptions) error {
	d, err := f.Deploy(f.Context(), 1, o)
	if err == nil && !o.DryRun {
		_, err = f.Wait(f.Context(), d.ID)
	}
	return err
}

// expect checks an error, the plugins' statuses, and the commands that have run.
func (f *fixture) expect(err, wantErr error, want string) {
	f.Helper()
	var got []string
	for _, p := range testenv.Must(f.PluginsFor(f.Context(), 1)) {
		got = append(got, string(p.Status))
	}
	for _, script := range f.fake.Scripts("a1") {
		if _, command, ok := strings.Cut(script, "bash -c "); ok {
			got = append(got, command)
		}
	}
	if !errors.Is(err, wantErr) || strings.Join(got, " ") != want {
		f.Fatalf("got %v and %v; want %v and %s", err, got, wantErr, want)
	}
}

func TestOnlyTheAssignedVersionRuns(t *testing.T) {
	f := testenv.Must(newFixture(t, nil))
	first, second, third := f.install("p==1.0.0", "one"), f.install("p==1.0.1", "two"), f.install("p==2.0.0", "three")
	f.expect(f.deploy(DeployOptions{}), ErrRefused, "not_assigned not_assigned not_assigned")
	f.expect(errors.Join(f.assign(third), f.assign(second), f.deploy(DeployOptions{DryRun: true})), nil, "not_assigned pending not_assigned")
	f.expect(f.deploy(DeployOptions{}), nil, "not_available assigned not_available two")
	f.expect(f.assign(first), ErrRefused, "not_available assigned not_available two")
	f.expect(f.Unassign(t.Context(), 1, second), ErrRefused, "not_available assigned not_available two")
	f.expect(errors.Join(f.Remove(t.Context(), first), f.Remove(t.Context(), second)), ErrConflict, "assigned not_available two")
}

func TestTheEnvironmentsStatusDecides(t *testing.T) {
	f, cold := testenv.Must(newFixture(t, nil)), pluginFiles("cold")
	cold[0].Data = []byte(strings.Replace(string(cold[0].Data), "is_hotpluggable: 1", "installable_after_deployment: 0", 1))
	early, hot := testenv.Must(f.Install(t.Context(), testenv.Must(NewPackage(cold)))).ID, f.install("hot", "x")
	f.expect(f.assign(early), ErrRefused, "not_available not_assigned")
	for status, want := range map[EnvironmentStatus]error{EnvironmentStopped: ErrRefused, EnvironmentError: ErrRefused, EnvironmentDeployment: ErrConflict} {
		f.env.Status = status
		f.expect(f.assign(hot), want, "not_available not_available")
	}
	f.env.Status = EnvironmentNew
	f.expect(errors.Join(f.assign(early), f.assign(hot)), nil, "pending pending")
	f.expect(f.deploy(DeployOptions{}), ErrRefused, "pending pending")
	f.env.Status = EnvironmentOperational
	f.expect(f.deploy(DeployOptions{}), ErrRefused, "pending pending")
	f.env.Plugins = []string{"cold==1.0.0"}
	f.expect(f.deploy(DeployOptions{}), nil, "assigned assigned x")
}

func TestSettings(t *testing.T) {
	f := testenv.Must(newFixture(t, nil))
	id := f.install("p", "x")
	for _, bad := range []map[string]any{{"on": "perhaps"}, {"onn": true}} {
		_, err := f.Assign(t.Context(), 1, id, bad)
		f.expect(err, ErrRefused, "not_assigned")
	}
	if p := testenv.Must(f.Assign(t.Context(), 1, id, map[string]any{"on": "Yes", "key": "hunter2"})); fmt.Sprint(p.Values) != "map[on:true]" {
		t.Errorf("shown: %v", p.Values)
	}
	f.expect(errors.Join(f.assign(id), f.deploy(DeployOptions{})), nil, "assigned x")
	if sent := fmt.Sprint(f.fake.Calls()); !strings.Contains(sent, "key: hunter2") || strings.Contains(fmt.Sprint(f.fake.Scripts("a1")), "hunter2") {
		t.Errorf("the password must arrive, and not in a command: %s", sent)
	}
}

func TestAFailureIsRetriedFromWhereItStopped(t *testing.T) {
	f := testenv.Must(newFixture(t, nil))
	f.fake.On(hookstest.Rule{Script: "-c two", Exit: 3, Stderr: "no space", Times: 1})
	f.expect(errors.Join(f.assign(f.install("p", "one", "two", "three")), f.deploy(DeployOptions{})), ErrStopped, "failed one two")
	f.expect(f.deploy(DeployOptions{}), nil, "assigned one two two three")
	if n := testenv.Must(f.Notifications(t.Context())); len(n) != 2 || n[0].Topic != "error" || n[1].Topic != "done" || testenv.Must(f.History(t.Context(), 1))[2].Output != "no space" {
		t.Errorf("got %+v", n)
	}
}

func TestTheSameSettingsDoNotRestartAPlugin(t *testing.T) {
	f := testenv.Must(newFixture(t, nil))
	id := testenv.Must(f.Install(t.Context(), plugin("p", "tasks.yaml", staged("shell", "cmd: one")+staged("shell", "cmd: two"),
		"environment_config.yaml", "attributes: {dns: {type: text_list, value: []}, key: {value: {generator: password}, regex: {source: ^x$}}}"))).ID
	f.fake.On(hookstest.Rule{Script: "-c two", Exit: 1, Times: 1})
	var err error
	for range 2 {
		testenv.Must(f.Assign(t.Context(), 1, id, map[string]any{"dns": "a,b"}))
		err = f.deploy(DeployOptions{})
	}
	f.expect(err, nil, "assigned one two two")
}

func TestTheHostsOwnVersionBarsAnother(t *testing.T) {
	f := testenv.Must(newFixture(t, nil))
	f.env.Plugins = []string{"p==1.0.0"}
	f.expect(f.assign(f.install("p==2.0.0", "new")), ErrRefused, "not_available")
}

// The fixture is a store as a kill left it, with the second of three tasks running.
func TestAKilledDeploymentIsNeitherLostNorStuck(t *testing.T) {
	const path = "testdata/store-v1.json"
	if os.Getenv("DAYTWO_RECORD") != "" {
		f := testenv.Must(newFixture(t, nil))
		f.fake.On(hookstest.Rule{Script: "-c two", Do: func(ctx context.Context, _ string, _ hooks.Command) (int, error) {
			records := map[string]json.RawMessage{}
			for key, value := range testenv.Must(f.store.Load(ctx, "")) {
				records[key] = value
			}
			return 0, os.WriteFile(path, testenv.Must(json.MarshalIndent(records, "", " ")), 0o644)
		}})
		f.expect(errors.Join(f.assign(f.install("p", "one", "two", "three")), f.deploy(DeployOptions{})), nil, "assigned one two three")
	}
	var stored map[string]json.RawMessage
	if err := json.Unmarshal(testenv.Must(os.ReadFile(path)), &stored); err != nil {
		t.Fatal(err)
	}
	records := map[string][]byte{}
	for key, value := range stored {
		records[key] = value
	}
	f := testenv.Must(newFixture(t, records))
	if history := testenv.Must(f.History(t.Context(), 1)); history[2].Status != StatusUnknown || len(testenv.Must(f.Notifications(t.Context()))) != 1 {
		t.Errorf("got %+v", history)
	}
	f.expect(f.assign(f.install("q", "four")), nil, "failed pending")
	f.expect(f.deploy(DeployOptions{}), ErrRefused, "failed pending")
	// A retry that fails before it reaches the step in doubt leaves the doubt.
	f.fake.On(hookstest.Rule{Script: "mkdir", Exit: 1, Times: 1})
	f.expect(f.deploy(DeployOptions{Retry: true}), ErrStopped, "failed failed")
	f.expect(errors.Join(f.Unassign(t.Context(), 1, 2), f.assign(2), f.deploy(DeployOptions{})), ErrRefused, "failed pending")
	f.expect(f.deploy(DeployOptions{Retry: true}), nil, "assigned assigned two three four")

	records["header/"] = []byte(`{"version": 2}`)
	if _, err := newFixture(t, records); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer store: %v", err)
	}
}
