package maintenance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func simulateDesign(fabric m.Fabric, design maintenancetest.Design) (*maintenancetest.Simulator, m.Runner) {
	fabric.Limits.Poll = 20 * time.Second
	sim := maintenancetest.NewSimulator(fabric)
	sim.SetDesign(design)
	return sim, sim.Runner()
}

func withoutPortNames(fabric m.Fabric) m.Fabric {
	for i := range fabric.Links {
		fabric.Links[i].A.Port = ""
		fabric.Links[i].B.Port = ""
	}
	return fabric
}

func withDown(fabric m.Fabric, name string) m.Fabric {
	i := slices.IndexFunc(fabric.Devices, func(d m.Device) bool { return d.Name == name })
	fabric.Devices[i].State = m.Down
	return fabric
}

func hideHostNames(s *m.Snapshot) {
	for i := range s.Peers {
		s.Peers[i].Host = ""
	}
}

// Whatever the fabric's design, every switch is upgraded once with no loss, and a reflector always stays in service.
func TestEachDesignIsUpgraded(t *testing.T) {
	wide := maintenancetest.Clos{Spines: 4, Leaves: 6}
	designs := map[string]maintenancetest.Design{
		"no BGP":                {IGP: "ospf", BFD: true},
		"reflecting spines":     {IGP: "isis", BFD: true, Reflectors: []string{"spine2", "spine3"}},
		"reflecting leaves":     {IGP: "ospf", Reflectors: []string{"leaf3", "leaf5"}},
		"multihoming":           {BFD: true, Multihoming: true},
		"multihoming over OSPF": {IGP: "ospf", Reflectors: []string{"spine1", "spine2"}, Multihoming: true},
	}
	fabrics := map[string]func() m.Fabric{
		"named ports":                 wide.Fabric,
		"unnamed ports":               func() m.Fabric { return withoutPortNames(wide.Fabric()) },
		"a spine down":                func() m.Fabric { return withDown(wide.Fabric(), "spine4") },
		"a spine down, unnamed ports": func() m.Fabric { return withoutPortNames(withDown(wide.Fabric(), "spine4")) },
	}
	for designName, design := range designs {
		for fabricName, fabric := range fabrics {
			t.Run(designName+"/"+fabricName, func(t *testing.T) {
				t.Parallel()
				sim, runner := simulateDesign(fabric(), design)
				assertKeepsAReflector(t, sim, runner, design.Reflectors)
			})
		}
	}
}

// assertKeepsAReflector upgrades the whole fabric, and watches the simulated switches meanwhile.
func assertKeepsAReflector(t *testing.T, sim *maintenancetest.Simulator, runner m.Runner, reflectors []string) {
	t.Helper()
	inService := func(name string) bool { return !sim.Drained(name) }
	runner.OnEvent = func(m.Event) {
		if len(reflectors) > 0 && !slices.ContainsFunc(reflectors, inService) {
			t.Error("every reflector is drained")
		}
	}
	dryRun := upgradeOf()
	dryRun.DryRun = true
	runTo(t, m.StatusDone, runner, dryRun)
	runTo(t, m.StatusDone, runner, upgradeOf())
	for _, d := range runner.Fabric.Devices {
		if d.State != m.Down {
			sim.AssertCalls(t, d.Name, m.ActStage, m.ActDrain, m.ActInstall, m.ActReboot, m.ActUndrain)
		}
	}
	assertNothingLost(t, sim)
}

func TestAnyTwoSpinesMayBeTheReflectors(t *testing.T) {
	for _, reflectors := range [][]string{{"spine1", "spine2"}, {"spine3", "spine4"}, {"spine2", "spine4"}} {
		for _, named := range []bool{true, false} {
			t.Run(fmt.Sprint(reflectors, " host names ", named), func(t *testing.T) {
				t.Parallel()
				fabric := maintenancetest.Clos{Spines: 4}.Fabric()
				sim, runner := simulateDesign(fabric, maintenancetest.Design{IGP: "ospf", Reflectors: reflectors})
				for _, d := range fabric.Devices {
					if !named {
						sim.Alter(d.Name, hideHostNames)
					}
				}
				assertKeepsAReflector(t, sim, runner, reflectors)
			})
		}
	}
}

