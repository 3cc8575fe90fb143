package maintenance_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A cabled fabric is a simulated one whose hearing a test may change. In it leafN:eth1
// leads to spine1:ethN, and leafN:eth2 to spine2:ethN. Each leaf has its rack on "host".
type cabled struct {
	*maintenancetest.Simulator
	fabric m.Fabric
	heard  map[string]*m.Neighborhood
	errs   map[string]error
	asked  int
}

func newCabled(t *testing.T, fabric m.Fabric) *cabled {
	t.Helper()
	c := &cabled{
		Simulator: maintenancetest.NewSimulator(fabric),
		fabric:    fabric,
		heard:     map[string]*m.Neighborhood{},
		errs:      map[string]error{},
	}
	c.fabric.Links = slices.Clone(fabric.Links)
	c.fabric.Segments = slices.Clone(fabric.Segments)
	for _, d := range fabric.Devices {
		heard, err := c.Simulator.Neighbors(t.Context(), d)
		if err != nil {
			t.Fatal(err)
		}
		c.heard[d.Name] = &heard
	}
	for _, segment := range fabric.Segments {
		for _, leaf := range segment.Devices {
			c.plug(leaf, m.Neighbor{Port: "host", Name: segment.Name, Chassis: "chassis-" + segment.Name})
			c.Alter(leaf, func(s *m.Snapshot) {
				s.Segments = nil
				s.Ports[len(s.Ports)-1].Name = "host"
			})
		}
	}
	return c
}

func (c *cabled) Neighbors(_ context.Context, d m.Device) (m.Neighborhood, error) {
	c.asked++
	return *c.heard[d.Name], c.errs[d.Name]
}

func (c *cabled) plug(device string, n m.Neighbor) {
	c.heard[device].Neighbors = append(c.heard[device].Neighbors, n)
}

func (c *cabled) silence(device, port string) {
	onPort := func(n m.Neighbor) bool { return n.Port == port }
	c.heard[device].Neighbors = slices.DeleteFunc(c.heard[device].Neighbors, onPort)
}

func (c *cabled) replace(device string, n m.Neighbor) {
	c.silence(device, n.Port)
	c.plug(device, n)
}

// addPort gives a spine one more port.
func (c *cabled) addPort(spine, port string, up bool) {
	c.Alter(spine, func(s *m.Snapshot) { s.Ports = append(s.Ports, m.Port{Name: port, Up: up}) })
}

// rename changes every name that is announced.
func (c *cabled) rename(to func(string) string) {
	for _, heard := range c.heard {
		heard.Names[0] = to(heard.Names[0])
		for i, n := range heard.Neighbors {
			heard.Neighbors[i].Name = to(n.Name)
		}
	}
}

func (c *cabled) swapUplinksInFile() {
	c.fabric.Links[0].A.Port = "eth2"
	c.fabric.Links[1].A.Port = "eth1"
}

func (c *cabled) dropPortsFromFile() {
	for i := range c.fabric.Links {
		c.fabric.Links[i].A.Port = ""
		c.fabric.Links[i].B.Port = ""
	}
}

func (c *cabled) runner() m.Runner {
	runner := c.Runner()
	runner.Fabric = c.fabric
	runner.Driver = c
	return runner
}

func hasFinding(report m.Report, fatal bool, parts []string) bool {
	return slices.ContainsFunc(report.Findings, func(f m.Finding) bool {
		lacks := func(part string) bool { return !strings.Contains(f.String(), part) }
		return f.Fatal == fatal && !slices.ContainsFunc(parts, lacks)
	})
}

func otherName(name string) string { return "dc1-" + name }

