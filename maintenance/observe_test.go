package maintenance_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// Observe reads the chosen devices without a journal or a clock, and one that is down does not hide the others.
func TestObserve(t *testing.T) {
	sim, runner := simulate()
	runner.Journal = nil
	runner.Clock = nil
	sim.SetDown("leaf2", true)

	t.Run("gives each device a snapshot or an error", func(t *testing.T) {
		observations := testenv.Must(runner.Observe(t.Context()))
		if len(observations) != len(runner.Fabric.Devices) {
			t.Fatalf("got %v", observations)
		}
		for i, o := range observations {
			down := o.Device == "leaf2"
			if o.Device != runner.Fabric.Devices[i].Name || (o.Snapshot == nil) != down || (o.Error != "") != down {
				t.Errorf("got %+v", o)
			}
			if o.Snapshot != nil && o.Snapshot.Config != nil {
				t.Errorf("%s has its configuration", o.Device)
			}
		}
	})
	t.Run("takes patterns", func(t *testing.T) {
		if observations := testenv.Must(runner.Observe(t.Context(), "tier:spine")); len(observations) != 2 {
			t.Errorf("got %v", observations)
		}
	})
	t.Run("obeys its context", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := runner.Observe(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

// running writes a fabric file, and returns a runner whose devices really run the versions.
func running(t *testing.T, text string, versions ...string) (string, *maintenancetest.Simulator, m.Runner) {
	t.Helper()
	path := testenv.WriteFile(t, t.TempDir(), "fabric.yaml", text)
	platform := m.Platform{Name: "own", Settings: []string{"version_command"}}
	actual := testenv.Must(m.LoadFabric(path, platform))
	for i, version := range versions {
		actual.Devices[i].Version = version
	}
	sim := maintenancetest.NewSimulator(actual)
	runner := sim.Runner()
	runner.Fabric = testenv.Must(m.LoadFabric(path, platform))
	return path, sim, runner
}

// Each case is one text in which «old|new» marks what is to change.
var refreshCases = []struct{ name, versions, text string }{
	{"flow style", "21.4R3-S10 1.0", `# Site one.
version: 1
devices:
  - {name: a,   tier: leaf, version: «1.0|21.4R3-S10»}   # version: 1.0
  - {name: b,   tier: leaf, version: 1.0}
images:
  - {version: 1.0}
`},
	{"block style", "2.0.1 2.0.1", `devices:
- name: a
  Version:   «1.0|2.0.1»  # été
  tier: leaf

- version:
    «1.0|2.0.1»
  name: b
  tier: leaf`},
	{"quotes", "1.20 2.0.1 2.0.1 1:10.2-1", `devices:
  - {name: a, tier: leaf, version: «1.2|"1.20"»}
  - {name: b, tier: leaf, version: '«1.0|2.0.1»'}
  - {name: c, tier: leaf, version: "«1.0|2.0.1»"}
  - {name: d, tier: leaf, version: !!str «1.0|"1:10.2-1"»}
`},
	{"a version that looks like YAML", "x},#*", `devices: [{name: a, tier: leaf, version: «1|"x},#*"»}]`},
	{"no version yet", "2.0.1 2.0.1 2.0.1 2.0.1 2.0.1", `devices:
  - {name: a«|, version: 2.0.1», tier: leaf}
  - name: b  # the second«|
    version: 2.0.1»
    tier: leaf
  - name: c
    version:«| 2.0.1»
    tier: leaf
  - {name: d, tier: leaf, version: «~|2.0.1»}
  - tier: leaf
    name: e«|
    version: 2.0.1»`},
	{"defaults that all follow", "2.0.1 2.0.1 0.9", `defaults: {tier: leaf, platform: own, version_command: "echo version: 1", version: «1.0|2.0.1»}
devices: [{name: a}, {name: b}, {name: c, version: 0.9}]
`},
	{"defaults that some leave", "2.0.1 1.0", `defaults: {tier: leaf, version: 1.0}
devices: [{name: a«|, version: 2.0.1»}, {name: b}]
`},
	{"an anchor that all follow", "2.0.1 2.0.1", `devices:
  - {name: a, tier: leaf, version: &version «1.0|2.0.1»}
  - {name: b, tier: leaf, version: *version}
`},
	{"an anchor that one stays behind", "2.0.1 1.0.0", `devices:
  - {name: a, tier: leaf, version: &v «1.0.0|2.0.1»}
  - {name: b, tier: leaf, version: «*v|1.0.0»}
`},
	{"an image's anchor", "2.0.1", `images: [{version: &old 1.0}]
devices: [{name: a, tier: leaf, version: «*old|2.0.1»}]
`},
	{"a merged device", "2.0.1 1.0.0 2.0.1", `devices:
  - &leaf {name: a, tier: leaf, version: «1.0.0|2.0.1»}
  - <<: *leaf
    name: b«|
    version: 1.0.0»
  - {<<: *leaf, name: c}
`},
	{"JSON", "2.0 2.0", `{"devices":[{"name":"a","tier":"leaf","version":"«1.0|2.0»"},{"name":"b"«|, "version": "2.0"»,"tier":"leaf"}]}`},
}

func beforeAndAfter(text string) (before, after string) {
	for {
		same, rest, found := strings.Cut(text, "«")
		before += same
		after += same
		if !found {
			return before, after
		}
		change, rest, _ := strings.Cut(rest, "»")
		was, is, _ := strings.Cut(change, "|")
		before += was
		after += is
		text = rest
	}
}

func TestRefreshingChangesOnlyTheVersions(t *testing.T) {
	forms := map[string]func(string) string{
		"plain":        func(text string) string { return text },
		"CRLF and BOM": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			return testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
	}
	for _, c := range refreshCases {
		for form, save := range forms {
			t.Run(c.name+", "+form, func(t *testing.T) {
				before, after := beforeAndAfter(c.text)
				path, _, runner := running(t, save(before), strings.Fields(c.versions)...)
				changes, err := runner.RefreshVersions(t.Context(), path)
				if err != nil || len(changes) == 0 {
					t.Fatalf("got %v, %v", changes, err)
				}
				if diff := cmp.Diff(save(after), string(testenv.Must(os.ReadFile(path)))); diff != "" {
					t.Error(diff)
				}
				if changes := testenv.Must(runner.RefreshVersions(t.Context(), path)); len(changes) > 0 {
					t.Errorf("a second time gave %v", changes)
				}
			})
		}
	}
}

// RefreshVersions writes only versions that it has read, and only to a file of this fabric that it can edit exactly.
func TestRefreshVersions(t *testing.T) {
	const text = `devices:
  - {name: a, tier: leaf, version: 1.0.0}
  - {name: b, tier: leaf, version: 1.0.0}
  - {name: c, tier: leaf, version: 1.0.0, state: down}
`
	read := func(path string) string { return string(testenv.Must(os.ReadFile(path))) }

	t.Run("names a device that it cannot read, and writes the others", func(t *testing.T) {
		path, sim, runner := running(t, text, "2.0.0", "2.0.0", "2.0.0")
		sim.SetDown("b", true)
		changes, err := runner.RefreshVersions(t.Context(), path)
		if err == nil || !strings.HasPrefix(err.Error(), "b: ") || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v", err)
		}
		if diff := cmp.Diff([]m.VersionChange{{Device: "a", Was: "1.0.0", Is: "2.0.0"}}, changes); diff != "" {
			t.Error(diff)
		}
		if got := read(path); got != strings.Replace(text, "1.0.0", "2.0.0", 1) {
			t.Error(got)
		}
	})
	t.Run("takes no silence for a version", func(t *testing.T) {
		path, sim, runner := running(t, text)
		sim.Alter("a", func(now *m.Snapshot) { now.Version = "" })
		if _, err := runner.RefreshVersions(t.Context(), path); err == nil || read(path) != text {
			t.Errorf("got %v", err)
		}
	})
	t.Run("keeps the file's mode and a link to it", func(t *testing.T) {
		path, _, runner := running(t, text, "2.0.0")
		link := filepath.Join(t.TempDir(), "link.yaml")
		if err := errors.Join(os.Chmod(path, 0o640), os.Symlink(path, link)); err != nil {
			t.Fatal(err)
		}
		testenv.Must(runner.RefreshVersions(t.Context(), link))
		if mode := testenv.Must(os.Stat(path)).Mode(); mode != 0o640 || read(path) == text {
			t.Errorf("the mode is %v, and the text\n%s", mode, read(path))
		}
	})
	t.Run("refuses another site's file", func(t *testing.T) {
		_, _, runner := running(t, text, "2.0.0")
		other := strings.Replace(text, "name: a,", "name: a, address: 192.0.2.1,", 1)
		path := testenv.WriteFile(t, t.TempDir(), "other.yaml", other)
		if _, err := runner.RefreshVersions(t.Context(), path); err == nil || read(path) != other {
			t.Errorf("got %v", err)
		}
	})
	for name, text := range map[string]string{
		"an image would change too":      "devices: [{name: a, tier: leaf, version: &v 1.0}]\nimages: [{version: *v}]\n",
		"the edit would read back wrong": "devices:\n- name: a\n  tier: leaf\n  version: &unset\n",
		"a version is folded":            "devices:\n- name: a\n  tier: leaf\n  version: >-\n    1.0\n",
	} {
		t.Run("leaves the file alone if "+name, func(t *testing.T) {
			path, _, runner := running(t, text, "2.0.0")
			changes, err := runner.RefreshVersions(t.Context(), path)
			if _, located := errors.AsType[*m.ParseError](err); !located || len(changes) > 0 || read(path) != text {
				t.Errorf("got %v, %v", changes, err)
			}
		})
	}
}
