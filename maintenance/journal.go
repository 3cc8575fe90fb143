package maintenance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/daytwo/daytwo/internal/statefile"
)

// A Journal keeps the state of the latest run on one fabric. It may also be an [Archive] and a [Mailbox].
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
	ErrNoRun  = statefile.ErrNoRun
)

// A FileJournal is a [Journal] in a file of JSON lines, which can be read at any time. The
// first line is a whole state, and each later one is what a save changed. It is an [Archive]
// in the folder Path+".runs", and a [Mailbox] for whoever may write the file.
// A new journal is for its owner alone. Its other files follow its group and permissions.
type FileJournal struct {
	Path string
	// LockPath names the fabric, so that runs with different journals still exclude
	// each other. The lock is the file LockPath+".lock", after any link. Empty means Path.
	LockPath string
}

// JournalFor returns the usual journal of a fabric file: the file's name with ".journal"
// added, after any link. Every name of the file leads to the same journal and the same lock.
func JournalFor(fabricFile string) FileJournal {
	resolved, _ := filepath.EvalSymlinks(fabricFile) // It need not exist.
	path := cmp.Or(resolved, fabricFile)
	return FileJournal{Path: path + ".journal", LockPath: path}
}

// Lock implements [Journal].
func (j FileJournal) Lock(context.Context) (func() error, error) {
	if j.Path == "" {
		return nil, errors.New("FileJournal.Path is empty")
	}
	lockPath := j.Path
	if j.LockPath != "" {
		resolved, _ := filepath.EvalSymlinks(j.LockPath) // It need not exist.
		lockPath = cmp.Or(resolved, j.LockPath)
	}
	unlock, err := statefile.Lock(lockPath, j.Path, j.mailboxPath())
	if err != nil {
		return nil, err
	}
	j.share(lockPath + ".lock")
	return unlock, nil
}

// share opens the lock and the kept runs to the same people as the journal, whose
// permissions may have changed since they were made.
func (j FileJournal) share(lock string) {
	paths := []string{lock, j.folder()}
	entries, _ := os.ReadDir(j.folder()) // There may be none yet.
	for _, entry := range entries {
		paths = append(paths, filepath.Join(j.folder(), entry.Name()))
	}
	for _, path := range paths {
		_ = statefile.Share(path, j.Path) // A colleague's file is that colleague's to change.
	}
}

// Load implements [Journal].
func (j FileJournal) Load(context.Context) (State, error) {
	data, err := statefile.ReadJournal(j.Path)
	if err != nil {
		return State{}, err
	}
	state, err := parseJournal(data)
	if err != nil {
		return State{}, fmt.Errorf("%s: %w", j.Path, err)
	}
	return state, nil
}

func parseJournal(data []byte) (State, error) {
	// Version 1 is one state over many lines, so the first is read as a value and not as a line.
	var state State
	decoder := json.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&state); err != nil {
		return State{}, fmt.Errorf("not a journal, or a damaged one: %w", err)
	}
	if err := statefile.CheckVersion("journal", state.record.Version, stateVersion); err != nil {
		return State{}, err
	}
	apply := func(c change) error { return c.applyTo(&state.record) }
	if _, err := statefile.Replay(data[decoder.InputOffset():], apply); err != nil {
		return State{}, fmt.Errorf("the journal is damaged after step %d: %w", state.record.Mark.Step, err)
	}
	return state, state.record.checkStored()
}

// Save implements [Journal]. If the file holds the state that s was stepped from, it
// adds only what has changed. Otherwise it replaces the file.
func (j FileJournal) Save(_ context.Context, s State) error {
	if c, small := changeBetween(s.base, &s.record); small {
		appended, err := j.appendAfter(s.base.Mark, c)
		if appended || err != nil {
			return err
		}
	}
	return j.writeWhole(j.Path, s)
}

func (j FileJournal) writeWhole(path string, s State) error {
	line, err := statefile.EncodeLines(s)
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return statefile.WriteShared(path, j.Path, line)
}

// appendAfter adds a change if the file ends with the record of this mark.
func (j FileJournal) appendAfter(last mark, c change) (appended bool, err error) {
	file, err := os.OpenFile(j.Path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if !endsWith(file, last) {
		return false, nil
	}
	line, err := statefile.EncodeLines(c)
	if err != nil {
		return false, fmt.Errorf("save %s: %w", j.Path, err)
	}
	if err := statefile.Append(file, line); err != nil {
		return false, err
	}
	return true, nil
}

// endsWith reports whether the file's last line is whole and has this mark. If so, it
// leaves the file at its end.
func endsWith(file *os.File, last mark) bool {
	encoded, err := json.Marshal(last)
	if err != nil {
		return false
	}
	want := append(encoded, "}\n"...)
	if _, err := file.Seek(-int64(len(want)), io.SeekEnd); err != nil {
		return false
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(file, got); err != nil {
		return false
	}
	return bytes.Equal(got, want)
}
