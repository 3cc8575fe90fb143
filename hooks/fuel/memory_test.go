package fuel

import (
	"context"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/daytwo/daytwo/hooks"
)

// A countingTransport has every command succeed, and counts its input without keeping it.
type countingTransport struct{ received atomic.Int64 }

func (c *countingTransport) Run(_ context.Context, _ string, command hooks.Command) (int, error) {
	if command.Stdin == nil {
		return 0, nil
	}
	n, err := io.Copy(io.Discard, command.Stdin)
	c.received.Add(n)
	return 0, err
}

// A watchedStore measures the records that pass through it.
type watchedStore struct {
	Store

	mu          sync.Mutex
	largestCall int
	loaded      int
}

func (s *watchedStore) Load(ctx context.Context, prefix string) (map[string][]byte, error) {
	records, err := s.Store.Load(ctx, prefix)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded += sizeOf(records)
	s.largestCall = max(s.largestCall, sizeOf(records))
	return records, err
}

func (s *watchedStore) Save(ctx context.Context, records map[string][]byte) error {
	s.mu.Lock()
	s.largestCall = max(s.largestCall, sizeOf(records))
	s.mu.Unlock()
	return s.Store.Save(ctx, records)
}

func sizeOf(records map[string][]byte) int {
	size := 0
	for _, record := range records {
		size += len(record)
	}
	return size
}

// forcedCollections counts the calls of runtime.GC so far.
func forcedCollections() uint32 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.NumForcedGC
}

// A store and JSON each copy what passes through them, so the largest call bounds the memory for copies.
func TestALargePluginIsNeverCopiedWhole(t *testing.T) {
	const size = 4 * pieceSize
	nodes := []string{"a1", "a2", "a3"}
	f := newFixture(t, nodes...)
	store := &watchedStore{Store: f.store}
	f.store = store
	var transport countingTransport
	f.host.Transport = &transport
	collections := forcedCollections()

	id := f.installFiles("p", "tasks.yaml", commandTasks("x"), "deployment_scripts/large", strings.Repeat("x", size))
	f.must(f.assign(id))
	f.must(f.deploy())

	// As base64, a piece is 4/3 of its size.
	const limit = pieceSize * 3 / 2
	if store.largestCall > limit {
		t.Errorf("one call of the store carried %d bytes, want at most %d", store.largestCall, limit)
	}
	if store.loaded > 2*size {
		t.Errorf("%d bytes were loaded, want the plugin read once for all nodes", store.loaded)
	}
	if got, want := transport.received.Load(), int64(len(nodes)*size); got < want {
		t.Errorf("the nodes received %d bytes, want at least %d", got, want)
	}
	if forced := forcedCollections() - collections; forced > 0 {
		t.Errorf("%d garbage collections were forced", forced)
	}
}
