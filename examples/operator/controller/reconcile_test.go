package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/hub"
	"github.com/daytwo/daytwo/examples/operator/internal/operatortest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A quietFleet has the clusters a, b and c, which never comply. It reports no jobs, so
// only their statuses can keep two upgrades apart.
type quietFleet struct {
	beforeAct  func(conditions.Action) error
	started    []string // by cluster
	cleaned    []conditions.Upgrade
	cleanUpErr error
}

func (f *quietFleet) Observe(context.Context, conditions.Upgrade) (conditions.Observation, error) {
	seen := conditions.Observation{Policies: []conditions.Policy{{Name: "p"}}}
	for _, name := range []string{"a", "b", "c"} {
		compliance := map[string]conditions.Compliance{"p": conditions.NonCompliant}
		seen.Clusters = append(seen.Clusters, conditions.Cluster{Name: name, Compliance: compliance})
	}
	return seen, nil
}

func (f *quietFleet) Act(_ context.Context, action conditions.Action) error {
	if f.beforeAct != nil {
		if err := f.beforeAct(action); err != nil {
			return err
		}
	}
	f.started = append(f.started, action.Cluster)
	return nil
}

func (f *quietFleet) CleanUp(_ context.Context, u conditions.Upgrade) error {
	f.cleaned = append(f.cleaned, u)
	return f.cleanUpErr
}

func (f *quietFleet) Changed() <-chan struct{} {
	return nil
}

// A standingFleet is like a hub, whose enforcement goes on until it is removed.
type standingFleet struct {
	quietFleet
}

func (f *standingFleet) Sweep(context.Context, []types.UID) error {
	return nil
}

// A busyFleet reports each action as running for ever, so none is due twice.
type busyFleet struct {
	quietFleet
	keys []string
}

func (f *busyFleet) Act(ctx context.Context, action conditions.Action) error {
	f.keys = append(f.keys, action.Key)
	return f.quietFleet.Act(ctx, action)
}

func (f *busyFleet) Observe(ctx context.Context, u conditions.Upgrade) (conditions.Observation, error) {
	seen, err := f.quietFleet.Observe(ctx, u)
	seen.Jobs = map[string]conditions.JobState{}
	for _, key := range f.keys {
		seen.Jobs[key] = conditions.JobRunning
	}
	return seen, err
}

// A staleCache lists the upgrades as they once were.
type staleCache struct {
	upgrades v1alpha1.ClusterGroupUpgradeList
}

