package webpage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// A Problem is the body of an answer that is no success.
type Problem struct {
	Message string `json:"message"`
	// Errors is always empty. Fuel's clients expect the key.
	Errors []string `json:"errors"`
}

// Reply answers with a value as JSON.
func Reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}

// Fail answers with a [Problem].
func Fail(w http.ResponseWriter, status int, message string) {
	Reply(w, status, Problem{Message: message, Errors: []string{}})
}

const maxBody = 1 << 20

// Decode reads a body of one JSON value and at most 1 MiB, and refuses a key that T lacks. An empty body changes nothing.
func Decode[T any](r *http.Request, into *T) error {
	body := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	body.DisallowUnknownFields()
	err := body.Decode(into)
	if err == nil {
		// The decoder stops after one value, and would leave the rest of the request undone.
		_, err = body.Token()
	}
	if err == nil {
		return errors.New("the body has more after its JSON value")
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("the body, of at most 1 MiB: %w", err)
	}
	return nil
}
