package maintenance

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/device"
)

// memberV1 is a device of the open batch in version 1 of the state.
type memberV1 struct {
	Name    string       `json:"name"`
	Phase   device.Phase `json:"phase"`
	Since   time.Time    `json:"since"`
	Reached int          `json:"reached"`
	Told    time.Time    `json:"told"`

	Call    int            `json:"call"`
	Calling device.Action  `json:"calling"`
	Wake    time.Time      `json:"wake"`
	Outcome device.Outcome `json:"outcome"`
	Error   string         `json:"error"`

	Next  device.Phase         `json:"next"`
	Tries map[device.Phase]int `json:"tries"`
	Why   string               `json:"why"`

	Before *Snapshot `json:"before"`
	Last   *Snapshot `json:"last"`
	Rate   float64   `json:"rate"`
	Boot   string    `json:"boot"`

	Drained     bool `json:"drained"`
	Worked      bool `json:"worked"`
	Acted       bool `json:"acted"`
	Installed   bool `json:"installed"`
	InDoubt     bool `json:"in_doubt"`
	RollingBack bool `json:"rolling_back"`
	Restoring   bool `json:"restoring"`

	Problem string `json:"problem"`
	Blocked bool   `json:"blocked"`
}

// recordV1 is version 1 of the state. It leaves out the readings in flight, which are taken again.
type recordV1 struct {
	Status   Status    `json:"status"`
	Request  Request   `json:"request"`
	Plan     Plan      `json:"plan"`
	Fabric   string    `json:"fabric"`
	Reason   string    `json:"reason"`
	Findings []Finding `json:"findings"`
	Unlisted int       `json:"unlisted"`
	Fatal    bool      `json:"fatal"`
	Pause    bool      `json:"pause"`

	Deadline   time.Time     `json:"deadline"`
	BatchStart time.Time     `json:"batch_start"`
	Slowest    time.Duration `json:"slowest_ns"`
	LastID     int           `json:"last_id"`

	Batch  int                     `json:"batch"`
	Active []memberV1              `json:"active"`
	Out    map[string]outOfService `json:"out"`
	Noted  []DeviceReport          `json:"noted"`
}

// migrateV1 reads version 1 of the state. completeMigration does the part that needs the fabric.
func migrateV1(data []byte) (record, error) {
	var old recordV1
	if err := json.Unmarshal(data, &old); err != nil {
		return record{}, err
	}
	// The name comes from what is the same at every step of the run, so that any copy of its state gives the same.
	old.Request.Name = "v1-" + digest(fmt.Append(nil, old.Fabric, old.Request))[:12]
	migrated := record{
		Version:      stateVersion,
		terms:        terms{Asked: old.Request, Request: old.Request, Plan: old.Plan, Fabric: old.Fabric},
		observations: observations{Findings: old.Findings, Unlisted: old.Unlisted, Fatal: old.Fatal},
		position: position{
			Status: old.Status, Reason: old.Reason, Pause: old.Pause, Batch: old.Batch,
			Deadline: old.Deadline, BatchStart: old.BatchStart, Slowest: old.Slowest, LastID: old.LastID,
		},
		Out:   old.Out,
		Noted: old.notes(),
		Mark:  mark{Run: old.Request.Name},
	}
	for _, m := range old.Active {
		migrated.Active = append(migrated.Active, m.migrate())
	}
	return migrated, nil
}

// notes adds that forwarding is unproved on the devices that are done, since version 1 did not look.
func (old recordV1) notes() []DeviceReport {
	notes := old.Noted
	noted := map[string]bool{}
	for i, d := range notes {
		noted[d.Name] = true
		if d.Phase == PhaseDone && old.Request.Operation != OpDrain {
			notes[i].Forwarding = ProofNone
		}
	}
	for i, batch := range old.Plan.Batches {
		for _, name := range batch.Devices {
			if i < old.Batch && !noted[name] {
				notes = append(notes, DeviceReport{Name: name, Phase: PhaseDone, Forwarding: ProofNone})
			}
		}
	}
	return notes
}

