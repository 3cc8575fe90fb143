package maintenance_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
)

func setFacts(s *m.Snapshot) {
	s.SetBool("fans_ok", true)
	s.SetBool("overheated", false)
	s.SetNumber("fans", 4)
	s.SetNumber("errors", 0)
	s.SetText("asic", "4")
	s.SetNumber("ratio", math.NaN())
	s.SetUnread("optics", "denied")
}

func TestFactsSurviveJSON(t *testing.T) {
	var want, got m.Snapshot
	setFacts(&want)
	if err := json.Unmarshal(testenv.Must(json.Marshal(want)), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// A check may use a driver's own facts, and never passes on one that is absent or unread.
func TestChecksNameADriversOwnFacts(t *testing.T) {
	for _, c := range []struct {
		name, expression string
		// cause is what the failure must name, or is empty if the check passes.
		cause string
	}{
		{"a true fact", `after.facts.fans_ok`, ""},
		{"a false one and a zero", `!after.facts.overheated && after.facts.errors == 0`, ""},
		{"a comparison and an index", `after.facts.fans >= before.facts.fans && after.facts["asic"] == "4"`, ""},
		{"an absent fact that is never reached", `after.model == "" || after.facts.absent`, ""},
		{"a fact that fails", `after.facts.overheated`, "after.facts.overheated is false"},
		{"a number that fails", `after.facts.fans > 5`, "after.facts.fans is 4"},
		{"a misspelt fact", `after.facts.fan_ok`, "asic, errors, fans, fans_ok, optics, overheated, ratio"},
		{"an absent fact", `after.facts.absent != 1`, "absent"},
		{"a default for an absent fact", `(after.facts?.absent ?? 0) == 0`, "absent"},
		{"an absent fact through a variable", `let s = previous; s.facts.absent != 1`, "cannot pass"},
		{"an unread fact", `after.facts.optics != 1`, "denied"},
		{"a number that is NaN", `after.facts.ratio != 1`, "NaN"},
		{"a number for a verdict", `after.facts.fans`, "check own"},
		{"text compared with a number", `after.facts.asic > 3`, "check own"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sim, runner := simulate()
			for _, d := range runner.Fabric.Devices {
				sim.Alter(d.Name, setFacts)
			}
			request := m.Request{Operation: m.OpCheck, Checks: []m.HealthCheck{{Name: "own", Expr: c.expression}}}
			if c.cause == "" {
				runTo(t, m.StatusDone, runner, request)
				return
			}
			report := runTo(t, m.StatusRefused, runner, request)
			if !strings.Contains(fmt.Sprint(report.Findings), c.cause) {
				t.Errorf("want findings that name %q, got %v", c.cause, report.Findings)
			}
		})
	}
}

func TestACheckMayNotUseFactsAsAWhole(t *testing.T) {
	for _, expression := range []string{`get(after.facts, "x") != 1`, `let f = after.facts; f.x != nil`} {
		t.Run(expression, func(t *testing.T) {
			_, runner := simulate()
			runner.Fabric.Checks = []m.HealthCheck{{Name: "own", Expr: expression}}
			if runner.Fabric.Validate() == nil {
				t.Error("the check was accepted")
			}
		})
	}
}
