package command

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

// logPiece is the most of a log that is masked at once.
const logPiece = 256 << 10

// maskLog takes the secrets out of a job's log. It must wait until the command has ended,
// since the command writes the file itself, so that it can outlive this process.
func (f *Fleet) maskLog(key string) {
	if f.options.Dir == "" || f.options.ReadOnly {
		return
	}
	err := f.masker.maskFile(f.logPath(key))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.options.Logger.Error("a job's log cannot be masked", "log", f.logPath(key), "error", err)
	}
}

// maskFile replaces the file only if it holds a secret. Work that the command has left in
// the background goes on writing to the old file, so its later output is lost then.
func (m masker) maskFile(path string) error {
	log, err := os.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	masked, err := os.OpenFile(path+".tmp", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	// After a rename there is nothing to remove.
	defer os.Remove(masked.Name())
	defer masked.Close()

	changed, err := m.copyMasked(masked, log)
	if err != nil || !changed {
		return err
	}
	if err := masked.Sync(); err != nil {
		return err
	}
	return os.Rename(masked.Name(), path)
}

func (m masker) copyMasked(to io.Writer, log *os.File) (changed bool, err error) {
	info, err := log.Stat()
	if err != nil {
		return false, err
	}
	// Background work could otherwise write faster than we read.
	pieces := bufio.NewScanner(io.LimitReader(log, info.Size()))
	pieces.Buffer(nil, logPiece)
	pieces.Split(splitLog)
	for pieces.Scan() {
		piece := pieces.Text()
		masked := m.mask(piece)
		if masked != piece {
			changed = true
		}
		if _, err := io.WriteString(to, masked); err != nil {
			return false, err
		}
	}
	return changed, pieces.Err()
}

// splitLog is a [bufio.SplitFunc] that keeps a secret in one piece with what gives it away.
// It cuts before the last key's first line, or else after the last line.
func splitLog(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	if len(data) < logPiece {
		if !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		return len(data), data, nil
	}
	end := bytes.LastIndexAny(data, "\r\n") + 1
	if end == 0 {
		end = len(data)
	}
	if key := bytes.LastIndex(data[:end], []byte("-----BEGIN ")); key > 0 {
		keyLine := bytes.LastIndexAny(data[:key], "\r\n") + 1
		if keyLine > 0 {
			end = keyLine
		}
	}
	return end, data[:end], nil
}
