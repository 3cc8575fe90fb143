package driverkit

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
)

type bgpVars struct {
	ASN   uint32   `json:"asn"`
	Peers []string `json:"peers"`
}

const bgpTemplate = "router bgp {{ asn }}\r\n\r\n{% for p in peers %}\n neighbor {{ p }} shutdown \n{% endfor %}"

// A variable's text stays text on its own line. A template that is wrong, or a value with a line break, is refused.
func TestRender(t *testing.T) {
	for name, c := range map[string]struct {
		template string
		vars     bgpVars
		want     []string
	}{
		"a large number": {bgpTemplate, bgpVars{ASN: 4200000001}, []string{"router bgp 4200000001"}},
		"text as typed":  {bgpTemplate, bgpVars{ASN: 1, Peers: []string{"{{ a<b }}"}}, []string{"router bgp 1", " neighbor {{ a<b }} shutdown"}},
		"a line break":   {bgpTemplate, bgpVars{Peers: []string{"a\nreload"}}, nil},
		"a wrong tag":    {"{% four %}", bgpVars{}, nil},
		"a misspelling":  {"router bgp {{ as }}", bgpVars{}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			lines, err := Render("drain", c.template, c.vars)
			if diff := cmp.Diff(c.want, lines); diff != "" {
				t.Error(diff)
			}
			if errors.Is(err, maintenance.ErrRefused) != (c.want == nil) {
				t.Errorf("error %v", err)
			}
		})
	}
}

func TestRenderRefusesALineBreakInAKey(t *testing.T) {
	vars := struct{ Peers map[string]int }{map[string]int{"a\nreload": 1}}
	lines, err := Render("drain", "{% for p in Peers %}neighbor {{ p }}{% endfor %}", vars)
	if !errors.Is(err, maintenance.ErrRefused) {
		t.Errorf("got %q, %v", lines, err)
	}
}
