package sonic

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakesonic"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

// The driver passes the suite that every driver must pass.
func TestConformance(t *testing.T) { switchtest.TestConformance(t, subject) }

// A whole run upgrades the fake, and the fake sees no harm.
func TestUpgrade(t *testing.T) { switchtest.TestUpgrade(t, subject) }

// An upgrade comes to the same end wherever its connection is cut.
func TestCutAtEachPoint(t *testing.T) {
	testenv.Slow(t)
	// Fresher counters spare each round many of its readings.
	quick := subject
	quick.Fake = func(t testing.TB, spec switchtest.Spec) switchtest.Switch {
		fake := fakesonic.New(t, spec)
		fake.Set("FLEX_COUNTER_TABLE", "PORT", "POLL_INTERVAL", "100")
		fake.Save()
		return fake
	}
	switchtest.TestCutAtEachPoint(t, quick)
}

func TestSilentFaultsGiveNoSuccess(t *testing.T) {
	for fault, reason := range map[fakesonic.Fault]string{
		fakesonic.TSADrainsNothing:        "FRR still sends routes",
		fakesonic.TSBRestoresNothing:      "FRR still has",
		fakesonic.CorruptDownload:         "sha256",
		fakesonic.InstallChangesNothing:   "the next boot runs " + oldVersion,
		fakesonic.BackupCopiesNothing:     "config-setup has not copied",
		fakesonic.RebootDoesNothing:       "does not reboot",
		fakesonic.NewImageForwardsNothing: "packets",
		fakesonic.NewImageIgnoresTSA:      "drain",
	} {
		t.Run(string(fault), func(t *testing.T) {
			b := switchtest.NewBench(t, subject, "spine1")
			fake := b.Fakes["spine1"].(*fakesonic.Switch)
			fake.Break(fault)
			_, err := b.Runner.Run(t.Context(), b.Upgrade("spine1"))
			if err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("got %v, want an error with %q", err, reason)
			}
			// What a new image does by itself, no driver can prevent.
			if harm := fake.Harm(); len(harm) > 0 && !strings.HasPrefix(string(fault), "a new image") {
				t.Errorf("the switch %q", harm)
			}
		})
	}
}

// None of these conditions of a switch stops an upgrade.
func TestUpgradeSucceedsInSpiteOf(t *testing.T) {
	for name, prepare := range map[string]func(*fakesonic.Switch){
		"a config save that does nothing": func(s *fakesonic.Switch) { s.Break(fakesonic.SaveSavesNothing) },
		"cleared counters":                (*fakesonic.Switch).ClearCounters,
		"a start-up timer":                (*fakesonic.Switch).UseStartupTSA,
		"an earlier install":              func(s *fakesonic.Switch) { s.AddImage(newVersion) },
	} {
		t.Run(name, func(t *testing.T) {
			b := switchtest.NewBench(t, subject, "spine1")
			prepare(b.Fakes["spine1"].(*fakesonic.Switch))
			if _, err := b.Runner.Run(t.Context(), b.Upgrade("spine1")); err != nil {
				t.Fatal(err)
			}
			b.Expect(newVersion, "spine1")
		})
	}
}

func TestUpgradeLeavesTheUsersTSA(t *testing.T) {
	b := switchtest.NewBench(t, subject, "spine1")
	fake := b.Fakes["spine1"].(*fakesonic.Switch)
	fake.TSA()
	fake.Save()
	if _, err := b.Runner.Run(t.Context(), b.Upgrade("spine1")); err != nil {
		t.Fatal(err)
	}
	if state := fake.State(); state.Version != newVersion || !state.Drained || len(fake.Harm()) > 0 {
		t.Errorf("want it upgraded and still drained, got %+v and the harm %q", state, fake.Harm())
	}
}

func TestImageThatBootsUndrainedIsDrainedAgain(t *testing.T) {
	b := switchtest.NewBench(t, subject, "spine1")
	fake := b.Fakes["spine1"].(*fakesonic.Switch)
	before := fake.Config()
	fake.Break(fakesonic.NewImageBootsUndrained)
	warned := false
	b.Runner.OnEvent = func(e maintenance.Event) {
		if e.Kind == maintenance.EventSetback && strings.Contains(e.Message, "lost its drain") {
			warned = true
		}
	}
	if _, err := b.Runner.Run(t.Context(), b.Upgrade("spine1")); err != nil {
		t.Fatal(err)
	}
	switchtest.ExpectInService(t, fake, newVersion, before)
	if !warned {
		t.Error("the operator was not told")
	}
	shifts := slices.DeleteFunc(fake.Commands(), func(c string) bool { return c != "TSA" && c != "TSB" })
	if !slices.Equal(shifts, []string{"TSA", "TSA", "TSB"}) {
		t.Errorf("it was sent %q", shifts)
	}
}

func TestHungPollerStopsAnUpgradeBeforeTheReboot(t *testing.T) {
	b := switchtest.NewBench(t, subject, "spine1")
	fake := b.Fakes["spine1"].(*fakesonic.Switch)
	b.Pacer.EveryPoll = true
	var first string
	r := &rig{Switch: fake}
	r.rewrite("portstat", func(output string) string {
		first = cmp.Or(first, output)
		return first
	})
	_, err := b.Runner.Run(t.Context(), b.Upgrade("spine1"))
	if err == nil || !strings.Contains(err.Error(), "polling has stopped") {
		t.Errorf("got %v", err)
	}
	if version := fake.State().Version; version != oldVersion {
		t.Errorf("it was rebooted into %s", version)
	}
}
