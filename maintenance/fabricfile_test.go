package maintenance_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

var toy = maintenance.Platform{Name: "toy", Settings: []string{"reboot"}}

const fabricFile = `version: 1
defaults: {user: netops, sudo: yes, reboot: "now; #'x'"}
images:
  - {version: 1.20, family: qfx, models: [A]}
links:
  - ["leaf1:et-0/0/48:1", spine1, 2.5 Gb/s]
segments:
  - {name: rack1, devices: [leaf1]}
devices:
  - {name: leaf1, Tier: Leaf, roles: [CRB-Acess], platform: Toy, version: 1.10}
  - {name: spine1, roles: [crb-gateway@spine], state: Down, sudo: no, not_hitless: false, port: 830}
limits: {settle: 90s, quiet_rate: 2.5, load_share: 0.6}
checks:
  - {name: macs, expr: "after.macs > 0", in_service: yes}
probes:
  - {name: ping, command: "ssh h1 'ping -c1 h2' # \"x\""}
`

// A fabric file gives the same fabric however it is saved, and after Fabric.YAML has written it.
func TestFabricFile(t *testing.T) {
	want := maintenance.Fabric{
		Devices: []maintenance.Device{
			{
				Name: "leaf1", Tier: "leaf", Roles: []maintenance.Role{"CRB-Access"}, Platform: "toy", Version: "1.10",
				User: "netops", Sudo: true, Settings: map[string]string{"reboot": "now; #'x'"},
			},
			{Name: "spine1", Tier: "spine", Roles: []maintenance.Role{"CRB-Gateway"}, State: "down", User: "netops", Port: 830},
		},
		Links:    []maintenance.Link{{A: maintenance.Endpoint{Device: "leaf1", Port: "et-0/0/48:1"}, B: maintenance.Endpoint{Device: "spine1"}, Speed: 2.5e9}},
		Segments: []maintenance.Segment{{Name: "rack1", Devices: []string{"leaf1"}}},
		Limits:   maintenance.Limits{Settle: 90 * time.Second, QuietRate: 2.5, LoadShare: 0.6},
		Checks:   []maintenance.HealthCheck{{Name: "macs", Expr: "after.macs > 0", InService: true}},
		Probes:   []maintenance.Probe{{Name: "ping", Command: `ssh h1 'ping -c1 h2' # "x"`}},
		Images:   []maintenance.Image{{Version: "1.20", Family: "qfx", Models: []string{"A"}}},
	}
	for name, text := range map[string]string{
		"as typed":                         fabricFile,
		"with a BOM, CRLF and blank lines": "\ufeff" + strings.ReplaceAll(fabricFile, "\n", "\r\n\r\n"),
		"as YAML writes it":                string(want.YAML()),
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.Must(maintenance.ParseFabric("f", []byte(text), toy))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Each mistake in a fabric file gets a ParseError with its line and its cause.
func TestFabricFileMistakes(t *testing.T) {
	cases := []struct{ name, right, wrong, want string }{
		{"a misspelt key", "Tier:", "teir:", `f:10: unknown key "teir"; did you mean "tier"?`},
		{"a misspelt role", "CRB-Acess", "CRB-Gatway", `f:10: unknown role`},
		{"a role of another tier", "CRB-Acess", "CRB-Access@Spine", `f:10: the role CRB-Access@Spine does not fit`},
		{"an unknown device", ", spine1,", ", spin1,", `f:6: unknown device "spin1"; did you mean "spine1"?`},
		{"a link with one end", ", spine1, 2.5 Gb/s]", "]", `f:6: a link is`},
		{"a decimal comma", "2.5 Gb/s", "2,5G", `f:6: a link is`},
		{"a speed with no unit", "2.5 Gb/s", "100000", `f:6: the speed "100000" needs a unit`},
		{"a share in per cent", "load_share: 0.6", "load_share: 80", `f:12: Limits.LoadShare must be from 0 to 1`},
		{"a device twice in a segment", "[leaf1]", "[leaf1, leaf1]", `f:8: the segment rack1 lists the device leaf1 twice`},
		{"a name twice", "name: spine1", "name: leaf1", `f:11: the device "leaf1" is listed twice`},
		{"a login twice", "port: 830", "address: LEAF1", `f:11: leaf1 and spine1 are both reached as netops@LEAF1`},
		{"a mark with no reason", "not_hitless: false", "not_hitless: yes", `f:11: not_hitless: give the reason`},
		{"another platform's setting", "port: 830", "reboot: x", `f:11: reboot is no setting`},
		{"a short sum", "family: qfx", "sha256: abc", `f:4: image 1.20: sha256 must be 64 hex digits, got "abc"`},
		{"a negative time", "settle: 90s", "settle: -1s", `f:12: Limits.Settle must not be negative, got -1s`},
		{"an unknown field in a check", "after.macs", "after.mac", `f:14: the check macs: type maintenance.Snapshot has no field mac`},
		{"a check with no name", "name: macs, ", "", `f:14: the check "after.macs > 0" needs a name`},
		{"a probe with a check's name", "name: ping", "name: routes", `f:16: the probe routes has the name of another`},
		{"a probe with no name", "name: ping, ", "", `f:16: probe 1 of the list has no name`},
		{"an unknown list", "links:", "link:", `f:5: unknown key`},
		{"a newer version", "version: 1\n", "version: 2\n", `f: the fabric file has version 2`},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			text := strings.Replace(fabricFile, c.right, c.wrong, 1)
			_, err := maintenance.ParseFabric("f", []byte(text), toy)
			if _, ok := errors.AsType[*maintenance.ParseError](err); !ok || !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestAFabricBuiltInGoHasItsLimitsChecked(t *testing.T) {
	fabric := testenv.Must(maintenance.ParseFabric("f", []byte(fabricFile), toy))
	fabric.Limits.Call = -time.Second
	const want = "Limits.Call must not be negative, got -1s"
	if err := fabric.Validate(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func FuzzParseFabric(f *testing.F) {
	f.Add([]byte(fabricFile))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if fabric, err := maintenance.ParseFabric("f", data, toy); err == nil {
			plan(fabric, maintenance.Request{To: "1.20"}).SVG(fabric)
		}
	})
}
