package netbox_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/maintenance/netbox"
)

func TestAPageIsHeldToTheLimitWhateverItsCountSays(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"count": 1, "results": [%s{}]}`, strings.Repeat("{},", 1_000_000))
	})
	_, _, err := client.Discover(t.Context())
	if !errors.Is(err, netbox.ErrUntrusted) || !strings.Contains(err.Error(), "more than 1000000 objects") {
		t.Errorf("got %v", err)
	}
}

func TestAListInsideAnObjectIsHeldToThePagesLimit(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"count": 1, "results": [{"connected_endpoints": [%s{}]}]}`, strings.Repeat("{},", 2_000_000))
	})
	_, _, err := client.Discover(t.Context())
	if !errors.Is(err, netbox.ErrUntrusted) || !strings.Contains(err.Error(), "2000001 commas") {
		t.Errorf("got %v", err)
	}
}
