package maintenance

import (
	"cmp"

	"github.com/daytwo/daytwo/maintenance/internal/bootid"
)

// toReboot goes on from a finished install. That may have taken long, so traffic
// and the fabric are checked again.
func (s *step) toReboot(p *progress) {
	if p.Installed, p.InDoubt = true, false; s.drains() {
		s.enter(p, PhaseQuiet)
	} else {
		s.gateFor(p, PhaseReboot)
	}
}

// installing reports whether to keep reading, since what became of an install or
// rollback is not yet clear. It may instead leave the device to the operator.
func (s *step) installing(p *progress, see sight) bool {
	why := see.fault
	if why == "" && see.now.Install == InstallRunning {
		why = "the device is still at it"
	}
	if why != "" && !s.again(p, s.Request.Limits.Install, why) {
		s.wait(p, "the %s has not ended: %s", p.Phase, why)
	}
	return why != ""
}

// awaits reports whether an install of the version is pending, as far as the device says.
func (s Snapshot) awaits(version string) bool {
	return s.Install == InstallPending && sameVersion(cmp.Or(s.NextVersion, version), version)
}

func (s *step) onInstall(p *progress, see sight) {
	if p.InDoubt = p.Outcome == OutcomeOK || p.Outcome == OutcomeUnknown; s.installing(p, see) {
		return
	}
	now, target := see.now, s.target(p)
	unread, pending := now.lacks(FactInstall), now.awaits(target)
	switch {
	case !bootid.Same(now.Boot, p.Boot) && sameVersion(now.Version, target):
		s.booted(p, now)
	case p.Outcome == OutcomeOK && (pending || unread != ""), p.Outcome == OutcomeUnknown && pending:
		p.Boot = now.Boot
		s.toReboot(p)
	case p.Outcome == OutcomeUnknown && unread != "":
		if !s.again(p, s.Request.Limits.Doubt, unread) {
			s.wait(p, "the install's outcome is unknown (%s), and %s", p.Error, unread)
		}
	case p.InDoubt && s.again(p, s.Request.Limits.Doubt, "the install does not show on the device"):
	default:
		// What a failed install leaves pending must not be taken for a later one's work.
		s.upgradeFailed(p, cmp.Or(p.Error, p.Why), p.Outcome != OutcomeRefused && now.Install == InstallNone)
	}
}

func (s *step) upgradeFailed(p *progress, why string, retry bool) {
	p.Installed, p.InDoubt = false, false
	if retry && p.Tries[PhaseInstall] < s.Request.Limits.Attempts {
		s.tell(p, "the upgrade failed and will be tried again: %s", why)
		if s.drains() {
			s.enter(p, PhaseQuiet)
		} else {
			s.gateFor(p, PhaseInstall)
		}
		return
	}
	p.blame("the upgrade failed: %s", why)
	p.RollingBack = true
	s.enter(p, PhaseRollback)
}

func (s *step) onRollback(p *progress, see sight) {
	if s.installing(p, see) {
		return
	}
	now := see.now
	old, trusted := sameVersion(now.Version, p.Before.Version), p.Outcome == OutcomeOK && now.lacks(FactInstall) != ""
	took := p.Outcome == OutcomeOK || p.Outcome == OutcomeUnknown
	switch {
	case old && took && (trusted || now.Install == InstallNone && now.lacks(FactInstall) == ""):
		s.rolledBack(p)
	// On some systems a second rollback undoes the first, so the reboot is left to prove it.
	case !old && (p.Outcome == OutcomeOK || took && now.Install == InstallPending):
		p.Boot, p.Tries[PhaseReboot] = now.Boot, 0
		s.toReboot(p)
	case took && s.again(p, s.Request.Limits.Doubt, "the rollback does not show on the device"):
	case s.mayRetry(p):
		s.enter(p, PhaseRollback)
	default:
		s.wait(p, "the rollback failed: %s", cmp.Or(p.Error, p.Why))
	}
}

func (s *step) rolledBack(p *progress) {
	p.blame("it was rolled back to %s", p.Before.Version)
	s.enter(p, PhaseReady)
}

// onReboot knows a reboot by a new boot identity, whatever the call returned.
func (s *step) onReboot(p *progress, see sight) {
	limits := s.Request.Limits
	if see.now != nil {
		if see.fault = see.now.lacks(FactBoot, FactVersion); see.fault == "" && (see.now.Boot == "" || see.now.Version == "") {
			see.fault = "it reports no version or no boot identity"
		}
	}
	switch {
	case see.fault != "":
		if !s.again(p, limits.Boot, see.fault) {
			s.wait(p, "it has not come back within %s: %s", limits.Boot, see.fault)
		}
	case !bootid.Same(see.now.Boot, p.Boot):
		s.booted(p, see.now)
	case (p.Outcome == OutcomeOK || p.Outcome == OutcomeUnknown) && s.again(p, limits.Doubt, "it has not gone down"):
	case s.mayRetry(p):
		s.toReboot(p)
	case p.RollingBack:
		s.wait(p, "the reboot failed: %s", cmp.Or(p.Error, p.Why))
	default:
		s.upgradeFailed(p, "it does not reboot: "+cmp.Or(p.Error, p.Why), false)
	}
}

func (s *step) booted(p *progress, now *Snapshot) {
	p.Boot, p.Installed, p.InDoubt, p.Worked = now.Boot, false, false, true
	put(&p.Tries, PhaseReboot, 0)
	switch {
	case p.RollingBack && sameVersion(now.Version, p.Before.Version):
		s.rolledBack(p)
	case p.RollingBack:
		s.wait(p, "it came back from the rollback on %s", now.Version)
	case sameVersion(now.Version, s.target(p)):
		s.enter(p, PhaseReady)
	default:
		s.upgradeFailed(p, "it came back on "+now.Version, true)
	}
}
