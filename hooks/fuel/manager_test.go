package fuel

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/hooks/fuel/boltstore"
	"github.com/daytwo/daytwo/hooks/hookstest"
	"github.com/daytwo/daytwo/internal/testenv"
)

// A fixture is a Manager of one environment, whose nodes are a fake transport.
type fixture struct {
	*Manager
	t *testing.T
	// env is deleted if its ID is zero.
	env  Environment
	fake hookstest.Fake
}

func newFixture(t *testing.T, nodes ...string) *fixture {
	f := &fixture{t: t, env: environment(nodes...)}
	if err := f.open(nil); err != nil {
		t.Fatal(err)
	}
	return f
}

// open starts the Manager on a store that has these records.
func (f *fixture) open(records map[string][]byte) error {
	store := testenv.Must(boltstore.Open(filepath.Join(f.t.TempDir(), "db")))
	f.t.Cleanup(func() { _ = store.Close() })
	if err := store.Save(f.t.Context(), records); err != nil {
		return err
	}
	environments := func(context.Context) ([]Environment, error) {
		if f.env.ID == 0 {
			return nil, nil
		}
		return []Environment{f.env}, nil
	}
	var err error
	f.Manager, err = NewManager(f.t.Context(), store, Host{Environments: environments, Options: Options{Transport: &f.fake}})
	return err
}

const fixtureSettings = "attributes: {on: {type: checkbox, value: false}, key: {type: password, value: {generator: password}}}"

// commandTasks writes tasks for the role a that run one after the other, with no retry.
func commandTasks(commands ...string) string {
	var text string
	for _, command := range commands {
		text += fmt.Sprintf("- {role: a, stage: post_deployment, type: shell, parameters: {cmd: run-%s, retries: 0}}\n", command)
	}
	return text
}

func (f *fixture) install(name string, commands ...string) int {
	return f.installFiles(name, "tasks.yaml", commandTasks(commands...), "environment_config.yaml", fixtureSettings)
}

func (f *fixture) installFiles(name string, pairs ...string) int {
	return testenv.Must(f.Install(f.t.Context(), plugin(name, pairs...))).ID
}

func (f *fixture) assign(id int) error {
	return f.configure(id, nil)
}

func (f *fixture) configure(id int, settings map[string]any) error {
	_, err := f.Assign(f.t.Context(), 1, id, settings)
	return err
}

func (f *fixture) deploy() error {
	return f.deployWith(DeployOptions{})
}

func (f *fixture) deployWith(o DeployOptions) error {
	d, err := f.Deploy(f.t.Context(), 1, o)
	if err != nil || o.DryRun {
		return err
	}
	_, err = f.Wait(f.t.Context(), d.ID)
	return err
}

func (f *fixture) failOnce(command string) {
	f.fake.On(hookstest.Rule{Script: "run-" + command, Exit: 3, Stderr: "no space", Times: 1})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	f.fails(err, nil)
}