func (s *staleCache) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	for _, cgu := range s.upgrades.Items {
		if cgu.Name == key.Name {
			cgu.DeepCopyInto(object.(*v1alpha1.ClusterGroupUpgrade))
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (s *staleCache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	s.upgrades.DeepCopyInto(list.(*v1alpha1.ClusterGroupUpgradeList))
	return nil
}

// newReconciler gives one that the test steps itself. Its upgrades go with the test.
func (c cluster) newReconciler(f Fleet) *reconciler {
	events := must(newPublisher(rest.CopyConfig(c.Server.Config), c.API.Scheme()))
	c.Cleanup(func() {
		events.close()
		ctx := context.Background()
		var all v1alpha1.ClusterGroupUpgradeList
		c.Check(c.API.List(ctx, &all))
		for _, cgu := range all.Items {
			cgu.Finalizers = nil
			c.Check(c.API.Update(ctx, &cgu))
			c.Check(client.IgnoreNotFound(c.API.Delete(ctx, &cgu)))
		}
	})
	return newReconciler(c.API, c.API, events, f, Options{})
}

func (c cluster) step(r *reconciler, name string) error {
	_, err := r.Reconcile(c.Context(), ctrl.Request{NamespacedName: operatortest.KeyOf(name)})
	return err
}

// counted is what the metrics say of an upgrade's clusters in one state.
func counted(name string, state clusterState) float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(clusterGauge.WithLabelValues("default", name, string(state)))
	families := must(registry.Gather())
	return families[0].GetMetric()[0].GetGauge().GetValue()
}

func TestReconcile(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.Install("../config")

	c.run("the finalizer is stored before an action starts", func(c cluster) {
		f := &quietFleet{}
		f.beforeAct = func(conditions.Action) error {
			if !slices.Contains(c.Get("guarded").Finalizers, finalizer) {
				c.Error("an action has started without the finalizer")
			}
			return nil
		}
		c.Apply("guarded", "clusters: [a]")
		c.Check(c.step(c.newReconciler(f), "guarded"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[a\]$`)
	})

	c.run("an action that cannot start does not hold up the others", func(c cluster) {
		f := &quietFleet{}
		f.beforeAct = func(action conditions.Action) error {
			if action.Cluster == "a" {
				return errors.New("no route")
			}
			return nil
		}
		c.Apply("unlucky", "clusters: [a, b, c], remediationStrategy: {maxConcurrency: 3}")
		if err := c.step(c.newReconciler(f), "unlucky"); err == nil {
			c.Error("there is no error, so there would be no early retry")
		}
		c.Expect("the actions", fmt.Sprint(f.started), `^\[b c\]$`)
		c.AwaitEvent("unlucky", "Warning", "CannotStart", "on a: no route")
		c.Expect("the count in progress", fmt.Sprint(counted("unlucky", stateInProgress)), "^3$")
	})

	c.run("a stale cache does not give a cluster to two upgrades", func(c cluster) {
		c.Apply("early", "clusters: [a]")
		c.Apply("late", "clusters: [a]")
		f := &quietFleet{}
		r := c.newReconciler(f)
		cache := &staleCache{}
		c.Check(c.API.List(c.Context(), &cache.upgrades))
		r.cache = cache
		c.Check(c.step(r, "early"))
		c.Check(c.step(r, "late"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[a\]$`)
	})

	c.run("an action does not start for a deletion that the cache has missed", func(c cluster) {
		c.Apply("withdrawn", "clusters: [a]")
		f := &quietFleet{}
		r := c.newReconciler(f)
		c.Check(c.step(r, "withdrawn"))
		cache := &staleCache{}
		c.Check(c.API.List(c.Context(), &cache.upgrades))
		r.cache = cache
		c.Check(c.step(r, "withdrawn"))
		c.Expect("the actions while it is there", fmt.Sprint(f.started), `^\[a a\]$`)
		c.Delete("withdrawn")
		c.Check(c.step(r, "withdrawn"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[a a\]$`)
	})

	c.run("the finalizer stays while the hub still enforces", func(c cluster) {
		c.Apply("pending", "clusters: [a]")
		f := &quietFleet{cleanUpErr: hub.ErrPending}
		r := c.newReconciler(f)
		c.Check(c.step(r, "pending"))
		c.Delete("pending")
		c.Check(c.step(r, "pending"))
		if c.IsGone("pending") {
			c.Fatal("the upgrade has gone before its enforcement")
		}
		f.cleanUpErr = nil
		c.Check(c.step(r, "pending"))
		if !c.IsGone("pending") {
			c.Error("the upgrade is still there")
		}
	})

	c.run("an upgrade that waits is stepped again, although the fleet has no news", func(c cluster) {
		c.Apply("waiting", "clusters: [a], managedPolicies: [later]")
		request := ctrl.Request{NamespacedName: operatortest.KeyOf("waiting")}
		result, err := c.newReconciler(&quietFleet{}).Reconcile(c.Context(), request)
		c.Check(err)
		if result.RequeueAfter != time.Minute {
			c.Errorf("the next step is after %s, want a minute", result.RequeueAfter)
		}
	})

	c.run("downtime does not use up a batch's time", func(c cluster) {
		c.Apply("resumed", "clusters: [a, b]")
		c.Check(c.step(c.newReconciler(&quietFleet{}), "resumed"))
		// The first of two batches has two of the four hours.
		cgu := c.Get("resumed")
		cgu.Status.Rollout.StartedAt.Time = time.Now().Add(-3 * time.Hour)
		cgu.Status.Rollout.CurrentBatchStartedAt = cgu.Status.Rollout.StartedAt
		c.Check(c.API.Status().Update(c.Context(), cgu))
		f := &quietFleet{}
		c.Check(c.step(c.newReconciler(f), "resumed"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[a\]$`)
	})

	c.run("the fleet is told of an upgrade that has ended", func(c cluster) {
		f := &quietFleet{}
		c.Apply("ended", "clusters: [a], remediationStrategy: {maxConcurrency: 1, timeout: 0}")
		c.Check(c.step(c.newReconciler(f), "ended"))
		if len(f.cleaned) != 1 || !f.cleaned[0].Status.Ended() {
			c.Errorf("CleanUp got %+v, want the ended upgrade", f.cleaned)
		}
	})

	c.run("commands end when the finalizer was removed by hand", func(c cluster) {
		f := &quietFleet{}
		r := c.newReconciler(f)
		c.Apply("forced", "clusters: [a]")
		c.Check(c.step(r, "forced"))
		c.Kubectl("patch", "cgu", "forced", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
		c.Delete("forced")
		c.Check(c.step(r, "forced"))
		if len(f.cleaned) != 1 || f.cleaned[0].DeletionTimestamp == nil {
			c.Errorf("CleanUp got %+v, want the deleted upgrade", f.cleaned)
		}
	})

	for name, status := range map[string]string{"unknown": `{"version": 99}`, "damaged": `{"status": {"currentBatch": 9}}`} {
		c.run("enforcement ends under a status that is "+name, func(c cluster) {
			f := &standingFleet{}
			r := c.newReconciler(f)
			c.Apply(name, "clusters: [a]")
			c.Check(c.step(r, name))
			c.Kubectl("patch", "cgu", name, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
			if err := c.step(r, name); err == nil {
				c.Error("there is no error")
			}
			if len(f.cleaned) != 1 {
				c.Errorf("CleanUp was called %d times, want once", len(f.cleaned))
			}
		})
	}

	c.run("the finalizer comes back while a batch is open", func(c cluster) {
		f := &busyFleet{}
		r := c.newReconciler(f)
		c.Apply("replaced", "clusters: [a]")
		c.Check(c.step(r, "replaced"))
		c.Kubectl("patch", "cgu", "replaced", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
		c.Check(c.step(r, "replaced"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[a\]$`)
		c.Expect("the finalizers", fmt.Sprint(c.Get("replaced").Finalizers), finalizer)
	})

	c.run("a newer release's status is not written", func(c cluster) {
		c.Apply("newer", "clusters: [a]")
		c.Kubectl("patch", "cgu", "newer", "--subresource=status", "--type=merge", "-p", `{"status": {"version": 99}}`)
		cgu := c.Get("newer")
		before := cgu.ResourceVersion
		if err := c.newReconciler(&quietFleet{}).stall(c.Context(), cgu, conditions.ErrRefused); err == nil {
			c.Error("there is no error")
		}
		c.Expect("the resource version", c.Get("newer").ResourceVersion, "^"+before+"$")
	})

	c.run("each failure is an Event, however many routine ones came first", func(c cluster) {
		const failures = 100
		c.Apply("noisy", "clusters: [a]")
		cgu := c.Get("noisy")
		events := c.newReconciler(&quietFleet{}).events
		for i := range 3500 {
			events.publish(cgu, conditions.Event{Kind: conditions.EventCluster, State: conditions.Complete, Message: fmt.Sprint(i)})
		}
		for i := range failures {
			failure := conditions.Failure{Cluster: fmt.Sprint("c", i), Action: conditions.ActRemediate}
			events.publish(cgu, conditions.Event{Kind: conditions.EventFailure, Failure: failure})
		}
		c.Eventually("all failures are there", func() bool {
			var stored corev1.EventList
			c.Check(c.API.List(c.Context(), &stored, client.MatchingFields{"involvedObject.name": "noisy", "type": "Warning"}))
			return len(stored.Items) == failures
		})
	})

	store := editStore{api: c.API}

	c.run("edits are stored for any name of a cluster", func(c cluster) {
		want := map[string]conditions.Edit{
			"plain":     {RemoveClusterLabels: []string{"ring"}},
			"Not_Plain": {AddClusterAnnotations: map[string]string{"example.com/note": "two\nlines"}},
		}
		for name, edit := range want {
			c.Check(store.Save(c.Context(), name, conditions.Edit{AddClusterLabels: map[string]string{"ring": "replaced"}}))
			c.Check(store.Save(c.Context(), name, edit))
		}
		if diff := cmp.Diff(want, must(store.Load(c.Context()))); diff != "" {
			c.Errorf("the edits (-want +got):\n%s", diff)
		}
	})

	c.run("a newer release's edit is refused", func(c cluster) {
		c.Kubectl("patch", "clusteredit", "plain", "--type=merge", "-p", `{"version": 2}`)
		if _, err := store.Load(c.Context()); !errors.Is(err, conditions.ErrRefused) {
			c.Errorf("got %v, want ErrRefused", err)
		}
	})

	testLimitedCaches(c)
	testOtherFleets(c)
	c.run("in another program's manager, only the leader steps", testOnlyTheLeaderSteps)
}
