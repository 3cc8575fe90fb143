package maintenance_test

import (
	"strings"
	"testing"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func TestAPlanSaysWhereALossBeginsAtTheDrain(t *testing.T) {
	for platform, withdraws := range map[string]bool{"sonic": true, "frr": false} {
		t.Run(platform, func(t *testing.T) {
			fabric := maintenancetest.Clos{Spines: 2, Leaves: 2}.Fabric()
			fabric.Segments = append(fabric.Segments, m.Segment{Name: "printer", Devices: []string{"leaf1"}})
			for i := range fabric.Devices {
				fabric.Devices[i].Platform = platform
			}
			plan, err := m.NewPlan(fabric, m.Request{To: maintenancetest.NewVersion}, m.Options{})
			if err != nil || len(plan.NotHitless) != 1 {
				t.Fatalf("%+v, %v", plan, err)
			}
			if reason := plan.NotHitless[0].Reason; strings.Contains(reason, "from the drain") != withdraws {
				t.Errorf("the reason is %q", reason)
			}
		})
	}
}