func (f *fixture) fails(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) {
		f.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func (f *fixture) standing(id int) Plugin {
	for _, p := range testenv.Must(f.PluginsFor(f.t.Context(), 1)) {
		if p.ID == id {
			return p
		}
	}
	return Plugin{}
}

// statusesAre checks every plugin's status, in the order of their ids.
func (f *fixture) statusesAre(want string) {
	f.t.Helper()
	var statuses []string
	for _, p := range testenv.Must(f.PluginsFor(f.t.Context(), 1)) {
		statuses = append(statuses, string(p.Status))
	}
	if got := strings.Join(statuses, " "); got != want {
		f.t.Fatalf("the statuses are %q, want %q", got, want)
	}
}

// hasRun checks all the commands that a host has been given.
func (f *fixture) hasRun(host, want string) {
	f.t.Helper()
	var commands []string
	for _, script := range f.fake.Scripts(host) {
		if _, command, found := strings.Cut(script, "-c run-"); found {
			commands = append(commands, strings.Fields(command)[0])
		}
	}
	if got := strings.Join(commands, " "); got != want {
		f.t.Fatalf("%s has run %q, want %q", host, got, want)
	}
}

func TestOnlyTheAssignedVersionRuns(t *testing.T) {
	f := newFixture(t, "a1")
	first := f.install("p==1.0.0", "one")
	second := f.install("p==1.0.1", "two")
	f.fails(f.deploy(), ErrRefused)
	f.must(f.assign(first))
	f.must(f.assign(second))
	f.must(f.deployWith(DeployOptions{DryRun: true}))
	f.statusesAre("not_assigned pending")
	f.hasRun("a1", "")

	f.must(f.deploy())
	f.statusesAre("not_assigned assigned")
	f.hasRun("a1", "two")
	f.fails(f.deploy(), ErrRefused)
	f.fails(f.Unassign(t.Context(), 1, second), ErrRefused)
	f.must(f.Remove(t.Context(), first))
	f.fails(f.Remove(t.Context(), second), ErrConflict)
}

func TestTheEnvironmentsStatusDecides(t *testing.T) {
	f := newFixture(t, "a1")
	files := pluginFiles("cold")
	files[0].Data = []byte(strings.Replace(string(files[0].Data), "is_hotpluggable: 1", "installable_after_deployment: 0", 1))
	cold := testenv.Must(f.Install(t.Context(), testenv.Must(NewPackage(files)))).ID
	hot := f.install("hot", "x")
	f.fails(f.assign(cold), ErrRefused)
	for status, want := range map[EnvironmentStatus]error{EnvironmentStopped: ErrRefused, EnvironmentError: ErrRefused, EnvironmentDeployment: ErrConflict} {
		f.env.Status = status
		f.fails(f.assign(hot), want)
		f.statusesAre("not_available not_available")
	}

	f.env.Status = EnvironmentNew
	f.must(f.assign(cold))
	f.must(f.assign(hot))
	f.fails(f.deploy(), ErrRefused)
	f.env.Status = EnvironmentOperational
	f.fails(f.deploy(), ErrRefused)
	f.env.Plugins = []string{"cold==1.0.0"}
	f.must(f.deploy())
	f.statusesAre("assigned assigned")
	f.fails(f.assign(cold), ErrRefused)
}

func TestTheHostsOwnVersionBarsAnother(t *testing.T) {
	f := newFixture(t, "a1")
	f.env.Plugins = []string{"p==1.0.0"}
	f.fails(f.assign(f.install("p==2.0.0", "new")), ErrRefused)
	f.statusesAre("not_available")
}

func TestASecretArrivesAndIsNotShown(t *testing.T) {
	f := newFixture(t, "a1")
	id := f.install("p", "x")
	f.fails(f.configure(id, map[string]any{"on": "perhaps"}), ErrRefused)
	f.fails(f.configure(id, map[string]any{"onn": true}), ErrRefused)
	f.must(f.configure(id, map[string]any{"on": "Yes", "key": "hunter2"}))
	f.must(f.assign(id))
	dryRun := testenv.Must(f.Deploy(t.Context(), 1, DeployOptions{DryRun: true}))
	f.must(f.deploy())

	p := f.standing(id)
	shown := fmt.Sprint(p.Values, p.Deployed.Values, p.SecretsSet)
	if shown != "map[on:true] map[on:true] [key]" || strings.Contains(fmt.Sprint(dryRun), "hunter2") {
		t.Errorf("shown: %s, and the dry run %v", shown, dryRun)
	}
	if !strings.Contains(fmt.Sprint(f.fake.Calls()), "hunter2") || strings.Contains(fmt.Sprint(f.fake.Scripts("a1")), "hunter2") {
		t.Error("the password must arrive, and not in a command")
	}
}

func TestAFailureIsRetriedFromWhereItStopped(t *testing.T) {
	f := newFixture(t, "a1")
	f.failOnce("two")
	id := f.install("p", "one", "two", "three")
	f.must(f.assign(id))
	f.fails(f.deploy(), ErrStopped)
	f.statusesAre("failed")
	if failed := testenv.Must(f.Environments(t.Context()))[0].FailedPlugins; len(failed) != 1 {
		t.Errorf("the environment lists the failed plugins %v", failed)
	}

	// The same settings are no reason to start again.
	f.must(f.assign(id))
	f.must(f.deploy())
	f.statusesAre("assigned")
	f.hasRun("a1", "one two two three")
	notifications := testenv.Must(f.Notifications(t.Context()))
	if got := fmt.Sprint(notifications[0].Topic, " ", notifications[1].Topic, " ", notifications[1].EnvironmentName); got != "error done e" {
		t.Errorf("got %+v", notifications)
	}
}

func TestOnlyThePluginWhoseStepFailedIsFailed(t *testing.T) {
	f := newFixture(t, "a1")
	f.failOnce("one")
	p := f.install("p", "one")
	q := f.install("q", "two")
	f.must(f.assign(p))
	f.must(f.assign(q))
	f.fails(f.deploy(), ErrStopped)
	f.statusesAre("failed pending")

	f.must(f.deployWith(DeployOptions{Plugins: []int{q}}))
	f.statusesAre("failed assigned")
	f.hasRun("a1", "one two")
	f.fails(f.deployWith(DeployOptions{Plugins: []int{q}}), ErrRefused)
}

func TestARefusalKeepsItsCause(t *testing.T) {
	f := newFixture(t, "a1")
	id := f.install("p", "one")
	cause := errors.New("the inventory is down")
	f.host.Environments = func(context.Context) ([]Environment, error) { return nil, cause }
	f.fails(f.assign(id), cause)
}

func TestAnEmptyListOfPluginsDeploysNone(t *testing.T) {
	f := newFixture(t, "a1")
	f.must(f.assign(f.install("p", "one")))
	f.fails(f.deployWith(DeployOptions{Plugins: []int{}}), ErrRefused)
	f.hasRun("a1", "")
}

func TestTheHostsPluginMayBeWrittenWithBlanks(t *testing.T) {
	f := newFixture(t, "a1")
	f.env.Plugins = []string{"p == 1.0.0"}
	f.install("p==1.0.0", "same")
	f.install("p==2.0.0", "newer")
	f.statusesAre("assigned not_available")
}

func TestAPackageThatWasNotReadIsNotInstalled(t *testing.T) {
	f := newFixture(t, "a1")
	_, err := f.Install(t.Context(), &Package{Metadata: Metadata{Name: "p", Version: "1.0.0"}})
	f.fails(err, ErrRefused)
}
