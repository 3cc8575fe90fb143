package webpage

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDecodeTakesOneValueWithinTheLimit(t *testing.T) {
	const value = `{"Name": "a"}`
	tests := []struct {
		name, body, wantName, wantErr string
	}{
		{name: "no body"},
		{name: "at the limit", body: value + strings.Repeat(" ", maxBody-len(value)), wantName: "a"},
		{name: "past the limit", body: value + strings.Repeat(" ", maxBody), wantErr: "at most 1 MiB"},
		{name: "a second value", body: value + `{"Name": "b"}`, wantErr: "more after"},
		{name: "a stray brace", body: value + "}", wantErr: "invalid character"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var got struct{ Name string }
			err := Decode(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(test.body)), &got)
			if test.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), test.wantErr) {
					t.Errorf("got %v, want %s", err, test.wantErr)
				}
				return
			}
			if err != nil || got.Name != test.wantName {
				t.Errorf("got %q and %v, want %q", got.Name, err, test.wantName)
			}
		})
	}
}
