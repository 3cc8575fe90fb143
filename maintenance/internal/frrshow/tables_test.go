package frrshow

import (
	"testing"

	"github.com/daytwo/daytwo/maintenance"
)

func TestRoutesAreCountedInEitherShape(t *testing.T) {
	const (
		plain = `{"routes":[{"type":"connected","fib":9},{"type":"ebgp","fib":2,"rib":9}],"routesTotal":18}`
		red   = `{"routes":[{"type":"ospf","fib":1}],"routesTotal":1}`
	)
	for name, c := range map[string]struct {
		answer string
		routes int
		unread bool
	}{
		"a document for each VRF": {answer: plain + "\n" + red, routes: 6},
		"each VRF under its name": {answer: `{"default":` + plain + `,"RED":` + red + `}`, routes: 6},
		"nothing":                 {unread: true},
		"no zebra":                {answer: "zebra is not running\n", unread: true},
		"cut short":               {answer: plain + red[:20], unread: true},
	} {
		t.Run(name, func(t *testing.T) {
			var s maintenance.Snapshot
			Router{Shown: Answers{ShowRoutes: c.answer, ShowIPv6Routes: c.answer}}.NoteTables(&s)
			expectEqual(t, c.routes, s.Routes)
			expectEqual(t, c.unread, s.Unread[maintenance.FactRoutes] != "")
		})
	}
}

func FuzzReaders(f *testing.F) {
	f.Add("a# show daemons\n zebra bgpd bfdd\n" +
		"a# show running-config\nCurrent configuration:\nrouter isis A\nbfd\nend\n" +
		"a# " + ShowNeighbors + "\n" + `{"default":{"swp1":{}}}`)
	f.Fuzz(func(_ *testing.T, output string) {
		r, _ := Parse(output)
		r.Interfaces, _ = ParseInterfaces(output)
		var s maintenance.Snapshot
		r.Note(&s)
		r.NoteTables(&s)
		_, _ = ParseLLDP(output, output)
	})
}
