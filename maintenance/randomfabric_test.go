package maintenance_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/daytwo/daytwo/maintenance"
)

// A fabricMaker builds a random fabric, with overlapping segments, roles, and devices that are already out.
type fabricMaker struct {
	*rand.Rand
	fabric maintenance.Fabric
	// messy adds missing, doubled and stray cables.
	messy bool
}

// A madeSite lists the devices of a site by tier.
type madeSite map[maintenance.Tier][]string

// randomFabric makes one site of at most maxPods pods.
func randomFabric(r *rand.Rand, maxPods int) maintenance.Fabric {
	m := &fabricMaker{Rand: r, messy: r.IntN(2) == 0}
	m.addSite(r.IntN(5), 1+r.IntN(maxPods), 2+r.IntN(3), 1+12/maxPods)
	m.addStrayLinks()
	return m.fabric
}

// randomSites makes a chain or a ring of small sites, joined within any tier.
func randomSites(r *rand.Rand, count int) maintenance.Fabric {
	m := &fabricMaker{Rand: r, messy: r.IntN(3) == 0}
	var sites []madeSite
	for range count {
		superspines := pickOne(r, 0, 0, 2, 3)
		pods := 1
		if superspines > 0 {
			pods = pickOne(r, 1, 1, 2, 3)
		}
		sites = append(sites, m.addSite(superspines, pods, pickOne(r, 2, 2, 3), 3))
	}

	usual := pickOne(r, maintenance.Leaf, maintenance.Spine, maintenance.Superspine)
	joins := count - 1 + r.IntN(2)
	for i := range joins {
		a := sites[i]
		b := sites[(i+1)%count]
		firstA := r.IntN(2)
		firstB := r.IntN(2)
		for k := range pickOne(r, 1, 2, 2, 2, 3, 4) {
			tier := pickOne(r, usual, usual, usual, usual, maintenance.Leaf, maintenance.Spine)
			if len(a[tier]) == 0 || len(b[tier]) == 0 {
				tier = maintenance.Spine
			}
			m.link(a[tier][(firstA+k)%len(a[tier])], b[tier][(firstB+k)%len(b[tier])])
		}
	}
	m.addStrayLinks()
	return m.fabric
}

func pickOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (m *fabricMaker) addSite(superspines, pods, spinesEach, maxLeaves int) madeSite {
	tops := m.addDevices(maintenance.Superspine, superspines)
	site := madeSite{maintenance.Superspine: tops}
	planes := 1 + m.IntN(2)
	for range pods {
		spines := m.addDevices(maintenance.Spine, spinesEach)
		leaves := m.addDevices(maintenance.Leaf, 2+m.IntN(maxLeaves-1))
		site[maintenance.Spine] = append(site[maintenance.Spine], spines...)
		site[maintenance.Leaf] = append(site[maintenance.Leaf], leaves...)
		for i, spine := range spines {
			for _, leaf := range leaves {
				m.link(leaf, spine)
			}
			for k, top := range tops {
				if k%planes == i%planes {
					m.link(top, spine)
				}
			}
		}
		m.addSegments(leaves)
	}

	// Border leaves hang on superspines.
	for _, d := range m.fabric.Devices {
		if m.messy && len(d.Roles) > 0 && slices.Contains(site[maintenance.Leaf], d.Name) {
			for _, top := range tops {
				m.link(d.Name, top)
			}
		}
	}
	return site
}

func (m *fabricMaker) addDevices(tier maintenance.Tier, count int) []string {
	var names []string
	for range count {
		d := maintenance.Device{Name: fmt.Sprint(tier, len(m.fabric.Devices)), Tier: tier}
		if m.IntN(4) == 0 {
			d.Roles = append(d.Roles, pickOne(m.Rand, maintenance.CRBGateway, maintenance.DCGateway, maintenance.RouteReflector,
				maintenance.ARClient, "border-leaf", "Border_Leaf", "Wan-Gateway"))
		}
		if m.IntN(25) == 0 {
			d.State = pickOne(m.Rand, maintenance.Down, maintenance.Drained)
		}
		m.fabric.Devices = append(m.fabric.Devices, d)
		names = append(names, d.Name)
	}
	return names
}

// addSegments leaves some leaves in none, and gives some pairs a peer link.
func (m *fabricMaker) addSegments(leaves []string) {
	for range m.IntN(len(leaves) + 2) {
		var members []string
		for _, i := range m.Perm(len(leaves))[:min(len(leaves), pickOne(m.Rand, 2, 2, 3))] {
			members = append(members, leaves[i])
		}
		m.fabric.Segments = append(m.fabric.Segments, maintenance.Segment{Name: fmt.Sprint(len(m.fabric.Segments)), Devices: members})
		if m.IntN(4) == 0 {
			m.link(members[0], members[1])
		}
	}
}

func (m *fabricMaker) addStrayLinks() {
	if !m.messy {
		return
	}
	for range m.IntN(5) {
		m.link(pickOne(m.Rand, m.fabric.Devices...).Name, pickOne(m.Rand, m.fabric.Devices...).Name)
	}
}

func (m *fabricMaker) link(a, b string) {
	if a == b {
		return
	}
	copies := 1
	if m.messy {
		copies = pickOne(m.Rand, 0, 2, 1, 1, 1, 1)
	}
	for range copies {
		m.fabric.Links = append(m.fabric.Links, cable(a, b))
	}
}

func cable(a, b string) maintenance.Link {
	return maintenance.Link{A: maintenance.Endpoint{Device: a}, B: maintenance.Endpoint{Device: b}}
}

// addRandomSpeeds gives speeds by link, or by switch with a few exceptions. The second
// leaves switches that are wired alike and differ in one speed, which the planner must tell apart.
func addRandomSpeeds(r *rand.Rand, f maintenance.Fabric) {
	speeds := pickOne(r, []int64{40e9, 100e9}, []int64{10e9, 100e9, 100e9, 400e9}, []int64{0, 25e9, 100e9, 100e9})
	bySwitch := map[string]int64{}
	for _, d := range f.Devices {
		bySwitch[d.Name] = pickOne(r, speeds...)
	}
	oneIn := pickOne(r, 1, 6, 30)
	for i, link := range f.Links {
		f.Links[i].Speed = bySwitch[max(link.A.Device, link.B.Device)]
		if r.IntN(oneIn) == 0 {
			f.Links[i].Speed = pickOne(r, speeds...)
		}
	}
}
