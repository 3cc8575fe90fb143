package maintenance

import (
	"cmp"
	"fmt"
)

func (s *step) onReady(p *progress, see sight) {
	drained := s.drains() || s.keepsDrain(p)
	// An undrain that stopped halfway is finished, not reversed.
	holds := func(now *Snapshot) bool {
		return now.Drain == DrainFull || now.Drain == DrainPartial && p.began(PhaseUndrain)
	}
	lost := func(now *Snapshot) bool {
		return now != nil && now.Starting == "" && !holds(now) && now.lacks(FactDrain) == ""
	}
	// One reading alone may have caught the configuration as it was loading.
	if drained && lost(see.now) && lost(see.previous) {
		if p.Tries[PhaseDrain] > s.Request.Limits.Attempts {
			s.wait(p, "it does not stay drained")
			return
		}
		s.tell(p, "it has lost its drain before it is ready")
		p.Restoring = true
		s.gateFor(p, PhaseDrain)
		return
	}
	if see.fault == "" && drained && !holds(see.now) {
		see.fault = cmp.Or(see.now.Starting, "its drain does not show")
	}
	switch good, late := s.settled(p, s.health(p, see, p.Before), s.Request.Limits.Health); {
	case late:
		s.wait(p, "it is not healthy after the work: %s", p.Why)
	case good && s.keepsDrain(p):
		s.conclude(p)
	case good && drained:
		s.enter(p, PhaseUndrain)
	case good:
		s.enter(p, PhaseVerify)
	}
}

func (s *step) onUndrain(p *progress, see sight) {
	why := cmp.Or(p.Error, see.fault, "the drain is still on the device")
	switch {
	case see.fault == "" && see.now.Drain == DrainNone:
		s.enter(p, PhaseVerify)
	case (see.fault != "" || p.Outcome == OutcomeOK) && s.again(p, s.Request.Limits.Traffic, why):
	case s.mayRetry(p):
		s.enter(p, PhaseUndrain)
	default:
		s.wait(p, "the undrain failed: %s", why)
	}
}

func (s *step) onVerify(p *progress, see sight) {
	limits, why := s.Request.Limits, s.health(p, see, p.Before)
	if why == "" && see.now.Drain != DrainNone {
		s.wait(p, "something else has drained it")
		return
	}
	// Below twice the quiet rate, there was no traffic to come back.
	if why == "" && p.Rate >= 2*limits.QuietRate && s.Request.Operation != OpUndrain {
		if perSecond, _ := rate(see.previous, see.now); perSecond < max(limits.QuietRate, p.Rate*limits.ReturnShare) {
			why = fmt.Sprintf("it carries %.0f packets a second, against %.0f before", perSecond, p.Rate)
		}
	}
	switch good, late := s.settled(p, why, limits.Traffic); {
	case good:
		s.conclude(p)
	case late && s.drains():
		p.blame("it is not back in service: %s", why)
		s.gateFor(p, PhaseRedrain)
	case late:
		s.wait(p, "it is not back in service: %s", why)
	}
}

func (s *step) conclude(p *progress) {
	if p.Problem != "" {
		s.finish(p, PhaseWaiting)
	} else {
		s.finish(p, PhaseDone)
	}
}
