package maintenancetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
)

// How the simulated devices behave.
const (
	convergeTime = 8 * time.Second // from a drain or undrain until traffic follows
	bootTime     = 5 * time.Minute
	warmTime     = 10 * time.Second // after a boot, until sessions are up and it forwards
	ownRate      = 5                // packets a second of its own protocols
	flowRate     = 100_000          // packets a second
)

// A Simulator is a [maintenance.Driver], [maintenance.Upgrader] and
// [maintenance.Clock] for one fabric. It is safe for concurrent use.
//
// Each segment sends to two others, spread over the shortest paths. A drain is only
// a preference, and takes 8 seconds to move traffic. A reboot takes 5 minutes, and
// drops silently whatever is still sent through the device.
//
// Once a test has named a device that the fabric lacks, every call fails and says so.
type Simulator struct {
	mu       sync.Mutex
	fabric   maintenance.Fabric
	now      time.Time
	switches map[string]*simSwitch
	faults   []*fault
	calls    []Call
	mistake  error
	traffic
}

type simSwitch struct {
	maintenance.Device
	tier     int
	ports    []simPort
	segments []maintenance.Segment

	version, next, staged string
	boots                 int
	drained, dead         bool
	changedAt, upAt       time.Time
	packets, load         float64
	alter                 func(*maintenance.Snapshot)
}

type simPort struct {
	name string
	far  *simSwitch
}

// A Fault changes what some calls do.
type Fault struct {
	Device string                 // empty matches any
	Kind   maintenance.ActionKind // empty matches any
	After  int                    // matching calls to let pass first
	Times  int                    // zero means all
	// Err is returned. If it is nil, the call claims success.
	Err error
	// TakesEffect makes the call do its work all the same, as when its answer is lost.
	TakesEffect bool
}

type fault struct {
	Fault
	seen int
}

// A Call is a change that took effect on a device.
type Call struct {
	Device string
	Kind   maintenance.ActionKind
	Time   time.Time
}

// NewSimulator starts a valid fabric, with each device in its listed state and version.
func NewSimulator(f maintenance.Fabric) *Simulator {
	s := &Simulator{fabric: f, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), switches: map[string]*simSwitch{}}
	for _, d := range f.Devices {
		s.switches[d.Name] = &simSwitch{
			Device: d, version: cmp.Or(d.Version, "0"), drained: d.State == maintenance.Drained, dead: d.State == maintenance.Down,
			tier: slices.Index([]maintenance.Tier{maintenance.Leaf, maintenance.Spine, maintenance.Superspine}, d.Tier),
		}
	}
	for i, link := range f.Links {
		if a, b := s.switches[link.A.Device], s.switches[link.B.Device]; a != nil && b != nil {
			a.ports = append(a.ports, simPort{cmp.Or(link.A.Port, fmt.Sprint("link", i)), b})
			b.ports = append(b.ports, simPort{cmp.Or(link.B.Port, fmt.Sprint("link", i)), a})
		}
	}
	for _, segment := range f.Segments {
		for _, name := range segment.Devices {
			if sw := s.switches[name]; sw != nil {
				sw.segments = append(sw.segments, segment)
			}
		}
	}
	return s
}

// Runner returns a runner on the simulator's fabric and clock, with a journal in memory.
func (s *Simulator) Runner() maintenance.Runner {
	return maintenance.Runner{Fabric: s.fabric, Driver: s, Clock: s, Journal: new(Journal)}
}

func (s *Simulator) named(device string) *simSwitch {
	if sw := s.switches[device]; sw != nil {
		return sw
	}
	s.mistake = fmt.Errorf("%w: the test names the device %q, which the fabric lacks", maintenance.ErrRefused, device)
	return new(simSwitch)
}

// Inject adds faults. Of those that apply to a call, the first decides.
func (s *Simulator) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range faults {
		if s.faults = append(s.faults, &fault{Fault: f}); f.Device != "" {
			s.named(f.Device)
		}
	}
}

// SetDown stops or starts a device. Traffic goes around it at once, if it can.
func (s *Simulator) SetDown(device string, down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.named(device).dead, s.routedUntil = down, time.Time{}
}

// Alter passes each later snapshot of a device through alter, to make it look
// sick. Nil ends that. alter must not call the simulator.
func (s *Simulator) Alter(device string, alter func(*maintenance.Snapshot)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.named(device).alter = alter
}

// Calls returns the changes that have taken effect, in order.
func (s *Simulator) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// AssertCalls fails t unless exactly these changes took effect on the device.
func (s *Simulator) AssertCalls(t testing.TB, device string, want ...maintenance.ActionKind) {
	t.Helper()
	if s.switches[device] == nil {
		t.Errorf("the fabric has no device %q", device)
	}
	var got []maintenance.ActionKind
	for _, c := range s.Calls() {
		if c.Device == device {
			got = append(got, c.Kind)
		}
	}
	if !slices.Equal(want, got) {
		t.Errorf("changes to %s (-want +got):\n%s", device, gocmp.Diff(want, got))
	}
}

