package httpapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/daytwo/daytwo/internal/webpage"
	"github.com/daytwo/daytwo/maintenance"
)

// A statusError is an error with its own HTTP status.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

var errClosed = statusError{errors.New("the server is stopping"), http.StatusServiceUnavailable}

func badRequest(err error) error { return statusError{err, http.StatusBadRequest} }

func conflictf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), http.StatusConflict}
}

func statusOf(err error) int {
	if known, isKnown := errors.AsType[statusError](err); isKnown {
		return known.status
	}
	if errors.Is(err, maintenance.ErrNoRun) {
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

// nothing is the answer of a route that has none to give.
type nothing struct{}

func (h *Handler) routes() http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /fabric", route(h, http.StatusOK, h.describeFabric))
	api.Handle("GET /selection", route(h, http.StatusOK, h.selection))
	api.Handle("GET /state", route(h, http.StatusOK, h.state))
	api.Handle("GET /evidence", route(h, http.StatusOK, h.evidence))
	api.Handle("POST /readings", route(h, http.StatusAccepted, h.readAgain))
	api.Handle("POST /plans", route(h, http.StatusOK, h.plan))
	api.Handle("POST /runs", route(h, http.StatusAccepted, h.start))
	api.Handle("POST /signals", route(h, http.StatusOK, h.signal))
	api.Handle("GET /runs", route(h, http.StatusOK, h.runs))
	api.HandleFunc("GET /report", h.report)
	if h.options.Simulation != nil {
		api.Handle("PUT /simulation", route(h, http.StatusOK, h.setFault))
	}
	return api
}

// route answers with what serve returns, as JSON. The status is that of a success.
func route[T any](h *Handler, status int, serve func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := serve(r)
		if err != nil {
			h.fail(w, err)
			return
		}
		webpage.Reply(w, status, value)
	}
}

func (h *Handler) fail(w http.ResponseWriter, err error) {
	webpage.Fail(w, statusOf(err), h.mask().text(err.Error()))
}

func decode[T any](r *http.Request) (T, error) {
	var body T
	if err := webpage.Decode(r, &body); err != nil {
		return body, badRequest(err)
	}
	return body, nil
}
