package httpapi

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/hooks/fuel"
	"github.com/daytwo/daytwo/hooks/fuel/archive"
	"github.com/daytwo/daytwo/internal/webpage"
)

// A Client has the methods of a [fuel.Manager] on a server. Its errors wrap the Manager's.
type Client struct {
	URL   string // where the handler is mounted
	Token string
	HTTP  *http.Client // nil means a default one; no redirect is followed, to keep the token at URL
	// OnProgress, if set, is given the deployment and its history each time that Wait looks.
	OnProgress func(fuel.Deployment, []fuel.Result)
}

type serverError struct {
	status  int
	message string
}

func (e serverError) Error() string { return e.message }
func (e serverError) Is(target error) bool {
	for kind, status := range statusOf {
		if status == e.status {
			return errors.Is(kind, target)
		}
	}
	return false
}

func call[T any](ctx context.Context, c Client, body io.Reader, method, format string, args ...any) (T, error) {
	var value T
	address := strings.TrimSuffix(c.URL, "/") + "/api/v1/" + fmt.Sprintf(format, args...)
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return value, err
	}
	request.Header.Set(webpage.TokenHeader, c.Token)
	client := *cmp.Or(c.HTTP, &http.Client{Timeout: 10 * time.Minute})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		p := webpage.Problem{Message: "the server says " + response.Status}
		_ = json.NewDecoder(response.Body).Decode(&p) // A proxy's page has no message.
		return value, serverError{response.StatusCode, p.Message}
	}
	if response.StatusCode == http.StatusNoContent {
		return value, nil
	}
	err = json.NewDecoder(response.Body).Decode(&value)
	return value, err
}

// Install uploads a plugin.
func (c Client) Install(ctx context.Context, pkg *fuel.Package) (fuel.Plugin, error) {
	// It is packed as it is sent, so that there is no second copy in memory.
	packed, w := io.Pipe()
	defer packed.Close()
	go func() {
		w.CloseWithError(writeBuffered(w, pkg))
	}()
	return call[fuel.Plugin](ctx, c, packed, http.MethodPost, "plugins/upload")
}

// writeBuffered gathers gzip's many small writes, each of which would be sent by itself.
func writeBuffered(w io.Writer, pkg *fuel.Package) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := archive.Write(buffered, pkg); err != nil {
		return err
	}
	return buffered.Flush()
}

// Remove is [fuel.Manager.Remove].
func (c Client) Remove(ctx context.Context, id int) error {
	_, err := call[struct{}](ctx, c, nil, http.MethodDelete, "plugins/%d", id)
	return err
}

// Plugins is [fuel.Manager.Plugins].
func (c Client) Plugins(ctx context.Context) ([]fuel.Plugin, error) {
	return call[[]fuel.Plugin](ctx, c, nil, http.MethodGet, "plugins")
}

// Plugin is [fuel.Manager.Plugin].
func (c Client) Plugin(ctx context.Context, id int) (fuel.Plugin, error) {
	return call[fuel.Plugin](ctx, c, nil, http.MethodGet, "plugins/%d", id)
}

// Find returns the installed plugin NAME==VERSION.
func (c Client) Find(ctx context.Context, nameAndVersion string) (fuel.Plugin, error) {
	plugins, err := c.Plugins(ctx)
	if err != nil {
		return fuel.Plugin{}, err
	}
	for _, p := range plugins {
		if p.String() == nameAndVersion {
			return p, nil
		}
	}
	return fuel.Plugin{}, fmt.Errorf("%w: %s; the installed plugins are %v", fuel.ErrNotFound, nameAndVersion, plugins)
}

// PluginsFor is [fuel.Manager.PluginsFor].
func (c Client) PluginsFor(ctx context.Context, environment int) ([]fuel.Plugin, error) {
	return call[[]fuel.Plugin](ctx, c, nil, http.MethodGet, "plugins?cluster_id=%d", environment)
}

// Environments is [fuel.Manager.Environments].
func (c Client) Environments(ctx context.Context) ([]fuel.EnvironmentSummary, error) {
	return call[[]fuel.EnvironmentSummary](ctx, c, nil, http.MethodGet, "clusters")
}

// Assign is [fuel.Manager.Assign].
func (c Client) Assign(ctx context.Context, environment, plugin int, settings map[string]any) (fuel.Plugin, error) {
	body, err := json.Marshal(assignment{settings})
	if err != nil {
		return fuel.Plugin{}, err
	}
	return call[fuel.Plugin](ctx, c, bytes.NewReader(body), http.MethodPut, "clusters/%d/plugins/%d", environment, plugin)
}

