package fuel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Deployment is one run of an environment's pending plugins: a task, in Fuel's API.
type Deployment struct {
	ID          int       `json:"id"`
	UUID        string    `json:"uuid"`
	Name        string    `json:"name"` // always "deploy"
	Environment int       `json:"cluster"`
	Status      Status    `json:"status"` // running, ready or error
	Progress    int       `json:"progress"`
	Message     string    `json:"message"`
	Plugins     []int     `json:"plugins"`
	Warnings    []Warning `json:"warnings"`
	Started     time.Time `json:"time_start,omitzero"`
	Ended       time.Time `json:"time_end,omitzero"`
	// A dry run is not stored. It has no id, and has the plan as its result.
	DryRun bool `json:"dry_run"`
	Plan   Plan `json:"result,omitzero"`
}

// Err is an [ErrStopped] with the message if the deployment has failed, and otherwise nil.
func (d Deployment) Err() error {
	if d.Status == StatusError {
		return fmt.Errorf("%w: %s", ErrStopped, d.Message)
	}
	return nil
}

// DeployOptions adjust [Manager.Deploy].
type DeployOptions struct {
	DryRun bool
	// Retry consents to running steps of unknown outcome again. It is needed when other
	// plugins are pending; with none, the request can only be a retry.
	Retry bool
}

// Deploy starts the pending plugins of an operational environment, and the failed ones
// from their unfinished steps. It returns at once, so its error is only a refusal to
// start. [Manager.Wait] tells how the deployment ends.
func (m *Manager) Deploy(ctx context.Context, environment int, o DeployOptions) (Deployment, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, err := m.view(ctx, environment)
	if err = cmp.Or(err, m.ctx.Err()); err != nil {
		return Deployment{}, err
	}
	request, due, err := m.request(ctx, v, o)
	if err != nil {
		return Deployment{}, err
	}
	plan, err := NewPlan(request, m.host.Options)
	if err != nil {
		return Deployment{}, refusal(ErrRefused, "%v", err)
	}
	d := Deployment{UUID: rand.Text(), Name: "deploy", Environment: environment, Status: StatusRunning, Plugins: due, Warnings: plan.Warnings, Started: time.Now().UTC()}
	if o.DryRun {
		d.DryRun, d.Plan, d.Status, d.Progress, d.Ended = true, plan, StatusReady, 100, d.Started
		return d, nil
	}
	m.last.Deployment++
	d.ID = m.last.Deployment
	var b batch
	for _, id := range due {
		a := v.assignments[id]
		a.Status, a.Reason = PluginDeploying, ""
		put(&b, a, keyAssignment, environment, id)
	}
	places := map[StepID]int{}
	for _, s := range plan.Steps {
		if s.Type != TypeWait {
			put(&b, Result{StepID: s.StepID, Type: s.Type, Status: StatusPending}, keyResult, d.ID, len(places))
			places[s.StepID] = len(places)
		}
	}
	put(&b, d, keyDeployment, d.ID)
	if err := m.save(ctx, b); err != nil {
		return Deployment{}, err
	}
	ended := make(chan struct{})
	m.active[d.ID] = ended
	m.running.Go(func() { defer close(ended); m.carryOut(d, plan, places) })
	return d, nil
}

func (m *Manager) request(ctx context.Context, v view, o DeployOptions) (r Request, due []int, err error) {
	switch r.Environment = v.Environment; {
	case v.locked:
		return r, nil, refusal(ErrConflict, "%s is being deployed already", v.Name)
	case v.Status != EnvironmentOperational:
		return r, nil, refusal(ErrRefused, "%s has not been deployed successfully: its status is %s", v.Name, v.Status)
	}
	pending, unknown := false, ""
	for _, p := range v.plugins {
		a, assigned := v.assignments[p.ID]
		if !assigned {
			continue
		}
		pkg, err := m.open(ctx, p.ID)
		if err != nil {
			return r, nil, err
		}
		if a.Status == PluginAssigned {
			if a.Settings != nil { // Else the host deployed it unasked, and has its settings.
				r.Deployed = append(r.Deployed, Configured{pkg, a.Settings})
			}
			continue
		}
		if why := v.obstacle(p); why != "" {
			return r, nil, refusal(ErrRefused, "%s cannot be deployed on %s: %s; unassign it", p, v.Name, why)
		}
		if pending = pending || a.Status == PluginPending; len(a.Unknown) > 0 {
			unknown = p.String()
		}
		r.Plugins, r.Done, due = append(r.Plugins, Configured{pkg, a.Settings}), append(r.Done, a.Done...), append(due, p.ID)
	}
	if len(due) == 0 {
		err = refusal(ErrRefused, "%s has no changes to deploy", v.Name)
	} else if pending && unknown != "" && !o.Retry && !o.DryRun {
		err = refusal(ErrRefused, "%s has steps that may or may not have run; ask for a retry, or unassign it", unknown)
	}
	return r, due, err
}

