package maintenance_test

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/maintenance"
)

// naive checks the rules as they are worded, by listing every path between every
// two leaves. It shares nothing with the planner.
type naive struct {
	maintenance.Fabric
	share  float64
	height map[string]int
	leaves []string
	site   map[string]string

	// linksOf lists the links of each device.
	linksOf map[string][]int
	// paths holds every up-then-down path, from each device to each.
	paths map[ends][]path
	// circuits holds each link between two sites twice, once for each direction.
	circuits      []ends
	circuitSpeeds []int64
	// routes holds the paths between leaves of different sites that cross the
	// fewest circuits, each as the circuits that it crosses.
	routes map[ends][][]int
	// tiers lists the sets of devices that no batch may leave all out.
	tiers [][]string
}

type ends struct{ from, to string }

type path struct {
	devices []string
	links   []int
}

// A deviceSet holds the names of the devices that are out.
type deviceSet map[string]bool

func (out deviceSet) spares(p path) bool {
	return !slices.ContainsFunc(p.devices, func(d string) bool { return out[d] })
}

func newNaive(f maintenance.Fabric, share float64) *naive {
	n := &naive{
		Fabric:  f,
		share:   share,
		height:  map[string]int{},
		site:    map[string]string{},
		linksOf: map[string][]int{},
		paths:   map[ends][]path{},
		routes:  map[ends][][]int{},
	}
	for _, d := range f.Devices {
		n.height[d.Name] = map[maintenance.Tier]int{"leaf": 1, "spine": 2, "superspine": 3}[d.Tier]
		if d.Tier == "leaf" {
			n.leaves = append(n.leaves, d.Name)
		}
	}
	for i, link := range f.Links {
		n.linksOf[link.A.Device] = append(n.linksOf[link.A.Device], i)
		n.linksOf[link.B.Device] = append(n.linksOf[link.B.Device], i)
	}
	for _, d := range f.Devices {
		n.walk(path{devices: []string{d.Name}}, false)
		n.site[d.Name] = slices.Min(n.flood(d.Name, 3))
	}
	for _, link := range f.Links {
		a := link.A.Device
		b := link.B.Device
		if n.site[a] != n.site[b] {
			n.circuits = append(n.circuits, ends{a, b}, ends{b, a})
			n.circuitSpeeds = append(n.circuitSpeeds, link.Speed, link.Speed)
		}
	}
	for _, leaf := range n.leaves {
		n.listRoutes(leaf)
	}
	n.listTiers()
	return n
}

// neighbours calls do for each link of a device.
func (n *naive) neighbours(device string, do func(link int, far string)) {
	for _, i := range n.linksOf[device] {
		if link := n.Links[i]; link.A.Device == device {
			do(i, link.B.Device)
		} else {
			do(i, link.A.Device)
		}
	}
}

func (n *naive) walk(p path, descending bool) {
	at := p.devices[len(p.devices)-1]
	key := ends{p.devices[0], at}
	n.paths[key] = append(n.paths[key], p)
	n.neighbours(at, func(link int, far string) {
		rise := n.height[far] - n.height[at]
		if rise == 0 || rise > 0 && descending || slices.Contains(p.devices, far) {
			return
		}
		n.walk(path{append(slices.Clone(p.devices), far), append(slices.Clone(p.links), link)}, rise < 0)
	})
}

// flood lists the devices up to a height that links between tiers join to a device.
func (n *naive) flood(device string, maxHeight int) []string {
	found := []string{device}
	for i := 0; i < len(found); i++ {
		n.neighbours(found[i], func(_ int, far string) {
			if n.height[far] != n.height[found[i]] && n.height[far] <= maxHeight && !slices.Contains(found, far) {
				found = append(found, far)
			}
		})
	}
	return found
}

func (n *naive) listTiers() {
	byHeight := func(devices []string) {
		sets := map[int][]string{}
		for _, d := range devices {
			sets[n.height[d]] = append(sets[n.height[d]], d)
		}
		for _, set := range sets {
			n.tiers = append(n.tiers, set)
		}
	}
	var all []string
	for _, d := range n.Devices {
		all = append(all, d.Name)
	}
	byHeight(all)

	for _, leaf := range n.leaves {
		pod := n.flood(leaf, 2)
		if len(pod) == 1 {
			continue
		}
		var above []string
		for _, d := range pod {
			n.neighbours(d, func(_ int, far string) {
				if n.height[d] == 2 && n.height[far] == 3 {
					above = append(above, far)
				}
			})
		}
		byHeight(append(pod, above...))
	}
}

