package httpapi_test

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/daytwo/daytwo/hooks/fuel"
	"github.com/daytwo/daytwo/hooks/fuel/httpapi"
)

func TestAnUploadIsNotCopiedInMemory(t *testing.T) {
	// Random bytes stay as large when they are packed.
	data := make([]byte, 3<<20)
	_, _ = rand.Read(data) // It never fails.
	pkg := &fuel.Package{Files: []fuel.File{{Path: "large", Data: data}}}
	var received atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body) // An error shows as a short count.
		received.Store(n)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := httpapi.Client{URL: server.URL}.Install(t.Context(), pkg)
	runtime.ReadMemStats(&after)
	if err != nil || received.Load() < int64(len(data)) {
		t.Fatalf("the server received %d of %d bytes: %v", received.Load(), len(data), err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= uint64(len(data)) {
		t.Errorf("an upload of %d bytes allocated %d", len(data), allocated)
	}
}