func TestAReflectorThatSendsNothingIsNoStandIn(t *testing.T) {
	fabric := maintenancetest.Clos{}.Fabric()
	sim, runner := simulateDesign(fabric, maintenancetest.Design{IGP: "ospf", Reflectors: []string{"spine1", "spine2"}})
	sim.Alter("leaf3", func(s *m.Snapshot) {
		for _, peer := range s.Peers {
			for i := range peer.Families {
				if peer.Host == "spine2" {
					peer.Families[i].Prefixes = 0
				}
			}
		}
	})
	runTo(t, m.StatusRefused, runner, upgradeOf("spine1"))
	sim.AssertCalls(t, "spine1")
}

// A session that is down is excused only if it leads to a host, to the outside, or to a switch that the file has down.
func TestWhichDownSessionsAreExcused(t *testing.T) {
	design := maintenancetest.Design{IGP: "ospf", BFD: true, Reflectors: []string{"spine1", "spine2", "spine3"}}
	wide := maintenancetest.Clos{Spines: 6}
	idle := func(port string) func(*m.Snapshot) {
		return func(s *m.Snapshot) { s.Adjacencies = append(s.Adjacencies, m.Adjacency{Protocol: "ospf", Port: port}) }
	}
	firstDown := func(s *m.Snapshot) { s.Adjacencies[0].Up = false }
	hostOff := func(s *m.Snapshot) {
		s.Peers = append(s.Peers, m.Peer{Address: "192.0.2.7", Port: "host-rack1"})
		s.BFD = append(s.BFD, m.BFDSession{Peer: "192.0.2.7", Port: "host-rack1"})
	}
	remoteOff := func(s *m.Snapshot) { s.BFD = append(s.BFD, m.BFDSession{Peer: "192.0.2.7"}) }
	toReflectorOff := func(s *m.Snapshot) { s.BFD = append(s.BFD, m.BFDSession{Peer: s.Peers[0].Address}) }
	for name, c := range map[string]struct {
		fabric m.Fabric
		// alter changes leaf1 after the survey, or from the start if early is set.
		alter func(*m.Snapshot)
		early bool
		// fails is the check that must stop the run, or is empty if the run is to succeed.
		fails string
	}{
		"a reflector that the file has down": {fabric: withDown(wide.Fabric(), "spine3")},
		"a host that is off":                 {fabric: wide.Fabric(), alter: hostOff, early: true},
		"multihop BFD to the outside":        {fabric: wide.Fabric(), alter: remoteOff, early: true},
		"the same, going down later":         {wide.Fabric(), remoteOff, false, "bfd-up"},
		"multihop BFD to a reflector":        {wide.Fabric(), toReflectorOff, true, "bfd-up"},
		"an idle VLAN, unnamed ports":        {fabric: withoutPortNames(wide.Fabric()), alter: idle("vlan10"), early: true},
		"an idle port, unnamed ports":        {withoutPortNames(wide.Fabric()), idle("host-rack1"), true, "adjacencies-up"},
		"a subinterface on a link":           {wide.Fabric(), idle("eth1.100"), true, "adjacencies-up"},
		"another link than the dead spine's": {withDown(wide.Fabric(), "spine6"), firstDown, true, "adjacencies-up"},
		"the same, unnamed ports":            {withoutPortNames(withDown(wide.Fabric(), "spine6")), firstDown, true, "adjacencies-up"},
		"a host that goes off later":         {wide.Fabric(), hostOff, false, "bgp-peers-up"},
		"a live reflector, beside a dead spine": {withDown(wide.Fabric(), "spine6"), func(s *m.Snapshot) {
			s.Peers[0].Established = false
			s.Peers[0].Host = ""
		}, true, "bgp-peers-up"},
		"a session between loopbacks without EVPN": {wide.Fabric(), func(s *m.Snapshot) {
			s.Peers = append(s.Peers, m.Peer{Address: "192.0.2.8"})
		}, true, "bgp-peers-up"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, runner := simulateDesign(c.fabric, design)
			if c.early {
				sim.Alter("leaf1", c.alter)
			}
			runner.OnEvent = once("leaf1", m.PhaseSnapshot, func() { sim.Alter("leaf1", c.alter) })
			if c.fails == "" {
				runTo(t, m.StatusDone, runner, upgradeOf("leaf1"))
				return
			}
			if report := runTo(t, m.StatusWaiting, runner, upgradeOf("leaf1")); !strings.Contains(report.Reason, c.fails) {
				t.Errorf("got %q, want the check %s", report.Reason, c.fails)
			}
			sim.AssertCalls(t, "leaf1")
		})
	}
}

