package maintenance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

var reflectingSpines = maintenancetest.Design{IGP: "ospf", Reflectors: []string{"spine1", "spine2"}}

// mute has a client get no routes from a reflector.
func mute(client *m.Snapshot, reflector string) {
	for i := range client.Peers {
		if peer := &client.Peers[i]; peer.Host == reflector {
			peer.Prefixes = 0
			peer.Families[0].Prefixes = 0
		}
	}
}

func alterLeaves(sim *maintenancetest.Simulator, alter func(*m.Snapshot)) {
	for _, d := range sim.Runner().Fabric.Devices {
		if d.Tier == m.Leaf {
			sim.Alter(d.Name, alter)
		}
	}
}

func assertReason(t *testing.T, report m.Report, check string) {
	t.Helper()
	if !strings.Contains(report.Reason, check) {
		t.Errorf("got %q, want the check %s", report.Reason, check)
	}
}

// A reflector whose sessions are up but send no routes does not count as being in service.
func TestAReflectorThatStopsSending(t *testing.T) {
	for _, named := range []bool{true, false} {
		// start has the leaves get nothing from a reflector, once spine1 has entered a phase.
		start := func(spines int, reflector string, from m.Phase) (*maintenancetest.Simulator, m.Runner) {
			sim, runner := simulateDesign(maintenancetest.Clos{Spines: spines}.Fabric(), reflectingSpines)
			silent := false
			runner.OnEvent = once("spine1", from, func() { silent = true })
			alterLeaves(sim, func(s *m.Snapshot) {
				if silent {
					mute(s, reflector)
				}
				if !named {
					hideHostNames(s)
				}
			})
			return sim, runner
		}
		t.Run(fmt.Sprint("a bad image reaches one switch, host names ", named), func(t *testing.T) {
			sim, runner := start(4, "spine1", m.PhaseReboot)
			assertReason(t, runTo(t, m.StatusWaiting, runner, upgradeOf()), "route-reflectors")
			for _, name := range []string{"spine2", "spine3", "spine4"} {
				sim.AssertCalls(t, name)
			}
		})
		t.Run(fmt.Sprint("the last one shows at the end, host names ", named), func(t *testing.T) {
			_, runner := start(2, "spine1", m.PhaseReboot)
			assertReason(t, runTo(t, m.StatusWaiting, runner, upgradeOf("spine1")), "route-reflectors")
			resumeTo(t, m.StatusDone, runner, m.Signal{Kind: m.SignalWaive, Check: "route-reflectors"})
		})
		t.Run(fmt.Sprint("a gate does not count it, host names ", named), func(t *testing.T) {
			sim, runner := start(2, "spine2", m.PhaseStage)
			assertReason(t, runTo(t, m.StatusWaiting, runner, upgradeOf("spine1")), "route-reflectors")
			sim.AssertCalls(t, "spine1", m.ActStage)
		})
	}
}

// A reflector is not taken out while the only other one sends no routes, unless that check is waived.
func TestAMuteFellowIsNoStandIn(t *testing.T) {
	addCollector := func(s *m.Snapshot) {
		s.Peers = append(s.Peers, m.Peer{Address: "192.0.2.99", Established: true, Host: "collector", Families: []m.Family{{Name: "l2vpn evpn", Up: true}}})
	}
	for name, c := range map[string]struct {
		sender, fellow string
		alter          func(*m.Snapshot)
	}{
		"the reflectors are leaves":    {"leaf3", "leaf5", func(*m.Snapshot) {}},
		"peers announce no names":      {"spine1", "spine2", hideHostNames},
		"leaves also feed a collector": {"spine1", "spine2", addCollector},
	} {
		t.Run(name, func(t *testing.T) {
			design := maintenancetest.Design{IGP: "ospf", Reflectors: []string{c.sender, c.fellow}}
			sim, runner := simulateDesign(maintenancetest.Clos{Leaves: 6}.Fabric(), design)
			alterLeaves(sim, c.alter)
			dryRun := upgradeOf(c.sender)
			dryRun.DryRun = true
			runTo(t, m.StatusDone, runner, dryRun)

			alterLeaves(sim, func(s *m.Snapshot) {
				mute(s, c.fellow)
				c.alter(s)
			})
			request := upgradeOf(c.sender)
			assertReason(t, runTo(t, m.StatusRefused, runner, request), "waive route-reflectors")
			sim.AssertCalls(t, c.sender)
			request.Waive = []string{"route-reflectors"}
			runTo(t, m.StatusDone, runner, request)
		})
	}
}

// A peer that has no routes to send is not taken for a broken reflector.
func TestWhereSilenceIsNoFault(t *testing.T) {
	t.Run("a full mesh in which one leaf has routes", func(t *testing.T) {
		mesh := maintenancetest.Design{IGP: "ospf", Reflectors: []string{"leaf1", "leaf2", "leaf3", "leaf4"}}
		sim, runner := simulateDesign(maintenancetest.Clos{}.Fabric(), mesh)
		alterLeaves(sim, func(s *m.Snapshot) {
			for _, name := range mesh.Reflectors[1:] {
				mute(s, name)
			}
		})
		runTo(t, m.StatusDone, runner, upgradeOf())
	})
	t.Run("the only other leaf is drained", func(t *testing.T) {
		design := reflectingSpines
		design.Multihoming = true
		sim, runner := simulateDesign(maintenancetest.Clos{Leaves: 2}.Fabric(), design)
		withdrawn := false
		runner.OnEvent = func(m.Event) { withdrawn = sim.Drained("leaf1") }
		sim.Alter("leaf2", func(s *m.Snapshot) {
			if withdrawn {
				mute(s, "spine1")
				mute(s, "spine2")
			}
		})
		request := upgradeOf()
		request.Order = []string{"spine", "leaf"}
		runTo(t, m.StatusDone, runner, request)
	})
}

// Where reflectors form two tiers, one of the upper tier stays in service throughout.
func TestAnUpperReflectorStays(t *testing.T) {
	for _, upper := range [][]string{{"super2", "super3"}, {"super2", "super4"}, {"super3", "super4"}} {
		t.Run(fmt.Sprint(upper), func(t *testing.T) {
			t.Parallel()
			fabric := maintenancetest.Clos{Pods: 2, Superspines: 4, FullMesh: true}.Fabric()
			reflectors := append([]string{"spine1", "spine2", "spine3", "spine4"}, upper...)
			sim, runner := simulateDesign(fabric, maintenancetest.Design{IGP: "ospf", Reflectors: reflectors})
			alterLeaves(sim, func(s *m.Snapshot) { s.Peers = s.Peers[:4] })
			runner.OnEvent = func(m.Event) {
				if !slices.ContainsFunc(upper, func(name string) bool { return !sim.Drained(name) }) {
					t.Error("both upper reflectors are drained")
				}
			}
			runTo(t, m.StatusDone, runner, upgradeOf("super1", "super2", "super3", "super4"))
		})
	}
}
