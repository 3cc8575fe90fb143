package statefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"
)

// ErrLocked means that another run holds the lock.
var ErrLocked = errors.New("in use by another run")

// Lock takes path for this run, without waiting, through the file path+".lock".
// The lock ends with the process, so a killed run leaves nothing stuck.
// Once it is held, Lock removes what a killed [Write] left beside each of the guarded files.
func Lock(path string, guarded ...string) (unlock func() error, err error) {
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is %w", path, ErrLocked)
	}
	for _, file := range guarded {
		if err := removeLeftovers(file); err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
	}
	return lock.Unlock, nil
}

// removeLeftovers removes the temporary files of writes to path that a kill cut short.
// The lock must be held, so that no write is under way.
func removeLeftovers(path string) error {
	dir := filepath.Dir(path)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	leftover := regexp.MustCompile(`^` + regexp.QuoteMeta(filepath.Base(path)) + `\.[0-9]+\.tmp$`)
	for _, entry := range entries {
		if leftover.MatchString(entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
