package pman_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/pman"
	"github.com/daytwo/daytwo/pman/pmantest"
)

const layered = "providers_dir: k\nregex: [k/*]\ndepends_on:\n  app: [mid]\n  mid: [zbase]\n"

var layers = pman.PathTree([]string{"k/app/f", "k/mid/f", "k/zbase/f", "k/other/f", "k/idle/f"})

func selecting(paths ...string) pman.Selection {
	table, _, err := testenv.Must(pman.ParseRules("r.yaml", []byte(layered))).Expand(layers)
	var changes []pman.Change
	for _, p := range paths {
		changes = append(changes, pman.Change{Path: p})
	}
	return testenv.Must(testenv.Must(table, err).Select(changes))
}

func TestCauses(t *testing.T) {
	want := []pman.Cause{{Key: "k/mid/*", Line: 2, Files: []string{"k/mid/a", "k/mid/b"}}, {Reason: "its base zbase is rebuilt"}}
	if diff := cmp.Diff(want, selecting("k/mid/a", "k/zbase/f", "k/mid/b").Providers[2].Causes); diff != "" {
		t.Error(diff)
	}
	_, _, err := testenv.Must(pman.ParseRules("r.yaml", []byte(layered+"  zbase: [app]"))).Expand(layers)
	if err == nil || !strings.HasPrefix(err.Error(), "r.yaml:6: zbase depends on itself") {
		t.Errorf("a cycle: %v", err)
	}
}

// publisher has every provider at the tag old. Each build takes a minute.
func publisher(t *testing.T, builds map[string]string) (pman.Publisher, *pmantest.Registry) {
	registry := new(pmantest.Registry)
	for _, p := range selecting().Providers {
		_ = registry.Retag(t.Context(), p.Name, "old "+p.Name, "old")
	}
	return pman.Publisher{Retagger: registry, PreviousTag: "old", NewTag: "new", Build: func(ctx context.Context, s pman.Step) error {
		name := s.Name
		if base, _ := registry.Digest(ctx, "mid", "new"); name == "app" && base == "" {
			t.Error("app is built before its base")
		}
		time.Sleep(time.Minute)
		switch builds[name] {
		case "fails":
			return errors.New("no space")
		case "pushes nothing":
			return nil
		}
		return registry.Retag(ctx, name, "built", s.Tags[0])
	}}, registry
}

func outcomes(t *testing.T, p pman.Publisher, s pman.Selection) (text string) {
	report, err := p.Run(t.Context(), testenv.Must(p.Plan(t.Context(), s)))
	for _, r := range report.Results {
		text += fmt.Sprintf("%s:%s:%s ", r.Name, r.Kind, r.Status)
	}
	return text + fmt.Sprint(errors.Is(err, pman.ErrStopped))
}

func TestWhatWouldPublishTheWrongThingIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := publisher(t, map[string]string{"other": "fails"})
		outcomes(t, p, selecting("k/other/f"))
		p.Resume = true
		for want, s := range map[string]pman.Selection{
			"idle must be rebuilt": selecting("k/other/f", "k/idle/f"), "app must be rebuilt": selecting("k/zbase/f"), "no providers": {},
		} {
			if _, err := p.Plan(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if _, err := p.Run(t.Context(), pman.Plan{}); err == nil {
			t.Error("an empty plan succeeds")
		}
	})
	table, _, _ := testenv.Must(pman.ParseRules("r.yaml", []byte(layered))).Expand(layers)
	if _, err := table.Select([]pman.Change{{Path: "./k/app/f", Deleted: true}}); err == nil {
		t.Error("a path that no rule can match selects nothing in silence")
	}
}

func TestRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expect := func(want, got string) {
			if t.Helper(); got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		}
		changed, start := selecting("k/zbase/f", "k/other/f"), time.Now()
		p, registry := publisher(t, nil)
		expect("app:build:ok idle:retag:ok mid:build:ok other:build:ok zbase:build:ok false", outcomes(t, p, changed))
		expect("3m0s old idle", fmt.Sprint(time.Since(start), " ", testenv.Must(registry.Digest(t.Context(), "idle", "new"))))

		for _, fault := range []string{"fails", "pushes nothing"} {
			builds := map[string]string{"mid": fault}
			p, _ = publisher(t, builds)
			expect("app:build:blocked idle:retag:ok mid:build:failed other:build:ok zbase:build:ok true", outcomes(t, p, changed))
			if _, err := p.Plan(t.Context(), changed); !errors.Is(err, pman.ErrTagExists) {
				t.Errorf("again: %v", err)
			}
			p.Resume, builds["mid"] = true, ""
			expect("app:build:ok idle:keep:ok mid:build:ok other:keep:ok zbase:keep:ok false", outcomes(t, p, changed))
		}

		p, registry = publisher(t, nil)
		_ = registry.Retag(t.Context(), "mid", "", "old")
		expect("app:build:ok idle:retag:ok mid:build:ok other:retag:ok zbase:retag:ok false", outcomes(t, p, selecting()))

		p, _ = publisher(t, nil)
		var running, most atomic.Int32
		p.MaxParallel, p.Build = 2, func(context.Context, pman.Step) error {
			most.Store(max(most.Load(), running.Add(1)))
			time.Sleep(time.Minute)
			running.Add(-1)
			return nil
		}
		outcomes(t, p, selecting("k/zbase/f", "k/other/f", "k/idle/f"))
		expect("2", fmt.Sprint(most.Load()))
	})
}
