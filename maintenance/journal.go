package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/daytwo/daytwo/internal/statefile"
)

// A Journal keeps the state of the latest run on one fabric.
type Journal interface {
	// Lock takes the fabric for one run, without waiting. If another holds it the
	// error wraps [ErrLocked]. The lock must not outlive a killed process.
	Lock(context.Context) (unlock func() error, err error)
	// Load returns the state last saved, or an error that wraps [ErrNoRun]. It needs no lock.
	Load(context.Context) (State, error)
	// Save replaces the state. It returns once the state would survive a crash.
	Save(context.Context, State) error
}

// Errors of a [Journal].
var (
	ErrLocked = statefile.ErrLocked
	ErrNoRun  = errors.New("no run is recorded")
)

// A FileJournal is a [Journal] in a JSON file, which is replaced whole and so can
// be read at any time.
type FileJournal struct {
	Path string
	// LockPath names the fabric, so that runs with different journals still exclude
	// each other. The lock is the file LockPath+".lock", after any link. Empty means Path.
	LockPath string
}

// Lock implements [Journal].
func (j FileJournal) Lock(context.Context) (func() error, error) {
	if j.Path == "" {
		return nil, errors.New("a FileJournal needs a Path")
	}
	if j.LockPath == "" {
		return statefile.Lock(j.Path)
	}
	resolved, _ := filepath.EvalSymlinks(j.LockPath) // It need not exist.
	return statefile.Lock(cmp.Or(resolved, j.LockPath))
}

// Load implements [Journal].
func (j FileJournal) Load(context.Context) (State, error) {
	var s State
	err := statefile.Load(j.Path, "journal", stateVersion, &s)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return State{}, fmt.Errorf("%w in %s", ErrNoRun, j.Path)
	case err == nil && s.record.check() != nil:
		return State{}, fmt.Errorf("%s is not a journal file", j.Path)
	}
	return s, err
}

// Save implements [Journal].
func (j FileJournal) Save(_ context.Context, s State) error { return statefile.Save(j.Path, s) }
