package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/daytwo/daytwo/conditions"
)

var statusWrites = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="clustergroupupgrades".*verb="PUT".*`)

func (c cluster) countStatusWrites() string {
	metrics := c.Kubectl("get", "--raw", "/metrics")
	return fmt.Sprint(statusWrites.FindAllString(metrics, -1))
}

// isRunning reports whether the cluster's latest remediation is still a process.
func (c cluster) isRunning(clusterName string) bool {
	pid := must(strconv.Atoi(strings.TrimSpace(c.read("pid-" + clusterName))))
	return syscall.Kill(pid, 0) == nil
}

func (c cluster) awaitNoFinalizer(name string) {
	c.Helper()
	c.Eventually(name+" has no finalizer", func() bool {
		return len(c.Get(name).Finalizers) == 0
	})
}

func TestUpgrades(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.Install("config")
	c.write("fleet.yaml", "{policies: [p, q], clusters: [a, b, c, d, e, f, g, h, i]}")
	c.startOperator("operator")

	c.run("an idle upgrade is not written", func(c cluster) {
		c.Apply("second", "clusters: [c], blockingCRs: [{name: first}]")
		c.Apply("first", "clusters: [a, b], enable: false")
		c.awaitReason("first", conditions.Progressing, "NotEnabled")
		c.awaitReason("second", conditions.Progressing, "IncompleteBlockingCR")
		time.Sleep(time.Second)
		before := c.countStatusWrites()
		// Each annotation makes the operator look at both again.
		for i := range 3 {
			c.Kubectl("annotate", "--overwrite", "cgu", "--all", fmt.Sprint("poke=", i))
			time.Sleep(400 * time.Millisecond)
		}
		c.Expect("the writes are counted", before, "subresource=.status")
		c.Expect("the writes", c.countStatusWrites(), "^"+regexp.QuoteMeta(before)+"$")
	})

	c.run("a blocker goes first", func(c cluster) {
		c.Apply("first", "clusters: [a, b]")
		c.awaitSuccess("second")
		c.Expect("the order", c.read("log"), "^a\nb\nc\n$")
		c.Expect("the columns", c.Kubectl("get", "cgu", "first"), `STAGE +STATE +BATCH +AGE +DETAILS\nfirst +Succeeded +Completed`)
		c.AwaitEvent("first", "Normal", "BatchOpened", "2")
		c.AwaitEvent("first", "Normal", conditions.Succeeded, "")
	})

	c.run("a failure's cause is an Event", func(c cluster) {
		c.write("fail-d", "")
		c.Apply("failing", "clusters: [d]")
		c.AwaitEvent("failing", "Warning", "CommandFailed", `\bp on d\b.*exit 3.*disk is 100% full`)
	})

	c.run("the spec stays as it was written", func(c cluster) {
		// Go would leave out the empty list and the false.
		c.Apply("untouched", "clusters: [e], backup: false, clusterSelector: [], enable: false")
		c.awaitReason("untouched", conditions.Progressing, "NotEnabled")
		want := c.GetRaw("untouched").Object["spec"].(map[string]any)
		want["enable"] = true
		c.Kubectl("patch", "cgu", "untouched", "--type=merge", "-p", `{"spec": {"enable": true}}`)
		c.awaitSuccess("untouched")
		c.awaitNoFinalizer("untouched")
		if diff := cmp.Diff(want, c.GetRaw("untouched").Object["spec"]); diff != "" {
			c.Errorf("the spec (-want +got):\n%s", diff)
		}
	})

	c.run("deleting an upgrade ends its commands first", func(c cluster) {
		c.hold("f")
		c.Apply("deleted", "clusters: [f]")
		c.awaitRemediation("f")
		c.Delete("deleted")
		c.Eventually("the upgrade has gone", func() bool {
			return c.IsGone("deleted")
		})
		if c.isRunning("f") {
			c.Error("the upgrade has gone, and its remediation still runs")
		}
	})

	c.run("an upgrade that has timed out keeps its finalizer while a command runs", func(c cluster) {
		c.hold("g")
		c.Apply("straggler", "clusters: [g]")
		c.awaitRemediation("g")
		c.Apply("straggler", "clusters: [g], remediationStrategy: {maxConcurrency: 1, timeout: 0}")
		c.awaitReason("straggler", conditions.Succeeded, "TimedOut")
		time.Sleep(time.Second)
		c.Expect("the finalizers", fmt.Sprint(c.Get("straggler").Finalizers), "ran.openshift.io/daytwo-commands")
		c.release("g")
		c.awaitNoFinalizer("straggler")
	})

	c.run("two upgrades take turns on a cluster", func(c cluster) {
		c.hold("h")
		c.Apply("with-p", "clusters: [h]")
		c.Apply("with-q", "clusters: [h], managedPolicies: [q]")
		c.awaitRemediation("h")
		c.Apply("elsewhere", "clusters: [i]")
		c.awaitSuccess("elsewhere")
		time.Sleep(time.Second)
		c.Expect("the remediations at once", c.read("log-with-p")+c.read("log-with-q"), "^h\n$")
		c.release("h")
		c.awaitSuccess("with-p")
		c.awaitSuccess("with-q")
		c.Expect("the remediations in all", c.read("log-with-p")+c.read("log-with-q"), "^h\nh\n$")
	})

	if strings.Contains(c.read("operator.log"), "forbidden") {
		t.Error("the operator lacks a right")
	}
}

func TestRestarts(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.Install("config")
	c.write("fleet.yaml", `
policies: [p, q]
clusters:
  - a
  - b
  - c
  - {name: d, labels: {ring: "1"}}
  - {name: e, labels: {ring: "1"}}
`)

	c.run("label edits outlive a restart", func(c cluster) {
		operator := c.startOperator("before")
		c.Apply("label-out", "clusters: [d], actions: {afterCompletion: {removeClusterLabels: [ring]}}")
		c.awaitSuccess("label-out")
		c.stopOperator(operator)

		operator = c.startOperator("after")
		c.Apply("ring", `clusterSelector: ["ring=1"], managedPolicies: [q]`)
		c.awaitSuccess("ring")
		c.Expect("the clusters that were upgraded", c.read("log-ring"), "^e\n$")
		c.awaitNoFinalizer("ring")
		c.stopOperator(operator)
	})

	c.run("an ended upgrade can be deleted without the operator", func(c cluster) {
		c.Delete("ring")
		if !c.IsGone("ring") {
			c.Error("the upgrade is still there")
		}
	})

	c.run("the other replica takes over", func(c cluster) {
		replicas := map[string]*exec.Cmd{}
		for _, name := range []string{"one", "two"} {
			replicas[name] = c.startOperator(name)
		}
		c.hold("b")
		c.Apply("long", "clusters: [a, b, c]")
		c.awaitRemediation("b")
		started := c.Get("long").Status.Rollout.StartedAt
		leader, found := replicas[strings.TrimSpace(c.read("leader"))]
		if !found {
			c.Fatal("no replica has run the remediation")
		}
		c.Check(leader.Process.Kill())
		_ = leader.Wait() // It reports the kill.
		c.release("b")
		c.awaitHealth("long", status.CurrentStatus)
		if got := c.Get("long").Status.Rollout.StartedAt; !got.Equal(started) {
			c.Errorf("the upgrade started at %v, and now says %v", started, got)
		}
		c.Expect("the remediations", c.read("log-long"), "^a\nb\nb\nc\n$")
		c.Expect("the clusters", c.Kubectl("get", "cgu", "long", "-o", "jsonpath={.status.clusters[*].name}"), "^a b c$")
	})
}