func TestWiringThatIsContradictedIsRefused(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*cabled)
		names  []string
	}{
		"swapped uplinks": {(*cabled).swapUplinksInFile, []string{"leaf1:eth2", "spine1:eth1"}},
		"heard at one end, with no far port": {func(c *cabled) {
			c.errs["spine1"] = errors.ErrUnsupported
			c.replace("leaf1", m.Neighbor{Port: "eth1", Name: "spine2"})
		}, []string{"leaf1:eth1", "spine1:eth1", "spine2"}},
		"a host on a link's port": {func(c *cabled) {
			c.replace("leaf1", m.Neighbor{Port: "eth1", Name: "server\x1b[2J"})
		}, []string{"leaf1:eth1", "spine1:eth1", `server\x1b`}},
		"the right switch on another port": {func(c *cabled) {
			c.silence("leaf1", "eth1")
			c.silence("spine1", "eth1")
			c.addPort("spine1", "eth9", true)
			c.plug("spine1", m.Neighbor{Port: "eth9", Name: "leaf1", FarPort: "eth1"})
		}, []string{"leaf1:eth1", "spine1:eth1", "spine1:eth9"}},
		"another link's far port": {func(c *cabled) {
			c.errs["leaf1"] = errors.ErrUnsupported
			c.replace("spine1", m.Neighbor{Port: "eth1", Name: "leaf1", FarPort: "eth2"})
		}, []string{"leaf1:eth1", "spine1:eth1", "leaf1:eth2"}},
		"a swap that the old entry has outlived": {func(c *cabled) {
			c.heard["leaf1"].Neighbors[0].Age = time.Hour
			c.plug("leaf1", m.Neighbor{Port: "eth1", Name: "spine2", Age: time.Second})
		}, []string{"leaf1:eth1", "spine1:eth1", "spine2"}},
		"switches that go by other names": {func(c *cabled) {
			c.rename(otherName)
			c.swapUplinksInFile()
		}, []string{"leaf1:eth2", "spine1:eth1"}},
		"switches that share their name in BGP": {func(c *cabled) {
			for _, heard := range c.heard {
				heard.Names = append(heard.Names, "frr")
				for i, n := range heard.Neighbors {
					heard.Neighbors[i].Age = time.Hour
					heard.Neighbors = append(heard.Neighbors, m.Neighbor{Port: n.Port, Name: "frr"})
				}
			}
			c.swapUplinksInFile()
		}, []string{"leaf1:eth2", "spine1:eth1"}},
		"a second cable that does not exist": {func(c *cabled) {
			c.dropPortsFromFile()
			c.fabric.Links = append(c.fabric.Links, c.fabric.Links[0])
		}, []string{"leaf1", "spine1"}},
		"no ports, and a cable on the wrong leaf": {func(c *cabled) {
			c.dropPortsFromFile()
			c.errs["leaf1"] = errors.ErrUnsupported
			c.addPort("spine1", "eth9", false)
			c.replace("spine1", m.Neighbor{Port: "eth1", Name: "leaf2"})
		}, []string{"leaf1", "spine1", "leaf2"}},
		"no ports, and both uplinks on one spine": {func(c *cabled) {
			c.dropPortsFromFile()
			c.silence("leaf1", "host")
			c.replace("leaf1", m.Neighbor{Port: "eth1", Name: "spine2"})
			c.Alter("spine1", func(s *m.Snapshot) { s.Ports[0].Up = false })
		}, []string{"spine1", "leaf1:eth1", "spine2"}},
		"an address that leads to another switch": {func(c *cabled) {
			c.heard["leaf3"].Names = []string{"leaf4"}
		}, []string{"leaf3", "leaf4"}},
		"cables to a namesake in another fabric": {func(c *cabled) {
			c.rename(func(name string) string { return name + ".a.example" })
			c.replace("leaf1", m.Neighbor{Port: "eth1", Name: "spine1.b.example", FarPort: "eth1"})
			c.replace("spine1", m.Neighbor{Port: "eth1", Name: "leaf1.b.example", FarPort: "eth1"})
		}, []string{"leaf1:eth1", "spine1:eth1", ".b.example"}},
		"an address that leads to a namesake in another fabric": {func(c *cabled) {
			c.rename(func(name string) string { return name + ".a.example" })
			c.heard["spine1"].Names = []string{"spine1.b.example"}
			for i, n := range c.heard["spine1"].Neighbors {
				c.heard["spine1"].Neighbors[i].Name = strings.Replace(n.Name, ".a.", ".b.", 1)
			}
		}, []string{"leaf1:eth1", "spine1:eth1"}},
		"a host with a switch's alias, across two segments": {func(c *cabled) {
			c.heard["spine1"].Names = append(c.heard["spine1"].Names, "localhost")
			c.plug("leaf1", m.Neighbor{Port: "host", Name: "localhost", Chassis: "aa:01"})
			c.plug("leaf3", m.Neighbor{Port: "host", Name: "localhost", Chassis: "aa:01"})
		}, []string{"localhost", "leaf1:host", "leaf3:host"}},
		"a host with every switch's alias, across two segments": {func(c *cabled) {
			for _, heard := range c.heard {
				heard.Names = append(heard.Names, "localhost")
			}
			c.plug("leaf1", m.Neighbor{Port: "host", Name: "localhost", Chassis: "aa:01"})
			c.plug("leaf3", m.Neighbor{Port: "host", Name: "localhost", Chassis: "aa:01"})
		}, []string{"localhost", "leaf1:host", "leaf3:host"}},
		"a host across two segments": {func(c *cabled) {
			c.plug("leaf1", m.Neighbor{Port: "host", Name: "db", Chassis: "AA:01"})
			c.plug("leaf3", m.Neighbor{Port: "host", Name: "db", Chassis: "aa:01"})
		}, []string{"db", "leaf1:host", "leaf3:host"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCabled(t, maintenancetest.Clos{}.Fabric())
			test.change(c)
			report := runTo(t, m.StatusRefused, c.runner(), drainOf("spine2"))
			if !hasFinding(report, true, append(test.names, "wiring")) {
				t.Errorf("no fatal finding names %q: %v", test.names, report.Findings)
			}
			c.AssertCalls(t, "spine2")
		})
	}
}

