package maintenance

import (
	"iter"
	"slices"

	"github.com/daytwo/daytwo/maintenance/internal/clos"
)

// A topology is a valid fabric arranged for questions. It knows a device, a link
// or a segment by its index in the fabric's list. It does not change once it is
// built, so goroutines may share it.
type topology struct {
	Fabric
	fabricIndex

	// segments lists the segments that each device is a member of.
	segments [][]int

	// graph is the planner's view of the same devices, under the same indexes.
	graph *clos.Topology
}

func newTopology(f Fabric) (*topology, error) {
	index, err := f.index()
	if err != nil {
		return nil, err
	}
	t := &topology{
		Fabric:      f,
		fabricIndex: index,
		segments:    make([][]int, len(f.Devices)),
	}

	devices := make([]clos.Device, len(f.Devices))
	for i, d := range f.Devices {
		devices[i] = plannerDevice(d)
	}
	segments := make([]clos.Segment, len(f.Segments))
	for i, s := range f.Segments {
		segments[i] = clos.Segment{Name: s.Name, Members: t.members[i]}
	}
	t.graph = clos.New(devices, t.ends, segments)

	for i := range f.Devices {
		t.segments[i] = t.graph.SegmentsOf(i)
	}
	return t, nil
}

// plannerDevice gives what the planner needs to know of a device.
func plannerDevice(d Device) clos.Device {
	device := clos.Device{Name: d.Name}
	switch d.Tier {
	case Leaf:
		device.Tier = clos.Leaf
	case Spine:
		device.Tier = clos.Spine
	case Superspine:
		device.Tier = clos.Superspine
	}
	for _, role := range d.Roles {
		name := string(role.canonical())
		if role.keepsHolder() && !slices.Contains(device.Roles, name) {
			device.Roles = append(device.Roles, name)
		}
	}
	return device
}

func (t *topology) name(device int) string { return t.Devices[device].Name }

// devices turns indexes into devices.
func (t *topology) devices(ids []int) []Device {
	devices := make([]Device, len(ids))
	for i, id := range ids {
		devices[i] = t.Devices[id]
	}
	return devices
}

// lookUp turns names into indexes, without repeats.
func (t *topology) lookUp(names []string) ([]int, error) {
	var devices []int
	seen := make(map[int]bool, len(names))
	for _, name := range names {
		id, ok := t.ids[name]
		if !ok {
			return nil, t.unknownDevice(name)
		}
		if !seen[id] {
			seen[id] = true
			devices = append(devices, id)
		}
	}
	return devices, nil
}

// supporters lists the devices that a gate must read, because their loss could
// make the batch break a rule. The list is sorted, and leaves out the batch and
// the devices that the fabric lists as down. Its cost is in proportion to its length.
func (t *topology) supporters(batch []int) []int {
	return slices.DeleteFunc(t.graph.Supporters(batch), func(d int) bool {
		return t.Devices[d].State == Down
	})
}

// alone reports whether a segment has at most one member that is listed as active.
func (t *topology) alone(segment int) bool {
	active := 0
	for _, d := range t.members[segment] {
		if !listedOut(t.Devices[d]) {
			active++
		}
	}
	return active < 2
}

func (t *topology) shareSegment(a, b string) bool {
	return slices.ContainsFunc(t.segments[t.ids[a]], func(segment int) bool { return slices.Contains(t.segments[t.ids[b]], segment) })
}

// listedOut reports whether the fabric lists a device as carrying no traffic.
func listedOut(d Device) bool { return d.State == Drained || d.State == Down }

// ports yields each named port of d with the device at its far end.
func (t *topology) ports(d Device) iter.Seq2[string, string] {
	return func(yield func(port, neighbour string) bool) {
		for _, i := range t.links[t.ids[d.Name]] {
			own, far := t.Links[i].from(d.Name)
			if own.Port == "" {
				continue
			}
			if !yield(own.Port, far.Device) {
				return
			}
		}
	}
}

// from gives the link's ends as one of its two devices sees them.
func (l Link) from(device string) (own, far Endpoint) {
	if l.A.Device == device {
		return l.A, l.B
	}
	return l.B, l.A
}
