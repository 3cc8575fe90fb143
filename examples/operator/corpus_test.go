package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

const boundByRule = `
apiVersion: apps.open-cluster-management.io/v1
kind: PlacementRule
metadata: {name: everywhere, namespace: fleet}
spec: {clusterSelector: {}}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata: {name: everywhere, namespace: fleet}
placementRef: {apiGroup: apps.open-cluster-management.io, kind: PlacementRule, name: everywhere}
subjects: [{apiGroup: policy.open-cluster-management.io, kind: Policy, name: policy3-common-ptp-sub-policy}]
`

const manualSubscription = `
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: policy5-subscriptions, namespace: fleet}
spec:
  disabled: false
  remediationAction: inform
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata: {name: subscriptions}
        spec:
          object-templates:
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: ptp, namespace: ptp}
                spec: {installPlanApproval: Manual}
`

// addCorpusFleet makes the clusters and policies that the manifests name. The corpus has
// no policy's text, so these are our own.
func (c hubCluster) addCorpusFleet() {
	c.hub.AddClusters(map[string]string{"vendor": "auto-detect"}, "spoke1", "spoke2", "spoke5", "spoke6")
	c.hub.AddClusters(map[string]string{"upgrade": "yes"}, "spoke3")
	c.hub.AddClusters(map[string]string{"upgrade2": "true"}, "spoke4")
	for _, name := range []string{
		"policy0-common-config-policy", "policy1-common-cluster-version-policy",
		"policy2-common-pao-sub-policy", "policy4-common-sriov-sub-policy",
		"policy0-deporder-config-policy", "policy1-deporder-cluster-version-policy",
	} {
		c.hub.AddPolicy("fleet." + name)
	}
	c.hub.Apply(hubtest.PolicyManifest("fleet.policy3-common-ptp-sub-policy", "1"))
	c.hub.Apply(boundByRule)
	c.hub.Apply(manualSubscription)
	c.hub.Bind("fleet.policy5-subscriptions")
	c.Kubectl("annotate", "-n", "fleet", "policy/policy1-common-cluster-version-policy", "ran.openshift.io/soak-seconds=1")
	c.Kubectl("patch", "-n", "fleet", "policy/policy1-deporder-cluster-version-policy", "--type=merge", "-p", `{"spec": {"dependencies": [
		{"apiVersion": "policy.open-cluster-management.io/v1", "kind": "Policy", "name": "policy0-deporder-config-policy", "compliance": "Compliant"}]}}`)
}

// applyManifests applies files as they are.
func (c hubCluster) applyManifests(paths ...string) []v1alpha1.ClusterGroupUpgrade {
	c.Helper()
	var upgrades []v1alpha1.ClusterGroupUpgrade
	for _, path := range paths {
		cgu := readManifest(path)
		c.Kubectl("apply", "--validate=strict", "-f", path)
		upgrades = append(upgrades, cgu)
	}
	return upgrades
}

func readManifest(path string) v1alpha1.ClusterGroupUpgrade {
	var cgu v1alpha1.ClusterGroupUpgrade
	if err := yaml.UnmarshalStrict(must(os.ReadFile(path)), &cgu); err != nil {
		panic(err)
	}
	return cgu
}

func (c hubCluster) deleteAll(upgrades []v1alpha1.ClusterGroupUpgrade) {
	c.Helper()
	for _, cgu := range upgrades {
		c.Delete(cgu.Name)
		c.Eventually(cgu.Name+" has gone", func() bool {
			return c.IsGone(cgu.Name)
		})
	}
}

func (c hubCluster) expectRefusal(path, cause string) {
	c.run("refused "+filepath.Base(path), func(c hubCluster) {
		h := c.recordHistory()
		upgrades := c.applyManifests(path)
		defer c.deleteAll(upgrades)
		c.awaitHealth(upgrades[0].Name, status.FailedStatus)
		got := c.Get(upgrades[0].Name).Status
		c.Expect("the cause", meta.FindStatusCondition(got.Conditions, v1alpha1.Stalled).Message+got.Note, cause)
		c.expectEnforced(h)
	})
}

// expectRun takes upgrades from a fleet in breach to their end.
func (c hubCluster) expectRun(paths ...string) {
	c.run(filepath.Base(paths[0]), func(c hubCluster) {
		selected := map[string][]string{}
		var all []string
		for _, path := range paths {
			cgu := readManifest(path)
			clusters := cgu.Spec.Clusters
			if len(cgu.Spec.ClusterLabelSelectors) > 0 {
				clusters = append(clusters, "spoke3", "spoke4")
			}
			for _, policy := range cgu.Spec.ManagedPolicies {
				c.hub.Drift("fleet."+policy, clusters...)
				selected[policy] = append(selected[policy], clusters...)
			}
			all = append(all, clusters...)
		}
		c.Eventually("the clusters are in breach", func() bool {
			return !slices.Contains(c.verdicts(selected), hubtest.Compliant)
		})
		before := c.inventory()
		h := c.recordHistory()
		upgrades := c.applyManifests(paths...)
		defer c.deleteAll(upgrades)
		for _, cgu := range upgrades {
			c.Kubectl("patch", "cgu", cgu.Name, "--type=merge", "-p", `{"spec": {"enable": true}}`)
		}
		for _, cgu := range upgrades {
			c.awaitReason(cgu.Name, conditions.Succeeded, "Completed")
			c.awaitNoFinalizer(cgu.Name)
			c.expectWorkDone(cgu)
		}
		c.Expect("the verdicts", strings.Join(c.verdicts(selected), " "), "^(Compliant ?)+$")
		c.expectEnforced(h, all...)
		c.expectNothingLeft(before)
	})
}

