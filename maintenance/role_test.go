package maintenance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A role is read whatever its case and separators, and an unknown one is the user's own.
func TestParseRole(t *testing.T) {
	for text, want := range map[string]m.Role{
		"crb_gateway":     m.CRBGateway,
		"RouteReflector":  m.RouteReflector,
		"route reflector": m.RouteReflector,
		" Border_Leaf ":   "border-leaf",
		"wan-gateway":     "wan-gateway",
		"L3-Gateway":      "l3-gateway",
		"dc1-gateway":     "dc1-gateway",
		"lan":             "lan",
		"wan-gw":          "wan-gw",
		"storage@leaf":    "storage",
	} {
		t.Run(text, func(t *testing.T) {
			if got, _, err := m.ParseRole(text); got != want || err != nil {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		})
	}
}

// A near miss of a known role is refused with the role that was meant, as is text that is no single role.
func TestParseRoleRefuses(t *testing.T) {
	for text, names := range map[string]string{
		"crb-gatway":             "CRB-Gateway",
		"cbr-gateway":            "CRB-Gateway",
		"crbgatway":              "CRB-Gateway",
		"dci-gatway":             "DCI-Gateway",
		"erb-ucast-gatewy":       "ERB-UCAST-Gateway",
		"route-reflecter":        "Route-Reflector",
		"rout-reflecter":         "Route-Reflector",
		"crb-gw":                 "CRB-Gateway",
		"erb-unicast-gateway":    "ERB-UCAST-Gateway",
		"leen":                   "lean",
		"Spine":                  "tier",
		"":                       "letters",
		"crb-access crb-gateway": "letters",
		"a,b":                    "letters",
	} {
		t.Run(text, func(t *testing.T) {
			if _, _, err := m.ParseRole(text); !strings.Contains(fmt.Sprint(err), names) {
				t.Errorf("got %v, want an error that names %s", err, names)
			}
		})
	}
}

// withRoles gives the leaves of two racks one role each, in order.
func withRoles(roles ...m.Role) m.Fabric {
	fabric := maintenancetest.Clos{}.Fabric()
	for i, role := range roles {
		if role != "" {
			fabric.Devices[i].Roles = []m.Role{role}
		}
	}
	return fabric
}

// Two roles of the user's own that differ by a likely slip are refused, since each would seem to have fewer holders.
func TestTwoSpellingsOfAnOwnRole(t *testing.T) {
	for _, c := range []struct {
		a, b  m.Role
		valid bool
	}{
		{"border-leaf", "Border_Leaf", true},
		{"pod1-edge", "pod2-edge", true},
		{"pod1-edge", "pod11-edge", true},
		{"fw-a", "fw-b", true},
		{"ingress", "egress", true},
		{"border-leaf", "boarder-leaf", false},
		{"border-leaf", "border-laef", false},
		{"border-leaf", "borderleaf", false},
		{"border-leaf", "crb-gateway", false}, // In Go, a known role is its constant.
		{"border-leaf", "CRB-Gatway", false},
	} {
		t.Run(fmt.Sprint(c.a, " and ", c.b), func(t *testing.T) {
			if err := withRoles(c.a, c.b).Validate(); (err == nil) != c.valid {
				t.Errorf("got %v, want valid=%v", err, c.valid)
			}
		})
	}
}

// A role of the user's own can be a stage, and always keeps a holder in service.
func TestOwnRolesInThePlan(t *testing.T) {
	request := upgradeOf()
	request.Order = []string{"leaf", "BORDER_leaf@Leaf", "spine"}

	t.Run("is a stage and keeps a holder, however it is spelt", func(t *testing.T) {
		plan := testenv.Must(m.NewPlan(withRoles("border-leaf", "", "Border_Leaf"), request, m.Options{}))
		var got []string
		for _, batch := range plan.Batches[:3] {
			got = append(got, fmt.Sprint(batch.Stage, batch.Devices))
		}
		want := []string{"Leaf[leaf2 leaf4]", "border-leaf@Leaf[leaf1]", "border-leaf@Leaf[leaf3]"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
	t.Run("a single holder is not hitless", func(t *testing.T) {
		plan := testenv.Must(m.NewPlan(withRoles("border-leaf"), request, m.Options{}))
		if len(plan.NotHitless) != 1 || plan.NotHitless[0].Device != "leaf1" {
			t.Errorf("got %v, want leaf1 alone", plan.NotHitless)
		}
	})
	t.Run("a stage that no device has is refused, with a hint", func(t *testing.T) {
		_, err := m.NewPlan(withRoles("boarder-leaf"), request, m.Options{})
		if !strings.Contains(fmt.Sprint(err), "boarder-leaf@Leaf") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a name does not make it a gateway without hosts", func(t *testing.T) {
		fabric := withRoles("Wan-Gateway", "Wan-Gateway")
		fabric.Segments = fabric.Segments[1:]
		plan := testenv.Must(m.NewPlan(fabric, upgradeOf(), m.Options{}))
		if len(plan.NotHitless) != 2 {
			t.Errorf("got %v, want both leaves", plan.NotHitless)
		}
	})
}
