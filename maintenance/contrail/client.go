// Package contrail discovers a [maintenance.Fabric] through the VNC API of Contrail,
// also known as Tungsten Fabric and OpenSDN. It only reads.
package contrail

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/httptoken"
	"github.com/daytwo/daytwo/maintenance/internal/jsonpage"
)

const (
	maxPages   = 2000
	maxObjects = 1_000_000
)

// A Client reads one configuration API server.
type Client struct {
	URL   string // such as https://contrail.example:8082
	Token string // from Keystone; empty for a server with no authentication
	// Fabric names the fabric to read. It may be empty if the routers are in only one.
	Fabric string

	HTTP     *http.Client  // nil means a default one; no redirect is followed, to keep the token at URL
	Timeout  time.Duration // for each request; zero means a minute
	PageSize int           // zero means 1000
}

// list reads every object of a kind into all, a page at a time. The listings of one
// import share total, their count of objects, since all are in memory together.
func list[T any](ctx context.Context, c Client, kind string, total *atomic.Int64, all *[]T) error {
	seen := map[string]bool{}
	marker := "None" // With no marker at all, the server does not page.
	for range maxPages {
		seen[marker] = true
		objects, next, err := readPage[T](ctx, c, kind, marker, total)
		if err != nil {
			return fmt.Errorf("listing %ss: %w", kind, err)
		}
		*all = append(*all, objects...)
		if next == "" {
			return nil
		}
		if seen[next] {
			return fmt.Errorf("listing %ss: the server repeats a page", kind)
		}
		marker = next
	}
	return fmt.Errorf("listing %ss: there are more than %d pages", kind, maxPages)
}

// readPage returns the objects, which it counts in total, and the next page's marker, which is empty after the last.
func readPage[T any](ctx context.Context, c Client, kind, marker string, total *atomic.Int64) (objects []T, next string, err error) {
	query := url.Values{
		"detail":      {"true"},
		"page_limit":  {strconv.Itoa(cmp.Or(c.PageSize, 1000))},
		"page_marker": {marker},
	}
	page, err := c.get(ctx, kind+"s", query)
	if err != nil {
		return nil, "", err
	}
	if text, isGiven := page["marker"]; isGiven && json.Unmarshal(text, &next) != nil {
		return nil, "", errors.New("the next page's marker is not text, so the listing may be incomplete")
	}

	// Empty structs take no memory, so the objects are counted before any is built.
	notAList := fmt.Errorf("the reply is no list of %ss", kind)
	var counted []struct{}
	if json.Unmarshal(page[kind+"s"], &counted) != nil {
		return nil, "", notAList
	}
	if total.Add(int64(len(counted))) > maxObjects {
		return nil, "", fmt.Errorf("there are more than %d objects in all listings together", maxObjects)
	}
	// An entry stays text for now, or each of its keys would become an object.
	var entries []json.RawMessage
	if json.Unmarshal(page[kind+"s"], &entries) != nil {
		return nil, "", notAList
	}
	objects = make([]T, 0, len(entries))
	for _, entry := range entries {
		var byKind map[string]json.RawMessage
		if json.Unmarshal(entry, &byKind) != nil {
			return nil, "", notAList
		}
		var object *T
		if json.Unmarshal(byKind[kind], &object) != nil || object == nil {
			return nil, "", notAList
		}
		objects = append(objects, *object)
	}
	return objects, next, nil
}

func (c Client) get(ctx context.Context, collection string, query url.Values) (map[string]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, time.Minute))
	defer cancel()
	address, err := url.JoinPath(c.URL, collection)
	if err != nil {
		// The parser's own error quotes the URL, with any password in it.
		return nil, errors.New("Client.URL must be like https://contrail.example:8082")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		request.Header.Set("X-Auth-Token", c.Token)
	}
	client := *cmp.Or(c.HTTP, httptoken.Client)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: the token is missing, has expired or lacks the right", response.Status)
	default:
		return nil, fmt.Errorf("the server answers %s", response.Status)
	}
	body, err := jsonpage.Read(response.Body)
	if err != nil {
		return nil, err
	}
	var page map[string]json.RawMessage
	if err := json.Unmarshal(body, &page); err != nil {
		return nil, fmt.Errorf("the reply is not JSON: %w", err)
	}
	return page, nil
}
