package maintenance

import (
	"cmp"
	"fmt"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/bootid"
)

// This file takes a device out of service. upgrade.go has the work, and return.go the way back.

var doing = map[Phase]string{
	PhaseSnapshot: "checking its health and taking a snapshot",
	PhaseGate:     "checking the devices that must carry the load",
	PhaseStage:    "staging the image",
	PhaseDrain:    "putting it into maintenance mode",
	PhaseQuiet:    "waiting for traffic to leave",
	PhaseActivity: "doing the activity",
	PhaseInstall:  "installing",
	PhaseRollback: "rolling back",
	PhaseReboot:   "rebooting",
	PhaseReady:    "waiting until it is healthy",
	PhaseUndrain:  "bringing it out of maintenance mode",
	PhaseVerify:   "verifying that traffic and health are back",
	PhaseRedrain:  "draining it again",
	PhaseRetry:    "finding out where it stands",
}

var changes = map[Phase]ActionKind{
	PhaseStage: ActStage, PhaseDrain: ActDrain, PhaseActivity: ActActivity, PhaseInstall: ActInstall,
	PhaseRollback: ActRollback, PhaseReboot: ActReboot, PhaseUndrain: ActUndrain, PhaseRedrain: ActDrain,
}

func (p Phase) needsQuiet() bool {
	return p == PhaseActivity || p == PhaseInstall || p == PhaseReboot || p == PhaseDone
}

// enter begins a phase. One that makes a change then reads the device, as the
// others do, until it is clear what to do next.
func (s *step) enter(p *progress, phase Phase) {
	p.Phase, p.Since, p.Wake = phase, s.now, time.Time{}
	p.Outcome, p.Error, p.Good, p.Why = "", "", 0, ""
	p.Drained = p.Drained || changes[phase] == ActDrain
	p.Worked = p.Worked || phase == PhaseReboot || phase == PhaseActivity
	p.reach(phase)
	s.tell(p, "%s", doing[phase])
	if phase == PhaseGate {
		return
	}
	version := ""
	switch phase {
	case PhaseStage, PhaseInstall:
		version = s.target(p)
	case PhaseRollback:
		version = p.Before.Version
	}
	if changes[phase] != "" {
		put(&p.Tries, phase, p.Tries[phase]+1)
	}
	s.call(p, cmp.Or(changes[phase], ActObserve), version)
}

func (s *step) call(p *progress, kind ActionKind, version string) {
	p.Call, p.Calling, p.Wake = s.act(Action{Kind: kind, Device: p.Name, Version: version}), kind, time.Time{}
}

func (s *step) gateFor(p *progress, next Phase) {
	p.Next = next
	s.enter(p, PhaseGate)
}

func (s *step) finish(p *progress, phase Phase) {
	p.Phase, p.Wake = phase, time.Time{}
	if phase == PhaseDone {
		if s.device(p.Name).State != Drained || s.Request.Operation == OpUndrain {
			delete(s.Out, p.Name)
		}
		if p.Drained {
			put(&s.Out, p.Name, absence{Drained: true, Why: "it is drained"})
		}
	}
	s.tell(p, "%s%s", phase, prefixed(": ", p.Problem))
}

// wait leaves the device to the operator.
func (s *step) wait(p *progress, format string, args ...any) {
	p.blame(format, args...)
	s.finish(p, PhaseWaiting)
}

func (p *progress) blame(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); p.Problem == "" {
		p.Problem = text
	} else {
		p.Problem += "; then " + text
	}
	p.Blocked = false
}

// again schedules another reading, and reports false once limit has passed.
func (s *step) again(p *progress, limit time.Duration, why string) bool {
	p.Why, p.Wake = why, s.now.Add(s.Request.Limits.Poll)
	return s.now.Sub(p.Since) < limit
}

// settled reports whether readings have been good twice and for long enough. If not,
// it schedules another, and reports whether the time is up.
func (s *step) settled(p *progress, why string, limit time.Duration) (good, late bool) {
	if p.Good++; why != "" {
		p.Good = 0
	} else if p.Good == 1 {
		p.GoodAt = s.now
	}
	if p.Good >= 2 && s.now.Sub(p.GoodAt) >= s.Request.Limits.Settle {
		return true, false
	}
	return false, !s.again(p, limit+s.Request.Limits.Settle, why) && why != ""
}

