// Package netbox reads one site of NetBox, 3.6 or later, as a [maintenance.Fabric].
// It only reads.
package netbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/httptoken"
	"github.com/daytwo/daytwo/maintenance/internal/jsonpage"
)

const (
	pageSize   = 1000 // NetBox's own default for the largest page
	maxPages   = 2000
	maxObjects = 1_000_000
)

// The kinds of failure that a caller may want to tell apart.
var (
	// ErrDenied means that NetBox did not accept the token.
	ErrDenied = errors.New("the token is missing, has expired or lacks the right")
	// ErrUntrusted means that the replies are not the whole site and nothing else.
	ErrUntrusted = errors.New("the listing cannot be trusted")
)

// A Client reads one site.
type Client struct {
	URL   string // such as https://netbox.example
	Token string // of version 1 or 2; it is sent only to URL
	Site  string // the site's slug

	// Roles says what the devices with a role's slug are: leaf, spine, superspine,
	// host or outside. The usual slugs, such as leaf and spine, need no entry.
	Roles map[string]string
	// Platforms gives the driver for a platform's slug. Any other slug is kept as it is.
	Platforms map[string]string
	// VersionField is the custom field with a device's software version. Empty means software_version.
	VersionField string
	// RoutedHosts says that a host's ports stand in for each other even if they are in no LAG.
	RoutedHosts bool

	HTTP    *http.Client  // nil means a default one; no redirect is followed
	Timeout time.Duration // for each request; zero means a minute
}

type page[T any] struct {
	Count   *int   `json:"count"`
	Next    string `json:"next"`
	Results []T    `json:"results"`
}

// parsePage returns a page that has a Count, and is within the limit of objects.
func parsePage[T any](body []byte) (page[T], error) {
	notAListing := errors.New("the reply is not a listing of NetBox 3.6 or later")
	// Empty structs take no memory, so the objects are counted before any is built.
	var counted page[struct{}]
	if json.Unmarshal(body, &counted) != nil || counted.Count == nil {
		return page[T]{}, notAListing
	}
	if max(*counted.Count, len(counted.Results)) > maxObjects {
		return page[T]{}, fmt.Errorf("%w: it has more than %d objects", ErrUntrusted, maxObjects)
	}
	var p page[T]
	if json.Unmarshal(body, &p) != nil {
		return page[T]{}, notAListing
	}
	return p, nil
}

// list reads a whole listing of the site. It counts its own way through the pages, since
// the next link can name another host.
func list[T interface{ key() int }](ctx context.Context, c Client, kind string, query url.Values) ([]T, error) {
	query.Set("site", c.Site)
	query.Set("limit", strconv.Itoa(pageSize))
	var all []T
	seen := map[int]bool{}
	total := 0
	for number := range maxPages {
		query.Set("offset", strconv.Itoa(len(all)))
		body, err := c.get(ctx, kind, query)
		if err != nil {
			return nil, err
		}
		p, err := parsePage[T](body)
		if err != nil {
			return nil, err
		}
		if number == 0 {
			total = *p.Count
		}
		for _, object := range p.Results {
			seen[object.key()] = true
		}
		all = append(all, p.Results...)

		isLast := p.Next == "" || len(p.Results) == 0 || len(all) >= total
		if *p.Count != total || len(seen) != len(all) || isLast && len(all) != total {
			return nil, fmt.Errorf("%w: its pages do not add up; if the site was being edited, try again", ErrUntrusted)
		}
		if isLast {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%w: it has more than %d pages", ErrUntrusted, maxPages)
}

func (c Client) get(ctx context.Context, kind string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, time.Minute))
	defer cancel()
	base, err := url.Parse(c.URL)
	// A URL that has a login or a query, or may have one, is not quoted.
	if strings.ContainsAny(c.URL, "@?") {
		return nil, errors.New("Client.URL must have no login or query")
	}
	if err != nil || base.Host == "" {
		return nil, fmt.Errorf("Client.URL must be like https://netbox.example, got %q", c.URL)
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api") + "/api/dcim/" + kind + "/"
	base.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if strings.HasPrefix(c.Token, "nbt_") {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	} else if c.Token != "" {
		request.Header.Set("Authorization", "Token "+c.Token)
	}

	client := *cmp.Or(c.HTTP, httptoken.Client)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := c.checkStatus(response.StatusCode); err != nil {
		return nil, err
	}
	body, err := jsonpage.Read(response.Body)
	if errors.Is(err, jsonpage.ErrTooLarge) {
		return nil, fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return body, err
}

// checkStatus quotes nothing of the reply, which may echo the token.
func (c Client) checkStatus(status int) error {
	switch {
	case status == http.StatusOK:
		return nil
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return ErrDenied
	case status == http.StatusBadRequest:
		return fmt.Errorf("NetBox answers 400; is %q the slug of a site?", c.Site)
	case status/100 == 3:
		return fmt.Errorf("the server redirects (%d), and the token does not follow; give NetBox's own URL", status)
	}
	return fmt.Errorf("the server answers %d %s", status, http.StatusText(status))
}
