package maintenance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

func TestWhatARequestCostsForEachDeviceIsBounded(t *testing.T) {
	var globs []string
	for i := range 1001 {
		globs = append(globs, fmt.Sprintf("[l%d]*", i))
	}
	long := strings.Repeat("9", 256)
	const to = maintenancetest.NewVersion
	tests := []struct {
		name    string
		request maintenance.Request
		// refusal is empty for a request that gets a plan.
		refusal string
	}{
		{"a long target", maintenance.Request{To: long}, "Request.To must have at most 255 bytes, got 256"},
		{"a long target for a family", maintenance.Request{ToByFamily: map[string]string{"eos": long}}, `Request.ToByFamily["eos"] must have`},
		{"the longest glob", maintenance.Request{To: to, Devices: []string{strings.Repeat("*", 255)}}, ""},
		{"a longer glob", maintenance.Request{To: to, Devices: []string{strings.Repeat("*", 256)}}, "at most 255 bytes, got 256"},
		{"the most patterns, and a name", maintenance.Request{To: to, Devices: slices.Concat(globs[:1000], []string{"spine1"})}, ""},
		{"one pattern more", maintenance.Request{To: to, Devices: globs}, "1000 different patterns"},
		{"one pattern, repeated", maintenance.Request{To: to, Devices: slices.Repeat(globs[:1], 2000)}, ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := maintenance.NewPlan(maintenancetest.Clos{}.Fabric(), test.request, maintenance.Options{})
			if test.refusal == "" && err != nil {
				t.Errorf("got %v", err)
			}
			if test.refusal != "" && (err == nil || !strings.Contains(err.Error(), test.refusal)) {
				t.Errorf("got %v, want %q", err, test.refusal)
			}
		})
	}
}