func (s *step) mayRetry(p *progress) bool {
	return p.Outcome != OutcomeRefused && p.Tries[p.Phase] < s.Request.Limits.Attempts
}

func (s *step) target(p *progress) string { return s.Request.target(s.device(p.Name)) }

func (s *step) drains() bool { return !s.Request.NoDrain }

// keepsDrain reports whether the device was drained before the run, and so stays.
func (s *step) keepsDrain(p *progress) bool {
	return p.Before != nil && p.Before.Drain == DrainFull && s.Request.Operation != OpUndrain
}

func (s *step) answered(p *progress, r Result) {
	p.Call = 0
	if p.Calling != ActObserve {
		p.Outcome, p.Error, p.Since = r.Outcome, r.Error, s.now
		if p.Phase == PhaseStage || p.Phase == PhaseActivity {
			s.returned(p)
		} else {
			s.call(p, ActObserve, "")
		}
		return
	}
	see := sight{now: r.Snapshot, previous: p.Last, fault: "it does not answer: " + r.Error}
	if p.Last = r.Snapshot; see.now != nil {
		see.fault = see.now.lacks(FactDrain)
		if see.fault == "" {
			p.Drained = see.now.Drain != DrainNone
		}
	}
	map[Phase]func(*progress, sight){
		PhaseSnapshot: s.onSnapshot, PhaseGate: s.onGate, PhaseDrain: s.onDrain, PhaseRedrain: s.onDrain, PhaseQuiet: s.onQuiet,
		PhaseInstall: s.onInstall, PhaseRollback: s.onRollback, PhaseReboot: s.onReboot,
		PhaseReady: s.onReady, PhaseUndrain: s.onUndrain, PhaseVerify: s.onVerify, PhaseRetry: s.onRetry,
	}[p.Phase](p, see)
}

// A sight is one reading. If fault is empty, now is there and has its drain state.
type sight struct {
	now, previous *Snapshot
	fault         string
}

const firstReading = "a second reading is needed"

// health says what is wrong with the device against before, or "".
func (s *step) health(p *progress, see sight, before *Snapshot) string {
	if see.fault != "" || see.previous == nil {
		return cmp.Or(see.fault, firstReading)
	}
	return summary(s.ailments(s.device(p.Name), *cmp.Or(before, see.now), *see.previous, *see.now))
}

func (s *step) onSnapshot(p *progress, see sight) {
	op := s.Request.Operation
	if see.fault == "" {
		if op == OpUpgrade && sameVersion(see.now.Version, s.target(p)) || op == OpUndrain && see.now.Drain == DrainNone {
			p.Problem = "it needs no " + string(op)
			s.finish(p, PhaseSkipped)
			return
		}
		if why := s.unfit(s.device(p.Name), *see.now); why != "" && len(see.now.Unread) == 0 {
			s.wait(p, "%s", why)
			return
		} else if why != "" {
			see.fault = why
		}
	}
	why := s.health(p, see, nil)
	if op == OpDrain && see.fault == "" && see.previous != nil { // A sick device is what one drains.
		why = ""
	}
	if why == "" {
		var known bool
		if p.Rate, known = rate(see.previous, see.now); !known && s.drains() {
			why = "it reports no usable packet counters"
		}
	}
	if why != "" {
		if !s.again(p, s.Request.Limits.Health, why) && why != firstReading {
			s.wait(p, "it is not healthy before the work: %s", why)
		}
		return
	}
	p.Before, p.Boot, p.Installed = see.now, see.now.Boot, op == OpUpgrade && see.now.Install == InstallPending
	if op == OpUndrain {
		s.enter(p, PhaseUndrain)
	} else {
		s.begin(p)
	}
}

func (s *step) begin(p *progress) {
	if s.Request.Operation == OpUpgrade && !p.Installed {
		s.gateFor(p, PhaseStage)
	} else {
		s.takeOut(p)
	}
}

// takeOut goes on to the drain, if there is one, or else to the work.
func (s *step) takeOut(p *progress) {
	if s.drains() {
		s.gateFor(p, PhaseDrain)
	} else {
		s.gateFor(p, s.work(p))
	}
}

