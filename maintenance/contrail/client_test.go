package contrail_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/maintenance/contrail"
)

func TestAMalformedURLsPasswordIsNotQuoted(t *testing.T) {
	client := contrail.Client{URL: "http://admin:hunter2@127.0.0.1:port"}
	_, _, err := client.Discover(t.Context())
	if err == nil || !strings.Contains(err.Error(), "Client.URL") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAListingThatMayBeIncompleteIsRefused(t *testing.T) {
	const router = `{"physical-router": {"uuid": "r", "fq_name": ["leaf1"], "physical_router_role": "leaf", "fabric_refs": [{"to": ["f"]}]}}`
	for name, c := range map[string]struct{ groups, want string }{
		"a marker that is no text":     {`[], "marker": 7`, "marker is not text"},
		"an object of another kind":    {`[{"fabric": {}}]`, "no list of virtual-port-groups"},
		"too many on the last page":    {`[` + strings.Repeat(`{},`, 1_000_000) + `{}]`, "more than 1000000 objects"},
		"too long a list in an object": {`[{"virtual-port-group": {"physical_interface_refs": [` + strings.Repeat(`{},`, 2_000_001) + `{}]}}]`, "2000001 commas"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				collection := strings.TrimPrefix(r.URL.Path, "/")
				objects := "[]"
				switch collection {
				case "physical-routers":
					objects = "[" + router + "]"
				case "virtual-port-groups":
					objects = c.groups
				}
				fmt.Fprintf(w, `{%q: %s}`, collection, objects)
			}))
			defer server.Close()
			_, _, err := contrail.Client{URL: server.URL}.Discover(t.Context())
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestANegativePageSizeIsRefusedBeforeAnyRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the server was asked for %s", r.URL)
	}))
	defer server.Close()
	_, _, err := contrail.Client{URL: server.URL, PageSize: -1}.Discover(t.Context())
	const want = "Client.PageSize must not be negative, got -1"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestARouterThatNamesItsFabricTwiceIsOneDevice(t *testing.T) {
	client, _ := serveObjects(t, map[string][]string{
		"physical-router": {`{"uuid": "r", "fq_name": ["leaf1"], "physical_router_role": "leaf", "fabric_refs": [{"to": ["f"]}, {"to": ["f"]}]}`},
	})
	fabric, _, err := client.Discover(t.Context())
	if err != nil || len(fabric.Devices) != 1 {
		t.Errorf("got %d devices, and %v", len(fabric.Devices), err)
	}
}
