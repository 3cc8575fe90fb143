package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

const talmsUpgrades = `
apiVersion: ran.openshift.io/v1alpha1
kind: ClusterGroupUpgrade
metadata: {name: running, namespace: default, finalizers: [example.com/other, ran.openshift.io/cleanup-finalizer]}
spec: {clusters: [a, b, c], managedPolicies: [p], remediationStrategy: {maxConcurrency: 1}}
---
apiVersion: ran.openshift.io/v1alpha1
kind: ClusterGroupUpgrade
metadata: {name: ended, namespace: default, finalizers: [ran.openshift.io/cleanup-finalizer]}
spec: {clusters: [d], managedPolicies: [p], remediationStrategy: {maxConcurrency: 1}}
`

const talmsLeftovers = `
apiVersion: apps.open-cluster-management.io/v1
kind: PlacementRule
metadata:
  name: running-p-placement
  namespace: fleet
  labels: {openshift-cluster-group-upgrades/clusterGroupUpgrade: running}
spec: {clusters: [{name: a}, {name: b}]}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: running-p-placement
  namespace: fleet
  labels: {openshift-cluster-group-upgrades/clusterGroupUpgrade: running}
subFilter: restricted
bindingOverrides: {remediationAction: enforce}
placementRef: {apiGroup: apps.open-cluster-management.io, kind: PlacementRule, name: running-p-placement}
subjects: [{apiGroup: policy.open-cluster-management.io, kind: Policy, name: p}]
`

const talmsRunningStatus = `{"status": {
	"conditions": [
		{"type": "ClustersSelected", "status": "True", "reason": "ClusterSelectionCompleted", "message": "", "lastTransitionTime": %[1]q},
		{"type": "Validated", "status": "True", "reason": "ValidationCompleted", "message": "", "lastTransitionTime": %[1]q},
		{"type": "Progressing", "status": "True", "reason": "InProgress", "message": "", "lastTransitionTime": %[1]q}],
	"computedMaxConcurrency": 1,
	"managedPoliciesForUpgrade": [{"name": "p", "namespace": "fleet"}],
	"placementBindings": ["running-p-placement"],
	"remediationPlan": [["a"], ["b"], ["c"]],
	"clusters": [{"name": "a", "state": "complete"}],
	"status": {"startedAt": %[1]q, "currentBatch": 2, "currentBatchStartedAt": %[1]q,
		"currentBatchRemediationProgress": {"b": {"state": "InProgress", "policyIndex": 0}}}}}`

const talmsEndedStatus = `{"status": {
	"conditions": [{"type": "Succeeded", "status": "False", "reason": "TimedOut", "message": "", "lastTransitionTime": %[1]q}],
	"remediationPlan": [["d"]],
	"clusters": [{"name": "d", "state": "timedout"}],
	"status": {"startedAt": %[1]q, "completedAt": %[1]q}}}`

// The hub has only PlacementRule, which TALM's releases use.
func TestMovingOverFromTALM(t *testing.T) {
	t.Parallel()
	crd := hubtest.Corpus(t, "conditions/crd.yaml")
	c := startHub(t, hubtest.Options{NoPlacement: true})
	c.Install(crd)
	c.hub.AddClusters(nil, "a", "b", "c", "d")
	c.hub.AddPolicy("fleet.p")
	before := c.inventory()

	c.hub.Hang("b")
	c.hub.Apply(talmsUpgrades)
	c.hub.Apply(talmsLeftovers)
	c.hub.Apply(hubtest.PolicyManifest("fleet.running-p-copy", "1"))
	c.Kubectl("label", "-n", "fleet", "policy/running-p-copy", "openshift-cluster-group-upgrades/clusterGroupUpgrade=running")
	now := time.Now().UTC().Format(time.RFC3339)
	c.Kubectl("patch", "cgu", "running", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(talmsRunningStatus, now))
	c.Kubectl("patch", "cgu", "ended", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(talmsEndedStatus, now))
	c.hub.AwaitVerdict("fleet.p", hubtest.Compliant, "a")
	c.awaitEnforced("a", "b")

	docs := string(must(os.ReadFile("../../docs/engines.md")))
	_, section, _ := strings.Cut(docs, "### Moving over from TALM")
	_, script, _ := strings.Cut(section, "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Server.Dir, "KUBECONFIG=" + c.path("admin")}
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("the steps: %v\n%s", err, out)
	}
	c.expectNothingLeft(before)
	c.Expect("the finalizers", fmt.Sprint(c.Get("running").Finalizers, c.Get("ended").Finalizers), `^\[example.com/other\] \[\]$`)

	h := c.recordHistory()
	// The history begins with this version of the upgrade.
	c.Kubectl("annotate", "cgu", "running", "moved=yes")
	c.hub.Release("b")
	c.startOperator("operator", "--talm")
	c.awaitSuccess("running")
	c.Eventually("only the other finalizer is left", func() bool {
		return len(c.Get("running").Finalizers) == 1
	})
	c.hub.AwaitVerdict("fleet.p", hubtest.Compliant, "a", "b", "c")
	c.expectEnforced(h, "b", "c")
	c.expectNothingLeft(before)
	c.awaitReason("ended", v1alpha1.Stalled, "TimedOut")
	if ended, _ := c.Get("ended").Status.Condition(conditions.Succeeded); ended.Reason != "TimedOut" {
		t.Errorf("the upgrade that had timed out now says %+v", ended)
	}
	c.Delete("ended")
	c.awaitGone("ended")
	c.expectGoodConduct()
}
