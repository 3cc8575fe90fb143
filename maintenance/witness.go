package maintenance

import (
	"fmt"
	"slices"
)

// A reflector that passes on nothing looks healthy in its own snapshot. Only its clients can
// tell, so a sweep reads some of them as witnesses.

// witnessesPerSet is more than one, so that a client that does not answer stops nothing.
const witnessesPerSet = 2

// callWitnesses adds to a new sweep some clients of each set that the devices are in.
func (s *step) callWitnesses(devices []string) {
	if s.waived(checkReflectors) {
		return
	}
	w := s.Sweep
	concerned := func(name string) bool { return slices.Contains(devices, name) }
	for _, set := range s.reflectorSets() {
		if !set.Sending || !slices.ContainsFunc(set.Devices, concerned) && len(s.suspects(set, devices)) == 0 {
			continue
		}
		for _, name := range s.witnessesOf(set) {
			w.Witnesses = append(w.Witnesses, name)
			if !slices.Contains(w.Queue, name) {
				w.Queue = append(w.Queue, name)
				w.Unjudged = append(w.Unjudged, name)
			}
		}
	}
}

// witnessesOf prefers the clients that are in service, and takes none that is being worked on.
func (s *step) witnessesOf(set reflectorSet) []string {
	var inService, others []string
	for _, name := range set.Clients {
		switch _, isOut := s.Out[name]; {
		case s.member(name) != nil:
		case isOut:
			others = append(others, name)
		default:
			inService = append(inService, name)
		}
	}
	if len(inService) == 0 {
		inService = others
	}
	return inService[:min(len(inService), witnessesPerSet)]
}

func (s *step) hearWitness(name string, now *Snapshot) {
	if now == nil || now.lacks(FactPeers) != "" || !slices.Contains(s.Sweep.Witnesses, name) {
		return
	}
	heard := s.setOf(now.overlayPeers())
	if !heard.Sending && !s.mayHaveNothingToReflect(name) {
		heard = reflectorSet{}
	}
	put(&s.Sweep.Heard, name, heard)
}

// mayHaveNothingToReflect reports whether a client may get no routes from healthy reflectors,
// since the leaves that they come from are away. What a spine gets from above also depends
// on the best paths there.
func (s *step) mayHaveNothingToReflect(client string) bool {
	leafAway := slices.ContainsFunc(s.Active, func(m member) bool { return s.device(m.Name).Tier == Leaf })
	return leafAway || len(s.absentLeaves(client)) > 0 || s.device(client).Tier != Leaf
}

// lostSenders counts the unnamed senders that a witness has lost, beyond those that are known to be away.
func (s *step) lostSenders(set, heard reflectorSet) int {
	lost := set.Others - heard.Others
	for name := range s.Out {
		if s.mayReflect(name) && s.member(name) == nil {
			lost--
		}
	}
	for i := range s.Active {
		if m := &s.Active[i]; m.Work.Drained || m.Work.Disturbed && m.Phase.Busy() {
			lost--
		}
	}
	return lost
}

// strandedNow is strandedClients at the end of a sweep. It does not count on a reflector that has stopped sending.
func (s *step) strandedNow(batch, out []int) []string {
	if s.waived(checkReflectors) {
		return nil
	}
	if reasons := s.strandedClients(batch, out); len(reasons) > 0 {
		return reasons
	}
	var reasons []string
	for _, set := range s.reflectorSets() {
		for _, client := range set.Clients {
			if heard, answered := s.Sweep.Heard[client]; answered && s.strandsWitness(set, heard, batch, out) {
				reasons = append(reasons, fmt.Sprintf("check %s failed: %s gets routes from no other reflector", checkReflectors, client))
			}
		}
	}
	return reasons
}

func (s *step) strandsWitness(set, heard reflectorSet, batch, out []int) bool {
	if set.Others > 0 {
		leaving := len(s.suspects(set, s.namesOf(batch)))
		return leaving > 0 && len(heard.Devices) == 0 && heard.Others <= leaving && s.lostSenders(set, heard) > 0
	}
	out = slices.Clip(out)
	for _, name := range missingFrom(heard.Devices, set.Devices) {
		out = append(out, s.t.ids[name])
	}
	return s.takesLast(set.Devices, batch, out)
}

// mutedByWork words the reflectors that this run has finished, and that no longer send routes.
func (s *step) mutedByWork() []string {
	w := s.Sweep
	if len(w.Witnesses) == 0 || s.waived(checkReflectors) {
		return nil
	}
	unfinished := func(name string) bool { return s.Out[name].Drained || s.Out[name].Down || !s.isDone(name) }
	planned := s.namesOf(s.plannedIDs())
	var failed []string
	for _, set := range s.reflectorSets() {
		witnesses := slices.DeleteFunc(slices.Clone(set.Clients), func(name string) bool { return !slices.Contains(w.Witnesses, name) })
		if len(witnesses) == 0 {
			continue
		}
		named := slices.DeleteFunc(slices.Clone(set.Devices), unfinished)
		suspects := slices.DeleteFunc(s.suspects(set, planned), unfinished)
		if why := s.testimony(set, witnesses, named, suspects); why != "" {
			failed = append(failed, fmt.Sprintf("check %s failed: %s", checkReflectors, why))
		}
	}
	return failed
}

// testimony says what the witnesses hold against a set's finished devices, or is "".
func (s *step) testimony(set reflectorSet, witnesses, named, suspects []string) string {
	anyAnswered := false
	for _, client := range witnesses {
		heard, answered := s.Sweep.Heard[client]
		if !answered {
			continue
		}
		anyAnswered = true
		if mute := missingFrom(heard.Devices, named); len(mute) > 0 {
			return fmt.Sprintf("%s has sent %s no routes since the work", summary(mute), client)
		}
		if len(suspects) > 0 && s.lostSenders(set, heard) > 0 {
			return fmt.Sprintf("%s gets routes from %d unnamed peers since the work on %s, and from %d before", client, heard.Others, summary(suspects), set.Others)
		}
	}
	if finished := slices.Concat(named, suspects); !anyAnswered && len(finished) > 0 {
		return fmt.Sprintf("the sessions of %s could not be read, to see that %s sends routes again", summary(witnesses), summary(finished))
	}
	return ""
}
