package maintenance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// megabits is the flow rate, in the simulator's packets a second, of one megabit a second.
const megabits = 1000

// loaded simulates a fabric in which each flow sends so many megabits a second. With two racks,
// each sends two flows, so a leaf sends as much as one flow and shares that among its uplinks.
func loaded(f m.Fabric, flow float64) (*maintenancetest.Simulator, m.Runner) {
	sim := maintenancetest.NewSimulator(f)
	sim.SetFlowRate(flow * megabits)
	return sim, sim.Runner()
}

// withSpeeds gives each link 10G, or 100M if it is between the two devices of a pair.
func withSpeeds(f m.Fabric, slow ...[2]string) m.Fabric {
	for i, link := range f.Links {
		f.Links[i].Speed = 10e9
		if slices.Contains(slow, [2]string{link.A.Device, link.B.Device}) {
			f.Links[i].Speed = 100e6
		}
	}
	return f
}

func alterPorts(sim *maintenancetest.Simulator, device string, alter func(*m.Port)) {
	sim.Alter(device, func(s *m.Snapshot) {
		for i := range s.Ports {
			alter(&s.Ports[i])
		}
	})
}

// assertHeld runs a request, which must wait with no drain made, and name each of the words.
func assertHeld(t *testing.T, sim *maintenancetest.Simulator, runner m.Runner, request m.Request, words ...string) {
	t.Helper()
	report := runTo(t, m.StatusWaiting, runner, request)
	for _, word := range append(words, "headroom") {
		if !strings.Contains(report.Reason, word) {
			t.Errorf("the reason lacks %q: %s", word, report.Reason)
		}
	}
	if slices.ContainsFunc(sim.Calls(), func(c maintenancetest.Call) bool { return c.Kind == m.ActDrain }) {
		t.Errorf("there was a drain:\n%v", sim.Calls())
	}
}

func assertCheckedInFull(t *testing.T, report m.Report) {
	t.Helper()
	if len(report.Unchecked)+len(report.Findings) > 0 {
		t.Errorf("unchecked: %v; findings: %v", report.Unchecked, report.Findings)
	}
}

func TestADrainWaitsForHeadroom(t *testing.T) {
	t.Run("what fits goes", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 78)
		assertCheckedInFull(t, runTo(t, m.StatusDone, runner, upgradeOf()))
		assertAllUpgradedOnce(t, sim)
	})
	t.Run("what does not fit waits, and goes once traffic has fallen", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 82)
		assertHeld(t, sim, runner, upgradeOf("spine1"), "spine2:", "82M", "41M", "100M")
		sim.SetFlowRate(50 * megabits)
		resumeTo(t, m.StatusDone, runner)
	})
	t.Run("traffic that falls within the limit on health needs no operator", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 90)
		waited := false
		runner.OnEvent = func(e m.Event) {
			if strings.Contains(e.Message, "headroom") {
				waited = true
				sim.SetFlowRate(50 * megabits)
			}
		}
		runTo(t, m.StatusDone, runner, upgradeOf("spine1"))
		if !waited {
			t.Error("no event told of the wait")
		}
	})
	t.Run("traffic that rises after the snapshot counts", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 10)
		runner.OnEvent = once("spine1", m.PhaseStage, func() { sim.SetFlowRate(90 * megabits) })
		assertHeld(t, sim, runner, upgradeOf("spine1"))
	})
	t.Run("the limit can be raised", func(t *testing.T) {
		_, runner := loaded(withSpineSpeeds(100e6, 100e6), 90)
		runner.Fabric.Limits.LoadShare = 0.95
		runTo(t, m.StatusDone, runner, upgradeOf("spine1"))
	})
	t.Run("it can be waived", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 90)
		assertHeld(t, sim, runner, upgradeOf("spine1"))
		resumeTo(t, m.StatusDone, runner, m.Signal{Kind: m.SignalWaive, Check: "headroom"})
	})
	t.Run("a batch is judged as a whole", func(t *testing.T) {
		f := withSpineSpeeds(100e6, 100e6, 100e6, 100e6)
		work := func(runner m.Runner) m.Runner {
			runner.Activity = func(context.Context, m.Device) error { return nil }
			return runner
		}
		request := m.Request{Operation: m.OpActivity, Devices: []string{"spine1", "spine2"}}
		sim, runner := loaded(f, 200)
		assertHeld(t, sim, work(runner), request, "100M, up from 50M")
		request.MaxParallel = 1
		_, runner = loaded(f, 200)
		runTo(t, m.StatusDone, work(runner), request)
	})
	t.Run("a slow link gets as much as a fast one", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(10e9, 10e9, 100e6), 180)
		assertHeld(t, sim, runner, drainOf("spine1"), "spine3:", "90M")
	})
	t.Run("a full link that gains nothing holds nothing up", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 0)
		sim.Pin("spine2", 95*megabits)
		runTo(t, m.StatusDone, runner, drainOf("spine1"))
	})
}

