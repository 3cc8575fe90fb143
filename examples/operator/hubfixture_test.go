package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/internal/operatortest"
)

const (
	operatorUser = "system:serviceaccount:daytwo:operator"
	// settle is the operator's --settle. Each of its deadlines is at most a few of these.
	settle = 2 * time.Second
)

// A hubCluster is a cluster with the stand-ins of a hub.
type hubCluster struct {
	cluster
	hub *hubtest.Hub
}

func startHub(t *testing.T, options hubtest.Options) hubCluster {
	t.Helper()
	hub := hubtest.Start(t, options)
	c := cluster{operatortest.NewCluster(t, hub.Server)}
	return hubCluster{cluster: c, hub: hub}
}

func (c hubCluster) run(name string, test func(c hubCluster)) {
	c.cluster.run(name, func(sub cluster) {
		test(hubCluster{cluster: sub, hub: c.hub.For(sub.T)})
	})
}

func (c hubCluster) installOperator() {
	c.Helper()
	c.Install("config/ran.openshift.io_clustergroupupgrades.yaml")
	c.Install("config/hub")
}

func (c hubCluster) startOperator(name string, flags ...string) *exec.Cmd {
	c.Helper()
	return c.startReplica(name, append(flags, "--settle="+settle.String())...)
}

// crash kills a replica and deletes its lease, so that the next need not wait for it.
func (c hubCluster) crash(operator *exec.Cmd) {
	c.Helper()
	c.Check(operator.Process.Kill())
	_ = operator.Wait() // It reports the kill.
	c.Kubectl("delete", "--ignore-not-found", "lease", "daytwo-operator", "-n", "daytwo")
}

// drift leaves the clusters in breach of a policy of the namespace "fleet".
func (c hubCluster) drift(policy string, clusters ...string) {
	c.Helper()
	c.hub.Drift("fleet."+policy, clusters...)
	c.hub.AwaitVerdict("fleet."+policy, hubtest.NonCompliant, clusters...)
}

func (c hubCluster) awaitEnforced(clusters ...string) {
	c.Helper()
	c.Eventually(fmt.Sprint("just ", clusters, " are enforced"), func() bool {
		return slices.Equal(c.hub.Enforced(), clusters)
	})
}

// inventory describes the policies' namespace, so that any object that is added, edited or replaced shows.
func (c hubCluster) inventory() []string {
	c.Helper()
	var lines []string
	for _, resource := range []schema.GroupVersionResource{hubtest.Policies, hubtest.PlacementBindings, hubtest.Placements, hubtest.PlacementRules} {
		list, err := c.Server.Client.Resource(resource).Namespace("fleet").List(c.Context(), metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		c.Check(err)
		for _, o := range list.Items {
			lines = append(lines, fmt.Sprintln(o.GetKind(), o.GetName(), o.GetUID(), o.GetGeneration(), o.GetLabels(), o.GetAnnotations()))
		}
	}
	return lines
}

func (c hubCluster) expectNothingLeft(before []string) {
	c.Helper()
	if diff := cmp.Diff(before, c.inventory()); diff != "" {
		c.Errorf("the hub's objects (-before +after):\n%s", diff)
	}
	c.awaitEnforced()
}

// requests are the operator's, without those of the leader's election.
func (c cluster) requests() []hubtest.Request {
	return slices.DeleteFunc(c.Server.Requests(operatorUser), func(r hubtest.Request) bool {
		return r.Resource == "leases"
	})
}

// awaitQuiet waits until the operator has made no request for two seconds.
func (c cluster) awaitQuiet() {
	c.Helper()
	c.Eventually("the operator is quiet", func() bool {
		before := len(c.requests())
		time.Sleep(2 * time.Second)
		return len(c.requests()) == before
	})
}

// expectNoRequests fails if the operator makes a request while something happens.
func (c cluster) expectNoRequests(meanwhile func()) {
	c.Helper()
	c.awaitQuiet()
	before := len(c.requests())
	meanwhile()
	if made := c.requests()[before:]; len(made) > 0 {
		c.Errorf("the operator made %d requests, first %+v", len(made), made[0])
	}
}

// expectGoodConduct holds every request so far to the role, to strict validation and to the operator's own objects.
func (c hubCluster) expectGoodConduct() {
	c.Helper()
	for _, r := range c.Server.Requests(operatorUser) {
		if r.Code == http.StatusForbidden {
			c.Fatalf("the operator lacks a right: %+v", r)
		}
		isEdit := r.Verb == "patch" || r.Verb == "delete"
		if isEdit && strings.HasPrefix(r.Resource, "placement") && !strings.HasPrefix(r.Name, "daytwo-") {
			c.Errorf("the operator touched somebody else's object: %+v", r)
		}
	}
	if lax := c.Server.LaxWrites(operatorUser); len(lax) > 0 {
		c.Errorf("%d writes were not strictly valid, first %+v", len(lax), lax[0])
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// scrape is empty until the operator listens.
func (c cluster) scrape(address string) string {
	request := must(http.NewRequestWithContext(c.Context(), http.MethodGet, "http://"+address+"/metrics", nil))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}
