package controller

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// cacheOf gives a cache that holds only these upgrades, as they are now.
func (c cluster) cacheOf(names ...string) *staleCache {
	cache := &staleCache{}
	for _, name := range names {
		cache.upgrades.Items = append(cache.upgrades.Items, *c.Get(name))
	}
	return cache
}

// testLimitedCaches has the caches that another program's manager may have.
func testLimitedCaches(c cluster) {
	c.run("an upgrade that leaves the cache at work goes on and keeps its cluster", func(c cluster) {
		c.Apply("relabelled", "clusters: [a]")
		c.Apply("rival", "clusters: [a]")
		f := &quietFleet{}
		r := c.newReconciler(f)
		c.Check(c.step(r, "relabelled"))
		r.cache = c.cacheOf("rival")
		c.Check(c.step(r, "rival"))
		c.Expect("the actions after the rival's step", fmt.Sprint(f.started), `^\[a\]$`)
		c.Check(c.step(r, "relabelled"))
		c.Expect("the actions after its own step", fmt.Sprint(f.started), `^\[a a\]$`)
	})

	c.run("an upgrade that leaves the cache before its work does not start", func(c cluster) {
		c.Apply("moved", "clusters: [a], enable: false")
		f := &quietFleet{}
		r := c.newReconciler(f)
		c.Check(c.step(r, "moved"))
		r.cache = c.cacheOf()
		c.Apply("moved", "clusters: [a], enable: true")
		c.Check(c.step(r, "moved"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[\]$`)
	})

	c.run("a cache without statuses does not give a cluster to two upgrades", func(c cluster) {
		c.Apply("first", "clusters: [a]")
		c.Apply("second", "clusters: [a]")
		c.Check(c.step(c.newReconciler(&quietFleet{}), "first"))
		cache := c.cacheOf("first", "second")
		cache.upgrades.Items[0].Status = v1alpha1.UpgradeStatus{}
		f := &quietFleet{}
		restarted := c.newReconciler(f)
		restarted.cache = cache
		c.Check(c.step(restarted, "second"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[\]$`)
	})
}

// An amendedFleet adds to each observation.
type amendedFleet struct {
	quietFleet
	amend func(*conditions.Observation)
}

func (f *amendedFleet) Observe(ctx context.Context, u conditions.Upgrade) (conditions.Observation, error) {
	seen, err := f.quietFleet.Observe(ctx, u)
	f.amend(&seen)
	return seen, err
}

// testOtherFleets has fleets that are unlike the operator's two.
func testOtherFleets(c cluster) {
	c.run("the finalizer stays for a job that an earlier leader started", func(c cluster) {
		f := &busyFleet{}
		c.Apply("inherited", "clusters: [a]")
		c.Check(c.step(c.newReconciler(f), "inherited"))
		c.Apply("inherited", "clusters: [a], remediationStrategy: {maxConcurrency: 1, timeout: 0}")
		restarted := c.newReconciler(f)
		c.Check(c.step(restarted, "inherited"))
		if !c.Get("inherited").Status.Ended() {
			c.Fatal("the upgrade has not timed out")
		}
		c.Expect("the finalizers while the job runs", fmt.Sprint(c.Get("inherited").Finalizers), finalizer)
		f.keys = []string{"default/another/uid/remediate/b/p"}
		c.Check(c.step(restarted, "inherited"))
		c.Expect("the finalizers after the job", fmt.Sprint(c.Get("inherited").Finalizers), `^\[\]$`)
	})

	c.run("an upgrade is stalled while the fleet refuses its action", func(c cluster) {
		f := &quietFleet{}
		attempts := 0
		f.beforeAct = func(conditions.Action) error {
			attempts++
			return fmt.Errorf("%w: attempt %d", conditions.ErrRefused, attempts)
		}
		c.Apply("unwanted", "clusters: [a]")
		r := c.newReconciler(f)
		for range 3 {
			if err := c.step(r, "unwanted"); err == nil {
				c.Error("there is no error")
			}
		}
		condition := healthOf(c.Get("unwanted").Status)
		c.Expect("the health", condition.Type+" "+condition.Message, "^Stalled remediate p on a: refused: attempt 1$")
		f.beforeAct = nil
		c.Check(c.step(r, "unwanted"))
		c.Check(c.step(r, "unwanted"))
		c.Expect("the health once it is mended", healthOf(c.Get("unwanted").Status).Type, v1alpha1.Reconciling)
	})

	c.run("a standing fleet without Sweep enforces nothing", func(c cluster) {
		c.Apply("wrapped", "clusters: [a]")
		c.Check(c.step(c.newReconciler(&standingFleet{}), "wrapped"))
		f := &amendedFleet{}
		f.amend = func(seen *conditions.Observation) {
			seen.Standing = true
		}
		err := c.step(c.newReconciler(f), "wrapped")
		c.Expect("the error", fmt.Sprint(err), "needs a Sweep method")
		c.Expect("the actions", fmt.Sprint(f.started), `^\[\]$`)
		if len(f.cleaned) != 1 {
			c.Errorf("CleanUp was called %d times, want once", len(f.cleaned))
		}
	})

	c.run("an upgrade that only the fleet knows keeps its cluster", func(c cluster) {
		c.Apply("local", "clusters: [a]")
		c.Apply("remote", "clusters: [a]")
		c.Check(c.step(c.newReconciler(&quietFleet{}), "remote"))
		f := &amendedFleet{}
		f.amend = func(seen *conditions.Observation) {
			seen.Upgrades = []conditions.Upgrade{upgradeOf(c.Get("remote"))}
		}
		r := c.newReconciler(f)
		r.cache = c.cacheOf("local")
		c.Check(c.step(r, "local"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[\]$`)
	})

	c.run("downtime does not use up a batch's time, if the fleet outlives its manager", func(c cluster) {
		c.Apply("outlived", "clusters: [a, b]")
		c.Check(c.step(c.newReconciler(&quietFleet{}), "outlived"))
		// The first of two batches has two of the four hours.
		start := time.Now().Add(-3 * time.Hour)
		cgu := c.Get("outlived")
		cgu.Status.Rollout.StartedAt.Time = start
		cgu.Status.Rollout.CurrentBatchStartedAt = cgu.Status.Rollout.StartedAt
		c.Check(c.API.Status().Update(c.Context(), cgu))
		f := &amendedFleet{}
		f.amend = func(seen *conditions.Observation) {
			seen.WatchedSince = start
		}
		c.Check(c.step(c.newReconciler(f), "outlived"))
		c.Expect("the actions", fmt.Sprint(f.started), `^\[a\]$`)
	})
}

// A closedFleet has closed its channel. After 100 calls it gives none, so that a loop on it ends.
type closedFleet struct {
	quietFleet
	calls atomic.Int32
}

func (f *closedFleet) Changed() <-chan struct{} {
	if f.calls.Add(1) > 100 {
		return nil
	}
	closed := make(chan struct{})
	close(closed)
	return closed
}

func TestReconcilerLeavesAClosedChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &closedFleet{}
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[ctrl.Request]())
		defer queue.ShutDown()
		r := newReconciler(nil, &staleCache{}, nil, f, Options{})
		if err := r.followFleet(t.Context(), queue); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if calls := f.calls.Load(); calls != 1 {
			t.Errorf("the closed channel was read %d times, want once", calls)
		}
	})
}
