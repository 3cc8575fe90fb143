// Package statefile keeps a run's state in a versioned JSON file that survives
// a crash at any moment.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Save replaces the file with v, which must have a "version" key. When it
// returns the new content is on disk; a reader sees the old or the new, whole.
func Save[T any](path string, v T) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return Write(path, append(data, '\n'))
}

// Write is Save for content that is already encoded.
func Write(path string, data []byte) error { return WriteShared(path, "", data) }

// WriteShared is Write for a file that is open to the same people as model; see [Share].
func WriteShared(path, model string, data []byte) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, filepath.Base(path)+".*.tmp")
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	_, err = f.Write(data)
	err = errors.Join(err, Share(f.Name(), model))
	err = errors.Join(err, f.Sync())
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", path, errors.Join(err, os.Remove(f.Name())))
	}
	return SyncDir(dir)
}

// SyncDir makes the creation or renaming of a file in dir durable.
func SyncDir(dir string) error {
	// Windows cannot sync a folder.
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// A header is the part of stored data that every version has.
type header struct {
	Version int `json:"version"`
}

// Load reads a file of the given kind, such as "flow state", whose "version" is
// at most newest. A missing file gives an error that is fs.ErrNotExist.
func Load[T any](path, kind string, newest int, v *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head header
	if err := json.Unmarshal(data, &head); err != nil {
		return fmt.Errorf("%s is not a %s file: %w", path, kind, err)
	}
	if err := CheckVersion(kind, head.Version, newest); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s is not a %s file: %w", path, kind, err)
	}
	return nil
}

// CheckVersion refuses stored data that has no version, or one past newest.
func CheckVersion(kind string, version, newest int) error {
	switch {
	case version < 1:
		return fmt.Errorf("not a %s: it has no version", kind)
	case version > newest:
		return fmt.Errorf("the %s has version %d, and this release reads up to version %d; use a newer release", kind, version, newest)
	}
	return nil
}
