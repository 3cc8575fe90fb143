package command

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/internal/process"
	"github.com/daytwo/daytwo/internal/statefile"
)

const recordVersion = 1

// A record is the first line of a job's file. The second is the exit code, once
// there is one. The file is locked for as long as the command runs.
type record struct {
	Version  int               `json:"version"`
	Sequence int               `json:"sequence"` // edits are replayed in this order
	Action   conditions.Action `json:"action"`
}

func (f *Fleet) recordPath(key string) string {
	return filepath.Join(f.options.Dir, fmt.Sprintf("%x.job", sha256.Sum256([]byte(key))))
}

// dropRecord keeps a later process from recalling a job that may be started again.
func (f *Fleet) dropRecord(key string) {
	if f.options.Dir == "" {
		return
	}
	if err := os.Remove(f.recordPath(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.options.Logger.Warn("a job's record cannot be removed", "error", err)
	}
}

func (f *Fleet) createRecord(r record) (*os.File, error) {
	if err := os.MkdirAll(f.options.Dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.recordPath(r.Action.Key), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if !process.TryLock(file) {
		return nil, errors.Join(errors.New("another process is running it"), file.Close())
	}
	if err := errors.Join(file.Truncate(0), json.NewEncoder(file).Encode(r)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// recall reads an earlier process's jobs, at first all and then those still running.
func (f *Fleet) recall() error {
	var paths []string
	if f.options.Dir != "" && !f.recalled {
		entries, err := os.ReadDir(f.options.Dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, e := range entries {
			if filepath.Ext(e.Name()) == ".job" {
				paths = append(paths, filepath.Join(f.options.Dir, e.Name()))
			}
		}
	}
	for key, j := range f.jobs {
		if j.orphan {
			paths = append(paths, f.recordPath(key))
		}
	}
	var found []recalled
	for _, path := range paths {
		r, err := readRecord(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		found = append(found, r)
	}
	slices.SortFunc(found, func(a, b recalled) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for _, r := range found {
		j := &job{Action: r.Action, sequence: r.Sequence, state: conditions.JobRunning, orphan: r.running}
		if _, known := f.places[j.Cluster]; !known || !r.running && !r.ended {
			delete(f.jobs, j.Key)
		} else if f.jobs[j.Key] = j; !r.running {
			f.end(j, r.exit)
		}
		f.sequence = max(f.sequence, r.Sequence)
	}
	f.recalled = true
	return nil
}

type recalled struct {
	record
	running, ended bool
	exit           int
}

func readRecord(path string) (r recalled, err error) {
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	running := !process.TryLock(file)
	data, err := io.ReadAll(file)
	first, rest, whole := strings.Cut(string(data), "\n")
	if err != nil || !whole { // A crash came before the command.
		return r, err
	}
	exit, noExit := strconv.Atoi(strings.TrimSpace(rest))
	r = recalled{running: running, ended: noExit == nil, exit: exit}
	err = json.Unmarshal([]byte(first), &r.record)
	return r, errors.Join(err, statefile.CheckVersion("job record", r.Version, recordVersion))
}
