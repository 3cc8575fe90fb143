// Package jsonpage reads one page of an inventory's listing, within limits that bound
// the memory that it takes to decode.
package jsonpage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	maxBytes = 64 << 20
	// maxCommas bounds the entries of all lists and maps together, however deep they lie.
	// The size alone does not, since an entry of three bytes may decode to hundreds.
	maxCommas = 2_000_000
)

// ErrTooLarge means that a page is past a limit.
var ErrTooLarge = errors.New("a page is too large")

// Read returns the page's text. It does not check that the text is JSON.
func Read(body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%w: it has more than %d MiB", ErrTooLarge, maxBytes>>20)
	}
	if commas := bytes.Count(text, []byte(",")); commas > maxCommas {
		return nil, fmt.Errorf("%w: it has %d commas, and the limit is %d", ErrTooLarge, commas, maxCommas)
	}
	return text, nil
}
