package hooks

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/daytwo/daytwo/internal/statefile"
)

const (
	stateKind    = "flow state"
	stateVersion = 1

	begun Status = "begun" // in the state file only
)

// A stateLine is one of three things: the first line, a step's status, or the
// nodes on which a stage is over.
type stateLine struct {
	Version int       `json:"version,omitempty"`
	Run     *stateRun `json:"run,omitempty"`

	Step   *Step  `json:"step,omitempty"`
	Status Status `json:"status,omitempty"`

	Hook  string   `json:"hook,omitempty"`
	Level Level    `json:"level,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
}

// stateRun is what must not change between runs. The order of the targets
// counts, so that a half-upgraded node is finished before another is stopped.
type stateRun struct {
	Flow       Flow     `json:"flow"`
	From       string   `json:"from,omitempty"`
	To         string   `json:"to,omitempty"`
	Targets    []string `json:"targets"`
	Components []string `json:"components,omitempty"`
	Confstore  string   `json:"confstore_sha256,omitempty"` // The URL itself may hold a password.
}

// flowState is what earlier runs and this one have done. A nil one knows nothing.
type flowState struct {
	mu     sync.Mutex
	log    *statefile.Log[stateLine]
	header *stateLine // not yet written, so that a refused run claims no file
	err    error
	steps  []Step
	status map[Step]Status // keys have no Script, which may be mended between runs
	ended  map[Step]bool   // keys have no Component either
}

func readState(f FlowCall, targets []string) (*flowState, error) {
	if f.StateFile == "" {
		return nil, nil
	}
	lines, err := statefile.ReadLog[stateLine](f.StateFile, stateKind, stateVersion)
	if err != nil {
		return nil, err
	}
	return replay(f, targets, lines)
}

func openState(f FlowCall, targets []string) (*flowState, error) {
	if f.StateFile == "" {
		return nil, nil
	}
	log, lines, err := statefile.OpenLog[stateLine](f.StateFile, stateKind, stateVersion)
	if err != nil {
		return nil, err
	}
	state, err := replay(f, targets, lines)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	state.log = log
	return state, nil
}

func replay(f FlowCall, targets []string, lines []stateLine) (*flowState, error) {
	env := Call{Scope: f.Scope}.env()
	run := &stateRun{f.Flow, env[envFrom], env[envTo], targets, slices.Sorted(slices.Values(f.Components)), ""}
	if url := env[envURL]; url != "" {
		run.Confstore = fmt.Sprintf("%x", sha256.Sum256([]byte(url)))
	}
	s := &flowState{status: map[Step]Status{}, ended: map[Step]bool{}}
	switch {
	case len(lines) == 0:
		s.header = &stateLine{Version: stateVersion, Run: run}
	case lines[0].Run == nil:
		return nil, fmt.Errorf("%s is not a %s file; name another file", f.StateFile, stateKind)
	case !reflect.DeepEqual(lines[0].Run, run):
		return nil, fmt.Errorf("%w: %s belongs to another run, %+v; repeat that call or name a new file", ErrChanged, f.StateFile, *lines[0].Run)
	}
	installed := ""
	for _, line := range lines {
		if s.apply(line); line.Step != nil && line.Step.Hook == stepInstall {
			installed = line.Step.Script
		}
	}
	// An install may be mended half-way, but a new one that no node would get is a mistake.
	left := slices.ContainsFunc(targets, func(node string) bool { return s.status[Step{Node: node, Hook: stepInstall, Level: Node}] != StatusOK })
	if f.Install != "" && f.Install != installed && !left {
		return nil, fmt.Errorf("%w: %s has every node as installed by %q; name a new file", ErrChanged, f.StateFile, installed)
	}
	return s, nil
}

func stepKey(s Step) Step {
	s.Script = ""
	return s
}

func (s *flowState) apply(line stateLine) {
	if line.Step != nil {
		if s.status[stepKey(*line.Step)] == "" {
			s.steps = append(s.steps, *line.Step)
		}
		s.status[stepKey(*line.Step)] = line.Status
	}
	for _, node := range line.Nodes {
		s.ended[Step{Node: node, Hook: line.Hook, Level: line.Level}] = true
	}
}

func (s *flowState) write(line stateLine) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.header != nil {
		s.err, s.header = s.log.Append(*s.header), nil
	}
	if s.err == nil {
		s.err = s.log.Append(line)
	}
	if s.err != nil {
		return fmt.Errorf("writing the state file: %w", s.err)
	}
	s.apply(line)
	return nil
}

func (s *flowState) note(step Step, status Status) error {
	if s == nil {
		return nil
	}
	return s.write(stateLine{Step: new(step), Status: status})
}

// endStage keeps a rerun from going back to a stage for a hook that only the new
// version has, such as a pre-upgrade after the install.
func (s *flowState) endStage(st stage, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	return s.write(stateLine{Hook: st.hook, Level: st.level, Nodes: nodes})
}

// pending gives the nodes on which the stage is not over.
func (s *flowState) pending(st stage) []string {
	return slices.DeleteFunc(slices.Clone(st.nodes), func(node string) bool {
		return s != nil && s.ended[Step{Node: node, Hook: st.hook, Level: st.level}]
	})
}

func (s *flowState) unfinished(work [][]job) [][]job {
	for i := range work {
		work[i] = slices.DeleteFunc(work[i], func(j job) bool { return s != nil && s.status[stepKey(j.Step)] == StatusOK })
	}
	return work
}

func (s *flowState) with(statuses ...Status) []Step {
	if s == nil {
		return nil
	}
	var steps []Step
	for _, step := range s.steps {
		if slices.Contains(statuses, s.status[stepKey(step)]) {
			steps = append(steps, step)
		}
	}
	return steps
}

func (s *flowState) finished() int { return len(s.with(StatusOK)) }

// unknown leaves out verify, which is made to be repeated.
func (s *flowState) unknown() []Step {
	return slices.DeleteFunc(s.with(begun, StatusLost, StatusTimedOut, StatusCancelled), func(step Step) bool {
		return step.Hook == stepVerify || s.ended[Step{Node: step.Node, Hook: step.Hook, Level: step.Level}]
	})
}

func (s *flowState) close() error {
	if s == nil {
		return nil
	}
	return s.log.Close()
}

// ErrLocked means that another run holds the state file.
var ErrLocked = statefile.ErrLocked
