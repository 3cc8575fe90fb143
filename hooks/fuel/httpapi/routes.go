package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/daytwo/daytwo/hooks/fuel"
	"github.com/daytwo/daytwo/hooks/fuel/archive"
)

type server struct {
	*fuel.Manager
	uploading chan struct{} // one at a time, to bound the memory
}

func (s server) plugins(r *http.Request) ([]plugin, error) {
	list := s.Plugins
	if r.URL.Query().Has("cluster_id") {
		list = func(ctx context.Context) ([]fuel.Plugin, error) { return s.PluginsFor(ctx, id(r, "cluster_id")) }
	}
	found, err := list(r.Context())
	plugins := []plugin{}
	for _, p := range found {
		plugins = append(plugins, plugin{p, p.InstallableAfterDeployment})
	}
	return plugins, err
}

// A plugin also has the flag under the name that Fuel's clients know.
type plugin struct {
	fuel.Plugin
	IsHotpluggable bool `json:"is_hotpluggable"`
}

func withAlias(p fuel.Plugin, err error) (plugin, error) {
	return plugin{p, p.InstallableAfterDeployment}, err
}

func (s server) plugin(ctx context.Context, id int) (plugin, error) {
	return withAlias(s.Plugin(ctx, id))
}

func (s server) upload(r *http.Request) (plugin, error) {
	select {
	case s.uploading <- struct{}{}:
		defer func() { <-s.uploading }()
	case <-r.Context().Done():
		return plugin{}, r.Context().Err()
	}
	pkg, err := archive.Read(r.Body)
	if errors.Is(err, archive.ErrTooLarge) {
		return plugin{}, err
	} else if err != nil {
		return plugin{}, fmt.Errorf("%w: %w", fuel.ErrRefused, err)
	}
	return withAlias(s.Install(r.Context(), pkg))
}

func (s server) cluster(ctx context.Context, id int) (fuel.EnvironmentSummary, error) {
	clusters, err := s.Environments(ctx)
	if i := slices.IndexFunc(clusters, func(c fuel.EnvironmentSummary) bool { return c.ID == id }); i >= 0 {
		return clusters[i], err
	}
	return fuel.EnvironmentSummary{}, cmp.Or(err, fmt.Errorf("%w: environment %d", fuel.ErrNotFound, id))
}

type assignment struct {
	Settings map[string]any `json:"settings"`
}

func (s server) assign(r *http.Request) (plugin, error) {
	var body assignment
	if err := decode(r, &body); err != nil {
		return plugin{}, err
	}
	return withAlias(s.Assign(r.Context(), id(r, "id"), id(r, "plugin"), body.Settings))
}

// deploy refuses what it does not know, since a misspelt dry run must not be a real one.
func (s server) deploy(r *http.Request) (fuel.Deployment, error) {
	var o fuel.DeployOptions
	query, err := url.ParseQuery(r.URL.RawQuery)
	for name, values := range query {
		on, bad := strconv.ParseBool(values[0])
		switch {
		case bad == nil && len(values) == 1 && (name == "dry_run" || name == "noop_run"):
			o.DryRun = o.DryRun || on
		case bad == nil && len(values) == 1 && name == "retry":
			o.Retry = on
		default:
			err = fmt.Errorf("%s=%s is not known", name, values[0])
		}
	}
	if err = cmp.Or(err, decode(r, &struct{}{})); err != nil {
		return fuel.Deployment{}, fmt.Errorf("%w: the options are dry_run=1 and retry=1: %v", fuel.ErrRefused, err.Error())
	}
	return s.Deploy(r.Context(), id(r, "id"), o)
}

func (s server) tasks(r *http.Request) ([]fuel.Deployment, error) {
	tasks, err := s.Deployments(r.Context())
	return slices.DeleteFunc(tasks, func(d fuel.Deployment) bool {
		return r.URL.Query().Has("cluster_id") && d.Environment != id(r, "cluster_id")
	}), err
}

func (s server) mark(r *http.Request) (n fuel.Notification, err error) {
	if err := decode(r, &n); err != nil || n.Status != "read" && n.Status != "unread" {
		return n, cmp.Or(err, fmt.Errorf("%w: the status must be read or unread", fuel.ErrRefused))
	}
	return s.MarkRead(r.Context(), id(r, "id"), n.Status == "read")
}
