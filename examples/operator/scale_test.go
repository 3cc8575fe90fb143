package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
)

const fleetSize = 3500

var peakResident = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMemory is the most that a running process has had resident, in MiB.
func peakMemory(process *exec.Cmd) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid)))
	return must(strconv.Atoi(string(peakResident.FindSubmatch(status)[1]))) / 1024
}

// awaitPatiently is for the work of a whole fleet, which can take more than a minute.
func (c cluster) awaitPatiently(what string, holds func() bool) {
	c.Helper()
	deadline := time.Now().Add(8 * time.Minute)
	for !holds() {
		if time.Now().After(deadline) {
			c.Fatal("never: ", what)
		}
		time.Sleep(time.Second)
	}
}

// measureUpgrade counts the requests of an upgrade, from its creation until nothing of it is left.
func (c hubCluster) measureUpgrade(name, spec string, enforced []string) int {
	c.Helper()
	c.awaitQuiet()
	objects := c.inventory()
	h := c.recordHistory()
	before := len(c.requests())
	began := time.Now()
	c.Apply(name, spec)
	c.awaitPatiently(name+" has ended", func() bool {
		return c.Get(name).Status.Ended()
	})
	took := time.Since(began).Round(time.Second)
	c.awaitReason(name, conditions.Succeeded, "Completed")
	c.awaitNoFinalizer(name)
	c.awaitQuiet()
	c.expectEnforced(h, enforced...)
	c.expectNothingLeft(objects)
	requests := c.requests()[before:]
	byResource := map[string]int{}
	for _, r := range requests {
		byResource[r.Resource]++
	}
	c.Logf("%s: %d clusters took %s and %d requests: %v", name, len(enforced), took, len(requests), byResource)
	return len(requests)
}

// startAndPlan starts an operator, and waits until it has planned an idle upgrade of the whole fleet.
func (c hubCluster) startAndPlan(name string) *exec.Cmd {
	c.Helper()
	before := len(c.requests())
	c.Apply("idle-"+name, "allClusters: true, enable: false, remediationStrategy: {maxConcurrency: 100}")
	operator := c.startOperator(name)
	c.awaitReason("idle-"+name, conditions.Progressing, "NotEnabled")
	c.awaitQuiet()
	c.Logf("%s: the start took %d requests and %d MiB", name, len(c.requests())-before, peakMemory(operator))
	return operator
}

// grow adds clusters, and waits until each has reported on the policy p. The stand-ins take turns,
// since each would otherwise go over the whole fleet again for every few clusters.
func (c hubCluster) grow(names []string) {
	c.Helper()
	began := time.Now()
	stages := []*hubtest.Controller{c.hub.Placement, c.hub.Propagator, c.hub.RootStatus}
	for _, stage := range stages {
		stage.Pause()
	}
	c.hub.AddClusters(nil, names...)
	c.hub.Placement.Resume()
	c.Kubectl("wait", "--timeout=2m", "-n", "fleet", "placement/p-inform", "--for=jsonpath={.status.numberOfSelectedClusters}="+strconv.Itoa(fleetSize))
	c.hub.Propagator.Resume()
	c.awaitPatiently("every cluster has reported", func() bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			return c.hub.Verdict(name, "fleet.p") != hubtest.NonCompliant
		})
	})
	c.hub.RootStatus.Resume()
	c.Logf("adding %d clusters took %s", len(names), time.Since(began).Round(time.Second))
}

func TestThousandsOfClusters(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for -short")
	}
	t.Parallel()
	const (
		ring = 20
		spec = `clusterSelector: ["ring=0"], remediationStrategy: {maxConcurrency: 10}`
	)
	names := hubtest.Names(fleetSize)
	c := startHub(t, hubtest.Options{})
	c.installOperator()
	c.hub.AddClusters(map[string]string{"ring": "0"}, names[:ring]...)
	c.hub.AddPolicy("fleet.p")
	c.drift("p", names[:ring]...)
	operator := c.startAndPlan("small")
	small := c.measureUpgrade("among-20", spec, names[:ring])
	c.Delete("idle-small")
	c.stopOperator(operator)

	c.hub.Drift("fleet.p", names[:ring]...)
	c.grow(names[ring:])
	c.hub.AwaitVerdict("fleet.p", hubtest.NonCompliant, names...)
	operator = c.startAndPlan("large")
	if planned := len(c.Get("idle-large").Status.RemediationPlan); planned != 35 {
		t.Errorf("the idle upgrade has %d batches, want 35", planned)
	}
	c.expectNoRequests(func() {
		for i := range 5 {
			c.Kubectl("annotate", "--overwrite", "managedcluster", names[i], "poke=yes")
			time.Sleep(time.Second)
		}
	})
	c.Delete("idle-large")
	// How many verdicts one step takes in depends on timing, so the counts are not equal.
	if large := c.measureUpgrade("among-3500", spec, names[:ring]); large > 2*small {
		t.Errorf("the upgrade took %d requests in the large fleet, and %d in the small", large, small)
	}
	t.Logf("the operator's memory peaked at %d MiB", peakMemory(operator))
	c.expectGoodConduct()
}
