package maintenance

import (
	"fmt"
	"slices"
	"strings"
)

// This file keeps a reflector in service for every client.

// fellowReflectors lists the devices that a gate must read because they reflect along with the batch.
func (s *step) fellowReflectors(batch []int) []int {
	inBatch := func(name string) bool { return slices.Contains(batch, s.t.ids[name]) }
	var ids []int
	for _, set := range s.reflectorSets() {
		if !slices.ContainsFunc(set.Devices, inBatch) {
			continue
		}
		for _, name := range set.Devices {
			if !inBatch(name) {
				ids = append(ids, s.t.ids[name])
			}
		}
	}
	return ids
}

// takesLast reports whether the batch has the last of the devices that is not out.
func (s *step) takesLast(devices []string, batch, out []int) bool {
	inBatch := func(name string) bool { return slices.Contains(batch, s.t.ids[name]) }
	stays := func(name string) bool { return !inBatch(name) && !slices.Contains(out, s.t.ids[name]) }
	return slices.ContainsFunc(devices, inBatch) && !slices.ContainsFunc(devices, stays)
}

// strandedClients says which clients the batch would leave with no reflector.
func (s *step) strandedClients(batch, out []int) []string {
	var reasons []string
	for _, set := range s.reflectorSets() {
		if why := s.strands(set, batch, out); why != "" {
			reasons = append(reasons, why)
		}
	}
	return reasons
}

func (s *step) strands(set reflectorSet, batch, out []int) string {
	if set.Others == 0 {
		if !s.takesLast(set.Devices, batch, out) {
			return ""
		}
		return fmt.Sprintf("%s would have no route reflector, as it gets its overlay only from %s", set.Clients[0], strings.Join(set.Devices, " and "))
	}
	// With no names, any device that may reflect may be the one that sends.
	unexplained := set.MuteOthers > len(s.suspects(set, s.namesOf(out)))
	namedStay := len(missingFrom(s.namesOf(slices.Concat(batch, out)), set.Devices)) > 0
	if !unexplained || namedStay || len(s.suspects(set, s.namesOf(batch))) < set.Others {
		return ""
	}
	return fmt.Sprintf("%s may have no route reflector, as only %d of its %d sessions with unnamed peers bring routes",
		set.Clients[0], set.Others, set.Others+set.MuteOthers)
}

// keepingAReflector leaves for a later turn each device that would be the last reflector to go
// out. The plan could not know, and the gate would hold up the whole turn.
func (s *step) keepingAReflector(turn []string) []string {
	if s.Request.Operation == OpUndrain || len(s.Reflectors)+len(s.Unnamed)+len(s.Relays) == 0 {
		return turn
	}
	kept := []string{turn[0]}
	batch := []int{s.t.ids[turn[0]]}
	for _, name := range turn[1:] {
		with := append(slices.Clip(batch), s.t.ids[name])
		out := s.othersOut(with)
		lastRelay := len(s.Relays) <= maxReflectors && s.takesLast(s.Relays, with, out)
		if !lastRelay && len(s.strandedClients(with, out)) == 0 {
			kept = append(kept, name)
			batch = with
		}
	}
	return kept
}

// findLastReflectors refuses, before any change, a device that cannot go out even alone.
func (s *step) findLastReflectors() {
	if s.Request.Operation == OpUndrain || len(s.Reflectors)+len(s.Unnamed) == 0 || s.waived(checkReflectors) {
		return
	}
	var drained []int
	for _, batch := range s.Plan.Batches {
		for _, name := range batch.Devices {
			alone := []int{s.t.ids[name]}
			reasons := s.strandedClients(alone, append(s.othersOut(alone), drained...))
			if len(reasons) > 0 && !batch.NotHitless {
				s.findFatal(name, "%s; to accept that loss, waive %s", summary(reasons), checkReflectors)
			}
			if s.Request.Operation == OpDrain {
				drained = append(drained, alone...)
			}
		}
	}
}
