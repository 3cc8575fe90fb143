// Package operatortest applies and reads upgrades on an API server, for the tests of the
// controller and of the operator.
package operatortest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A Cluster is an API server, as one test or subtest uses it.
type Cluster struct {
	*testing.T
	Server *hubtest.Server
	API    client.Client // It logs in as the administrator.
}

// NewCluster logs in to the server.
func NewCluster(t *testing.T, server *hubtest.Server) Cluster {
	t.Helper()
	c := Cluster{T: t, Server: server}
	scheme := runtime.NewScheme()
	c.Check(v1alpha1.AddToScheme(scheme))
	c.Check(corev1.AddToScheme(scheme))
	api, err := client.New(server.Config, client.Options{Scheme: scheme})
	c.Check(err)
	c.API = api
	return c
}

// For gives the same cluster, reporting failures to a subtest.
func (c Cluster) For(t *testing.T) Cluster {
	c.T = t
	c.Server = c.Server.For(t)
	return c
}

// Check fails the test on an error.
func (c Cluster) Check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// Kubectl runs kubectl as the administrator, and gives what it printed.
func (c Cluster) Kubectl(args ...string) string {
	c.Helper()
	return c.Server.Kubectl(args...)
}

// Eventually waits until something holds.
func (c Cluster) Eventually(what string, holds func() bool) {
	c.Helper()
	c.Server.Eventually(what, holds)
}

// Install applies manifests, and waits until upgrades are served.
func (c Cluster) Install(manifests string) {
	c.Helper()
	c.Kubectl("apply", "-f", manifests)
	c.Eventually("the CRD is served", func() bool {
		_, err := c.Server.Try("", "get", "clustergroupupgrades")
		return err == nil
	})
}

// Apply creates or edits an upgrade. Unless spec says otherwise, it has the policy p,
// and takes one cluster at a time.
func (c Cluster) Apply(name, spec string) {
	c.Helper()
	if !strings.Contains(spec, "managedPolicies") {
		spec += ", managedPolicies: [p]"
	}
	if !strings.Contains(spec, "remediationStrategy") {
		spec += ", remediationStrategy: {maxConcurrency: 1}"
	}
	object := newUnstructured(name)
	object.Object["spec"] = ParseYAML("{" + spec + "}")
	c.Check(c.API.Apply(c.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test")))
}

// ParseYAML gives the fields of an unstructured object.
func ParseYAML(text string) map[string]any {
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		panic(err)
	}
	return fields
}

func newUnstructured(name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("ran.openshift.io/v1alpha1")
	object.SetKind("ClusterGroupUpgrade")
	object.SetNamespace("default")
	object.SetName(name)
	return object
}

// KeyOf gives the key of an upgrade in the tests' namespace.
func KeyOf(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "default", Name: name}
}

// Get reads an upgrade from the server.
func (c Cluster) Get(name string) *v1alpha1.ClusterGroupUpgrade {
	c.Helper()
	var cgu v1alpha1.ClusterGroupUpgrade
	c.Check(c.API.Get(c.Context(), KeyOf(name), &cgu))
	return &cgu
}

// GetRaw gives an upgrade as the server has it, not as Go would spell it.
func (c Cluster) GetRaw(name string) *unstructured.Unstructured {
	c.Helper()
	object := newUnstructured(name)
	c.Check(c.API.Get(c.Context(), KeyOf(name), object))
	return object
}

// Delete deletes an upgrade, and does not wait until it has gone.
func (c Cluster) Delete(name string) {
	c.Helper()
	c.Check(c.API.Delete(c.Context(), newUnstructured(name)))
}

// IsGone reports whether the server has no such upgrade.
func (c Cluster) IsGone(name string) bool {
	err := c.API.Get(c.Context(), KeyOf(name), &v1alpha1.ClusterGroupUpgrade{})
	return apierrors.IsNotFound(err)
}

// AwaitEvent waits for an Event of the upgrade whose message matches the pattern.
func (c Cluster) AwaitEvent(name, eventType, reason, pattern string) {
	c.Helper()
	message := regexp.MustCompile(pattern)
	fields := client.MatchingFields{"involvedObject.name": name, "type": eventType, "reason": reason}
	c.Eventually(fmt.Sprintf("%s has a %s event %s that matches %s", name, eventType, reason, pattern), func() bool {
		var events corev1.EventList
		c.Check(c.API.List(c.Context(), &events, fields))
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return message.MatchString(event.Message)
		})
	})
}

// Expect marks the test as failed unless got matches the pattern.
func (c Cluster) Expect(what, got, pattern string) {
	c.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		c.Errorf("%s: %q does not match %s", what, got, pattern)
	}
}
