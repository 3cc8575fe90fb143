package main

import (
	"testing"

	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
)

func TestContainmentNeedsProof(t *testing.T) {
	tests := []struct {
		name   string
		change func(*containment)
		passes bool
	}{
		{"one switch, and no loss afterwards", func(*containment) {}, true},
		{"no packet during the run", func(c *containment) { c.During = frrtest.Count{} }, false},
		{"no packet afterwards", func(c *containment) { c.After = frrtest.Count{} }, false},
		{"loss afterwards", func(c *containment) { c.After.Lost = 1 }, false},
		{"no switch reached", func(c *containment) { c.Reached = 0 }, false},
		{"two switches reached", func(c *containment) { c.Reached = 2 }, false},
		{"a run that went on", func(c *containment) { c.Stopped = false }, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			result := containment{
				Reached: 1,
				Stopped: true,
				During:  frrtest.Count{Sent: 100, Lost: 10},
				After:   frrtest.Count{Sent: 100},
			}
			test.change(&result)
			if err := result.err(); (err == nil) != test.passes {
				t.Errorf("got %v", err)
			}
		})
	}
}