// joined reports whether an up-then-down path between two devices survives.
func (n *naive) joined(from, to string, out deviceSet) bool {
	return slices.ContainsFunc(n.paths[ends{from, to}], out.spares)
}

// extends reports whether a route from a leaf can go on over a circuit.
func (n *naive) extends(leaf string, route []int, circuit int, out deviceSet) bool {
	next := n.circuits[circuit]
	if len(route) == 0 {
		return n.joined(leaf, next.from, out)
	}
	last := n.circuits[route[len(route)-1]]
	return n.site[next.to] != n.site[last.from] && n.joined(last.to, next.from, out)
}

// explore calls do for the surviving routes from a leaf, shortest first. It leaves
// out a route if a shorter one ends with the same circuit.
func (n *naive) explore(leaf string, out deviceSet, do func(route []int, end string)) {
	firstAt := map[int]int{}
	for queue := [][]int{nil}; len(queue) > 0; queue = queue[1:] {
		for i, circuit := range n.circuits {
			route := append(slices.Clone(queue[0]), i)
			if firstAt[i] > 0 && firstAt[i] < len(route) || !n.extends(leaf, queue[0], i, out) {
				continue
			}
			firstAt[i] = len(route)
			queue = append(queue, route)
			do(route, circuit.to)
		}
	}
}

func (n *naive) listRoutes(from string) {
	n.explore(from, nil, func(route []int, end string) {
		for _, to := range n.leaves {
			known := n.routes[ends{from, to}]
			shortest := len(known) == 0 || len(known[0]) == len(route)
			if shortest && n.site[from] < n.site[to] && n.joined(end, to, nil) {
				n.routes[ends{from, to}] = append(known, route)
			}
		}
	})
}

// safe judges a batch, with the devices that the fabric lists as drained or down out too.
func (n *naive) safe(batch []string) bool { return n.brokenRule(batch) == "" }

// brokenRule names the first kind of rule that a batch breaks, or "".
func (n *naive) brokenRule(batch []string) string {
	before := deviceSet{}
	out := deviceSet{}
	for _, d := range n.Devices {
		if d.State == "down" || d.State == "drained" {
			before[d.Name] = true
			out[d.Name] = true
		}
	}
	for _, name := range batch {
		out[name] = true
	}
	switch {
	case !n.segmentsHold(out):
		return "segment"
	case !n.rolesHold(out):
		return "role"
	case !n.uplinksHold(out):
		return "uplinks"
	case !n.pathsHold(out):
		return "paths"
	case !n.tiersHold(batch, out):
		return "tier"
	case !n.waysUpHold(batch, before, out):
		return "way up"
	case !n.circuitsHold(before, out):
		return "circuits"
	}
	return ""
}

func (n *naive) enough(live, total int) bool { return float64(live) >= n.share*float64(total)-1e-9 }

func (n *naive) segmentsHold(out deviceSet) bool {
	for _, s := range n.Segments {
		live := 0
		for _, d := range s.Devices {
			if !out[d] {
				live++
			}
		}
		if !n.enough(live, len(s.Devices)) {
			return false
		}
	}
	return true
}

func (n *naive) rolesHold(out deviceSet) bool {
	held := map[maintenance.Role]bool{}
	for _, d := range n.Devices {
		for _, role := range d.Roles {
			role = maintenance.Role(strings.ToLower(strings.ReplaceAll(string(role), "_", "-")))
			if !slices.Contains([]maintenance.Role{"crb-access", "ar-client", "ar-replicator", "pnf-servicechain", "lean"}, role) {
				held[role] = held[role] || !out[d.Name]
			}
		}
	}
	for _, ok := range held {
		if !ok {
			return false
		}
	}
	return true
}

func (n *naive) uplinksHold(out deviceSet) bool {
	for _, leaf := range n.leaves {
		links := map[int]bool{}
		n.neighbours(leaf, func(link int, far string) {
			if n.height[far] > 1 {
				links[link] = !out[far]
			}
		})
		if !out[leaf] && !n.hopHolds(links, n.linkSpeed) {
			return false
		}
	}
	return true
}

// A hopCount holds the links of each hop of some paths of one length, and whether each is on a surviving path.
type hopCount []map[int]bool

func (h *hopCount) add(links []int, survives bool) {
	for hop, link := range links {
		if hop == len(*h) {
			*h = append(*h, map[int]bool{})
		}
		(*h)[hop][link] = (*h)[hop][link] || survives
	}
}

func (n *naive) linkSpeed(link int) int64 { return n.Links[link].Speed }

func (n *naive) circuitSpeed(circuit int) int64 { return n.circuitSpeeds[circuit] }

