package fuel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
)

// pluginOfSize has contents of exactly size bytes, in files that do not end where pieces do.
func pluginOfSize(name string, size int) *Package {
	files := pluginFiles(name, "tasks.yaml", commandTasks("x"), "deployment_scripts/empty", "")
	for _, f := range files {
		size -= len(f.Data)
	}
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	files = append(files,
		File{Path: "deployment_scripts/first", Mode: 0o755, Data: data[:size/3]},
		File{Path: "deployment_scripts/second", Mode: 0o600, Data: data[size/3:]},
	)
	return testenv.Must(NewPackage(files))
}

func (f *fixture) hasFiles(id int, want []File) {
	f.t.Helper()
	pkg, err := f.Manager.open(f.t.Context(), id)
	f.must(err)
	same := func(a, b File) bool { return a.Path == b.Path && a.Mode == b.Mode && bytes.Equal(a.Data, b.Data) }
	if !slices.EqualFunc(pkg.Files, want, same) {
		f.t.Errorf("plugin %d has other files than it was installed with", id)
	}
}

func (f *fixture) records() map[string][]byte {
	return testenv.Must(f.store.Load(f.t.Context(), ""))
}

func (f *fixture) hasOnlyItsHeader() {
	f.t.Helper()
	if keys := slices.Sorted(maps.Keys(f.records())); !slices.Equal(keys, []string{keyHeader}) {
		f.t.Errorf("the store has the records %q", keys)
	}
}

func TestAPluginOfAnySizeIsStoredWholeAndRemovedWhole(t *testing.T) {
	for _, size := range []int{1000, pieceSize, pieceSize + 1, 2 * pieceSize} {
		t.Run(fmt.Sprint(size, " bytes"), func(t *testing.T) {
			f := newFixture(t, "a1")
			pkg := pluginOfSize("p", size)
			id := testenv.Must(f.Install(t.Context(), pkg)).ID

			// A restart must not take its pieces for stray ones.
			f.Manager = testenv.Must(NewManager(t.Context(), f.store, f.host))
			f.hasFiles(id, pkg.Files)
			f.must(f.Remove(t.Context(), id))
			f.hasOnlyItsHeader()
		})
	}
}

var errSaveFailed = errors.New("the save failed")

// An interruptedStore lets a number of saves through, and fails the next.
type interruptedStore struct {
	Store
	savesLeft int
	// isKilled fails every later save too, as if the process had died.
	isKilled bool
	// cancel ends the caller's context at the failure.
	cancel context.CancelFunc
}

func (s *interruptedStore) Save(ctx context.Context, records map[string][]byte) error {
	s.savesLeft--
	if s.savesLeft == -1 || (s.savesLeft < 0 && s.isKilled) {
		s.cancel()
		return errSaveFailed
	}
	return s.Store.Save(ctx, records)
}

func TestAnInterruptedInstallLeavesNothing(t *testing.T) {
	pkg := pluginOfSize("p", pieceSize+1)
	for saves, name := range []string{"the count", "the first piece", "the last piece", "the plugin"} {
		for _, isKilled := range []bool{false, true} {
			t.Run(fmt.Sprintf("at %s, killed %t", name, isKilled), func(t *testing.T) {
				f := newFixture(t, "a1")
				store := f.store
				f.must(f.save(t.Context(), batch{}))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				f.store = &interruptedStore{Store: store, savesLeft: saves, isKilled: isKilled, cancel: cancel}

				_, err := f.Install(ctx, pkg)
				f.fails(err, errSaveFailed)
				if isKilled {
					f.Manager = testenv.Must(NewManager(t.Context(), store, f.host))
				}
				f.hasOnlyItsHeader()
			})
		}
	}
}

func TestAPluginWithDamagedPiecesIsNotDeployed(t *testing.T) {
	first := key(keyPiece, 1, 0)
	tests := []struct {
		name, key string
		record    []byte
	}{
		{"a missing piece", first, nil},
		{"a short piece", first, []byte(`"AAAA"`)},
		{"a long piece", key(keyPiece, 1, 1), testenv.Must(json.Marshal(make([]byte, 1000)))},
		{"a negative size", key(keyFiles, 1), []byte(`[{"path": "a", "size": -1}]`)},
		{"a huge size", key(keyFiles, 1), []byte(`[{"path": "a", "size": 1000000000000000000}]`)},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := openStored(t, "pieces-v3.json", "a1")
			f.must(f.assign(1))
			f.must(f.store.Save(t.Context(), map[string][]byte{test.key: test.record}))
			if err := f.deploy(); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("got %v", err)
			}
			if calls := f.fake.Calls(); len(calls) > 0 {
				t.Errorf("it ran %v", calls)
			}
		})
	}
}

// The fixture's pieces are small, since the format sets only their largest size.
func TestStoredPiecesOpen(t *testing.T) {
	f := openStored(t, "pieces-v3.json", "a1")
	f.hasFiles(1, pluginFiles("p", "tasks.yaml", commandTasks("x"), "deployment_scripts/empty", ""))
	f.must(f.Remove(t.Context(), 1))
	f.hasOnlyItsHeader()
}

func TestALargePluginInOneRecordOpens(t *testing.T) {
	pkg := pluginOfSize("p", pieceSize+1)
	var b batch
	put(&b, header{Version: 2, Plugin: 1}, keyHeader)
	put(&b, newPlugin(1, pkg), keyPlugin, 1)
	put(&b, pkg.Files, keyFiles, 1)
	f := &fixture{t: t, env: environment("a1")}
	f.must(f.open(b.records))

	if got := testenv.Must(loadHeader(t.Context(), f.store)).Version; got != storeVersion {
		t.Errorf("the store has version %d, want %d", got, storeVersion)
	}
	f.hasFiles(1, pkg.Files)
	f.must(f.Remove(t.Context(), 1))
	f.hasOnlyItsHeader()
}
