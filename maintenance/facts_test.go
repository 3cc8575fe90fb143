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

func TestChecksNameADriversOwnFacts(t *testing.T) {
	// Each expression has what its failure must name, or "" if it passes.
	for expression, names := range map[string]string{
		`after.facts.fans_ok`:                                                 "",
		`!after.facts.overheated && after.facts.errors == 0`:                  "",
		`after.facts.fans >= before.facts.fans && after.facts["asic"] == "4"`: "",
		`after.model == "" || after.facts.absent`:                             "",
		`after.facts.overheated`:                                              "after.facts.overheated is false",
		`after.facts.fans > 5`:                                                "after.facts.fans is 4",
		`after.facts.fan_ok`:                                                  "asic, errors, fans, fans_ok, optics, overheated, ratio",
		`after.facts.absent != 1`:                                             "absent",
		`(after.facts?.absent ?? 0) == 0`:                                     "absent",
		`let s = previous; s.facts.absent != 1`:                               "cannot pass",
		`after.facts.optics != 1`:                                             "denied",
		`after.facts.ratio != 1`:                                              "NaN",
		`after.facts.fans`:                                                    "check own",
		`after.facts.asic > 3`:                                                "check own",
	} {
		t.Run(expression, func(t *testing.T) {
			sim, runner := simulate()
			for _, d := range runner.Fabric.Devices {
				sim.Alter(d.Name, setFacts)
			}
			request := m.Request{Operation: m.OpCheck, Checks: []m.HealthCheck{{Name: "own", Expr: expression}}}
			if names == "" {
				runTo(t, m.StatusDone, runner, request)
				return
			}
			if report := runTo(t, m.StatusRefused, runner, request); !strings.Contains(fmt.Sprint(report.Findings), names) {
				t.Errorf("want findings that name %q, got %v", names, report.Findings)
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