// work is the next thing to do to a device that carries no traffic.
func (s *step) work(p *progress) Phase {
	switch {
	case s.Request.Operation == OpDrain:
		return PhaseDone
	case s.Request.Operation == OpActivity:
		return PhaseActivity
	case p.Installed:
		return PhaseReboot
	}
	return PhaseInstall
}

func (s *step) gated(p *progress, why string) {
	switch {
	case why == "" && p.Next.needsQuiet() && s.drains():
		s.call(p, ActObserve, "")
	case why == "":
		s.enter(p, p.Next)
	case p.Next == PhaseRedrain || p.Restoring:
		s.wait(p, "it was left in service, since %s", why)
	case p.Drained && !s.keepsDrain(p):
		// The fabric may be losing traffic now, so there is no waiting for it to heal.
		blocked := p.Problem == ""
		p.blame("it may not be out: %s", why)
		if p.Blocked = blocked; p.Worked {
			s.enter(p, PhaseReady)
		} else {
			s.enter(p, PhaseUndrain)
		}
	case !s.again(p, s.Request.Limits.Health, why):
		blocked := p.Problem == ""
		s.wait(p, "it may not go out: %s", why)
		p.Blocked = blocked
	}
}

// onGate has the last look at the device itself, since a gate can take minutes.
func (s *step) onGate(p *progress, see sight) {
	limits, quiet := s.Request.Limits, see.fault == "" && see.now.Drain == DrainFull
	// Over less than a poll, a burst of its own protocols would pass for traffic.
	if quiet && !s.lossAccepted() && see.now.Time.Sub(see.previous.Time) >= limits.Poll {
		perSecond, known := rate(see.previous, see.now)
		quiet = known && perSecond < limits.QuietRate
	}
	switch {
	case !quiet:
		s.enter(p, PhaseQuiet)
	case p.Next == PhaseDone:
		s.finish(p, PhaseDone)
	default:
		s.enter(p, p.Next)
	}
}

func (s *step) onDrain(p *progress, see sight) {
	why := cmp.Or(p.Error, see.fault, "the drain does not show on the device")
	switch {
	case see.fault == "" && see.now.Drain == DrainFull && p.Phase == PhaseRedrain:
		s.wait(p, "it was drained again")
	case see.fault == "" && see.now.Drain == DrainFull && p.Restoring:
		p.Restoring = false
		s.enter(p, PhaseReady)
	case see.fault == "" && see.now.Drain == DrainFull:
		s.enter(p, PhaseQuiet)
	case (see.fault != "" || p.Outcome == OutcomeOK) && s.again(p, s.Request.Limits.Traffic, why):
	case !s.mayRetry(p):
		s.wait(p, "the drain failed: %s", why)
	default:
		s.gateFor(p, p.Phase)
	}
}

func (s *step) onQuiet(p *progress, see sight) {
	limits, why := s.Request.Limits, see.fault
	if why == "" {
		if p.Installed && !bootid.Same(see.now.Boot, p.Boot) && see.now.Boot != "" {
			s.booted(p, see.now)
			return
		}
		switch perSecond, known := rate(see.previous, see.now); {
		case see.now.Drain != DrainFull:
			s.wait(p, "something else has undone its drain")
			return
		case s.lossAccepted():
		case !known:
			why = cmp.Or(see.now.lacks(FactPorts), firstReading)
		case perSecond >= limits.QuietRate:
			why = fmt.Sprintf("it still carries %.0f packets a second", perSecond)
		}
	}
	switch good, late := s.settled(p, why, limits.Traffic); {
	case good:
		s.gateFor(p, s.work(p))
	case late && p.Tries[PhaseDrain] < limits.Attempts:
		s.gateFor(p, PhaseDrain)
	case late:
		s.wait(p, "traffic has not left: %s", why)
	}
}

// returned handles the changes whose effect a snapshot does not show.
func (s *step) returned(p *progress) {
	switch ok := p.Outcome == OutcomeOK; {
	case p.Phase == PhaseActivity && ok:
		p.Acted = true
		s.enter(p, PhaseReady)
	case p.Phase == PhaseActivity:
		s.wait(p, "the activity did not succeed: %s", p.Error)
	case ok:
		s.takeOut(p)
	case s.mayRetry(p):
		s.enter(p, PhaseStage)
	default:
		s.wait(p, "staging failed: %s", p.Error)
	}
}
