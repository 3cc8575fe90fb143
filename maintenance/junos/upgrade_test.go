package junos

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

var unknownRPC = rpcError("error", "syntax error")

func newEvolved(t *testing.T) *fake {
	f := newFake(t, baseConfig)
	f.version = "1.0-EVO"
	f.previous = "0.9-EVO"
	return f
}

func TestEvolvedConforms(t *testing.T) {
	t.Parallel()
	f := newEvolved(t)
	image := newImage
	image.Version += "-EVO"
	newDriver := func() m.Driver { return f.driver(t) }
	maintenancetest.TestDriver(t, maintenancetest.Subject{NewDriver: newDriver, Device: leaf, Image: &image, Config: f.config})
}

func TestEvolvedIsRebootedAsThePreviewSays(t *testing.T) {
	f := newEvolved(t)
	preview := testenv.Must(f.driver(t).Preview(t.Context(), leaf, m.Work{Image: &newImage}))
	must(t, f.driver(t).Reboot(t.Context(), leaf))
	sent := f.requests[len(f.requests)-1]
	if f.boots != 1 || !strings.HasSuffix(preview, sent) {
		t.Errorf("%d boots by %s, after the preview:\n%s", f.boots, sent, preview)
	}
}

func TestOnlyAnUnknownRebootRequestIsFollowedByTheOlderOne(t *testing.T) {
	for _, c := range []struct {
		name, reply string
		boots       int
		err         error
	}{
		{"unknown", unknownRPC, 1, nil},
		{"denied", rpcError("error", "permission denied"), 0, m.ErrFailed},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newEvolved(t)
			f.replies["request-system-reboot"] = c.reply
			err := f.driver(t).Reboot(t.Context(), leaf)
			if !errors.Is(err, c.err) || f.boots != c.boots {
				t.Errorf("%d boots, %v", f.boots, err)
			}
		})
	}
}

// Either of two requests may show a pending install. An empty status alone proves nothing, and leaves the fact unread.
func TestWhatIsReadOfAnInstall(t *testing.T) {
	const check = "request-package-checks-pending-install"
	for _, c := range []struct {
		name, version, next, lacks string
		installing                 bool
		want                       m.InstallState
		wantNext                   string
		unread                     bool
	}{
		{name: "running", version: "1.0", installing: true, want: m.InstallRunning},
		{name: "pending, by the status alone", version: "1.0", next: "2.0", lacks: check, want: m.InstallPending},
		{name: "pending, by the check alone", version: "1.0", next: "2.0", lacks: "get-software-installation-status", want: m.InstallPending},
		{name: "an empty status alone", version: "1.0", lacks: check, unread: true},
		{name: "Evolved, none", version: "22.3R1.9-EVO"},
		{name: "Evolved, next is the running one", version: "22.3R1.9-EVO", next: "22.3R1.9-EVO"},
		{name: "Evolved, pending", version: "22.3R1.9-EVO", next: "22.3R1-S1.4-EVO", want: m.InstallPending, wantNext: "22.3R1-S1.4-EVO"},
		{name: "Evolved with no list", version: "22.3R1.9-EVO", lacks: "get-system-software-list", unread: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.version = c.version
			f.next = c.next
			f.installing = c.installing
			f.replies[c.lacks] = unknownRPC
			now := f.observe(t, leaf)
			_, unread := now.Unread[m.FactInstall]
			if now.Install != c.want || now.NextVersion != c.wantNext || unread != c.unread {
				t.Errorf("got %q of %q, unread: %v", now.Install, now.NextVersion, now.Unread)
			}
		})
	}
}

func TestARollbackThatDidNotHappenFails(t *testing.T) {
	const rollback = "request-package-rollback"
	for name, prepare := range map[string]func(*fake){
		"nothing to go back to": func(f *fake) { f.previous = "" },
		"aborted, in the output": func(f *fake) {
			f.replies[rollback] = nest("output", "WARNING: jroute is missing: rollback aborted")
		},
		"refused, in a warning":   func(f *fake) { f.replies[rollback] = rpcError("warning", "Cannot rollback") },
		"an install is under way": func(f *fake) { f.installing = true },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.version = "2.0"
			f.previous = "1.0"
			prepare(f)
			err := f.driver(t).Rollback(t.Context(), leaf, m.Image{Version: "1.0"})
			if !errors.Is(err, m.ErrFailed) || f.next != "" {
				t.Errorf("got %v, and the next boot runs %q", err, f.next)
			}
		})
	}
}

