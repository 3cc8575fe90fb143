package conditions

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/daytwo/daytwo/internal/statefile"
)

// minLogSize keeps a small state from being rewritten at every few changes.
const minLogSize = 1 << 20

// A FileJournal is a [Journal] in a file that holds a whole state, and then a line for each
// change since. So a save writes only what has changed, however large the fleet. Unlocking
// folds the lines back into one JSON document. One goroutine may use it at a time.
type FileJournal struct {
	Path string

	locked bool
	// log is open from the first save under the lock, and written is then what the file holds.
	log     *os.File
	written State
	// stateSize and logSize are the bytes of the whole state, and of the lines after it,
	// without the line break that ends each.
	stateSize int
	logSize   int
}

// Lock implements [Journal].
func (j *FileJournal) Lock(context.Context) (func() error, error) {
	if j.Path == "" {
		return nil, errors.New("a FileJournal needs a Path")
	}
	unlockFile, err := statefile.Lock(j.Path, j.Path)
	if err != nil {
		return nil, err
	}
	j.locked = true
	unlock := func() error {
		j.locked = false
		foldErr := j.fold()
		return errors.Join(foldErr, unlockFile())
	}
	return unlock, nil
}

// Load implements [Journal].
func (j *FileJournal) Load(context.Context) (State, error) {
	data, err := statefile.ReadJournal(j.Path)
	if err != nil {
		return State{}, err
	}
	stored, err := parseState(data)
	if err != nil {
		return State{}, fmt.Errorf("%s: %w", j.Path, err)
	}
	return stored, nil
}

func parseState(data []byte) (State, error) {
	var head struct {
		Version int `json:"version"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&head); err != nil {
		return State{}, fmt.Errorf("not an upgrade state file: %w", err)
	}
	if err := checkStateVersion(head.Version); err != nil {
		return State{}, err
	}
	var stored State
	end := decoder.InputOffset()
	if err := json.Unmarshal(data[:end], &stored); err != nil {
		return State{}, fmt.Errorf("not an upgrade state file: %w", err)
	}
	if _, err := statefile.Replay(data[end:], stored.replay); err != nil {
		return State{}, fmt.Errorf("the upgrade state is damaged: %w", err)
	}
	return stored, nil
}

func (s *State) replay(c statusChange) error {
	if c.Upgrade < 1 || c.Upgrade > len(s.Upgrades) {
		return fmt.Errorf("a change is to upgrade %d of %d", c.Upgrade, len(s.Upgrades))
	}
	return c.apply(&s.Upgrades[c.Upgrade-1].Status)
}

// Save implements [Journal].
func (j *FileJournal) Save(_ context.Context, s State) error {
	if j.log == nil || j.logSize > max(minLogSize, 4*j.stateSize) {
		return j.rewrite(s)
	}
	index, found := onlyChangedStatus(j.written, s)
	if !found {
		return j.rewrite(s)
	}
	if err := j.appendChange(index, s.Upgrades[index].Status); err != nil {
		// The line may be torn, so no other may follow it.
		return errors.Join(err, j.closeLog())
	}
	return nil
}

// onlyChangedStatus finds the upgrade whose status is all that differs between two states.
// It is quick, since DeepEqual does not look into the maps and slices that they share.
func onlyChangedStatus(before, after State) (index int, found bool) {
	if before.Fleet != after.Fleet || len(before.Upgrades) != len(after.Upgrades) {
		return 0, false
	}
	var changed []int
	for i := range after.Upgrades {
		if !reflect.DeepEqual(&before.Upgrades[i], &after.Upgrades[i]) {
			changed = append(changed, i)
		}
	}
	if len(changed) != 1 {
		return 0, false
	}
	index = changed[0]
	old := before.Upgrades[index]
	old.Status = after.Upgrades[index].Status
	return index, reflect.DeepEqual(old, after.Upgrades[index])
}

func (j *FileJournal) appendChange(index int, status Status) error {
	written := &j.written.Upgrades[index]
	line, err := statefile.EncodeLines(newStatusChange(index+1, written.Status, status))
	if err != nil {
		return err
	}
	if err := statefile.Append(j.log, line); err != nil {
		return err
	}
	j.logSize += len(line) - len("\n")
	written.Status = status
	return nil
}

func (j *FileJournal) rewrite(s State) error {
	if err := j.closeLog(); err != nil {
		return err
	}
	s.Version = stateVersion
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := statefile.Write(j.Path, append(data, '\n')); err != nil {
		return err
	}
	// Without the lock, another process may write the file before the next save.
	if !j.locked {
		return nil
	}
	j.written = s
	j.written.Upgrades = slices.Clone(s.Upgrades)
	j.stateSize = len(data)
	j.log, err = os.OpenFile(j.Path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// fold leaves the file as one JSON document, which any tool can read.
func (j *FileJournal) fold() error {
	if j.logSize == 0 {
		return j.closeLog()
	}
	return j.rewrite(j.written)
}

func (j *FileJournal) closeLog() error {
	if j.log == nil {
		return nil
	}
	log := j.log
	j.log = nil
	j.written = State{}
	j.logSize = 0
	return log.Close()
}
