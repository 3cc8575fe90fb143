package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/conditionstest"
	"github.com/daytwo/daytwo/conditions/fleetfile"
)

const crd = "crd/clustergroupupgrades.ran.openshift.io"

func (c cluster) install(manifests string) {
	c.kubectl("", "apply", "-f", manifests)
	c.eventually("the CRD is served", func() bool { _, err := c.try("", "get", "clustergroupupgrades"); return err == nil })
}

func (c cluster) apply(name, spec string) {
	c.kubectl(fmt.Sprintf("---\n{apiVersion: ran.openshift.io/v1alpha1, kind: ClusterGroupUpgrade, metadata: {name: %s}, spec: {managedPolicies: [p], remediationStrategy: {maxConcurrency: 1}, %s}}", name, spec), "apply", "-f", "-")
}

func TestTheOperator(t *testing.T) {
	c := startCluster(t)
	c.install("config")
	c.login("operator", c.kubectl("", "create", "token", "operator", "-n", "daytwo"))
	c.write("fleet.yaml", "{policies: [p], clusters: [a, b, c, d, e, f, g]}")
	replicas := map[string]*exec.Cmd{}
	for _, name := range []string{"one", "two"} {
		// Only the first remediation of e hangs, for as long as its replica lives.
		cmd := exec.Command(must(os.Executable()), "--kubeconfig=operator", "--leader-namespace=daytwo", "--fleet=fleet.yaml", "--interval=100ms", "--check=test -e done-$CLUSTER",
			"--remediate=echo $CLUSTER >>log; if [ $CLUSTER = e -a ! -e leader ]; then echo "+name+" >leader; while kill -0 $PPID; do sleep 0.1; done; else touch done-$CLUSTER; fi")
		cmd.Env = []string{"RUN_OPERATOR=1"}
		replicas[name] = c.spawn(name, cmd)
	}
	wait := func(name, condition string) { c.kubectl("", "wait", "--timeout=2m", "--for="+condition, "cgu/"+name) }
	expect := func(what, got, want string) {
		if t.Helper(); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: %q does not match %s", what, got, want)
		}
	}

	c.apply("second", "clusters: [c], blockingCRs: [{name: first}]")
	c.apply("first", "clusters: [a, b], enable: false")
	// Until the checks are in there are only two conditions, and to kubectl a missing third is an error.
	for name, reason := range map[string]string{"first": "NotEnabled", "second": "IncompleteBlockingCR"} {
		c.eventually(name+" is "+reason, func() bool {
			got, _ := c.try("", "get", "cgu", name, "-o", "jsonpath={.status.conditions[2].reason}")
			return got == reason
		})
	}

	// Each annotation makes the operator look at both again.
	writes := func() string {
		return fmt.Sprint(regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="clustergroupupgrades".*verb="PUT".*`).FindAllString(c.kubectl("", "get", "--raw", "/metrics"), -1))
	}
	time.Sleep(time.Second)
	before := writes()
	for i := range 5 {
		c.kubectl("", "annotate", "--overwrite", "cgu", "--all", fmt.Sprint("poke=", i))
		time.Sleep(400 * time.Millisecond)
	}
	expect("status writes while idle", writes(), "^"+regexp.QuoteMeta(before)+"$")
	expect("the writes are counted", before, "subresource=.status")

	c.apply("first", "clusters: [a, b]")
	wait("second", "condition=Succeeded")
	expect("the order", c.read("log"), "^a\nb\nc\n$")
	expect("the columns", c.kubectl("", "get", "cgu", "first"), `STAGE +STATE +BATCH +AGE +DETAILS\nfirst +Succeeded +Completed`)
	c.apply("first", "clusters: [a]") // kubectl waits for the generation to be observed.
	wait("first", "condition=Succeeded")

	c.apply("third", "clusters: [d, e, f]")
	c.eventually("e is being remediated", func() bool { return c.read("leader") != "" })
	c.apply("meanwhile", "clusters: [g]")
	wait("meanwhile", "condition=Succeeded") // so Reconcile is not waiting for e
	started := c.kubectl("", "get", "cgu", "third", "-o", "jsonpath={.status.status.startedAt}")
	if err := replicas[strings.TrimSpace(c.read("leader"))].Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait("third", "condition=Succeeded")
	expect("after the leader's death", c.read("log"), "c\nd\ne\ng\ne\nf\n$")
	expect("what is remembered", c.kubectl("", "get", "cgu", "third", "-o", "jsonpath={.status.status.startedAt} {.status.clusters[*].name}"), "^"+started+" d e f$")
	if logs := c.read("one.log") + c.read("two.log"); strings.Contains(logs, "forbidden") {
		t.Error("the operator lacks a right")
	}
}

// store puts each status of a simulated upgrade in the API server, and returns the largest object's size.
func (c cluster) store(name string, clusters int, wording conditions.Wording, talmsCRD bool) (largest int) {
	fleet := fleetfile.File{Policies: []conditions.Policy{{Name: "p", Soak: time.Minute}}}
	u := conditions.Upgrade{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"}, Spec: conditions.Spec{
		ManagedPolicies: []string{"p"}, PreCaching: true, Backup: true, RemediationStrategy: conditions.Strategy{MaxConcurrency: clusters},
	}}
	for i := range clusters {
		u.Spec.Clusters = append(u.Spec.Clusters, fmt.Sprintf("sno-%05d.ran.region-west.example", i))
		fleet.Clusters = append(fleet.Clusters, fleetfile.Cluster{Name: u.Spec.Clusters[i], NonCompliant: []string{"p"}})
	}
	fleet.Clusters[0].Fail, fleet.Clusters[1].Fail = []conditions.ActionKind{conditions.ActPrecache}, []conditions.ActionKind{conditions.ActRemediate}
	ok := func(err error) {
		if c.Helper(); err != nil {
			c.Fatal(err)
		}
	}
	api := must(client.New(must(clientcmd.BuildConfigFromFlags("", c.path("admin"))), client.Options{Scheme: newScheme()}))
	ctx, simulator, cgu := context.Background(), conditionstest.NewSimulator(fleet), &ClusterGroupUpgrade{ObjectMeta: u.ObjectMeta, Spec: u.Spec}
	for ok(api.Create(ctx, cgu)); !cgu.Status.Ended(); simulator.Advance(7 * time.Minute) {
		d := must(conditions.Step(cgu.upgrade(), must(simulator.Observe(ctx, u)), simulator.Now(), conditions.Options{Wording: wording}))
		if cgu.Status = *d.Status.DeepCopy(); d.Changed {
			ok(api.Status().Update(ctx, cgu))
		}
		if talmsCRD { // It has no place for these.
			d.Status.Version, d.Status.SelectionDigest = 0, ""
		}
		if !equality.Semantic.DeepEqual(d.Status, cgu.Status) {
			c.Fatalf("the server has changed the status %s", d.Status.Summary())
		}
		for _, a := range d.Actions {
			ok(simulator.Act(ctx, a))
		}
		largest = max(largest, len(must(json.Marshal(cgu))))
		var stored ClusterGroupUpgrade
		ok(api.Get(ctx, client.ObjectKeyFromObject(cgu), &stored))
		if !equality.Semantic.DeepEqual(stored.Status.Clusters, d.Status.Clusters) || !equality.Semantic.DeepEqual(stored.Status.Rollout, d.Status.Rollout) {
			c.Fatal("the server has dropped part of the status")
		}
		cgu = &stored
	}
	return largest
}

func TestStatusesAreAccepted(t *testing.T) {
	c := startCluster(t)
	c.install("config")
	t.Log("3,500 clusters take", c.store("large", 3500, conditions.WordingSpec, false), "bytes")

	talm := filepath.Join(cmp.Or(os.Getenv("DAYTWO_CORPUS"), "../../../shared/corpus"), "conditions/crd.yaml")
	if os.Getenv("DAYTWO_CORPUS") == "none" {
		t.Skip("DAYTWO_CORPUS is none")
	}
	_, err := os.Stat(talm)
	need(t, "the corpus; set DAYTWO_CORPUS to its folder", err)
	c.kubectl("", "delete", crd)
	c.install(talm)
	c.store("ours", 3, conditions.WordingSpec, true)
	c.store("theirs", 3, conditions.WordingTALM, true)
}
