package maintenance_test

import (
	"slices"
	"strings"
	"testing"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A lost VTEP is excused only while its leaf is out of service, and only if that leaf was in service before the work.
func TestWhatAbsentLeavesExcuse(t *testing.T) {
	leaves := upgradeOf("leaf1", "leaf2", "leaf3", "leaf4")
	whole := []m.ActionKind{m.ActStage, m.ActDrain, m.ActInstall, m.ActReboot, m.ActUndrain}
	start := func() (*maintenancetest.Simulator, m.Runner) {
		return simulateDesign(maintenancetest.Clos{}.Fabric(), maintenancetest.Design{Multihoming: true})
	}
	// A release that loses configuration leaves leaf4 drained, beside leaf2 in the second batch.
	stopLeaf4 := maintenancetest.Defect{Device: "leaf4", Version: maintenancetest.NewVersion, LoseConfig: true}
	loseOne := func(s *m.Snapshot) {
		if s.Version == maintenancetest.NewVersion {
			s.VTEPs = s.VTEPs[1:]
		}
	}

	t.Run("two leaves are each other's only VTEP", func(t *testing.T) {
		design := maintenancetest.Design{IGP: "ospf", Reflectors: []string{"spine1", "spine2"}, Multihoming: true}
		sim, runner := simulateDesign(maintenancetest.Clos{Leaves: 2}.Fabric(), design)
		runTo(t, m.StatusDone, runner, upgradeOf())
		sim.AssertCalls(t, "leaf1", whole...)
		sim.AssertCalls(t, "leaf2", whole...)
	})
	t.Run("the only VTEP is a batch-mate that stays drained", func(t *testing.T) {
		sim, runner := start()
		sim.Break(stopLeaf4)
		sim.Alter("leaf2", func(s *m.Snapshot) { s.VTEPs = s.VTEPs[min(2, len(s.VTEPs)):] })
		runTo(t, m.StatusWaiting, runner, leaves)
		sim.AssertCalls(t, "leaf2", whole...)
	})
	t.Run("batch-mates peer with each other", func(t *testing.T) {
		design := maintenancetest.Design{IGP: "ospf", Reflectors: leaves.Devices, Multihoming: true}
		_, runner := simulateDesign(maintenancetest.Clos{}.Fabric(), design)
		runTo(t, m.StatusDone, runner, leaves)
	})
	t.Run("another run drains a leaf of another rack", func(t *testing.T) {
		sim, runner := start()
		runner.OnEvent = once("leaf1", m.PhaseQuiet, func() {
			runTo(t, m.StatusDone, sim.Runner(), m.Request{Operation: m.OpDrain, Devices: []string{"leaf3"}})
		})
		runTo(t, m.StatusDone, runner, upgradeOf("leaf1"))
		sim.AssertCalls(t, "leaf1", whole...)
	})
	t.Run("one that was drained all along excuses nothing", func(t *testing.T) {
		sim, runner := start()
		runTo(t, m.StatusDone, sim.Runner(), m.Request{Operation: m.OpDrain, Devices: []string{"leaf3"}})
		sim.Alter("leaf1", loseOne)
		runTo(t, m.StatusWaiting, runner, upgradeOf("leaf1"))
		sim.AssertCalls(t, "leaf1", append(slices.Clip(whole), m.ActDrain)...)
	})
	t.Run("a VTEP that stays lost once its leaf is back", func(t *testing.T) {
		sim, runner := start()
		sim.Break(stopLeaf4)
		sim.Alter("leaf2", func(s *m.Snapshot) {
			if s.Version == maintenancetest.NewVersion {
				s.VTEPs = s.VTEPs[:min(2, len(s.VTEPs))]
			}
		})
		runTo(t, m.StatusWaiting, runner, leaves)
		report := resumeTo(t, m.StatusWaiting, runner, m.Signal{Kind: m.SignalWaive, Check: "config"}, m.Signal{Kind: m.SignalRetry, Device: "leaf4"})
		if !strings.Contains(report.Reason, "leaf2: check vteps") {
			t.Errorf("got %q", report.Reason)
		}
	})
}
