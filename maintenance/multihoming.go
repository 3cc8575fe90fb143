package maintenance

import (
	"cmp"
	"fmt"
	"slices"
)

// The drain of a multihomed leaf takes its hosts' ports down, and withdraws its EVPN routes.
// This file says what that excuses, on the leaf, and what must then return.

// attachments gives the device's segments. One whose LAG has no active member is down,
// whatever EVPN says, since the host sends nothing that way.
func (s *Snapshot) attachments() []Attachment {
	var idle map[string]bool
	for _, lag := range s.LAGs {
		if lag.Active == 0 {
			put(&idle, lag.Name, true)
		}
	}
	if idle == nil {
		return s.Segments
	}
	segments := slices.Clone(s.Segments)
	for i, segment := range segments {
		segments[i].Up = segment.Up && !idle[withoutUnit(segment.Port)]
	}
	return segments
}

// holdsDown reports whether the device's drain keeps an interface down.
func (s *Snapshot) holdsDown(port string) bool {
	if s.Drain == DrainNone || port == "" {
		return false
	}
	return slices.ContainsFunc(s.Segments, func(a Attachment) bool { return withoutUnit(a.Port) == withoutUnit(port) })
}

// lostSegments words the segments that were up before the work, and are not now. A device that was
// drained then had none up, so it must bring up those that the survey found up on its partners.
func (s *step) lostSegments(before, now *Snapshot) []string {
	if before == now || len(before.Segments) == 0 {
		return nil
	}
	latest := map[Attachment]bool{}
	for _, segment := range now.attachments() {
		latest[segment] = true
		// The earlier snapshot may be from a driver that named no ports.
		segment.Port = ""
		latest[segment] = true
	}
	var lost []string
	for _, was := range before.attachments() {
		served := before.Drain != DrainNone && slices.Contains(s.Served, was.ID)
		if (was.Up || served) && !latest[Attachment{ID: was.ID, Port: was.Port, Up: true}] {
			lost = append(lost, fmt.Sprintf("the ESI %s on %s is down", was.ID, cmp.Or(was.Port, "its port")))
		}
	}
	return lost
}

// noteServed records, for an undrain, the segments whose hosts are there to come back.
func (s *step) noteServed(now *Snapshot) {
	for _, segment := range now.attachments() {
		if segment.Up && !slices.Contains(s.Served, segment.ID) {
			s.Served = append(s.Served, segment.ID)
		}
	}
}

func explainLAGsNotBack(e *checkEnv) string {
	if e.Before == e.After {
		return ""
	}
	active := map[string]int{}
	for _, lag := range e.After.LAGs {
		active[lag.Name] = lag.Active
	}
	var short []string
	for _, was := range e.Before.LAGs {
		if active[was.Name] < was.Active {
			short = append(short, fmt.Sprintf("%s has %d active members, %d before the work", was.Name, active[was.Name], was.Active))
		}
	}
	return summary(short)
}
