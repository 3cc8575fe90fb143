package containerlab_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/containerlab"
)

func plan(t *testing.T, name string, limit int) maintenance.Plan {
	f, _, err := containerlab.Load(testenv.Corpus(t, "maintenance/topologies/"+name+".clab.yml"))
	if err != nil {
		t.Fatal(err)
	}
	return testenv.Must(maintenance.NewPlan(f, maintenance.Request{Operation: maintenance.OpActivity, MaxParallel: limit}, maintenance.Options{}))
}

func TestRealTopologies(t *testing.T) {
	if got := fmt.Sprint(plan(t, "clos01", 4).NotHitless); !strings.Contains(got, "spine is the only spine") {
		t.Errorf("clos01: %s", got)
	}
	if p := plan(t, "st", 4); len(p.Batches) != 2 || len(p.NotHitless) != 3 {
		t.Errorf("st: %+v", p)
	}
	for limit := 2; limit <= 8; limit++ {
		var got []string
		for _, b := range plan(t, "clos02", limit).Batches {
			got = append(got, strings.Join(b.Devices, "+"))
		}
		if slices.Sort(got); strings.Join(got, " ") != "spine1+spine3 spine2+spine4 superspine1 superspine2" {
			t.Errorf("clos02: %v", got)
		}
	}
}

const topology = `name: t
topology:
  defaults: {kind: juniper_vjunosswitch}
  groups: {edge: {labels: {tier: Leaf, daytwo.roles: crb-gateway}}}
  nodes:
    a: {group: edge}
    Leaf2:
    super-spine1: {mgmt-ipv4: 192.0.2.1}
    pc: {kind: linux}
  links:
    - endpoints: ["a:eth1", "pc:eth1"]
    - endpoints: [{node: Leaf2, interface: eth1}, {node: pc, interface: eth2}]
    - endpoints: ["a:eth2", "super-spine1:eth1"]
    - endpoints: ["a:eth3", "host:tap"]
`

func TestInference(t *testing.T) {
	f, warnings, err := containerlab.Parse("f", []byte(topology))
	for _, want := range []string{
		`{name: a, tier: leaf, roles: [CRB-Gateway], platform: junos, address: clab-t-a}`, `name: Leaf2, tier: leaf`,
		`tier: superspine, platform: junos, address: "192.0.2.1"`, `{name: pc, devices: [a, Leaf2]}`, "f:7: Leaf2 is a leaf, by its name",
	} {
		if got := fmt.Sprint(string(f.YAML()), warnings); err != nil || !strings.Contains(got, want) {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestRoleLabels(t *testing.T) {
	parse := func(label string) (string, error) {
		f, _, err := containerlab.Parse("f", []byte(strings.Replace(topology, "crb-gateway", label, 1)))
		return string(f.YAML()), err
	}
	t.Run("an own role, twice", func(t *testing.T) {
		if got, err := parse(`"Border_Leaf, border-leaf"`); !strings.Contains(got, "roles: [border-leaf]") {
			t.Errorf("got %s, %v", got, err)
		}
	})
	t.Run("a misspelt known role", func(t *testing.T) {
		if _, err := parse("crb-gatway"); !strings.Contains(fmt.Sprint(err), "CRB-Gateway") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAsksRatherThanGuesses(t *testing.T) {
	for _, change := range [][2]string{{"Leaf2", "sw2"}, {"Leaf2", "leaf-to-spine"}, {"pc", "pc-leaf2"}, {`"a:eth2"`, `"pc:eth3"`}} {
		if _, _, err := containerlab.Parse("f", []byte(strings.ReplaceAll(topology, change[0], change[1]))); err == nil || !strings.Contains(err.Error(), "give it the label") {
			t.Errorf("%v: got %v", change, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(topology))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _, _ = containerlab.Parse("f", data) })
}
