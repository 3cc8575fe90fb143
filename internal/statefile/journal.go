package statefile

// A journal is a file that begins with a JSON value, and grows by lines of JSON. What the first
// value is, and when a save may append to the file, is for each journal's own package to say.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrNoRun means that a journal holds no state yet.
var ErrNoRun = errors.New("no run is recorded")

// EncodeLines returns each value as a line of JSON, with its line break.
func EncodeLines[T any](values ...T) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

// A File is the part of an [os.File] that [Append] needs.
type File interface {
	io.Writer
	Sync() error
}

// Append writes lines to a file that is at its end, and returns once they would survive a crash.
// The file must be known to end with a line break. After an error it may not, so [Write] it anew.
func Append(file File, lines []byte) error {
	if _, err := file.Write(lines); err != nil {
		return err
	}
	return file.Sync()
}

// ReadJournal returns a journal's bytes. If the file is missing, the error wraps [ErrNoRun].
func ReadJournal(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noRunIn(path)
	}
	return data, err
}

func noRunIn(path string) error {
	return fmt.Errorf("%w in %s", ErrNoRun, path)
}

// Replay decodes each line of JSON and gives it to apply. It leaves out blank lines, and a last
// line that a crash has cut short. It stops at any other fault, and returns that line's number.
func Replay[T any](lines []byte, apply func(T) error) (failedLine int, err error) {
	number := 0
	for line := range bytes.Lines(lines) {
		number++
		if isTorn(line) || len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var entry T
		if err := json.Unmarshal(line, &entry); err != nil {
			return number, err
		}
		if err := apply(entry); err != nil {
			return number, err
		}
	}
	return 0, nil
}

// isTorn reports whether a crash has cut a line of JSON short, so that nothing was done on the
// strength of it. One that lacks only its line break is whole, since an editor or a shell's
// $(...) drops that too.
func isTorn(line []byte) bool {
	return !bytes.HasSuffix(line, []byte("\n")) && !json.Valid(line)
}

// ReadLog returns the entries of a journal whose lines are all of one type. The first must have
// a "version" key. If the file is missing or empty, the error wraps [ErrNoRun].
func ReadLog[T any](path, kind string, newest int) ([]T, error) {
	data, err := ReadJournal(path)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, noRunIn(path)
	}
	var head header
	first, _, _ := bytes.Cut(data, []byte("\n"))
	if err := json.Unmarshal(first, &head); err != nil {
		return nil, fmt.Errorf("%s is not a %s file; name another file", path, kind)
	}
	if err := CheckVersion(kind, head.Version, newest); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var entries []T
	failedLine, err := Replay(data, func(entry T) error {
		entries = append(entries, entry)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s:%d: the %s is damaged: %w", path, failedLine, kind, err)
	}
	return entries, nil
}
