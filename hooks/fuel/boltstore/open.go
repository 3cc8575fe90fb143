package boltstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged means that the file is there, and is not a whole store. It has been left as it was.
var ErrDamaged = errors.New("the plugin store is damaged")

const lockTimeout = time.Second

// Open opens or creates the file, and keeps other processes out of it until Close.
// A file that is empty or cut short is [ErrDamaged], and is never taken for a new store.
func Open(path string) (*Store, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path)
	} else if err == nil {
		err = verify(path, info.Size())
	}
	if err != nil {
		return nil, describe(path, err)
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout})
	if err != nil {
		return nil, describe(path, err)
	}
	return &Store{db: db}, nil
}

func describe(path string, err error) error {
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is in use by another process", path)
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("%s: %w; restore it from a backup, or move it away to start with no plugins", path, err)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}

// create makes the store under another name, so that a crash leaves no empty file at path.
func create(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := file.Close(); err != nil {
		return err
	}
	db, err := bbolt.Open(file.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucket(bucket)
		return err
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link does not replace the store of a process that came first.
	err = os.Link(file.Name(), path)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// verify reads the whole file without writing. bbolt maps it into memory and trusts its
// pages, so damage shows as a panic or a fault.
func verify(path string, size int64) (err error) {
	if size == 0 {
		return fmt.Errorf("%w: the file is empty", ErrDamaged)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	// The list of free pages is read only once the file is known to be long enough for it.
	if err := inspect(path, false, func(tx *bbolt.Tx) error { return checkSize(tx, size) }); err != nil {
		return err
	}
	return inspect(path, true, checkRecords)
}

func inspect(path string, withFreePages bool, check func(*bbolt.Tx) error) error {
	// After a panic in Open there is no database to close, and the file would stay locked.
	var file *os.File
	options := &bbolt.Options{ReadOnly: true, PreLoadFreelist: withFreePages, Timeout: lockTimeout}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		var err error
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	defer func() { _ = file.Close() }()

	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer db.Close()
	return db.View(check)
}

func checkSize(tx *bbolt.Tx, size int64) error {
	if tx.Size() > size {
		return fmt.Errorf("%w: it has %d of its %d bytes", ErrDamaged, size, tx.Size())
	}
	return nil
}

func checkRecords(tx *bbolt.Tx) error {
	b := tx.Bucket(bucket)
	if b == nil {
		return fmt.Errorf("%w: it has no bucket named %s", ErrDamaged, bucket)
	}
	return b.ForEach(func(key, value []byte) error {
		if !json.Valid(recordAt(b, key, value)) {
			return fmt.Errorf("%w: the record %.60q cannot be read", ErrDamaged, key)
		}
		return nil
	})
}