func TestWiringThatIsNotContradictedHoldsNothingUp(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*cabled)
		// names is what a finding must name. If it is nil, there must be none.
		names []string
	}{
		"all as in the file": {change: func(*cabled) {}},
		"no ports":           {change: (*cabled).dropPortsFromFile},
		"other names":        {change: func(c *cabled) { c.rename(otherName) }},
		"domain and case": {change: func(c *cabled) {
			c.rename(func(name string) string { return strings.ToUpper(name) + ".example.net" })
		}},
		"a domain for each tier": {change: func(c *cabled) {
			c.rename(func(name string) string { return name + "." + name[:4] + ".example" })
		}},
		"domains that only the neighbours hear": {change: func(c *cabled) {
			c.rename(func(name string) string { return name + "." + name[:4] + ".example" })
			for name, heard := range c.heard {
				heard.Names = []string{name}
			}
		}},
		"domains that only the switches themselves give": {change: func(c *cabled) {
			for name, heard := range c.heard {
				heard.Names = []string{name + "." + name[:4] + ".example"}
			}
		}},
		"one name for every switch, and no ports": {func(c *cabled) {
			c.rename(func(string) string { return "cumulus" })
			c.dropPortsFromFile()
		}, []string{"not checked", "8 of 8"}},
		"other names, and cables to two racks that the file lacks": {func(c *cabled) {
			c.rename(otherName)
			for leaf, port := range map[string]string{"leaf1": "eth8", "leaf3": "eth9"} {
				c.addPort(leaf, port, true)
				c.addPort("spine1", port, true)
				c.plug(leaf, m.Neighbor{Port: port, Name: otherName("spine1")})
				c.plug("spine1", m.Neighbor{Port: port, Name: otherName(leaf)})
			}
		}, []string{"lacks", "leaf1:eth8", "spine1"}},
		"hosts that share only a name": {func(c *cabled) {
			c.replace("leaf1", m.Neighbor{Port: "host", Name: "ubuntu"})
			c.replace("leaf2", m.Neighbor{Port: "host", Name: "ubuntu"})
		}, []string{"not checked", "rack1"}},
		"hosts that share only a name, on switches in doubt": {func(c *cabled) {
			c.rename(otherName)
			c.replace("leaf1", m.Neighbor{Port: "host", Name: "ubuntu"})
			c.replace("leaf2", m.Neighbor{Port: "host", Name: "ubuntu"})
		}, []string{"not checked", "rack1"}},
		"a host that only BGP shows": {change: func(c *cabled) {
			c.replace("leaf1", m.Neighbor{Port: "host", Name: "ubuntu", RouterID: "192.0.2.1"})
			c.replace("leaf2", m.Neighbor{Port: "host", Name: "ubuntu", RouterID: "192.0.2.1"})
		}},
		"hosts with one name and two router IDs": {func(c *cabled) {
			c.replace("leaf1", m.Neighbor{Port: "host", Name: "ubuntu", RouterID: "192.0.2.1"})
			c.replace("leaf2", m.Neighbor{Port: "host", Name: "ubuntu", RouterID: "192.0.2.2"})
		}, []string{"ubuntu", "leaf1:host", "may have no other"}},
		"one end is silent": {change: func(c *cabled) { c.silence("leaf1", "eth1") }},
		"a stale entry beside the right one": {change: func(c *cabled) {
			c.plug("leaf1", m.Neighbor{Port: "eth1", Name: "spine2", FarPort: "eth1"})
		}},
		"older entries at both ends": {change: func(c *cabled) {
			c.plug("leaf1", m.Neighbor{Port: "eth1", Name: "spine2", FarPort: "eth1", Age: time.Hour})
			c.plug("spine1", m.Neighbor{Port: "eth1", Name: "leaf2", FarPort: "eth1", Age: time.Hour})
		}},
		"a stale entry on a port that is down": {change: func(c *cabled) {
			c.addPort("spine1", "eth9", false)
			c.plug("spine1", m.Neighbor{Port: "eth9", Name: "leaf1", FarPort: "eth2"})
		}},
		"a management port": {change: func(c *cabled) {
			c.plug("leaf1", m.Neighbor{Port: "mgmt0", Name: "oob"})
			c.plug("leaf3", m.Neighbor{Port: "mgmt0", Name: "oob"})
		}},
		"both ends are silent": {func(c *cabled) {
			c.silence("leaf1", "eth1")
			c.silence("spine1", "eth1")
		}, []string{"not checked", "leaf1:eth1", "spine1:eth1"}},
		"no ports, and both ends are silent": {func(c *cabled) {
			c.dropPortsFromFile()
			c.silence("leaf1", "eth1")
			c.silence("spine1", "eth1")
		}, []string{"not checked", "leaf1", "spine1"}},
		"two entries at both ends": {func(c *cabled) {
			c.plug("leaf1", m.Neighbor{Port: "eth1", Name: "spine2", FarPort: "eth1"})
			c.plug("spine1", m.Neighbor{Port: "eth1", Name: "leaf1", FarPort: "eth2"})
		}, []string{"not checked", "leaf1:eth1", "spine1:eth1"}},
		"a stranger that came after the switch": {func(c *cabled) {
			c.silence("spine1", "eth1")
			c.heard["leaf1"].Neighbors[0].Age = time.Hour
			c.plug("leaf1", m.Neighbor{Port: "eth1", Name: "server"})
		}, []string{"not checked", "leaf1:eth1", "spine1:eth1"}},
		"every switch has one name": {func(c *cabled) {
			c.rename(func(string) string { return "cumulus" })
		}, []string{"not checked", "8 of 8"}},
		"a name that may be the unread switch's": {func(c *cabled) {
			c.rename(otherName)
			c.errs["spine1"] = errors.ErrUnsupported
		}, []string{"not checked", "4 of 8"}},
		"a failed reading": {func(c *cabled) { c.errs["leaf1"] = errLost }, []string{"leaf1", errLost.Error()}},
		"a flood of neighbours": {func(c *cabled) {
			c.heard["leaf1"].Neighbors = make([]m.Neighbor, 5000)
		}, []string{"leaf1", "limit"}},
		"a cable that the file lacks": {func(c *cabled) {
			c.addPort("spine1", "eth9", true)
			c.plug("spine1", m.Neighbor{Port: "eth9", Name: "spine2"})
		}, []string{"lacks", "spine1:eth9", "spine2"}},
		"a host that one leaf does not hear": {func(c *cabled) { c.silence("leaf2", "host") }, []string{"not checked", "rack1"}},
		"other names, and no ports": {change: func(c *cabled) {
			c.rename(otherName)
			c.dropPortsFromFile()
		}},
		"a spine by another name is no host": {func(c *cabled) {
			c.rename(otherName)
			c.dropPortsFromFile()
			c.silence("leaf1", "host")
			c.silence("leaf2", "host")
		}, []string{"not checked", "rack1"}},
		"two hosts with one name": {func(c *cabled) {
			c.plug("leaf1", m.Neighbor{Port: "host", Name: "ubuntu", Chassis: "aa:01"})
			c.plug("leaf3", m.Neighbor{Port: "host", Name: "ubuntu", Chassis: "aa:02"})
		}, []string{"ubuntu", "leaf1:host", "leaf3:host"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCabled(t, maintenancetest.Clos{}.Fabric())
			test.change(c)
			report := runTo(t, m.StatusDone, c.runner(), drainOf("spine2"))
			if test.names == nil && len(report.Findings)+len(report.Unchecked) > 0 {
				t.Errorf("findings: %v; unchecked: %v", report.Findings, report.Unchecked)
			}
			if test.names != nil && !hasFinding(report, false, test.names) {
				t.Errorf("no finding names %q: %v", test.names, report.Findings)
			}
		})
	}
}