func (c hubCluster) verdicts(clustersByPolicy map[string][]string) []string {
	var verdicts []string
	for policy, clusters := range clustersByPolicy {
		for _, name := range clusters {
			verdicts = append(verdicts, c.hub.Verdict(name, "fleet."+policy))
		}
	}
	return verdicts
}

// expectWorkDone looks for the commands' and the edits' effects, and takes them away for the next upgrade.
func (c hubCluster) expectWorkDone(cgu v1alpha1.ClusterGroupUpgrade) {
	c.Helper()
	for _, name := range cgu.Spec.Clusters {
		if cgu.Spec.PreCaching {
			c.Check(os.Remove(c.path("precached-" + name)))
		}
		if cgu.Spec.Backup {
			c.Check(os.Remove(c.path("saved-" + name)))
		}
		edit := cgu.Spec.Actions.AfterCompletion
		for key := range edit.AddClusterLabels {
			labels := c.Kubectl("get", "managedcluster", name, "-o", "jsonpath={.metadata.labels}")
			c.Expect("the labels of "+name, labels, `"`+key+`"`)
			for removed := range edit.DeleteClusterLabels {
				if strings.Contains(labels, removed) {
					c.Errorf("%s still has the label %s", name, removed)
				}
			}
			c.Kubectl("label", "managedcluster", name, key+"-")
		}
	}
}

func TestCorpusOnAHub(t *testing.T) {
	t.Parallel()
	folder := hubtest.Corpus(t, "conditions/manifests")
	c := startHub(t, hubtest.Options{})
	c.installOperator()
	c.addCorpusFleet()
	var runs [][]string
	var blocking []string
	operator := c.startOperator("without-commands")
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.yaml"))) {
		spec := readManifest(path).Spec
		switch {
		case len(spec.ManifestWorkTemplates) > 0:
			c.expectRefusal(path, "manifestWorkTemplates")
		case len(spec.ManagedPolicies) == 0:
			// TALM's sample has a name that no API server takes.
		case slices.Contains(spec.ManagedPolicies, "policy5-subscriptions"):
			c.expectRefusal(path, "InstallPlans")
		case strings.HasPrefix(filepath.Base(path), "blocking"):
			blocking = append(blocking, path)
		default:
			runs = append(runs, []string{path})
		}
		if spec.PreCaching && len(spec.ManagedPolicies) > 0 {
			c.expectRefusal(path, "no precache command")
		} else if spec.Backup {
			c.expectRefusal(path, "no backup command")
		}
	}
	c.run("a repeated refusal is counted", func(c hubCluster) {
		for _, backup := range []string{"true", "false", "true"} {
			c.Apply("again", "clusters: [spoke1], enable: false, backup: "+backup)
			c.Eventually("the operator has seen the edit", func() bool {
				cgu := c.Get("again")
				return cgu.Status.ObservedGeneration == cgu.Generation
			})
		}
		c.Eventually("its Event has the count 2", func() bool {
			return c.Kubectl("get", "events", "--field-selector=involvedObject.name=again,reason=CannotStep", "-o", "jsonpath={.items[*].count}") == "2"
		})
		c.Delete("again")
	})
	c.stopOperator(operator)

	c.startOperator("with-commands", "--precache=touch precached-$CLUSTER", "--backup=touch saved-$CLUSTER")
	if len(runs) != 14 || len(blocking) != 3 {
		t.Errorf("there are %d and %d manifests to run, want 14 and 3", len(runs), len(blocking))
	}
	for _, paths := range append(runs, blocking) {
		c.expectRun(paths...)
	}
	c.expectGoodConduct()
	c.expectEveryRightUsed("config/hub/access.yaml")
}

func (c cluster) expectEveryRightUsed(path string) {
	c.Helper()
	used := sets.New[string]()
	for _, r := range c.Server.Requests(operatorUser) {
		resource := strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/")
		used.Insert(r.Verb + " " + resource)
	}
	granted := sets.New[string]()
	for document := range strings.SplitSeq(string(must(os.ReadFile(path))), "---\n") {
		var role rbacv1.Role
		c.Check(yaml.Unmarshal([]byte(document), &role))
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					granted.Insert(fmt.Sprint(verb, " ", resource))
				}
			}
		}
	}
	if unused := granted.Difference(used); len(unused) > 0 || len(granted) == 0 {
		c.Errorf("of %d rights, these were never used: %q", len(granted), sets.List(unused))
	}
}