// hopHolds gives a link of unknown speed the hop's slowest if it survives, and its fastest if not.
func (n *naive) hopHolds(links map[int]bool, speedOf func(int) int64) bool {
	var known []int64
	for link := range links {
		if speedOf(link) > 0 {
			known = append(known, speedOf(link))
		}
	}
	if len(known) == 0 {
		known = []int64{1e9}
	}
	var live, total int64
	for link, survives := range links {
		if survives {
			speed := cmp.Or(speedOf(link), slices.Min(known))
			live += speed
			total += speed
		} else {
			total += cmp.Or(speedOf(link), slices.Max(known))
		}
	}
	return n.enough(int(live/1e9), int(total/1e9))
}

func (n *naive) everyHopHolds(hops hopCount, speedOf func(int) int64) bool {
	for _, links := range hops {
		if !n.hopHolds(links, speedOf) {
			return false
		}
	}
	return true
}

func (n *naive) pathsHold(out deviceSet) bool {
	for i, a := range n.leaves {
		for _, b := range n.leaves[:i] {
			paths := n.paths[ends{a, b}]
			if out[a] || out[b] || len(paths) == 0 {
				continue
			}
			shortest := slices.MinFunc(paths, func(p, q path) int { return len(p.links) - len(q.links) })
			var hops hopCount
			for _, p := range paths {
				if len(p.links) == len(shortest.links) {
					hops.add(p.links, out.spares(p))
				}
			}
			if !n.everyHopHolds(hops, n.linkSpeed) {
				return false
			}
		}
	}
	return true
}

func (n *naive) tiersHold(batch []string, out deviceSet) bool {
	for _, tier := range n.tiers {
		touched := slices.ContainsFunc(tier, func(d string) bool { return slices.Contains(batch, d) })
		kept := slices.ContainsFunc(tier, func(d string) bool { return !out[d] })
		if touched && !kept {
			return false
		}
	}
	return true
}

// waysUpHold compares each leaf's paths to superspines with those that it has while the batch is in service.
func (n *naive) waysUpHold(batch []string, before, out deviceSet) bool {
	others := deviceSet{}
	for d, isOut := range before {
		others[d] = isOut && !slices.Contains(batch, d)
	}
	for _, leaf := range n.leaves {
		had := false
		has := false
		for _, d := range n.Devices {
			if d.Tier == "superspine" {
				had = had || n.joined(leaf, d.Name, others)
				has = has || n.joined(leaf, d.Name, out)
			}
		}
		if !out[leaf] && had && !has {
			return false
		}
	}
	return true
}

// circuitsHold judges the leaves of the batch too, each as if it were back before the rest.
func (n *naive) circuitsHold(before, out deviceSet) bool {
	for pair, routes := range n.routes {
		if before[pair.from] || before[pair.to] {
			continue
		}
		others := deviceSet{}
		for d, isOut := range out {
			others[d] = isOut && d != pair.from && d != pair.to
		}
		var hops hopCount
		for _, route := range routes {
			hops.add(route, n.routeSurvives(pair, route, others))
		}
		if n.everyHopHolds(hops, n.circuitSpeed) {
			continue
		}
		lone := slices.ContainsFunc(hops, func(links map[int]bool) bool { return len(links) == 1 })
		if !lone || !n.enough(1, 2) || !n.anyRouteSurvives(pair, others) {
			return false
		}
	}
	return true
}

func (n *naive) routeSurvives(pair ends, route []int, out deviceSet) bool {
	at := pair.from
	for _, i := range route {
		if !n.joined(at, n.circuits[i].from, out) {
			return false
		}
		at = n.circuits[i].to
	}
	return n.joined(at, pair.to, out)
}

func (n *naive) anyRouteSurvives(pair ends, out deviceSet) bool {
	found := false
	n.explore(pair.from, out, func(_ []int, end string) {
		found = found || n.joined(end, pair.to, out)
	})
	return found
}

// fewestBatches tries every way to split the devices, and returns the least number of batches.
func fewestBatches(devices []string, limit int, isSafe func(batch []string) bool) int {
	// A set of devices is a number with one bit for each.
	sets := 1 << len(devices)
	safe := make([]bool, sets)
	best := make([]int, sets)
	for set := 1; set < sets; set++ {
		var batch []string
		for i, d := range devices {
			if set>>i&1 == 1 {
				batch = append(batch, d)
			}
		}
		safe[set] = bits.OnesCount(uint(set)) <= limit && isSafe(batch)
		best[set] = len(devices) + 1
		for part := set; part > 0; part = (part - 1) & set {
			if safe[part] {
				best[set] = min(best[set], 1+best[set&^part])
			}
		}
	}
	return best[sets-1]
}
