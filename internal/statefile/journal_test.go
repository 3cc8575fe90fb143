package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEncodeLinesGivesALineForEachValue(t *testing.T) {
	got, err := EncodeLines(state{1, "a\n<b>"}, state{1, "c"})
	want := `{"version":1,"step":"a\n\u003cb\u003e"}` + "\n" + `{"version":1,"step":"c"}` + "\n"
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// A fakeFile keeps what is written apart from what would survive a crash.
type fakeFile struct {
	written  string
	synced   string
	writeErr error
	syncErr  error
}

func (f *fakeFile) Write(data []byte) (int, error) {
	if f.writeErr != nil {
		return 0, f.writeErr
	}
	f.written += string(data)
	return len(data), nil
}

func (f *fakeFile) Sync() error {
	if f.syncErr == nil {
		f.synced = f.written
	}
	return f.syncErr
}

func TestAppendSucceedsOnlyOnceTheLinesAreOnDisk(t *testing.T) {
	errFull := errors.New("the disk is full")
	tests := []struct {
		name       string
		file       fakeFile
		wantSynced string
		wantErr    error
	}{
		{name: "a good disk", wantSynced: "1\n"},
		{name: "the write fails", file: fakeFile{writeErr: errFull}, wantErr: errFull},
		{name: "the sync fails", file: fakeFile{syncErr: errFull}, wantErr: errFull},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			err := Append(&test.file, []byte("1\n"))
			if !errors.Is(err, test.wantErr) || test.file.synced != test.wantSynced {
				t.Errorf("got %q on disk, %v; want %q, %v", test.file.synced, err, test.wantSynced, test.wantErr)
			}
		})
	}
}

func TestReplayForgivesOnlyATornLastLine(t *testing.T) {
	const first = `{"step":"a"}` + "\n"
	tests := []struct {
		name       string
		rest       string
		wantSteps  []string
		failedLine int
	}{
		{"a torn last line", `{"step":"b`, []string{"a"}, 0},
		{"a last line without its line break", `{"step":"b"}`, []string{"a", "b"}, 0},
		{"blank lines and CRLF", "\r\n \n" + `{"step":"b"}` + "\r\n", []string{"a", "b"}, 0},
		{"a damaged last line that is ended", `{"step":"b` + "\n", []string{"a"}, 2},
		{"a damaged line before a good one", "\n{\n" + first, []string{"a"}, 3},
		{"a line that cannot be applied", `{"step":"refused"}` + "\n" + first, []string{"a"}, 2},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var steps []string
			failedLine, err := Replay([]byte(first+test.rest), func(s state) error {
				if s.Step == "refused" {
					return errors.New("refused")
				}
				steps = append(steps, s.Step)
				return nil
			})
			if !slices.Equal(steps, test.wantSteps) {
				t.Errorf("got the steps %q, want %q", steps, test.wantSteps)
			}
			if failedLine != test.failedLine || (err != nil) != (test.failedLine > 0) {
				t.Errorf("got line %d, %v; want line %d", failedLine, err, test.failedLine)
			}
		})
	}
}

func TestOnlyAMissingOrEmptyLogIsNoRun(t *testing.T) {
	dir := t.TempDir()
	empty := filepath.Join(dir, "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	tests := []struct {
		name, path string
		isNoRun    bool
	}{
		{"a missing file", filepath.Join(dir, "missing"), true},
		{"an empty file", empty, true},
		{"a file that cannot be read", dir, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := ReadLog[state](test.path, "run state", 1)
			if err == nil || errors.Is(err, ErrNoRun) != test.isNoRun || !strings.Contains(err.Error(), test.path) {
				t.Errorf("got %v", err)
			}
		})
	}
}
