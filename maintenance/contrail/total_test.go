package contrail

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestListingsShareTheLimitOfObjects(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"node-profiles": [{"node-profile": {}}]}`)
	}))
	defer server.Close()
	client := Client{URL: server.URL}
	var total atomic.Int64
	total.Store(maxObjects - 1)
	if err := list(t.Context(), client, "node-profile", &total, new([]profile)); err != nil {
		t.Fatalf("at the limit: %v", err)
	}
	err := list(t.Context(), client, "node-profile", &total, new([]profile))
	if err == nil || !strings.Contains(err.Error(), "more than 1000000 objects") {
		t.Errorf("past the limit: %v", err)
	}
}