// The headroom is judged on every link that would gain traffic, however far it is from the drained switch.
func TestTrafficThatADrainMovesIsFollowed(t *testing.T) {
	planes := maintenancetest.Clos{Pods: 2, Leaves: 2, Superspines: 1}
	cases := []struct {
		name, device string
		fabric       m.Fabric
		// slow is a link that carries half of flow, and all of it after the drain.
		slow [2]string
	}{
		{"to the partner's uplinks", "leaf1", maintenancetest.Clos{}.Fabric(), [2]string{"leaf2", "spine2"}},
		{"to the other plane", "spine1", planes.Fabric(), [2]string{"spine2", "super2"}},
		{"into the other pod", "spine1", planes.Fabric(), [2]string{"spine4", "super2"}},
		{"down to the other pod's leaves", "spine1", planes.Fabric(), [2]string{"leaf4", "spine4"}},
		{"from a plane's last superspine", "super1", planes.Fabric(), [2]string{"leaf1", "spine2"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			// The switches report the speeds, so that the rules on capacity play no part.
			start := func(flow float64) (*maintenancetest.Simulator, m.Runner) {
				f := c.fabric
				f.Links = slices.Clone(f.Links)
				if !strings.HasPrefix(c.slow[0], "leaf") {
					flow /= 2
				}
				sim, runner := loaded(withSpeeds(f, c.slow), flow)
				runner.Fabric.Links = c.fabric.Links
				return sim, runner
			}
			sim, runner := start(84)
			assertHeld(t, sim, runner, drainOf(c.device), c.slow[0], c.slow[1], "84M")
			_, runner = start(76)
			assertCheckedInFull(t, runTo(t, m.StatusDone, runner, drainOf(c.device)))
		})
	}
}

func TestThePartnersHostPortsMustHaveRoom(t *testing.T) {
	slowHostPort := func(s *m.Snapshot) { s.Ports[2].Speed = 100e6 }
	designs := map[string]func(*m.Snapshot){
		"with an ESI":    func(*m.Snapshot) {},
		"without an ESI": func(s *m.Snapshot) { s.Segments = nil },
		"in a LAG": func(s *m.Snapshot) {
			s.Ports[2].LAG = "ae1"
			s.Ports = append(s.Ports, m.Port{Name: "spare", LAG: "ae1", Speed: 100e9})
			s.Segments[0].Port = "ae1.0"
		},
	}
	for name, design := range designs {
		t.Run(name, func(t *testing.T) {
			sim, runner := loaded(maintenancetest.Clos{}.Fabric(), 45)
			sim.Alter("leaf1", design)
			sim.Alter("leaf2", func(s *m.Snapshot) {
				slowHostPort(s)
				design(s)
			})
			assertHeld(t, sim, runner, drainOf("leaf1"), "the port leaf2:", "90M")
		})
	}
}

// A switch that harms traffic is drained even without headroom. One that only has an alarm is not.
func TestASickSwitchAndHeadroom(t *testing.T) {
	dryRun := drainOf("spine1")
	dryRun.DryRun = true
	t.Run("one that drops packets is drained", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 95)
		sim.Break(maintenancetest.Defect{Device: "spine1", Drop: 0.2})
		runTo(t, m.StatusDone, runner, dryRun)
		report := runTo(t, m.StatusDone, runner, drainOf("spine1"))
		if !sim.Drained("spine1") || len(report.Findings) != 1 {
			t.Errorf("want a drain, and a finding about the full link: %v", report.Findings)
		}
	})
	t.Run("one with rising errors is drained", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 95)
		sim.Alter("spine1", symptoms["rising-errors"])
		runTo(t, m.StatusDone, runner, drainOf("spine1"))
	})
	t.Run("one that only has an alarm waits", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 95)
		sim.Alter("spine1", symptoms["major-alarm"])
		runTo(t, m.StatusRefused, runner, dryRun)
		assertHeld(t, sim, runner, drainOf("spine1"))
	})
	t.Run("one with a bad image is drained again", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 50)
		sim.Break(maintenancetest.Defect{Version: maintenancetest.NewVersion, Drop: 0.2})
		runner.OnEvent = once("spine1", m.PhaseUndrain, func() { sim.SetFlowRate(95 * megabits) })
		runTo(t, m.StatusWaiting, runner, upgradeOf("spine1"))
		if !sim.Drained("spine1") {
			t.Error("it was left in service")
		}
	})
}