func TestARollbackTakesNoPendingInstallForItsOwn(t *testing.T) {
	for _, c := range []struct {
		name, next, to, reply, wantNext string
		err                             error
	}{
		{name: "another install", next: "3.0", to: "1.0", wantNext: "1.0"},
		{name: "an earlier rollback", next: "1.0", to: "1.0", wantNext: "1.0"},
		{name: "it stays pending", next: "3.0", to: "1.0", reply: "<ok/>", wantNext: "3.0", err: m.ErrFailed},
		{name: "it stays pending over the wanted version", next: "3.0", to: "2.0", reply: "<ok/>", wantNext: "3.0", err: m.ErrFailed},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.version = "2.0"
			f.previous = "1.0"
			f.next = c.next
			f.replies["request-package-rollback"] = c.reply
			err := f.driver(t).Rollback(t.Context(), leaf, m.Image{Version: c.to})
			if !errors.Is(err, c.err) || f.next != c.wantNext {
				t.Errorf("got %v, and the next boot runs %q", err, f.next)
			}
		})
	}
}

func TestAnInstallWithNoResultNeedsOtherProof(t *testing.T) {
	const check = "request-package-checks-pending-install"
	for _, c := range []struct {
		name, output, next, lacks string
		succeeds, fails           bool
	}{
		{name: "the next boot is announced", output: "JUNOS 2.0 will become active at next reboot", lacks: check, succeeds: true},
		{name: "it is pending", output: "Done", next: "2.0", succeeds: true},
		{name: "nothing is pending", output: "Installation aborted", fails: true},
		{name: "the device cannot tell", output: "Installation aborted", lacks: check},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.fetched = true
			f.next = c.next
			f.replies["request-package-add"] = nest("output", c.output)
			f.replies[c.lacks] = unknownRPC
			err := f.driver(t).Install(t.Context(), leaf, newImage)
			if (err == nil) != c.succeeds || errors.Is(err, m.ErrFailed) != c.fails {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnImageThatChangedAfterItsStagingIsNotInstalled(t *testing.T) {
	f := newFake(t, baseConfig)
	must(t, f.driver(t).Stage(t.Context(), leaf, newImage))
	f.with(func() {
		f.replies["get-sha256-checksum-information"] = nest("checksum-information file-checksum checksum", "0123")
	})
	err := f.driver(t).Install(t.Context(), leaf, newImage)
	if !errors.Is(err, m.ErrFailed) || f.installs != 0 {
		t.Errorf("got %v after %d installs, want a failure and none", err, f.installs)
	}
}

func TestARollbackOfEvolvedLeadsOnlyToTheVersionAsked(t *testing.T) {
	const list = "get-system-software-list"
	for _, c := range []struct {
		name, next, to, rpc, reply, wantNext string
		err                                  error
	}{
		{name: "back", to: "0.9-EVO", wantNext: "0.9-EVO"},
		{name: "back, past another pending install", next: "2.0-EVO", to: "0.9-EVO", wantNext: "0.9-EVO"},
		{name: "an install is cancelled", next: "2.0-EVO", to: "1.0-EVO"},
		{name: "the version is gone", to: "0.8-EVO", err: m.ErrRefused},
		{name: "it has no effect", to: "0.9-EVO", rpc: "request-package-rollback", reply: "<ok/>", err: m.ErrFailed},
		{name: "back, with no list", to: "0.9-EVO", rpc: list, reply: unknownRPC, wantNext: "0.9-EVO"},
		{name: "staying, with no list", to: "1.0-EVO", rpc: list, reply: unknownRPC, err: m.ErrRefused},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newEvolved(t)
			f.next = c.next
			f.replies[c.rpc] = c.reply
			err := f.driver(t).Rollback(t.Context(), leaf, m.Image{Version: c.to})
			if !errors.Is(err, c.err) || f.next != c.wantNext {
				t.Errorf("got %v, and the next boot runs %q", err, f.next)
			}
		})
	}
}

func TestAFabricFilesSettingsReachTheSwitch(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		err            error
	}{
		{"both", "no_validate: True, routing_instance: mgmt_junos", nil},
		{"validation is the default", "routing_instance: mgmt_junos", m.ErrFailed},
		{"the master instance is the default", "no_validate: true", m.ErrFailed},
		{"no truth value", "no_validate: perhaps", m.ErrRefused},
		{"no name", `routing_instance: "mgmt junos"`, m.ErrRefused},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "fabric.yaml")
			text := "defaults: {platform: junos, " + c.settings + "}\ndevices:\n  - {name: leaf1, tier: leaf}\n"
			must(t, os.WriteFile(file, []byte(text), 0o600))
			fabric, err := m.LoadFabric(file, Platform())
			must(t, err)
			f := newFake(t, baseConfig)
			f.failsValidation = true
			f.imageInstance = "mgmt_junos"
			err = f.driver(t).Stage(t.Context(), fabric.Devices[0], newImage)
			if err == nil {
				err = f.driver(t).Install(t.Context(), fabric.Devices[0], newImage)
			}
			if !errors.Is(err, c.err) || (f.installs == 1) != (c.err == nil) {
				t.Errorf("%d installs, %v", f.installs, err)
			}
		})
	}
}

