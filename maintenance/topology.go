package maintenance

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// A topology is a fabric arranged for questions. It is not changed once built.
// Devices are known by their index.
type topology struct {
	Fabric
	ids      map[string]int
	links    [][]int    // each device's, as indexes of Fabric.Links
	up       [][]uplink // each device's, sorted
	wired    []bool     // has a link to another tier
	segments [][]int    // each device's
	members  [][]int    // each segment's
	holders  map[Role][]int

	// Leaves with the same uplinks form a class, and are checked as one. Classes
	// that differ only in which spines they use, as pods do, have one shape.
	classes []*class
	classOf []*class   // by leaf
	below   [][]*class // by spine or superspine: those linked to it
	shapes  [][]*class
	planeOf []int // by spine: equal for those with the same uplinks
}

type uplink struct{ to, count int }

type class struct {
	id, shape int
	up        []uplink
	leaves    []int
}

func newTopology(f Fabric) (*topology, error) {
	ids, err := f.index()
	if err != nil {
		return nil, err
	}
	n := len(f.Devices)
	t := &topology{
		Fabric: f, ids: ids, links: make([][]int, n), up: make([][]uplink, n), wired: make([]bool, n), segments: make([][]int, n),
		members: make([][]int, len(f.Segments)), holders: map[Role][]int{}, classOf: make([]*class, n), below: make([][]*class, n), planeOf: make([]int, n),
	}
	for i, link := range f.Links {
		low, high := ids[link.A.Device], ids[link.B.Device]
		t.links[low], t.links[high] = append(t.links[low], i), append(t.links[high], i)
		if t.height(low) > t.height(high) {
			low, high = high, low
		}
		if t.height(low) < t.height(high) {
			t.up[low], t.wired[low], t.wired[high] = append(t.up[low], uplink{high, 1}), true, true
		}
	}
	for i, s := range f.Segments {
		for _, name := range s.Devices {
			t.members[i], t.segments[ids[name]] = append(t.members[i], ids[name]), append(t.segments[ids[name]], i)
		}
	}
	for i, d := range f.Devices {
		t.up[i] = merged(t.up[i])
		for k, role := range d.Roles {
			if (role.IsGateway() || role == RouteReflector) && !slices.Contains(d.Roles[:k], role) {
				t.holders[role] = append(t.holders[role], i)
			}
		}
	}
	t.classify()
	return t, nil
}

func (t *topology) height(device int) int { return slices.Index(tiers, t.Devices[device].Tier) }

func (t *topology) name(device int) string { return t.Devices[device].Name }

func byEnd(a, b uplink) int {
	if a.to != b.to {
		return a.to - b.to
	}
	return a.count - b.count
}

// merged sorts uplinks and counts parallel ones together.
func merged(links []uplink) []uplink {
	slices.SortFunc(links, byEnd)
	out := links[:0]
	for _, l := range links {
		if last := len(out) - 1; last >= 0 && out[last].to == l.to {
			out[last].count++
		} else {
			out = append(out, l)
		}
	}
	return out
}

// A numbering gives equal lists of uplinks the same small number.
type numbering map[string]int

func (n numbering) of(links []uplink) (number int, isNew bool) {
	key := make([]byte, 0, 64)
	for _, l := range links {
		key = binary.AppendVarint(binary.AppendVarint(key, int64(l.to)), int64(l.count))
	}
	number, known := n[string(key)]
	if !known {
		number = len(n)
		n[string(key)] = number
	}
	return number, !known
}

func (t *topology) classify() {
	planes, classes, shapes := numbering{}, numbering{}, numbering{}
	for i, d := range t.Devices {
		if d.Tier == Spine {
			t.planeOf[i], _ = planes.of(t.up[i])
		}
	}
	for i, d := range t.Devices {
		if d.Tier != Leaf {
			continue
		}
		id, isNew := classes.of(t.up[i])
		if isNew {
			c := &class{id: id, up: t.up[i]}
			shape := slices.Clone(c.up)
			for k, l := range c.up {
				if t.below[l.to] = append(t.below[l.to], c); t.Devices[l.to].Tier == Spine {
					shape[k].to = -1 - t.planeOf[l.to]
				}
			}
			slices.SortFunc(shape, byEnd)
			if c.shape, isNew = shapes.of(shape); isNew {
				t.shapes = append(t.shapes, nil)
			}
			t.classes, t.shapes[c.shape] = append(t.classes, c), append(t.shapes[c.shape], c)
		}
		t.classOf[i] = t.classes[id]
		t.classOf[i].leaves = append(t.classOf[i].leaves, i)
	}
}

// eachShared calls do for each device that both classes are linked to.
func eachShared(a, b *class, do func(ofA, ofB uplink)) {
	for i, j := 0, 0; i < len(a.up) && j < len(b.up); {
		switch x, y := a.up[i], b.up[j]; {
		case x.to < y.to:
			i++
		case x.to > y.to:
			j++
		default:
			do(x, y)
			i, j = i+1, j+1
		}
	}
}

// near reports whether two classes are two hops apart.
func near(a, b *class) (shared bool) {
	eachShared(a, b, func(_, _ uplink) { shared = true })
	return shared
}

// lookUp turns names into devices, without repeats.
func (t *topology) lookUp(names []string) ([]int, error) {
	var devices []int
	seen := make(map[int]bool, len(names))
	for _, name := range names {
		i, ok := t.ids[name]
		if !ok {
			return nil, t.unknownDevice(name)
		}
		if !seen[i] {
			devices, seen[i] = append(devices, i), true
		}
	}
	return devices, nil
}

// alone reports whether a segment has at most one member that is listed as active.
func (t *topology) alone(segment int) bool {
	active := 0
	for _, d := range t.members[segment] {
		if cmp.Or(t.Devices[d].State, Active) == Active {
			active++
		}
	}
	return active < 2
}

// ports yields each named port of d with the device at its far end.
func (t *topology) ports(d Device) iter.Seq2[string, string] {
	return func(yield func(port, neighbour string) bool) {
		for _, i := range t.links[t.ids[d.Name]] {
			if own, far := t.Links[i].from(d.Name); own.Port != "" && !yield(own.Port, far.Device) {
				return
			}
		}
	}
}

func (l Link) from(device string) (own, far Endpoint) {
	if l.A.Device == device {
		return l.A, l.B
	}
	return l.B, l.A
}
