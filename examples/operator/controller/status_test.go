package controller

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/conditionstest"
	"github.com/daytwo/daytwo/conditions/fleetfile"
	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// simulatedUpgrade takes all clusters at once. One fails its precache, and one its remediation.
func simulatedUpgrade(name string, clusters int) (*v1alpha1.ClusterGroupUpgrade, *conditionstest.Simulator) {
	file := fleetfile.File{Policies: []conditions.Policy{{Name: "p", Soak: time.Minute}}}
	cgu := &v1alpha1.ClusterGroupUpgrade{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"},
		Spec: conditions.Spec{
			ManagedPolicies:     []string{"p"},
			PreCaching:          true,
			Backup:              true,
			RemediationStrategy: conditions.Strategy{MaxConcurrency: clusters},
		},
	}
	for i := range clusters {
		clusterName := fmt.Sprintf("sno-%05d.ran.region-west.example", i)
		cgu.Spec.Clusters = append(cgu.Spec.Clusters, clusterName)
		file.Clusters = append(file.Clusters, fleetfile.Cluster{Name: clusterName, NonCompliant: []string{"p"}})
	}
	file.Clusters[0].Fail = []conditions.ActionKind{conditions.ActPrecache}
	file.Clusters[1].Fail = []conditions.ActionKind{conditions.ActRemediate}
	return cgu, conditionstest.NewSimulator(file)
}

// storeEachStatus puts each status of a simulated upgrade in the API server, and returns
// the largest object's size. The server must keep what kept leaves of a status.
func (c cluster) storeEachStatus(name string, clusters int, wording conditions.Wording, kept func(v1alpha1.UpgradeStatus) v1alpha1.UpgradeStatus) int {
	c.Helper()
	cgu, simulator := simulatedUpgrade(name, clusters)
	c.Check(c.API.Create(c.Context(), cgu))
	largest := 0
	for !cgu.Status.Ended() {
		upgrade := upgradeOf(cgu)
		seen := must(simulator.Observe(c.Context(), upgrade))
		decision := must(conditions.Step(upgrade, seen, simulator.Now(), conditions.Options{Wording: wording}))
		if decision.Changed {
			upgrade.Status = decision.Status
			sent := statusWith(cgu, decision.Status, health(upgrade, nil))
			cgu.Status = *sent.DeepCopy()
			c.Check(c.API.Status().Update(c.Context(), cgu))
			cgu = c.Get(name)
			// A stored time keeps only its seconds.
			var want v1alpha1.UpgradeStatus
			c.Check(json.Unmarshal(must(json.Marshal(kept(*sent.DeepCopy()))), &want))
			if !equality.Semantic.DeepEqual(want, cgu.Status) {
				c.Fatalf("the server has changed the status (-sent +stored):\n%.2000s", diff.Diff(want, cgu.Status))
			}
			largest = max(largest, len(must(json.Marshal(cgu))))
		}
		for _, action := range decision.Actions {
			c.Check(simulator.Act(c.Context(), action))
		}
		simulator.Advance(7 * time.Minute)
	}
	return largest
}

func TestStatusesAreAccepted(t *testing.T) {
	t.Parallel()
	c := startCluster(t)

	c.run("by our CRD", func(c cluster) {
		c.Install("../config")
		whole := func(status v1alpha1.UpgradeStatus) v1alpha1.UpgradeStatus { return status }
		c.Log("3,500 clusters take", c.storeEachStatus("large", 3500, conditions.WordingSpec, whole), "bytes")
	})

	c.run("by TALM's CRD", func(c cluster) {
		crd := hubtest.Corpus(c.T, "conditions/crd.yaml")
		c.Kubectl("delete", "--ignore-not-found", "crd/clustergroupupgrades.ran.openshift.io")
		c.Install(crd)
		c.storeEachStatus("ours", 3, conditions.WordingSpec, talmsFields)
		c.storeEachStatus("theirs", 3, conditions.WordingTALM, talmsFields)
	})
}

// talmsFields drops what TALM's CRD has no place for.
func talmsFields(status v1alpha1.UpgradeStatus) v1alpha1.UpgradeStatus {
	status.ObservedGeneration = 0
	status.Version = 0
	status.SelectionDigest = ""
	status.WorkDigest = ""
	status.Precaching.ActiveSince = nil
	status.Backup.ActiveSince = nil
	status.Failures = nil
	status.Note = ""
	status.Rollout.Recheck = nil
	status.Rollout.Proven = false
	for name, progress := range status.Rollout.CurrentBatchRemediationProgress {
		progress.Remediated = false
		progress.FirstFailedAt = nil
		progress.Failed = false
		status.Rollout.CurrentBatchRemediationProgress[name] = progress
	}
	return status
}