// Unassign is [fuel.Manager.Unassign].
func (c Client) Unassign(ctx context.Context, environment, plugin int) error {
	_, err := call[struct{}](ctx, c, nil, http.MethodDelete, "clusters/%d/plugins/%d", environment, plugin)
	return err
}

// Rerun is [fuel.Manager.Rerun].
func (c Client) Rerun(ctx context.Context, environment, plugin int) (fuel.Plugin, error) {
	return call[fuel.Plugin](ctx, c, nil, http.MethodPost, "clusters/%d/plugins/%d/rerun", environment, plugin)
}

// Withdraw is [fuel.Manager.Withdraw].
func (c Client) Withdraw(ctx context.Context, environment, plugin int) (fuel.Plugin, error) {
	return call[fuel.Plugin](ctx, c, nil, http.MethodPost, "clusters/%d/plugins/%d/withdraw", environment, plugin)
}

// Forget is [fuel.Manager.Forget].
func (c Client) Forget(ctx context.Context, environment, plugin int) (leftovers string, err error) {
	answer, err := call[forgotten](ctx, c, nil, http.MethodPost, "clusters/%d/plugins/%d/forget", environment, plugin)
	return answer.Leftovers, err
}

// Deploy is [fuel.Manager.Deploy].
func (c Client) Deploy(ctx context.Context, environment int, o fuel.DeployOptions) (fuel.Deployment, error) {
	if o.Plugins != nil && len(o.Plugins) == 0 {
		return fuel.Deployment{}, fmt.Errorf("%w: DeployOptions.Plugins is an empty list; leave it nil to deploy every plugin", fuel.ErrRefused)
	}
	query := fmt.Sprintf("dry_run=%t&retry=%t", o.DryRun, o.Retry)
	var ids []string
	for _, id := range o.Plugins {
		ids = append(ids, strconv.Itoa(id))
	}
	if len(ids) > 0 {
		query += "&plugins=" + strings.Join(ids, ",")
	}
	return call[fuel.Deployment](ctx, c, nil, http.MethodPut, "clusters/%d/changes?%s", environment, query)
}

// Deployment is [fuel.Manager.Deployment].
func (c Client) Deployment(ctx context.Context, id int) (fuel.Deployment, error) {
	return call[fuel.Deployment](ctx, c, nil, http.MethodGet, "tasks/%d", id)
}

// Deployments is [fuel.Manager.Deployments].
func (c Client) Deployments(ctx context.Context) ([]fuel.Deployment, error) {
	return call[[]fuel.Deployment](ctx, c, nil, http.MethodGet, "tasks")
}

// Wait is [fuel.Manager.Wait], by asking a few times a second. After any other error
// than [fuel.ErrStopped], the server may still be running the deployment.
func (c Client) Wait(ctx context.Context, id int) (fuel.Deployment, error) {
	for {
		d, err := c.Deployment(ctx, id)
		if err != nil {
			return d, err
		}
		if c.OnProgress != nil {
			history, err := c.History(ctx, id)
			if err != nil {
				return d, err
			}
			c.OnProgress(d, history)
		}
		if d.Status == fuel.StatusReady || d.Status == fuel.StatusError {
			return d, d.Err()
		}
		if d.Status != fuel.StatusRunning {
			return d, fmt.Errorf("the status of deployment %d must be running, ready or error, got %q", id, d.Status)
		}
		select {
		case <-time.After(300 * time.Millisecond):
		case <-ctx.Done():
			return d, ctx.Err()
		}
	}
}

// History is [fuel.Manager.History].
func (c Client) History(ctx context.Context, deployment int) ([]fuel.Result, error) {
	return call[[]fuel.Result](ctx, c, nil, http.MethodGet, "transactions/%d/deployment_history", deployment)
}

// Notifications is [fuel.Manager.Notifications].
func (c Client) Notifications(ctx context.Context) ([]fuel.Notification, error) {
	return call[[]fuel.Notification](ctx, c, nil, http.MethodGet, "notifications")
}

// MarkRead is [fuel.Manager.MarkRead].
func (c Client) MarkRead(ctx context.Context, id int, read bool) (fuel.Notification, error) {
	body := `{"status": "unread"}`
	if read {
		body = `{"status": "read"}`
	}
	return call[fuel.Notification](ctx, c, strings.NewReader(body), http.MethodPut, "notifications/%d", id)
}