// A link that runs no routing protocol refuses the work that depends on it, and is only a finding for other work.
func TestALinkWithNoProtocolAtEitherEnd(t *testing.T) {
	for name, design := range map[string]maintenancetest.Design{"BGP": {}, "OSPF": reflectingSpines} {
		t.Run(name, func(t *testing.T) {
			sim, runner := simulateDesign(maintenancetest.Clos{}.Fabric(), design)
			for device, port := range map[string]string{"leaf1": "eth2", "spine2": "eth1"} {
				sim.Alter(device, func(s *m.Snapshot) {
					s.Adjacencies = slices.DeleteFunc(s.Adjacencies, func(a m.Adjacency) bool { return a.Port == port })
					s.Peers = slices.DeleteFunc(s.Peers, func(p m.Peer) bool { return p.Port == port })
				})
			}
			assertReason(t, runTo(t, m.StatusRefused, runner, m.Request{Operation: m.OpCheck}), "links")
			assertReason(t, runTo(t, m.StatusRefused, runner, upgradeOf("spine1")), "links")
			if report := runTo(t, m.StatusDone, runner, upgradeOf("leaf3")); len(report.Findings) != 2 {
				t.Errorf("got %+v, want one for each end", report.Findings)
			}
		})
	}
}

func TestAnUnderlayOfStaticRoutesPassesTheCheck(t *testing.T) {
	sim, runner := simulateDesign(maintenancetest.Clos{Spines: 4}.Fabric(), reflectingSpines)
	alterLeaves(sim, func(s *m.Snapshot) { s.Adjacencies = nil })
	runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpCheck})
}

// Each of these looks like a fault in a snapshot and is none, so the upgrade goes through.
func TestWhatHoldsNoUpgradeUp(t *testing.T) {
	for name, alter := range map[string]func(*m.Snapshot){
		"its only BGP peer is a host that is off": func(s *m.Snapshot) {
			s.Peers = []m.Peer{{Address: "192.0.2.7", Port: "host-rack1"}}
		},
		"a link-local BFD peer has a new address": func(s *m.Snapshot) {
			s.BFD = []m.BFDSession{{Peer: "fe80::" + s.Version[:1], Port: "eth1", Up: true}}
		},
		"the drain holds down the port of a host that routes": func(s *m.Snapshot) {
			up := s.Drain == m.DrainNone
			s.Peers = []m.Peer{{Address: "192.0.2.7", Port: "host-rack1", Established: up}}
			s.Adjacencies = append(s.Adjacencies, m.Adjacency{Protocol: "ospf", Neighbor: "192.0.2.7", Port: "host-rack1", Up: up})
			s.BFD = []m.BFDSession{{Peer: "192.0.2.9", Port: "host-rack1.10", Up: up}}
		},
		"the driver does not count its BFD packets": func(s *m.Snapshot) {
			s.Own = nil
			for i := range 32 {
				s.BFD = append(s.BFD, m.BFDSession{Peer: fmt.Sprint("192.0.2.", i), Up: true})
			}
			s.Ports[0].InPackets += 130 * s.Time.Unix()
			s.Ports[0].OutPackets += 130 * s.Time.Unix()
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim, runner := simulateDesign(maintenancetest.Clos{}.Fabric(), maintenancetest.Design{IGP: "ospf", Multihoming: true})
			sim.Alter("leaf1", alter)
			runTo(t, m.StatusDone, runner, upgradeOf("leaf1"))
		})
	}
}

