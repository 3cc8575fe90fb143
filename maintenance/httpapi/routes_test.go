package httpapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestABodyIsHeldToItsLimitWhereverItsValueEnds(t *testing.T) {
	send := func(size int) error {
		body := "{}" + strings.Repeat(" ", size-2)
		_, err := decode[order](httptest.NewRequest(http.MethodPost, "/signals", strings.NewReader(body)))
		return err
	}
	if err := send(1 << 20); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	err := send(1<<20 + 1)
	if statusOf(err) != http.StatusBadRequest || !strings.Contains(err.Error(), "got 1048577") {
		t.Errorf("past the limit: %v", err)
	}
}
