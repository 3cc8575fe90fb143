package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type state struct {
	Version int    `json:"version"`
	Step    string `json:"step"`
}

func TestSaveReplacesAndLeavesNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	var got state
	if err := Load(path, "run state", 1, &got); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a missing file gave %v", err)
	}
	for _, want := range []state{{1, "a long first step"}, {1, "b"}} {
		if err := Save(path, want); err != nil {
			t.Fatal(err)
		}
		if err := Load(path, "run state", 1, &got); err != nil || got != want {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestLoadRefusals(t *testing.T) {
	tests := []struct{ name, content, want string }{
		{"a newer version", `{"version": 2, "step": []}`, "the run state has version 2"},
		{"no version", `{"step": "a"}`, "no version"},
		{"a field of the wrong type", `{"version": 1, "step": []}`, "is not a run state file"},
		{"an empty file", ``, "is not a run state file"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state.json")
			if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
				t.Fatal(err)
			}
			err := Load(path, "run state", 1, new(state))
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestLockAdmitsOneRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	for range 2 {
		unlock, err := Lock(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(path); !errors.Is(err, ErrLocked) {
			t.Errorf("a second lock gave %v", err)
		}
		if err := unlock(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyTheLockHolderRemovesLeftovers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	unlock, err := Lock(path)
	if err != nil {
		t.Fatal(err)
	}
	leftover := path + ".123.tmp"
	usersOwn := path + ".old.tmp"
	if err := errors.Join(os.WriteFile(leftover, nil, 0o600), os.WriteFile(usersOwn, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(path, path); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second lock gave %v", err)
	}
	if _, err := os.Stat(leftover); err != nil {
		t.Errorf("a refused run removed the holder's file: %v", err)
	}
	if err := unlock(); err != nil {
		t.Fatal(err)
	}

	unlock, err = Lock(path, path)
	if err != nil {
		t.Fatal(err)
	}
	if err := unlock(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(leftover); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the leftover gave %v, want it gone", err)
	}
	if _, err := os.Stat(usersOwn); err != nil {
		t.Errorf("another file was removed: %v", err)
	}
}

func TestALockThatCannotRemoveLeftoversIsNotKept(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "state.json")
	if _, err := Lock(path, filepath.Join(dir, "missing", "state.json")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	unlock, err := Lock(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := unlock(); err != nil {
		t.Fatal(err)
	}
}
