package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/daytwo/daytwo/hooks/internal/flow"
	"github.com/daytwo/daytwo/internal/statefile"
)

// A Journal keeps the state of one flow.
type Journal interface {
	// Lock takes the state for one run, without waiting. If another holds it the error
	// wraps [ErrLocked]. The lock must not outlive a killed process.
	Lock(context.Context) (unlock func() error, err error)
	// Load returns the state last saved, or an error that wraps [ErrNoRun]. It needs no lock.
	Load(context.Context) (State, error)
	// Save replaces the state. It returns once the state would survive a crash.
	Save(context.Context, State) error
}

// Errors of a [Journal].
var (
	ErrLocked = statefile.ErrLocked
	ErrNoRun  = statefile.ErrNoRun
)

// A FileJournal is a [Journal] in a file of JSON lines, to which a save adds what is new.
// It keeps what [Machine.Start] needs, and not a run's output. One goroutine may use it at a time.
type FileJournal struct {
	Path string

	// written is the log as this journal last wrote it under its lock, or nil.
	written []flow.Entry
}

// Lock implements [Journal].
func (j *FileJournal) Lock(context.Context) (func() error, error) {
	if j.Path == "" {
		return nil, errors.New(`FileJournal.Path must name a file, got ""`)
	}
	unlock, err := statefile.Lock(j.Path, j.Path)
	if err != nil {
		return nil, err
	}
	j.written = nil
	return unlock, nil
}

// Load implements [Journal].
func (j *FileJournal) Load(context.Context) (State, error) {
	log, err := statefile.ReadLog[flow.Entry](j.Path, stateKind, flow.Version)
	if err != nil {
		return State{}, err
	}
	log, err = flow.Load(log, digest)
	if err != nil {
		return State{}, fmt.Errorf("%s: %w", j.Path, err)
	}
	return stateOf(log), nil
}

// Save implements [Journal].
func (j *FileJournal) Save(_ context.Context, s State) error {
	log := s.log()
	written := j.written
	// After a save that fails, the file's end is unknown, so the next one must write it all.
	j.written = nil
	follows := continues(log, written)
	if !follows {
		written = nil
	}
	lines, err := statefile.EncodeLines(log[len(written):]...)
	if err != nil {
		return err
	}
	write := statefile.Write
	if follows {
		write = appendTo
	}
	if err := write(j.Path, lines); err != nil {
		return err
	}
	j.written = log
	return nil
}

// continues reports whether log begins with the entries that are written. A log only grows,
// so it is enough to compare the first and the last of them.
func continues(log, written []flow.Entry) bool {
	if len(written) == 0 || len(log) < len(written) {
		return false
	}
	last := len(written) - 1
	return reflect.DeepEqual(log[0], written[0]) && reflect.DeepEqual(log[last], written[last])
}

func appendTo(path string, lines []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	err = statefile.Append(file, lines)
	return errors.Join(err, file.Close())
}

// ResetNode does [State.ResetNode] to the state in a journal.
func ResetNode(ctx context.Context, journal Journal, node string) (err error) {
	unlock, err := journal.Lock(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	state, err := journal.Load(ctx)
	if err != nil {
		return err
	}
	state, err = state.ResetNode(node)
	if err != nil {
		return err
	}
	return journal.Save(ctx, state)
}
