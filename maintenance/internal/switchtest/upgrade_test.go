package switchtest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

var toyImage = switchtest.Image{Version: "2.0", URL: "https://images.example/toy-2.0"}

func toyPort(n int) string { return fmt.Sprint("port", n) }

type flaw struct {
	rewrite func(command string, now toyReply) string
	distort func(*toyReply)
}

func toySubject(f flaw) switchtest.Subject {
	return switchtest.Subject{
		Device:   m.Device{Platform: "toy"},
		Old:      "1.0",
		New:      toyImage,
		PortName: toyPort,
		MLAG:     true,
		Fake:     newToy,
		Driver: func(dial switchtest.DialFunc) m.Driver {
			return &toyDriver{dial: dial, rewrite: f.rewrite, distort: f.distort}
		},
	}
}

func TestARightDriverPasses(t *testing.T) {
	for _, mlag := range []bool{true, false} {
		t.Run(fmt.Sprint("MLAG ", mlag), func(t *testing.T) {
			subject := toySubject(flaw{})
			subject.MLAG = mlag
			switchtest.TestConformance(t, subject)
			switchtest.TestUpgrade(t, subject)
			switchtest.TestCutAtEachPoint(t, subject)
		})
	}
}

// A failingTest records failures, and ends its goroutine at a fatal one.
type failingTest struct{ testenv.Recorder }

func (f *failingTest) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	runtime.Goexit()
}

func failuresOf(t *testing.T, test func(testing.TB)) string {
	standIn := &failingTest{testenv.Recorder{TB: t}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(standIn)
	}()
	<-done
	return strings.Join(standIn.Failures, "\n")
}

func replacing(old, replacement string) func(string, toyReply) string {
	return func(command string, _ toyReply) string { return strings.Replace(command, old, replacement, 1) }
}

func ignoreSaved(now *toyReply) { now.Saved = now.Running }

// Each driver hides its fault from the run, so that only the fake can tell.
func TestAnUpgradeFindsFlaws(t *testing.T) {
	for _, c := range []struct {
		name, want string
		flaw       flaw
	}{
		{"it does not save", switchtest.HarmBootedUndrained, flaw{replacing("save", "skip"), ignoreSaved}},
		{"it changes the configuration", "has changed", flaw{rewrite: replacing("fetch", "banner")}},
		{"it does not install", "runs 1.0, want 2.0", flaw{replacing("next", "skip"), func(now *toyReply) {
			if strings.HasSuffix(now.Boot, "2") {
				now.Version = "2.0"
			}
			now.Unread = map[m.Fact]string{m.FactInstall: m.NeverRead}
		}}},
		{"it does not drain", switchtest.HarmRebootedInService, flaw{replacing("drain", "skip"), func(now *toyReply) {
			now.Running.Drained = now.DrainedBy != ""
			ignoreSaved(now)
			for i := range now.Ports {
				now.Ports[i] = m.Port{Name: now.Ports[i].Name, Up: true}
			}
		}}},
		{"it hides that the switch is starting", switchtest.HarmReturnedEarly, flaw{distort: func(now *toyReply) {
			now.Starting = ""
			for i := range now.Peers {
				now.Peers[i].Established = true
			}
		}}},
		{"it counts no bytes", "could not check the headroom", flaw{distort: func(now *toyReply) {
			for i := range now.Ports {
				now.Ports[i].InBytes = 0
				now.Ports[i].OutBytes = 0
			}
		}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := failuresOf(t, func(t testing.TB) { switchtest.RunUpgrade(t, toySubject(c.flaw), "spine1") })
			if !strings.Contains(got, c.want) {
				t.Errorf("the failures are:\n%s", got)
			}
		})
	}
}

// This driver takes a drain that runs for one that is saved, which only a cut between the two shows.
func TestCutsFindWhatACleanUpgradeDoesNot(t *testing.T) {
	subject := toySubject(flaw{distort: ignoreSaved, rewrite: func(command string, now toyReply) string {
		if command == "save" && now.Running.Drained && !now.Saved.Drained {
			return "skip"
		}
		return command
	}})
	switchtest.TestUpgrade(t, subject)
	var got string
	for n := 1; n <= 8; n++ {
		got += failuresOf(t, func(t testing.TB) { switchtest.RunCutRound(t, subject, n) })
	}
	if !strings.Contains(got, switchtest.HarmBootedUndrained) {
		t.Errorf("the failures are:\n%s", got)
	}
}

func TestTakingBothOfAPairOutIsHarm(t *testing.T) {
	leafSpec, partnerSpec := switchtest.Leaf("1.0", toyPort, toyImage)
	leaf := newToy(t, leafSpec).Hardware()
	partner := newToy(t, partnerSpec).Hardware()
	partner.SetHostPortsDown(true)
	leaf.SetHostPortsDown(true)
	if len(partner.Harm()) > 0 || !slices.Equal(leaf.Harm(), []string{switchtest.HarmHostsCutOff}) {
		t.Errorf("the harm is %q, and the partner's is %q", leaf.Harm(), partner.Harm())
	}
}