func TestARollbackSendsWhatItsPreviewShows(t *testing.T) {
	for _, c := range []struct {
		name, version, next, previous, to string
		installing                        bool
		err                               error
	}{
		{name: "after the reboot", version: "2.0", previous: "1.0", to: "1.0"},
		{name: "past a pending install", version: "2.0", next: "3.0", previous: "1.0", to: "1.0"},
		{name: "before the reboot", version: "1.0", next: "2.0", previous: "0.9", to: "1.0"},
		{name: "nothing to undo", version: "1.0", previous: "0.9", to: "1.0"},
		{name: "an install is running", version: "2.0", previous: "1.0", to: "1.0", installing: true, err: m.ErrRefused},
		{name: "Evolved", version: "2.0-EVO", previous: "1.0-EVO", to: "1.0-EVO"},
		{name: "Evolved, the version is gone", version: "2.0-EVO", previous: "1.5-EVO", to: "1.0-EVO", err: m.ErrRefused},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.version = c.version
			f.next = c.next
			f.previous = c.previous
			f.installing = c.installing
			d := f.driver(t)
			work := m.Work{Rollback: &m.Image{Version: c.to}}
			err := d.Check(t.Context(), leaf, work)
			if !errors.Is(err, c.err) || f.next != c.next {
				t.Fatalf("the check gave %v, and the next boot runs %q", err, f.next)
			}
			if err != nil {
				return
			}

			preview := testenv.Must(d.Preview(t.Context(), leaf, work))
			must(t, d.Rollback(t.Context(), leaf, *work.Rollback))
			if c.version != c.to {
				must(t, d.Reboot(t.Context(), leaf))
			}
			var sent []string
			for _, request := range f.requests {
				if strings.HasPrefix(request, "<request-") && request != getPending {
					sent = append(sent, request)
				}
			}
			if got := strings.Join(sent, "\n"); got != preview || f.version != c.to || f.next != "" {
				t.Errorf("it runs %s and then %q, after\n%s\nand the preview was\n%s", f.version, f.next, got, preview)
			}
		})
	}
}

func TestAStagedImageIsNotFetchedAgain(t *testing.T) {
	f := newFake(t, baseConfig)
	for _, run := range []string{"stage", "upgrade"} {
		must(t, f.driver(t).Stage(m.WithClaim(t.Context(), m.Claim{Run: run}), leaf, newImage))
	}
	if copies := strings.Count(strings.Join(f.requests, ""), "<file-copy>"); copies != 1 {
		t.Errorf("it was copied %d times", copies)
	}
}

func TestThePreviewOfStagingShowsNoInstall(t *testing.T) {
	preview := testenv.Must(newFake(t, baseConfig).driver(t).Preview(t.Context(), leaf, m.Work{Image: &newImage, StageOnly: true}))
	if !strings.Contains(preview, "junos-2.0.tgz") || strings.Contains(preview, "<request-") {
		t.Error(preview)
	}
}
