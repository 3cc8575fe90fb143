package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

var upgradeResource = v1alpha1.GroupVersion.WithResource("clustergroupupgrades")

// A history is every version of the upgrades and of the clusters' copies of policies. They
// share one etcd, so their resource versions put them in their true order.
type history struct {
	mu      sync.Mutex
	changes []change
}

type change struct {
	revision int
	name     string
	// batch is an upgrade's open batch.
	batch     []string
	isUpgrade bool
	// cluster and enforced are a copy's.
	cluster  string
	enforced bool
}

func (c cluster) recordHistory() *history {
	h := &history{}
	for _, resource := range []schema.GroupVersionResource{upgradeResource, hubtest.Policies} {
		objects := c.Server.Client.Resource(resource)
		start := must(objects.List(c.Context(), metav1.ListOptions{Limit: 1})).GetResourceVersion()
		source := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return objects.Watch(ctx, o)
		}}
		watcher := must(watchtools.NewRetryWatcherWithContext(c.Context(), start, source))
		go func() {
			for event := range watcher.ResultChan() {
				h.add(event)
			}
		}()
	}
	return h
}

func (h *history) add(event watch.Event) {
	object, ok := event.Object.(*unstructured.Unstructured)
	if !ok {
		return
	}
	next := change{
		revision:  must(strconv.Atoi(object.GetResourceVersion())),
		name:      object.GetNamespace() + "/" + object.GetName(),
		isUpgrade: object.GetKind() == "ClusterGroupUpgrade",
		cluster:   object.GetLabels()["policy.open-cluster-management.io/cluster-name"],
	}
	switch {
	case event.Type == watch.Deleted:
	case next.isUpgrade:
		next.batch = openBatch(object)
	case next.cluster != "":
		action, _, _ := unstructured.NestedString(object.Object, "spec", "remediationAction")
		next.enforced = action == "enforce"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes = append(h.changes, next)
}

func openBatch(object *unstructured.Unstructured) []string {
	var cgu v1alpha1.ClusterGroupUpgrade
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &cgu); err != nil {
		panic(err)
	}
	rollout := cgu.Status.Rollout
	if cgu.Status.Ended() || rollout.CurrentBatchStartedAt == nil {
		return nil
	}
	return cgu.Status.RemediationPlan[rollout.CurrentBatch-1]
}

// replay gives the clusters that were ever enforced, and the first moment at which one of
// them was in no open batch.
func (h *history) replay() (sets.Set[string], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	slices.SortFunc(h.changes, func(a, b change) int { return cmp.Compare(a.revision, b.revision) })
	var breach error
	ever := sets.New[string]()
	batches := map[string][]string{}
	enforced := map[string]string{}
	for _, next := range h.changes {
		switch {
		case next.isUpgrade:
			batches[next.name] = next.batch
		case next.enforced:
			enforced[next.name] = next.cluster
			ever.Insert(next.cluster)
		default:
			delete(enforced, next.name)
		}
		open := sets.New[string]()
		for _, batch := range batches {
			open.Insert(batch...)
		}
		for name, clusterName := range enforced {
			if breach == nil && !open.Has(clusterName) {
				breach = fmt.Errorf("at revision %d, %s says enforce, and the open batches are %v", next.revision, name, batches)
			}
		}
	}
	return ever, breach
}

// expectEnforced holds the history to the open batches, and to the clusters that needed work.
func (c cluster) expectEnforced(h *history, want ...string) {
	c.Helper()
	c.Eventually(fmt.Sprintf("the history shows that %.200s were enforced", fmt.Sprint(want)), func() bool {
		ever, err := h.replay()
		return err != nil || ever.HasAll(want...)
	})
	// The two watches can lag each other, so only a breach that stays is one.
	var err error
	var ever sets.Set[string]
	for range 5 {
		ever, err = h.replay()
		if err == nil {
			break
		}
		time.Sleep(200 * time.Millisecond)
	}
	c.Check(err)
	if others := ever.Delete(want...); len(others) > 0 {
		c.Errorf("%v were enforced too", sets.List(others))
	}
}