func (m *Manager) carryOut(d Deployment, plan Plan, places map[StepID]int) {
	ctx, done := context.WithoutCancel(m.ctx), 0
	record := func(ctx context.Context, changed []Result) error {
		var b batch
		for _, r := range changed {
			if put(&b, r, keyResult, d.ID, places[r.StepID]); r.Done() {
				done++
			}
		}
		d.Progress = min(99, 100*done/len(places))
		put(&b, d, keyDeployment, d.ID)
		return m.store.Save(ctx, b.records)
	}
	_, err := Runner{m.host.Options, record}.Run(m.ctx, plan)
	// Until the end is stored the environment stays locked, so a store that is failing is tried again.
	for failure := m.finish(ctx, d, err); failure != nil && pause(m.ctx, 5*time.Second); failure = m.finish(ctx, d, err) {
		if m.host.Logger != nil {
			m.host.Logger.ErrorContext(ctx, "the deployment's end cannot be stored", "error", failure)
		}
	}
}

// finish judges each plugin by its stored results, after a crash as after any other end.
func (m *Manager) finish(ctx context.Context, d Deployment, cause error) error {
	n, err := m.conclude(ctx, d, cause)
	if err == nil && m.host.OnNotification != nil {
		m.host.OnNotification(n)
	}
	return err
}

func (m *Manager) conclude(ctx context.Context, d Deployment, cause error) (n Notification, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	results, err := m.History(ctx, d.ID)
	if err != nil {
		return n, err
	}
	var b batch
	var lines []string
	for i, r := range results {
		if r.Status == StatusRunning {
			results[i].Status, results[i].Message = StatusUnknown, "it had started, and its end was not seen"
			put(&b, results[i], keyResult, d.ID, i)
		} else if r.Tolerated && len(lines) < 10 {
			lines = append(lines, fmt.Sprintf("%s failed on %s, which its plugin allows: %s", r.Task, r.Node, r.Message))
		}
	}
	d.Status, d.Ended, n.Topic = StatusReady, time.Now().UTC(), "done"
	for _, id := range d.Plugins {
		p, pluginErr := loadOne[Plugin](ctx, m.store, keyPlugin, id)
		stored, err := load[assignment](ctx, m.store, keyAssignment, d.Environment, id)
		if err = errors.Join(pluginErr, err); err != nil || len(stored) == 0 {
			return n, cmp.Or(err, fmt.Errorf("the plugin store has lost the assignment of %s", p))
		}
		a := stored[0].after(p.Name, results, cause)
		if put(&b, a, keyAssignment, d.Environment, id); a.Status == PluginFailed {
			d.Status, n.Topic, lines = StatusError, "error", append(lines, fmt.Sprintf("Plugin %s %s has failed: %s", p.Name, p.Version, a.Reason))
		} else {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("Plugin %s %s is deployed. %s", p.Name, p.Version, p.Description)))
		}
	}
	if d.Message = strings.Join(lines, "\n"); d.Status == StatusReady {
		d.Progress = 100
	}
	m.last.Notification++
	n = Notification{m.last.Notification, d.Environment, d.ID, n.Topic, "unread", d.Message, d.Ended.Format(time.TimeOnly), d.Ended.Format("02-01-2006")}
	put(&b, n, keyNotification, n.ID)
	put(&b, d, keyDeployment, d.ID)
	if err = m.save(ctx, b); err == nil {
		delete(m.active, d.ID)
	}
	return n, err
}

func (a assignment) after(plugin string, results []Result, cause error) assignment {
	a.Status = PluginAssigned
	for _, r := range results {
		if r.Plugin != plugin {
			continue
		}
		if r.Status != StatusPending { // Else an earlier doubt still stands.
			a.Unknown = slices.DeleteFunc(a.Unknown, func(id StepID) bool { return id == r.StepID })
		}
		if r.Status == StatusUnknown {
			a.Unknown = append(a.Unknown, r.StepID)
		}
		if r.Done() {
			a.Done = append(a.Done, r.StepID)
		} else {
			a.Status, a.Reason = PluginFailed, strings.TrimPrefix(fmt.Sprint(cause), ErrStopped.Error()+": ")
		}
	}
	if a.Status == PluginAssigned {
		a.Done, a.Unknown = nil, nil
	}
	return a
}

// Wait returns a deployment once it has ended. If it has failed, the error is [ErrStopped].
func (m *Manager) Wait(ctx context.Context, id int) (Deployment, error) {
	m.mu.Lock()
	ended := m.active[id]
	m.mu.Unlock()
	if ended != nil {
		select {
		case <-ended:
		case <-ctx.Done():
			return Deployment{}, ctx.Err()
		}
	}
	d, err := m.Deployment(ctx, id)
	return d, cmp.Or(err, d.Err())
}

// Deployment returns one as it stands.
func (m *Manager) Deployment(ctx context.Context, id int) (Deployment, error) {
	return loadOne[Deployment](ctx, m.store, keyDeployment, id)
}

// Deployments lists them all, oldest first.
func (m *Manager) Deployments(ctx context.Context) ([]Deployment, error) {
	return load[Deployment](ctx, m.store, keyDeployment)
}

// History returns the result of each step of a deployment so far.
func (m *Manager) History(ctx context.Context, deployment int) ([]Result, error) {
	if _, err := m.Deployment(ctx, deployment); err != nil {
		return nil, err
	}
	return load[Result](ctx, m.store, keyResult, deployment)
}
