// Package httpapi serves a [fuel.Manager] with Fuel's routes and a web page, and is
// the client of those routes.
//
// These are under both /api/ and /api/v1/, with or without a final slash:
//
//	GET         plugins[?cluster_id=]
//	POST        plugins/upload                  the body is an .fp or .rpm
//	GET DELETE  plugins/{id}
//	GET         clusters, clusters/{id}
//	PUT DELETE  clusters/{id}/plugins/{id}      assign, with {"settings": {...}}, and unassign
//	PUT         clusters/{id}/changes[?dry_run=1][&retry=1]    noop_run=1 is a dry run too
//	GET         tasks[?cluster_id=], tasks/{id}
//	GET         transactions/{id}/deployment_history
//	GET         notifications
//	PUT         notifications/{id}              {"status": "read"}
package httpapi

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/hooks/fuel"
	"github.com/daytwo/daytwo/hooks/fuel/archive"
)

const tokenHeader = "X-Auth-Token"

//go:embed page
var page embed.FS

var errUnauthorized = errors.New("a valid " + tokenHeader + " is required")

var statusOf = map[error]int{
	errUnauthorized: http.StatusUnauthorized, fuel.ErrNotFound: http.StatusNotFound, fuel.ErrRefused: http.StatusBadRequest,
	fuel.ErrConflict: http.StatusConflict, archive.ErrTooLarge: http.StatusRequestEntityTooLarge,
}

type problem struct {
	Message string   `json:"message"`
	Errors  []string `json:"errors"`
}

// Options adjust a handler.
type Options struct {
	// Authenticate returns an error for an X-Auth-Token that may not use the API. If it is nil, none may.
	Authenticate func(ctx context.Context, token string) error
}

// NewHandler serves the page at / and the routes below it. To mount it elsewhere, use [http.StripPrefix].
func NewHandler(m *fuel.Manager, o Options) http.Handler {
	s, api, mux := server{m, make(chan struct{}, 1)}, http.NewServeMux(), http.NewServeMux()
	route(api, "GET plugins", http.StatusOK, s.plugins)
	route(api, "POST plugins/upload", http.StatusCreated, s.upload)
	route(api, "GET plugins/{id}", http.StatusOK, byID(s.plugin))
	route(api, "DELETE plugins/{id}", http.StatusNoContent, func(r *http.Request) (struct{}, error) { return struct{}{}, m.Remove(r.Context(), id(r, "id")) })
	route(api, "GET clusters", http.StatusOK, all(m.Environments))
	route(api, "GET clusters/{id}", http.StatusOK, byID(s.cluster))
	route(api, "PUT clusters/{id}/plugins/{plugin}", http.StatusOK, s.assign)
	route(api, "DELETE clusters/{id}/plugins/{plugin}", http.StatusNoContent, func(r *http.Request) (struct{}, error) {
		return struct{}{}, m.Unassign(r.Context(), id(r, "id"), id(r, "plugin"))
	})
	route(api, "PUT clusters/{id}/changes", http.StatusAccepted, s.deploy)
	route(api, "GET tasks", http.StatusOK, s.tasks)
	route(api, "GET tasks/{id}", http.StatusOK, byID(m.Deployment))
	route(api, "GET transactions/{id}/deployment_history", http.StatusOK, byID(m.History))
	route(api, "GET notifications", http.StatusOK, all(m.Notifications))
	route(api, "PUT notifications/{id}", http.StatusOK, s.mark)

	files, _ := fs.Sub(page, "page")
	mux.Handle("/", http.FileServerFS(files))
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		// No cookie or form can carry this header, so another site cannot make a browser act.
		if token := r.Header.Get(tokenHeader); token == "" || o.Authenticate == nil || o.Authenticate(r.Context(), token) != nil {
			fail(w, errUnauthorized)
			return
		}
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/api/"), "v1/"), "/"), ""
		api.ServeHTTP(w, r)
	})
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		mux.ServeHTTP(w, r)
	}))
}

func route[T any](mux *http.ServeMux, pattern string, status int, serve func(*http.Request) (T, error)) {
	mux.HandleFunc(strings.Replace(pattern, " ", " /", 1), func(w http.ResponseWriter, r *http.Request) {
		value, err := serve(r)
		switch d, _ := any(value).(fuel.Deployment); {
		case err != nil:
			fail(w, err)
		case status == http.StatusNoContent:
			w.WriteHeader(status)
		case d.DryRun: // It is over already.
			reply(w, http.StatusOK, value)
		default:
			reply(w, status, value)
		}
	})
}

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	for kind, code := range statusOf {
		if errors.Is(err, kind) {
			status = code
		}
	}
	reply(w, status, problem{err.Error(), []string{}})
}

// id gives 0, which nothing has, for what is no number.
func id(r *http.Request, name string) int {
	n, _ := strconv.Atoi(cmp.Or(r.PathValue(name), r.URL.Query().Get(name)))
	return n
}

func byID[T any](get func(context.Context, int) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (T, error) { return get(r.Context(), id(r, "id")) }
}

func all[T any](list func(context.Context) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (T, error) { return list(r.Context()) }
}

func decode[T any](r *http.Request, into *T) error {
	body := json.NewDecoder(http.MaxBytesReader(nil, r.Body, 1<<20))
	body.DisallowUnknownFields()
	if err := body.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the body, of at most 1 MiB: %v", fuel.ErrRefused, err.Error())
	}
	return nil
}
