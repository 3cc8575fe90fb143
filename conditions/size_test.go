package conditions_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/conditions/conditionstest"
	"github.com/daytwo/daytwo/conditions/fleetfile"
	"github.com/daytwo/daytwo/internal/testenv"
)

// storedUpgrade is one batch with precache and backup, as Kubernetes would give it. Its
// first cluster is slow, so that the batch is still open when the others have their results.
func storedUpgrade(clusters int) (conditions.Upgrade, *conditionstest.Simulator) {
	file := fleetfile.File{Policies: []conditions.Policy{{Name: "p"}}}
	for i := range clusters {
		name := fmt.Sprintf("%0250d", i)
		file.Clusters = append(file.Clusters, fleetfile.Cluster{Name: name, NonCompliant: []string{"p"}})
	}
	file.Clusters[0].Takes = 30 * time.Minute
	u := conditions.Upgrade{Spec: conditions.Spec{
		AllClusters:         true,
		ManagedPolicies:     []string{"p"},
		PreCaching:          true,
		Backup:              true,
		RemediationStrategy: conditions.Strategy{MaxConcurrency: clusters},
	}}
	u.Name = "large"
	u.ResourceVersion = "1"
	return u, conditionstest.NewSimulator(file)
}

func TestAnUpgradeThatWouldOutgrowItsObjectDoesNotBegin(t *testing.T) {
	u, fleet := storedUpgrade(1200)
	seen := testenv.Must(fleet.Observe(t.Context(), u))
	d := testenv.Must(conditions.Step(u, seen, fleet.Now(), conditions.Options{}))
	validated, _ := d.Status.Condition(conditions.Validated)
	if validated.Reason != "InvalidSpec" || !strings.Contains(validated.Message, "1200 clusters") || len(d.Actions) > 0 {
		t.Fatalf("got %d actions, and %+v", len(d.Actions), validated)
	}

	t.Run("the refusal is stable", func(t *testing.T) {
		again := u
		again.Status = d.Status
		again.ResourceVersion = "10"
		if testenv.Must(conditions.Step(again, seen, fleet.Now().Add(time.Minute), conditions.Options{})).Changed {
			t.Error("the status has changed")
		}
	})
	t.Run("outside Kubernetes there is no limit", func(t *testing.T) {
		own := u
		own.ResourceVersion = ""
		if len(testenv.Must(conditions.Step(own, seen, fleet.Now(), conditions.Options{})).Actions) == 0 {
			t.Error("no action is due")
		}
	})
	t.Run("a Runner has no limit", func(t *testing.T) {
		if _, err := fleet.Runner().DryRun(t.Context(), u); err != nil {
			t.Error(err)
		}
	})
}

func TestTheEstimatedSizeIsCloseAboveTheRealOne(t *testing.T) {
	u, fleet := storedUpgrade(200)
	start := u
	seenAtStart := testenv.Must(fleet.Observe(t.Context(), u))
	peak := 0
	for !u.Status.Ended() {
		seen := testenv.Must(fleet.Observe(t.Context(), u))
		d := testenv.Must(conditions.Step(u, seen, fleet.Now(), conditions.Options{}))
		u.Status = d.Status
		peak = max(peak, len(testenv.Must(json.Marshal(u))))
		for _, action := range d.Actions {
			if err := fleet.Act(t.Context(), action); err != nil {
				t.Fatal(err)
			}
		}
		fleet.Advance(11 * time.Minute)
	}
	for limit, fits := range map[int]bool{peak - 1: false, peak + 20<<10: true} {
		d := testenv.Must(conditions.Step(start, seenAtStart, fleet.Now(), conditions.Options{MaxObjectSize: limit}))
		if begins := len(d.Actions) > 0; begins != fits {
			t.Errorf("with a peak of %d and a limit of %d: %s", peak, limit, d.Status.Summary())
		}
	}
}
