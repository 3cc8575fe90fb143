package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

const inPairs = "clusters: [a, b, c, d, e], remediationStrategy: {maxConcurrency: 2}"

// startAndHang starts an upgrade of a to e, and returns when a is done and b hangs.
func (c hubCluster) startAndHang(name string) {
	c.Helper()
	c.drift("p", "a", "b", "c", "d", "e")
	c.hub.Hang("b")
	c.Cleanup(func() { c.hub.Release("b") })
	c.Apply(name, inPairs)
	c.hub.AwaitVerdict("fleet.p", hubtest.Compliant, "a")
	c.awaitEnforced("b")
}

func (c hubCluster) awaitGone(name string) {
	c.Helper()
	c.Eventually(name+" has gone", func() bool {
		return c.IsGone(name)
	})
}

func (c hubCluster) awaitCounts(address, name string, want map[string]int) {
	c.Helper()
	c.Eventually(fmt.Sprint("the metrics of ", name, " are ", want), func() bool {
		text := c.scrape(address)
		for _, state := range []string{"waiting", "in_progress", "complete", "timed_out", "failed", "left_out"} {
			line := fmt.Sprintf("daytwo_upgrade_clusters{state=%q,upgrade=%q,upgrade_namespace=\"default\"} %d\n", state, name, want[state])
			if !strings.Contains(text, line) {
				return false
			}
		}
		return true
	})
}

func TestOnAHub(t *testing.T) {
	t.Parallel()
	c := startHub(t, hubtest.Options{NoPlacementRule: true})
	c.installOperator()
	c.hub.AddClusters(nil, "a", "b", "c", "d", "e", "bystander")
	c.hub.AddPolicy("fleet.p")
	before := c.inventory()

	c.run("upgrades that wait make no request, and are counted", func(c hubCluster) {
		address := freeAddress()
		defer c.stopOperator(c.startOperator("idle", "--metrics-address="+address))
		h := c.recordHistory()
		c.startAndHang("hanging")
		c.Apply("disabled", "clusters: [e], enable: false")
		c.Apply("blocked", "clusters: [e], blockingCRs: [{name: disabled}]")
		c.Apply("refused", "clusters: [e], backup: true")
		c.awaitReason("refused", v1alpha1.Stalled, "Refused")
		c.awaitCounts(address, "hanging", map[string]int{"complete": 1, "in_progress": 1, "waiting": 3})
		c.Expect("the metrics", c.scrape(address), `controller_runtime_reconcile_total\{controller="clustergroupupgrade"`)
		c.expectNoRequests(func() {
			// Each change on the hub has the operator step all four.
			for i := range 6 {
				c.Kubectl("label", "--overwrite", "managedcluster", "bystander", fmt.Sprint("poke=", i))
				time.Sleep(time.Second)
			}
		})

		c.Apply("hanging", "clusters: [a, b, c, d, e], remediationStrategy: {maxConcurrency: 2, timeout: 0}")
		c.awaitReason("hanging", conditions.Succeeded, "TimedOut")
		c.awaitCounts(address, "hanging", map[string]int{"complete": 1, "timed_out": 1, "waiting": 3})
		c.awaitNoFinalizer("hanging")
		c.expectEnforced(h, "a", "b")
		c.expectNothingLeft(before)
		c.Kubectl("delete", "cgu", "--all")
		c.Eventually("the counts have gone", func() bool {
			return !strings.Contains(c.scrape(address), "daytwo_upgrade_clusters")
		})
	})

	c.run("an upgrade that is refused in mid-batch enforces nothing until it is mended", func(c hubCluster) {
		defer c.stopOperator(c.startOperator("refusing"))
		h := c.recordHistory()
		c.startAndHang("edited")
		c.Apply("edited", inPairs+", backup: true")
		c.awaitReason("edited", v1alpha1.Stalled, "Refused")
		c.awaitEnforced()
		c.Apply("edited", inPairs)
		c.awaitEnforced("b")
		c.hub.Release("b")
		c.awaitReason("edited", conditions.Succeeded, "Completed")
		c.awaitNoFinalizer("edited")
		c.expectEnforced(h, "a", "b", "c", "d", "e")
		c.expectNothingLeft(before)
	})

	c.run("the leader is killed in mid-batch", func(c hubCluster) {
		h := c.recordHistory()
		leader := c.startOperator("leader")
		c.startAndHang("long")
		defer c.stopOperator(c.startOperator("standby"))
		c.Check(leader.Process.Kill())
		_ = leader.Wait() // It reports the kill.
		c.hub.Release("b")
		c.awaitReason("long", conditions.Succeeded, "Completed")
		c.awaitNoFinalizer("long")
		c.expectEnforced(h, "a", "b", "c", "d", "e")
		c.expectNothingLeft(before)
	})

	c.run("the leader is killed as each cluster is enforced", func(c hubCluster) {
		c.drift("p", "a", "b", "c", "d", "e")
		h := c.recordHistory()
		c.Apply("battered", inPairs)
		for _, name := range []string{"a", "c", "e"} {
			operator := c.startOperator("before-" + name)
			c.Eventually(name+" has been enforced", func() bool {
				ever, _ := h.replay()
				return ever.Has(name)
			})
			c.crash(operator)
		}
		defer c.stopOperator(c.startOperator("survivor"))
		c.awaitReason("battered", conditions.Succeeded, "Completed")
		c.awaitNoFinalizer("battered")
		c.expectEnforced(h, "a", "b", "c", "d", "e")
		c.expectNothingLeft(before)
	})

	c.run("an upgrade is deleted in mid-batch, while no operator runs", func(c hubCluster) {
		h := c.recordHistory()
		operator := c.startOperator("before-deletion")
		c.startAndHang("deleted")
		c.crash(operator)
		c.Delete("deleted")
		defer c.stopOperator(c.startOperator("after-deletion"))
		c.awaitGone("deleted")
		c.expectNothingLeft(before)
		c.expectEnforced(h, "a", "b")
	})

	c.run("an upgrade vanishes while no operator runs", func(c hubCluster) {
		operator := c.startOperator("before-vanishing")
		c.startAndHang("vanished")
		c.crash(operator)
		c.Kubectl("patch", "cgu", "vanished", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
		c.Kubectl("delete", "cgu", "--all")
		defer c.stopOperator(c.startOperator("after-vanishing"))
		c.Eventually("its objects are swept", func() bool {
			return len(c.inventory()) == len(before)
		})
		c.expectNothingLeft(before)
	})

	c.run("a new leader leaves a running upgrade's objects alone", func(c hubCluster) {
		operator := c.startOperator("first")
		c.startAndHang("kept")
		running := c.inventory()
		c.crash(operator)
		defer c.stopOperator(c.startOperator("second"))
		c.Apply("probe", "clusters: [e], enable: false")
		c.awaitReason("probe", conditions.Progressing, "NotEnabled")
		c.awaitQuiet()
		if after := c.inventory(); !slices.Equal(running, after) {
			c.Errorf("the objects were\n%s\nand are\n%s", running, after)
		}
	})

	c.expectGoodConduct()
}
