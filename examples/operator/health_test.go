package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/internal/operatortest"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

var argoStatuses = map[status.Status]string{
	status.InProgressStatus:  "Progressing",
	status.CurrentStatus:     "Healthy",
	status.FailedStatus:      "Degraded",
	status.TerminatingStatus: "Progressing",
}

// expectHealth asks kstatus, and the Argo CD health check of the docs.
func (c cluster) expectHealth(name string, want status.Status) {
	c.Helper()
	object := c.GetRaw(name)
	result := must(status.Compute(object))
	if result.Status != want {
		c.Errorf("kstatus reads %s as %s, want %s: %s", name, result.Status, want, result.Message)
	}
	if got := c.argoHealth(object); got != argoStatuses[want] {
		c.Errorf("the Argo CD check reads %s as %s, want %s", name, got, argoStatuses[want])
	}
}

func (c cluster) awaitHealth(name string, want status.Status) {
	c.Helper()
	c.Eventually(fmt.Sprint(name, " is ", want), func() bool {
		return must(status.Compute(c.GetRaw(name))).Status == want
	})
	c.expectHealth(name, want)
}

// argoHealth runs the script as Argo CD does: in gopher-lua, without the standard
// libraries, and with the resource in the global obj.
func (c cluster) argoHealth(object *unstructured.Unstructured) string {
	c.Helper()
	docs := string(must(os.ReadFile("../../docs/engines.md")))
	_, block, _ := strings.Cut(docs, "```yaml\n# In the ConfigMap argocd-cm")
	block, _, _ = strings.Cut(block, "```")
	_, block, _ = strings.Cut(block, "\n")
	data, _ := operatortest.ParseYAML(block)["data"].(map[string]any)
	kind := object.GroupVersionKind()
	script, found := data["resource.customizations.health."+kind.Group+"_"+kind.Kind].(string)
	if !found {
		c.Fatal("the docs have no health check for ", kind)
	}

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	c.Check(state.DoString(script))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(toLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	}
	return lua.LNil
}

func (c cluster) waitPasses(name string) bool {
	c.Helper()
	out, err := c.Server.Try("", "wait", "--timeout=1s", "--for=condition=Succeeded", "cgu/"+name)
	if err != nil {
		c.Expect("the error of kubectl wait", out, "timed out")
	}
	return err == nil
}

func TestHealth(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.Install("config")
	c.write("fleet.yaml", "{policies: [p, q], clusters: [a, b, c, d, e, f, g, h, i, broken, spare]}")
	c.write("fail-broken", "")

	c.run("new, before any operator has seen it", func(c cluster) {
		c.Apply("plain", "clusters: [a, b]")
		c.expectHealth("plain", status.InProgressStatus)
	})

	c.hold("a")
	operator := c.startOperator("operator")

	c.run("running", func(c cluster) {
		c.awaitRemediation("a")
		c.expectHealth("plain", status.InProgressStatus)
		c.Expect("the columns", c.Kubectl("get", "cgu", "plain"), `plain +Progressing +InProgress +1 `)
	})

	c.run("succeeded", func(c cluster) {
		c.release("a")
		c.awaitSuccess("plain")
		c.expectHealth("plain", status.CurrentStatus)
	})

	c.run("a harmless edit after the end", func(c cluster) {
		c.Apply("plain", "clusters: [a, b], remediationStrategy: {maxConcurrency: 2}")
		c.awaitSuccess("plain")
		c.expectHealth("plain", status.CurrentStatus)
	})

	for name, spec := range map[string]string{
		"another cluster": "clusters: [a, b, spare]",
		"another policy":  "clusters: [a, b], managedPolicies: [p, q]",
	} {
		c.run("an edit after the end asks for "+name, func(c cluster) {
			c.Apply("plain", spec)
			c.awaitReason("plain", conditions.EditApplied, "NewUpgradeNeeded")
			c.expectHealth("plain", status.FailedStatus)
			if c.waitPasses("plain") {
				c.Error("kubectl wait has passed for work that never ran")
			}
			c.Expect("the columns", c.Kubectl("get", "cgu", "plain"), `plain +EditApplied +NewUpgradeNeeded`)
		})
	}

	c.run("that edit is undone", func(c cluster) {
		c.Apply("plain", "clusters: [a, b]")
		c.awaitSuccess("plain")
		c.expectHealth("plain", status.CurrentStatus)
	})

	tests := []struct {
		name      string
		spec      string
		condition string
		reason    string
		want      status.Status
	}{
		{"not-enabled", "clusters: [c], enable: false", conditions.Progressing, "NotEnabled", status.InProgressStatus},
		{"missing-blocker", "clusters: [c], blockingCRs: [{name: later}]", conditions.Progressing, "MissingBlockingCR", status.InProgressStatus},
		{"missing-policy", "clusters: [c], managedPolicies: [later]", conditions.Validated, "NotAllManagedPoliciesExist", status.InProgressStatus},
		{"unlabelled-yet", "clusterSelector: [ring=2], blockingCRs: [{name: not-enabled}]", conditions.ClustersSelected, "NotFound", status.InProgressStatus},
		{"unknown-cluster", "clusters: [typo]", conditions.ClustersSelected, "NotFound", status.FailedStatus},
		{"empty-selector", "clusterLabelSelectors: [{}]", conditions.ClustersSelected, "NotFound", status.FailedStatus},
		{"invalid", "clusters: [c], batchTimeoutAction: typo", conditions.Validated, "InvalidSpec", status.FailedStatus},
		{"no-backup-command", "clusters: [c], backup: true", v1alpha1.Stalled, "Refused", status.FailedStatus},
		{"timed-out", "clusters: [d], remediationStrategy: {maxConcurrency: 1, timeout: 0}", conditions.Succeeded, "TimedOut", status.FailedStatus},
		{"failed", "clusters: [broken], preCaching: true", conditions.Succeeded, "Failed", status.FailedStatus},
		{"partly-done", "clusters: [e, broken], preCaching: true", conditions.Succeeded, "PartiallyDone", status.FailedStatus},
	}
	for _, test := range tests {
		c.run(test.name, func(c cluster) {
			c.Apply(test.name, test.spec)
			c.awaitReason(test.name, test.condition, test.reason)
			c.expectHealth(test.name, test.want)
		})
	}

	c.run("a fault is mended", func(c cluster) {
		c.Apply("no-backup-command", "clusters: [f]")
		c.awaitHealth("no-backup-command", status.CurrentStatus)
	})

	c.hold("g")
	c.Apply("deleted", "clusters: [g]")
	c.awaitRemediation("g")
	c.stopOperator(operator)

	c.run("edited while no operator runs", func(c cluster) {
		c.Apply("plain", "clusters: [a, b, spare]")
		c.expectHealth("plain", status.InProgressStatus)
	})

	c.run("deleted", func(c cluster) {
		c.Delete("deleted")
		c.expectHealth("deleted", status.TerminatingStatus)
	})

	c.run("partly done in TALM's wording", func(c cluster) {
		c.startOperator("talm", "--talm")
		c.Apply("talm-whole", "clusters: [h], preCaching: true")
		c.Apply("talm-partly", "clusters: [i, broken], preCaching: true")
		c.awaitSuccess("talm-whole")
		c.expectHealth("talm-whole", status.CurrentStatus)
		c.awaitReason("talm-partly", v1alpha1.Stalled, "PartiallyDone")
		c.expectHealth("talm-partly", status.FailedStatus)
	})
}