// A dry run and a check judge the headroom as the run itself would.
func TestARehearsalTriesTheLoad(t *testing.T) {
	dryRun := upgradeOf()
	dryRun.DryRun = true
	for name, request := range map[string]m.Request{"a dry run": dryRun, "a check": {Operation: m.OpCheck}} {
		t.Run(name, func(t *testing.T) {
			sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 90)
			if report := runTo(t, m.StatusRefused, runner, request); !strings.Contains(report.Reason, "headroom") {
				t.Error(report.Reason)
			}
			sim.SetFlowRate(70 * megabits)
			assertCheckedInFull(t, runTo(t, m.StatusDone, runner, request))
		})
	}
	t.Run("drains add up", func(t *testing.T) {
		_, runner := loaded(withSpineSpeeds(100e6, 100e6, 100e6, 100e6), 200)
		request := m.Request{Operation: m.OpDrain, Devices: []string{"spine1", "spine2"}}
		request.DryRun = true
		runTo(t, m.StatusRefused, runner, request)
	})
}

func TestLoadThatCannotBeCheckedIsReported(t *testing.T) {
	noBytes := func(p *m.Port) {
		p.InBytes = 0
		p.OutBytes = 0
	}
	cases := []struct {
		name, device string
		alter        func(*m.Port)
	}{
		{"the switch counts no bytes", "spine1", noBytes},
		{"its stand-in counts no bytes", "spine2", noBytes},
		{"no speed is known", "spine2", func(p *m.Port) { p.Speed = 0 }},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 95)
			runner.Fabric.Links = withSpineSpeeds(0, 0).Links
			alterPorts(sim, c.device, c.alter)
			report := runTo(t, m.StatusDone, runner, upgradeOf("spine1"))
			if !slices.Contains(report.Unchecked, "headroom") {
				t.Errorf("unchecked: %v", report.Unchecked)
			}
		})
	}
}

// Where the file and the switch disagree on a link, or counters are stale, the headroom takes the worse figure.
func TestWhereALinksSpeedAndPortComeFrom(t *testing.T) {
	t.Run("the file's speed, where the switch claims more", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(0, 0), 90)
		runner.Fabric.Links = withSpineSpeeds(100e6, 100e6).Links
		assertHeld(t, sim, runner, drainOf("spine1"))
	})
	t.Run("the switch's speed, where the file claims more", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 90)
		runner.Fabric.Links = withSpineSpeeds(100e9, 100e9).Links
		assertHeld(t, sim, runner, drainOf("spine1"))
	})
	t.Run("the neighbour's name, where the file names no port", func(t *testing.T) {
		f := withSpineSpeeds(100e6, 100e6)
		for i := range f.Links {
			f.Links[i].A.Port = ""
			f.Links[i].B.Port = ""
		}
		sim, runner := loaded(f, 90)
		assertHeld(t, sim, runner, drainOf("spine1"), "spine2:link")
	})
	t.Run("stale counters are taken at their worst", func(t *testing.T) {
		sim, runner := loaded(withSpineSpeeds(100e6, 100e6), 78)
		for _, name := range []string{"spine1", "spine2"} {
			sim.Alter(name, func(s *m.Snapshot) { s.Skew = time.Second })
		}
		assertHeld(t, sim, runner, drainOf("spine1"))
	})
}

func TestHeadroomInAPlaneThatTheSwitchHasNoLinkTo(t *testing.T) {
	// Each pod has two spines in each of two planes. The leaves share spine1's traffic among the other three.
	f := maintenancetest.Clos{Pods: 2, Spines: 4, Leaves: 2, Superspines: 1}.Fabric()
	f.Devices = slices.DeleteFunc(f.Devices, func(d m.Device) bool { return d.Name == "super3" || d.Name == "super4" })
	for i, link := range f.Links {
		if to, moved := map[string]string{"super3": "super1", "super4": "super2"}[link.B.Device]; moved {
			f.Links[i].B = m.Endpoint{Device: to, Port: "from-" + link.A.Device}
		}
	}
	sim, runner := loaded(f, 130)
	sim.Alter("spine2", func(s *m.Snapshot) { s.Ports[2].Speed = 100e6 })
	assertHeld(t, sim, runner, drainOf("spine1"), "spine2:", "super2", "86.7M")
}

