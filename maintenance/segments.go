package maintenance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// clusters groups the devices that segments join, directly or through others. It leaves
// out the devices that the fabric lists as down.
type clusters struct {
	// of gives each device's cluster.
	of [][]int
	// order lists the devices cluster by cluster.
	order []int
}

func findClusters(t *topology) clusters {
	found := clusters{of: make([][]int, len(t.Devices))}
	seen := make([]bool, len(t.Devices))
	for first := range t.Devices {
		if seen[first] {
			continue
		}
		seen[first] = true
		cluster := []int{first}
		for i := 0; i < len(cluster); i++ {
			for _, segment := range t.segments[cluster[i]] {
				for _, id := range t.members[segment] {
					if !seen[id] {
						seen[id] = true
						cluster = append(cluster, id)
					}
				}
			}
		}
		cluster = t.withoutDown(cluster)
		for _, id := range cluster {
			found.of[id] = cluster
		}
		found.order = append(found.order, cluster...)
	}
	return found
}

func (t *topology) withoutDown(ids []int) []int {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return t.Devices[id].State == Down })
}

// compareSegments notes a device's ESIs. Once its whole cluster has answered, it holds
// them against the fabric's segments.
func (s *step) compareSegments(d Device, now *Snapshot) {
	var own, up []string
	for _, segment := range now.attachments() {
		own = append(own, segment.ID)
		if segment.Up {
			up = append(up, segment.ID)
		}
	}
	put(&s.Survey.ESIs, d.Name, own)
	put(&s.Survey.Up, d.Name, up)

	cluster := s.clusters.of[s.t.ids[d.Name]]
	holders := map[string][]int{}
	for _, id := range cluster {
		esis, answered := s.Survey.ESIs[s.t.name(id)]
		if !answered {
			return
		}
		for _, esi := range esis {
			holders[esi] = append(holders[esi], id)
		}
	}
	for _, esi := range slices.Sorted(maps.Keys(holders)) {
		slices.Sort(holders[esi])
		holders[esi] = slices.Compact(holders[esi])
		s.compareESI(esi, holders[esi])
		s.findLoneForwarder(esi, holders[esi])
	}
	s.findSegmentsWithoutESI(cluster)
	for _, id := range cluster {
		delete(s.Survey.ESIs, s.t.name(id))
		delete(s.Survey.Up, s.t.name(id))
	}
}

func (s *step) compareESI(esi string, holders []int) {
	for _, segment := range s.t.segments[holders[0]] {
		members := s.t.withoutDown(s.t.members[segment])
		slices.Sort(members)
		if slices.Equal(holders, members) {
			return
		}
	}
	var names []string
	for _, id := range holders {
		names = append(names, s.t.name(id))
	}
	s.find(Finding{
		Device:  names[0],
		Message: fmt.Sprintf("the ESI %s is on %s, which matches no segment of the fabric", esi, strings.Join(names, " and ")),
		Fatal:   s.Request.Operation == OpCheck || slices.ContainsFunc(names, s.isPlanned),
	})
}

// findLoneForwarder finds an ESI that is up on one switch, and down on a partner that is in
// service. Its gate would stop the work at that switch, with half the fabric done.
func (s *step) findLoneForwarder(esi string, holders []int) {
	// A rehearsal finds it too, along with all else that a gate would.
	if s.Request.changesNothing() {
		return
	}
	var up, down []string
	for _, id := range holders {
		name := s.t.name(id)
		if _, isOut := s.Out[name]; isOut {
			continue
		}
		if slices.Contains(s.Survey.Up[name], esi) {
			up = append(up, name)
		} else {
			down = append(down, name)
		}
	}
	if len(up) != 1 || len(down) == 0 {
		return
	}
	s.find(Finding{
		Device:  up[0],
		Message: fmt.Sprintf("the ESI %s is down on %s, so a drain of %s would cut its hosts off", esi, strings.Join(down, " and "), up[0]),
		Fatal:   s.isPlanned(up[0]),
	})
}

// findSegmentsWithoutESI notes each segment of the file whose switches have ESIs, and share none.
// It stops nothing by itself: the segment may stand for hosts that route, and an ESI that
// is in the wrong place matches no segment.
func (s *step) findSegmentsWithoutESI(cluster []int) {
	for _, id := range cluster {
		for _, segment := range s.t.segments[id] {
			members := s.t.withoutDown(s.t.members[segment])
			if len(members) < 2 || members[0] != id {
				continue
			}
			shared := s.Survey.ESIs[s.t.name(id)]
			anyHasOne := false
			for _, member := range members {
				own := s.Survey.ESIs[s.t.name(member)]
				anyHasOne = anyHasOne || len(own) > 0
				shared = missingFrom(missingFrom(own, shared), shared)
			}
			if anyHasOne && len(shared) == 0 {
				s.findHarmless(s.t.name(id), "the switches of the segment %s have ESIs, but share none", s.t.Segments[segment].Name)
			}
		}
	}
}