// Two cables between the same switches may be listed without ports or as one LAG, but not crossed.
func TestWiringWithParallelCables(t *testing.T) {
	fabric := maintenancetest.Clos{}.Fabric()
	second := m.Link{A: m.Endpoint{Device: "leaf1", Port: "eth8"}, B: m.Endpoint{Device: "spine1", Port: "eth8"}}
	fabric.Links = append(fabric.Links, second)
	t.Run("with no ports", func(t *testing.T) {
		c := newCabled(t, fabric)
		c.dropPortsFromFile()
		if report := runTo(t, m.StatusDone, c.runner(), drainOf("spine2")); len(report.Findings) > 0 {
			t.Error(report.Findings)
		}
	})
	t.Run("as one LAG", func(t *testing.T) {
		c := newCabled(t, fabric)
		c.fabric.Links = c.fabric.Links[:8]
		c.fabric.Links[0].A.Port = "ae0"
		c.fabric.Links[0].B.Port = "ae0"
		if report := runTo(t, m.StatusDone, c.runner(), drainOf("spine2")); hasFinding(report, false, []string{"lacks"}) {
			t.Error(report.Findings)
		}
	})
	t.Run("crossed", func(t *testing.T) {
		c := newCabled(t, fabric)
		c.fabric.Links[0].B.Port = "eth8"
		c.fabric.Links[8].B.Port = "eth1"
		runTo(t, m.StatusRefused, c.runner(), drainOf("spine2"))
	})
}

