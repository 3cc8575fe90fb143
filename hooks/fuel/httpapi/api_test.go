package httpapi_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/hooks"
	"github.com/daytwo/daytwo/hooks/fuel"
	"github.com/daytwo/daytwo/hooks/fuel/boltstore"
	"github.com/daytwo/daytwo/hooks/fuel/httpapi"
	"github.com/daytwo/daytwo/hooks/hookstest"
	"github.com/daytwo/daytwo/internal/testenv"
)

const markup = `<img src=x onerror="document.title='hacked'">`

// serve mounts the handler below /fuel/, with three plugins. Each task waits for its exit code.
func serve(t *testing.T) (httpapi.Client, chan<- int) {
	store, fake, exits := testenv.Must(boltstore.Open(filepath.Join(t.TempDir(), "db"))), new(hookstest.Fake), make(chan int)
	fake.On(hookstest.Rule{Script: "bash -c", Do: func(ctx context.Context, _ string, c hooks.Command) (int, error) {
		fmt.Fprintln(c.Stderr, "Reading package lists...\nE: No space left on device", markup)
		select {
		case code := <-exits:
			return code, nil
		case <-ctx.Done():
			return -1, ctx.Err()
		}
	}})
	environments := testenv.Must(fuel.ParseEnvironments("e", []byte(`environments:
- {id: 1, name: production, status: operational, release: {os: ubuntu, version: mitaka-9.0}, nodes: [{name: node-1, roles: [compute]}], plugins: [ldap==2.1.0]}
- {id: 2, name: staging, status: new, release: {os: ubuntu, version: mitaka-9.0}}`)))
	manager := testenv.Must(fuel.NewManager(t.Context(), store, fuel.Host{
		Environments: func(context.Context) ([]fuel.Environment, error) { return environments, nil }, Options: fuel.Options{Transport: fake},
	}))
	server := httptest.NewServer(http.StripPrefix("/fuel", httpapi.NewHandler(manager, httpapi.Options{Authenticate: func(_ context.Context, token string) error {
		if token != "secret" {
			return errors.New("no")
		}
		return nil
	}})))
	t.Cleanup(func() { server.Close(); _, _ = manager.Close(), store.Close() })
	client := httpapi.Client{URL: server.URL + "/fuel/", Token: "secret"}
	for _, metadata := range []string{
		"name: metrics\ntitle: Metrics collector\ndescription: Sends each node's metrics to your monitoring.\nis_hotpluggable: true\ngroups: [monitoring]\nhomepage: https://plugins.example/metrics",
		"name: ldap\ntitle: LDAP\ndescription: Signs users in through a directory.",
		"name: sdn\ntitle: Overlay networking\ndescription: Replaces the network stack.\nhomepage: javascript:alert(1)",
	} {
		testenv.Must(client.Install(t.Context(), testenv.Must(fuel.NewPackage([]fuel.File{
			{Path: "metadata.yaml", Data: []byte(metadata + "\nversion: 2.1.0\npackage_version: 4.0.0\nauthors: [Example Inc.]\nlicenses: [Apache-2.0]\nreleases: [{os: ubuntu, version: mitaka-9.0}]")},
			{Path: "deployment_tasks.yaml", Data: []byte("[{id: install-agent, type: shell, role: compute, parameters: {cmd: x, retries: 0}}]")},
			{Path: "environment_config.yaml", Data: []byte("attributes: {server: {type: text, label: Server, value: a}, tls: {type: checkbox, label: Use TLS, value: true}}")},
		}))))
	}
	return client, exits
}

func request(t *testing.T, c httpapi.Client, line string, header http.Header) (int, string) {
	method, path, _ := strings.Cut(line, " ")
	r := testenv.Must(http.NewRequestWithContext(t.Context(), method, c.URL+path, nil))
	r.Header = header
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(testenv.Must(io.ReadAll(response.Body)))
}