// do makes one call, as the faults allow. effect reports whether it changed anything.
func (s *Simulator) do(ctx context.Context, d maintenance.Device, kind maintenance.ActionKind, effect func(*simSwitch) (bool, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sw := s.switches[d.Name]
	if err := cmp.Or(ctx.Err(), s.mistake); err != nil {
		return err
	}
	if sw == nil || sw.dead || s.now.Before(sw.upAt) {
		return fmt.Errorf("%w: %s is unreachable", maintenance.ErrFailed, d.Name)
	}
	var hit *fault
	for _, f := range s.faults {
		if cmp.Or(f.Device, d.Name) == d.Name && cmp.Or(f.Kind, kind) == kind {
			if f.seen++; hit == nil && f.seen > f.After && (f.Times == 0 || f.seen <= f.After+f.Times) {
				hit = f
			}
		}
	}
	if hit != nil && !hit.TakesEffect {
		return hit.Err
	}
	changed, err := effect(sw)
	if changed {
		s.calls, s.routedUntil = append(s.calls, Call{d.Name, kind, s.now}), time.Time{}
	}
	if hit != nil {
		return hit.Err
	}
	return err
}

// Check implements [maintenance.Driver]. Only a [Fault] makes it refuse.
func (s *Simulator) Check(ctx context.Context, d maintenance.Device, _ maintenance.Work) error {
	return s.do(ctx, d, maintenance.ActCheck, func(*simSwitch) (bool, error) { return false, nil })
}

// Observe implements [maintenance.Driver].
func (s *Simulator) Observe(ctx context.Context, d maintenance.Device) (snapshot maintenance.Snapshot, err error) {
	err = s.do(ctx, d, maintenance.ActObserve, func(sw *simSwitch) (bool, error) {
		snapshot = s.snapshot(sw)
		return false, nil
	})
	return snapshot, err
}

func (s *Simulator) snapshot(sw *simSwitch) maintenance.Snapshot {
	now := maintenance.Snapshot{Time: s.now, Version: sw.version, Model: sw.Model, Boot: fmt.Sprint("boot", sw.boots), Drain: maintenance.DrainNone}
	if sw.drained {
		now.Drain = maintenance.DrainFull
	}
	if sw.next != "" {
		now.Install, now.NextVersion = maintenance.InstallPending, sw.next
	}
	for _, p := range sw.ports {
		up, packets := s.forwards(sw) && s.forwards(p.far), int64(sw.packets)/int64(len(sw.ports))
		now.Ports = append(now.Ports, maintenance.Port{Name: p.name, Up: up, InPackets: packets, OutPackets: packets})
		now.Peers = append(now.Peers, maintenance.Peer{Address: p.name, Established: up})
	}
	if len(sw.ports) == 0 {
		now.Ports = []maintenance.Port{{Name: "host", Up: true}}
	}
	for _, segment := range sw.segments {
		now.Segments = append(now.Segments, maintenance.Attachment{ID: segment.Name, Up: !sw.drained})
	}
	if sw.alter != nil {
		sw.alter(&now)
	}
	return now
}

// Drain implements [maintenance.Driver].
func (s *Simulator) Drain(ctx context.Context, d maintenance.Device) error {
	return s.do(ctx, d, maintenance.ActDrain, s.setDrain(true))
}

// Undrain implements [maintenance.Driver].
func (s *Simulator) Undrain(ctx context.Context, d maintenance.Device) error {
	return s.do(ctx, d, maintenance.ActUndrain, s.setDrain(false))
}

func (s *Simulator) setDrain(drained bool) func(*simSwitch) (bool, error) {
	return func(sw *simSwitch) (bool, error) {
		if sw.drained == drained {
			return false, nil
		}
		sw.drained, sw.changedAt = drained, s.now
		return true, nil
	}
}

// Stage implements [maintenance.Upgrader].
func (s *Simulator) Stage(ctx context.Context, d maintenance.Device, image maintenance.Image) error {
	return s.do(ctx, d, maintenance.ActStage, func(sw *simSwitch) (bool, error) {
		changed := sw.staged != image.Version
		sw.staged = image.Version
		return changed, nil
	})
}

// Install implements [maintenance.Upgrader].
func (s *Simulator) Install(ctx context.Context, d maintenance.Device, image maintenance.Image) error {
	return s.do(ctx, d, maintenance.ActInstall, func(sw *simSwitch) (bool, error) {
		if sw.staged != image.Version {
			return false, fmt.Errorf("%w: the image %s is not staged", maintenance.ErrFailed, image.Version)
		}
		sw.next = image.Version
		return true, nil
	})
}

// Reboot implements [maintenance.Upgrader].
func (s *Simulator) Reboot(ctx context.Context, d maintenance.Device) error {
	return s.do(ctx, d, maintenance.ActReboot, func(sw *simSwitch) (bool, error) {
		sw.version, sw.next, sw.upAt, sw.packets = cmp.Or(sw.next, sw.version), "", s.now.Add(bootTime), 0
		sw.boots++
		return true, nil
	})
}

// Rollback implements [maintenance.Upgrader].
func (s *Simulator) Rollback(ctx context.Context, d maintenance.Device, image maintenance.Image) error {
	return s.do(ctx, d, maintenance.ActRollback, func(sw *simSwitch) (bool, error) {
		changed := cmp.Or(sw.next, sw.version) != image.Version
		if sw.next = image.Version; sw.version == image.Version {
			sw.next = ""
		}
		return changed, nil
	})
}
