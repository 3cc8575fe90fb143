package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// The operator of commit 7e7b1d1 stored these upgrades, under the CRD and role in
// testdata/released. It was remediating b at the time. Never record them again.
func TestReleasedUpgradesGoOn(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.Install("testdata/released")
	var recorded []*unstructured.Unstructured
	c.Check(json.Unmarshal(must(os.ReadFile("testdata/upgrades-v1.json")), &recorded))
	for _, object := range recorded {
		stored := object.DeepCopy()
		c.Check(c.API.Create(c.Context(), stored))
		stored.Object["status"] = object.Object["status"]
		c.Check(c.API.Status().Update(c.Context(), stored))
	}
	c.write("fleet.yaml", "{policies: [p], clusters: [a, b, c, d, e, f, g, h, i]}")
	for _, name := range []string{"a", "e", "g"} {
		c.write("done-"+name+"-p", "")
	}
	before := c.Get("running").Status.Rollout
	c.startOperator("operator")

	c.run("under the old CRD it says what to do", func(c cluster) {
		c.Apply("new", "clusters: [i]")
		for _, name := range []string{"running", "new"} {
			c.AwaitEvent(name, "Warning", "CannotStep", "apply .*config/ again")
			c.awaitReason(name, v1alpha1.Stalled, "Refused")
		}
		c.Expect("the remediations", c.read("log"), "^$")
		if diff := cmp.Diff(before, c.Get("running").Status.Rollout); diff != "" {
			c.Errorf("the rollout (-want +got):\n%s", diff)
		}
	})

	c.Install("config")
	for name, want := range map[string]status.Status{
		"new":         status.CurrentStatus,
		"running":     status.CurrentStatus,
		"waiting":     status.CurrentStatus,
		"succeeded":   status.CurrentStatus,
		"timed-out":   status.FailedStatus,
		"partly-done": status.FailedStatus,
	} {
		c.run(name, func(c cluster) {
			c.Eventually("the operator has seen it under the new CRD", func() bool {
				return c.Get(name).Status.ObservedGeneration == 1
			})
			c.awaitHealth(name, want)
		})
	}
	c.Expect("the upgrade that was running", c.read("log-running"), "^b\nc\n$")
	c.Expect("those that had ended", c.read("log-succeeded")+c.read("log-timed-out")+c.read("log-partly-done"), "^$")
	c.awaitReason("timed-out", conditions.Succeeded, "TimedOut")
}