func TestRoutes(t *testing.T) {
	c, _ := serve(t)
	for _, step := range []struct {
		line   string
		status int
		want   string
	}{
		{"GET api/plugins/?cluster_id=1", 200, `"status":"not_available"`},
		{"GET api/v1/plugins/2/", 200, `"clusters":[1],"is_hotpluggable":false`},
		{"GET api/plugins?cluster_id=x", 404, `"errors":[]`},
		{"POST api/plugins/upload", 400, "neither an .fp"},
		{"PUT api/clusters/1/changes", 400, "no changes"},
		{"PUT api/clusters/1/plugins/3", 400, "not marked installable"},
		{"PUT api/clusters/2/plugins/3", 200, `"status":"pending"`},
		{"PUT api/clusters/2/changes", 400, "not been deployed successfully"},
		{"DELETE api/plugins/3", 409, "assigned"},
		{"DELETE api/clusters/2/plugins/3", 204, ""},
		{"DELETE api/plugins/3", 204, ""},
		{"PUT api/clusters/1/plugins/1", 200, `"clusters":[1]`},
		{"PUT api/clusters/1/changes?dryrun=1", 400, "dryrun"},
		{"PUT api/clusters/1/changes/?dry_run=1", 200, `"task":"install-agent"`},
		{"GET api/tasks", 200, "[]"},
		{"PUT api/clusters/1/changes", 202, `"name":"deploy"`},
		{"GET api/clusters/1", 200, `"is_locked":true`},
		{"DELETE api/clusters/1/plugins/1", 409, "locked"},
	} {
		for _, header := range []http.Header{{}, {"X-Auth-Token": {"wrong"}}} {
			if status, _ := request(t, c, step.line, header); status != http.StatusUnauthorized {
				t.Errorf("%s without the token: %d", step.line, status)
			}
		}
		if status, body := request(t, c, step.line, http.Header{"X-Auth-Token": {"secret"}}); status != step.status || !strings.Contains(body, step.want) {
			t.Errorf("%s: %d %s", step.line, status, body)
		}
	}
	if status, _ := request(t, c, "PUT api/clusters/2/plugins/1", http.Header{"X-Auth-Token": {"secret"}, "Sec-Fetch-Site": {"cross-site"}}); status != http.StatusForbidden {
		t.Errorf("from another site: %d", status)
	}
}

func TestTheClientFollowsADeployment(t *testing.T) {
	c, exits := serve(t)
	testenv.Must(c.Assign(t.Context(), 1, 1, nil))
	id := testenv.Must(c.Deploy(t.Context(), 1, fuel.DeployOptions{})).ID
	var last []fuel.Result
	c.OnProgress = func(_ fuel.Deployment, history []fuel.Result) {
		if last == nil {
			exits <- 3
		}
		last = history
	}
	if _, err := c.Wait(t.Context(), id); !errors.Is(err, fuel.ErrStopped) || last[1].Status != fuel.StatusError {
		t.Fatalf("got %v after %+v", err, last)
	}
	read := testenv.Must(c.MarkRead(t.Context(), testenv.Must(c.Notifications(t.Context()))[0].ID, true))
	got := fmt.Sprintln(read.Status, testenv.Must(c.Deployments(t.Context()))[0].Status, testenv.Must(c.Environments(t.Context()))[1].Name, testenv.Must(c.Plugin(t.Context(), 2)))
	if got != "read error staging ldap==2.1.0\n" {
		t.Error(got)
	}
}

func TestOfTwoSimultaneousDeploysOneIsAConflict(t *testing.T) {
	c, _ := serve(t)
	testenv.Must(c.Assign(t.Context(), 1, 1, nil))
	errs := make(chan error)
	for range 2 {
		go func() { _, err := c.Deploy(t.Context(), 1, fuel.DeployOptions{}); errs <- err }()
	}
	if got := []error{<-errs, <-errs}; !slices.Contains(got, nil) || !errors.Is(errors.Join(got...), fuel.ErrConflict) {
		t.Errorf("got %v", got)
	}
}
