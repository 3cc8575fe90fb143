package maintenance

import (
	"slices"

	"github.com/daytwo/daytwo/maintenance/internal/bootid"
)

// retry keeps the first snapshot, unless no change to the device was ever begun.
func (s *step) retry(p *progress) {
	if p.Before == nil || !p.began(PhaseDrain) {
		*p = progress{Name: p.Name}
		s.enter(p, PhaseSnapshot)
		return
	}
	p.Problem, p.Blocked, p.Tries, p.RollingBack, p.Restoring = "", false, nil, false, false
	s.enter(p, PhaseRetry)
}

func (s *step) onRetry(p *progress, see sight) {
	if see.fault != "" {
		if !s.again(p, s.Request.Limits.Health, see.fault) {
			s.wait(p, "%s", see.fault)
		}
		return
	}
	now, target, rebooted := see.now, s.target(p), !bootid.Same(p.Boot, see.now.Boot)
	p.Boot = now.Boot
	switch worked := p.Acted || sameVersion(now.Version, target) || s.Request.Operation == OpUndrain; {
	case now.Install == InstallRunning:
		s.wait(p, "an install is still running")
	case worked && now.Drain == DrainNone && !s.keepsDrain(p):
		s.enter(p, PhaseVerify)
	case worked:
		s.enter(p, PhaseReady)
	default:
		unseen := p.Installed && !rebooted && now.lacks(FactInstall) != ""
		p.Installed, p.InDoubt = unseen || (p.Installed || p.InDoubt) && now.awaits(target), false
		s.beginAgain(p, *now)
	}
}

// beginAgain checks the device as at first, since the operator may have changed it
// meanwhile. A partial drain or a pending install may be this run's own.
func (s *step) beginAgain(p *progress, now Snapshot) {
	if now.Drain == DrainPartial {
		now.Drain = DrainFull
	}
	if now.awaits(s.target(p)) || now.awaits(p.Before.Version) {
		now.Install = InstallNone
	}
	if why := s.unfit(s.device(p.Name), now); why != "" {
		s.wait(p, "%s", why)
		return
	}
	p.Reached = min(p.Reached, slices.Index(usualPhases, PhaseReady)) // Any earlier undrain is over.
	s.begin(p)
}