// In the second batch, leaf2 and leaf4 are drained together, and each lacks the other's routes.
func TestMultihomedLeavesOfOneBatch(t *testing.T) {
	leaves := upgradeOf("leaf1", "leaf2", "leaf3", "leaf4")
	start := func() (*maintenancetest.Simulator, m.Runner) {
		return simulateDesign(maintenancetest.Clos{}.Fabric(), maintenancetest.Design{Multihoming: true})
	}
	whole := []m.ActionKind{m.ActStage, m.ActDrain, m.ActInstall, m.ActReboot, m.ActUndrain}

	t.Run("one that stays drained does not get the other drained again", func(t *testing.T) {
		sim, runner := start()
		sim.Break(maintenancetest.Defect{Device: "leaf4", Version: maintenancetest.NewVersion, LoseConfig: true})
		runTo(t, m.StatusWaiting, runner, leaves)
		sim.AssertCalls(t, "leaf2", whole...)
	})
	t.Run("one that is slow to go quiet is waited for", func(t *testing.T) {
		sim, runner := start()
		var quietAt time.Time
		runner.OnEvent = once("leaf4", m.PhaseQuiet, func() { quietAt = sim.Now().Add(30 * time.Minute) })
		sim.Alter("leaf4", func(s *m.Snapshot) {
			if s.Time.Before(quietAt) {
				s.Unread = map[m.Fact]string{m.FactPorts: "busy"}
			}
		})
		request := leaves
		request.Limits = m.Limits{Traffic: 5 * time.Minute, Attempts: 20}
		runTo(t, m.StatusDone, runner, request)
		sim.AssertCalls(t, "leaf2", whole...)
	})
	t.Run("once both are back, each is judged in full", func(t *testing.T) {
		sim, runner := start()
		sim.Alter("leaf2", func(s *m.Snapshot) {
			if s.Version == maintenancetest.NewVersion {
				s.EVPNRoutes = s.EVPNRoutes * 3 / 4
			}
		})
		runTo(t, m.StatusWaiting, runner, leaves)
		sim.AssertCalls(t, "leaf2", append(whole, m.ActDrain)...)
	})
}

// LAGs and segments are compared one by one, so a total that stays the same hides no loss.
func TestOneThatComesUpHidesNoOtherThatStaysDown(t *testing.T) {
	for check, alter := range map[string]func(s *m.Snapshot, upgraded bool){
		"lacp": func(s *m.Snapshot, upgraded bool) {
			s.LAGs = []m.LAG{{Name: "a", Active: 2}, {Name: "b", Active: 1}}
			if upgraded {
				s.LAGs = []m.LAG{{Name: "a", Active: 1}, {Name: "b", Active: 2}}
			}
		},
		"segments": func(s *m.Snapshot, upgraded bool) {
			s.Segments = append(s.Segments, m.Attachment{ID: "rack1", Port: "a", Up: !upgraded}, m.Attachment{ID: "rack1", Port: "b", Up: upgraded})
		},
	} {
		t.Run(check, func(t *testing.T) {
			sim, runner := simulate()
			sim.Alter("leaf1", func(s *m.Snapshot) { alter(s, s.Version == maintenancetest.NewVersion) })
			if report := runTo(t, m.StatusWaiting, runner, upgradeOf("leaf1")); !strings.Contains(report.Reason, "check "+check) {
				t.Errorf("got %q", report.Reason)
			}
		})
	}
}

func TestASwitchThatIsCutOffIsNotHealthy(t *testing.T) {
	fabric := withDown(withDown(maintenancetest.Clos{}.Fabric(), "spine1"), "spine2")
	_, runner := simulateDesign(fabric, maintenancetest.Design{IGP: "ospf"})
	report := runTo(t, m.StatusRefused, runner, m.Request{Operation: m.OpCheck})
	if !strings.Contains(report.Reason, "adjacencies-up") {
		t.Errorf("got %q", report.Reason)
	}
}

// Under allowas-in, a leaf's peers send its own routes back, and a drain withdraws those.
func TestADrainedLeafMayLackItsOwnRoutes(t *testing.T) {
	sim, runner := simulateDesign(maintenancetest.Clos{}.Fabric(), maintenancetest.Design{Multihoming: true})
	sim.Alter("leaf1", func(s *m.Snapshot) {
		for _, peer := range s.Peers {
			if s.Drain != m.DrainNone {
				peer.Families[1].Prefixes /= 4
			}
		}
	})
	runTo(t, m.StatusDone, runner, upgradeOf("leaf1"))
}