func TestHeadroomCountsTrafficThatIsStillLeaving(t *testing.T) {
	sim, runner := loaded(withSpineSpeeds(100e6, 100e6, 100e6, 100e6), 200)
	runner.Activity = func(context.Context, m.Device) error { return nil }
	runner.Fabric.Limits.Poll = time.Second
	// One failed reading brings spine2 to the gate just after spine1 has passed it.
	runner.OnEvent = func(e m.Event) {
		if e.Device == "spine2" && e.Phase == m.PhaseSnapshot {
			sim.Inject(maintenancetest.Fault{Device: "spine2", Kind: m.ActObserve, Err: errLost, Times: 1})
		}
		if sim.Drained("spine1") && sim.Drained("spine2") {
			t.Error("both spines are drained")
		}
	}
	runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpActivity, Devices: []string{"spine1", "spine2"}})
}

func TestALostReadingDoesNotSkipHeadroom(t *testing.T) {
	// The first readings are those of the check and the snapshot.
	for after := 3; after < 7; after++ {
		t.Run(fmt.Sprint("after ", after), func(t *testing.T) {
			start := func(flow float64) (*maintenancetest.Simulator, m.Runner) {
				sim, runner := loaded(withSpineSpeeds(100e6, 100e6), flow)
				sim.Inject(maintenancetest.Fault{Device: "spine1", Kind: m.ActObserve, After: after, Times: 1, Err: errLost})
				return sim, runner
			}
			sim, runner := start(150)
			assertHeld(t, sim, runner, drainOf("spine1"), "150M")
			_, runner = start(50)
			assertCheckedInFull(t, runTo(t, m.StatusDone, runner, drainOf("spine1")))
		})
	}
}

// The traffic of a gateway with no hosts is taken to move to the other holder of its role.
func TestHeadroomOfAGatewayInNoSegment(t *testing.T) {
	start := func(flow float64) (*maintenancetest.Simulator, m.Runner) {
		f := withSpeeds(maintenancetest.Clos{}.Fabric(), [2]string{"leaf2", "spine1"}, [2]string{"leaf2", "spine2"})
		sim, runner := loaded(f, flow)
		runner.Fabric.Segments = f.Segments[1:]
		for i, name := range []string{"leaf1", "leaf2"} {
			sim.Alter(name, symptoms["no-esi"])
			runner.Fabric.Devices[i].Roles = []m.Role{m.DCGateway}
		}
		return sim, runner
	}
	sim, runner := start(150)
	assertHeld(t, sim, runner, drainOf("leaf1"), "leaf2:", "150M")
	_, runner = start(50)
	assertCheckedInFull(t, runTo(t, m.StatusDone, runner, drainOf("leaf1")))
}

// A switch that fails a check still gets its share of the traffic, so its links must have room too.
func TestHeadroomOfAStandInThatFailsACheck(t *testing.T) {
	start := func(flow float64) (*maintenancetest.Simulator, m.Runner) {
		sim, runner := loaded(withSpineSpeeds(10e9, 10e9, 10e9, 100e6), flow)
		sim.Alter("spine4", symptoms["peer-down"])
		return sim, runner
	}
	sim, runner := start(330)
	assertHeld(t, sim, runner, drainOf("spine1"), "spine4:", "110M")
	_, runner = start(210)
	runTo(t, m.StatusDone, runner, drainOf("spine1"))
}

// The headroom of a switch that does not answer is reported as unchecked.
func TestHeadroomOfAStandInThatDoesNotAnswer(t *testing.T) {
	sim, runner := loaded(withSpineSpeeds(10e9, 10e9, 10e9, 100e6), 330)
	runner.OnEvent = once("spine1", m.PhaseSnapshot, func() { sim.Inject(maintenancetest.Fault{Device: "spine4", Err: errLost}) })
	report := runTo(t, m.StatusDone, runner, drainOf("spine1"))
	if !slices.Contains(report.Unchecked, "headroom") || !hasFinding(report, false, []string{"headroom", "spine4:"}) {
		t.Errorf("unchecked: %v; findings: %v", report.Unchecked, report.Findings)
	}
}