func TestWiringIsUncheckedWithADriverThatReadsNone(t *testing.T) {
	sim, runner := simulate()
	runner.Driver = struct{ m.Driver }{sim}
	report := runTo(t, m.StatusDone, runner, drainOf("spine2"))
	if !slices.Equal(report.Unchecked, []string{"wiring"}) || len(report.Findings) > 0 {
		t.Errorf("findings: %v; unchecked: %v", report.Findings, report.Unchecked)
	}
}

// Wrong wiring does not refuse an undrain, a rollback or a run that waives the check.
func TestWiringLeavesAWayBack(t *testing.T) {
	miswire := func(c *cabled) { c.replace("leaf1", m.Neighbor{Port: "eth1", Name: "spine2"}) }
	t.Run("undrain", func(t *testing.T) {
		c := newCabled(t, maintenancetest.Clos{}.Fabric())
		runner := c.runner()
		runTo(t, m.StatusDone, runner, drainOf("spine1"))
		miswire(c)
		runTo(t, m.StatusDone, runner, m.Request{Operation: m.OpUndrain, Devices: []string{"spine1"}})
	})
	t.Run("rollback", func(t *testing.T) {
		c := newCabled(t, maintenancetest.Clos{}.Fabric())
		runner := c.runner()
		runTo(t, m.StatusDone, runner, upgradeOf("spine1"))
		if c.asked != len(c.fabric.Devices) {
			t.Errorf("an upgrade asked for neighbours %d times, want once for each device", c.asked)
		}
		miswire(c)
		request, err := runner.RollbackRequest(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if report := runTo(t, m.StatusDone, runner, request); !hasFinding(report, false, []string{"leaf1:eth1"}) {
			t.Error(report.Findings)
		}
	})
	t.Run("waiver", func(t *testing.T) {
		c := newCabled(t, maintenancetest.Clos{}.Fabric())
		miswire(c)
		request := drainOf("spine1")
		request.Waive = []string{"wiring"}
		if report := runTo(t, m.StatusDone, c.runner(), request); !hasFinding(report, false, []string{"leaf1:eth1"}) {
			t.Error(report.Findings)
		}
	})
}

// Where the file has two racks as one segment, a batch is refused only if it would take both leaves of a real rack.
func TestWiringOfTwoRacksInOneSegment(t *testing.T) {
	merged := func(t *testing.T) *cabled {
		t.Helper()
		c := newCabled(t, maintenancetest.Clos{}.Fabric())
		c.fabric.Segments = []m.Segment{{Name: "row", Devices: []string{"leaf1", "leaf2", "leaf3", "leaf4"}}}
		return c
	}
	t.Run("a batch takes a whole rack", func(t *testing.T) {
		c := merged(t)
		report := runTo(t, m.StatusRefused, c.runner(), upgradeOf("leaf1", "leaf2"))
		if !hasFinding(report, true, []string{"rack1", "leaf1:host", "leaf2:host"}) {
			t.Error(report.Findings)
		}
		c.AssertCalls(t, "leaf1")
	})
	t.Run("a batch takes half of each", func(t *testing.T) {
		runTo(t, m.StatusDone, merged(t).runner(), upgradeOf("leaf1", "leaf3"))
	})
}

// A neighbour that every switch hears is not taken for a host, even if some leaves hear nothing.
func TestWiringWithAManagementSwitch(t *testing.T) {
	start := func(t *testing.T, chassis string) *cabled {
		t.Helper()
		c := newCabled(t, maintenancetest.Clos{}.Fabric())
		c.addPort("spine1", "eth9", true)
		c.addPort("spine2", "eth9", true)
		for _, d := range c.fabric.Devices {
			port := "host"
			if d.Tier == m.Spine {
				port = "eth9"
			}
			c.plug(d.Name, m.Neighbor{Port: port, Name: "oob", Chassis: chassis})
		}
		return c
	}
	t.Run("one leaf is deaf", func(t *testing.T) {
		c := start(t, "aa:01")
		c.errs["leaf2"] = errors.ErrUnsupported
		runTo(t, m.StatusDone, c.runner(), drainOf("spine2"))
	})
	t.Run("one leaf hears only its BGP peers", func(t *testing.T) {
		c := start(t, "aa:01")
		c.silence("leaf4", "host")
		runTo(t, m.StatusDone, c.runner(), drainOf("spine2"))
	})
	t.Run("a leaf of each rack is deaf", func(t *testing.T) {
		c := start(t, "aa:01")
		c.errs["leaf2"] = errors.ErrUnsupported
		c.errs["leaf4"] = errors.ErrUnsupported
		runTo(t, m.StatusDone, c.runner(), drainOf("spine2"))
	})
	t.Run("a namesake in another rack is no excuse", func(t *testing.T) {
		c := start(t, "")
		c.silence("leaf2", "host")
		runTo(t, m.StatusRefused, c.runner(), drainOf("spine2"))
	})
}
