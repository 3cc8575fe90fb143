package jsonpage_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/daytwo/daytwo/maintenance/internal/jsonpage"
)

func TestAPageIsReadUpToItsLimits(t *testing.T) {
	tests := []struct {
		name  string
		fill  string
		count int
		want  error
	}{
		{"commas at the limit", ",", 2_000_000, nil},
		{"one comma more", ",", 2_000_001, jsonpage.ErrTooLarge},
		{"one byte too many", " ", 64<<20 + 1, jsonpage.ErrTooLarge},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			page := bytes.Repeat([]byte(test.fill), test.count)
			got, err := jsonpage.Read(bytes.NewReader(page))
			if !errors.Is(err, test.want) {
				t.Fatalf("got %v, want %v", err, test.want)
			}
			if err == nil && !bytes.Equal(got, page) {
				t.Errorf("got %d bytes of %d", len(got), len(page))
			}
		})
	}
}