// replacedChecksV1 are the defaults of version 1 whose expressions have changed since.
var replacedChecksV1 = []HealthCheck{
	{Name: "lacp", Expr: `sum(after.lags, .active) >= sum(before.lags, .active)`, InService: true},
	{Name: "segments", Expr: `count(after.segments, .up) >= count(before.segments, .up)`, InService: true},
}

// completeMigration gives a run from version 1 its outline, and today's defaults.
func (s *step) completeMigration() error {
	if s.Fabric != s.contents {
		return fmt.Errorf("%w: the fabric has changed, and the release that began the run kept too little to tell how; "+
			"put it back and resume once before you repair it, or abort the run", ErrChanged)
	}
	s.Outline = s.outline
	s.Images = s.imagesDigest()
	// Its snapshots have nothing to compare these with.
	if slices.ContainsFunc(s.Active, func(m member) bool { return m.Before != nil }) {
		s.Unchecked = []string{"adjacencies-back", "bfd-back", checkFamilies, "config", "vteps"}
	}
	// Version 1 stored the request only with its defaults, so those are taken out again.
	asked := s.Asked
	defaults := append(DefaultChecks(), replacedChecksV1...)
	asked.Checks = slices.DeleteFunc(slices.Clone(asked.Checks), func(c HealthCheck) bool { return slices.Contains(defaults, c) })
	defaultsV1 := defaultLimits
	defaultsV1.QuietRate = 100
	asked.Limits = asked.Limits.without(s.t.Limits.or(defaultsV1))
	return s.setRequest(asked)
}

// without zeroes each value that other has too.
func (l Limits) without(other Limits) Limits {
	return Limits{
		Poll:        unless(l.Poll, other.Poll),
		Settle:      unless(l.Settle, other.Settle),
		Traffic:     unless(l.Traffic, other.Traffic),
		Health:      unless(l.Health, other.Health),
		Call:        unless(l.Call, other.Call),
		Install:     unless(l.Install, other.Install),
		Boot:        unless(l.Boot, other.Boot),
		Doubt:       unless(l.Doubt, other.Doubt),
		Attempts:    unless(l.Attempts, other.Attempts),
		QuietRate:   unless(l.QuietRate, other.QuietRate),
		ReturnShare: unless(l.ReturnShare, other.ReturnShare),
	}
}

func unless[N time.Duration | int | float64](value, other N) N {
	if value == other {
		return 0
	}
	return value
}

// migrate leaves out the latest readings, so that today's rules get a whole settling time.
func (old memberV1) migrate() member {
	m := member{Name: old.Name, Before: old.Before, Seen: seenIn(old.Last)}
	m.State = device.State{
		Phase:     old.Phase,
		LastEvent: old.Told,
		Attempt:   device.Attempt{Since: old.Since, Wake: old.Wake, Outcome: old.Outcome, Error: old.Error, LastFailure: old.Why},
		Problem:   device.Problem{Text: old.Problem, Blocked: old.Blocked},
		Work: device.Work{
			Milestone:      old.Reached,
			Tries:          old.Tries,
			Boot:           old.Boot,
			Drained:        old.Drained,
			Disturbed:      old.Worked,
			ActivityDone:   old.Acted,
			Installed:      old.Installed,
			InstallInDoubt: old.InDoubt,
			RollingBack:    old.RollingBack,
			RestoringDrain: old.Restoring,
		},
	}
	if old.Call != 0 {
		m.Call = device.Call{ID: old.Call, Action: old.Calling}
	}
	if old.Phase == device.Gate {
		m.Gate = device.GateWait{Next: old.Next}
	}
	if old.Before != nil {
		m.Baseline = &device.Baseline{Version: old.Before.Version, Drained: old.Before.Drain == DrainFull, Rate: old.Rate}
		// The rate included the switch's own packets, and below this none had to come back.
		if old.Rate < 200 {
			m.Baseline.Rate = 0
		}
	}
	return m
}
