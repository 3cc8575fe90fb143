package junos

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
)

func asRun(t *testing.T, run, from string) context.Context {
	return m.WithClaim(t.Context(), m.Claim{Run: run, From: from})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectDrain(t *testing.T, f *fake, device m.Device, state m.DrainState, run string) {
	t.Helper()
	now := f.observe(t, device)
	if now.Drain != state || now.DrainedBy != run {
		t.Fatalf("the drain is %q by %q, want %q by %q", now.Drain, now.DrainedBy, state, run)
	}
}

func TestAnotherRunsDrainIsRefused(t *testing.T) {
	for name, call := range map[string]func(context.Context, *Driver) error{
		"Drain":    func(ctx context.Context, d *Driver) error { return d.Drain(ctx, leaf) },
		"Undrain":  func(ctx context.Context, d *Driver) error { return d.Undrain(ctx, leaf) },
		"Stage":    func(ctx context.Context, d *Driver) error { return d.Stage(ctx, leaf, newImage) },
		"Install":  func(ctx context.Context, d *Driver) error { return d.Install(ctx, leaf, newImage) },
		"Rollback": func(ctx context.Context, d *Driver) error { return d.Rollback(ctx, leaf, m.Image{Version: "1.0"}) },
		"Reboot":   func(ctx context.Context, d *Driver) error { return d.Reboot(ctx, leaf) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			must(t, f.driver(t).Drain(asRun(t, "first", ""), leaf))
			f.with(func() {
				f.requests = nil
				f.fetched = true
			})
			if err := call(asRun(t, "second", "third"), f.driver(t)); !errors.Is(err, m.ErrRefused) {
				t.Errorf("got %v", err)
			}
			for _, request := range f.requests {
				if !strings.HasPrefix(request, "<get-") {
					t.Errorf("the refused call sent %s", request)
				}
			}
			must(t, call(asRun(t, "first", ""), f.driver(t)))
		})
	}
}

func TestADrainIsTakenOverAndUndone(t *testing.T) {
	f := newFake(t, baseConfig)
	original := f.config()
	must(t, f.driver(t).Drain(asRun(t, "first", ""), leaf))
	expectDrain(t, f, leaf, m.DrainFull, "first")
	must(t, f.driver(t).Drain(t.Context(), leaf))
	expectDrain(t, f, leaf, m.DrainFull, "first")
	must(t, f.driver(t).Drain(asRun(t, "second", "first"), leaf))
	expectDrain(t, f, leaf, m.DrainFull, "second")
	must(t, f.driver(t).Undrain(asRun(t, "second", ""), leaf))
	expectDrain(t, f, leaf, m.DrainNone, "")
	if diff := cmp.Diff(original, f.config()); diff != "" {
		t.Error(diff)
	}
}

// The other run gets in after the first look at the record, just before the lock is taken.
func TestTheClaimIsCheckedUnderTheLock(t *testing.T) {
	other := newFake(t, baseConfig)
	must(t, other.driver(t).Drain(asRun(t, "first", ""), leaf))
	f := newFake(t, baseConfig)
	f.cut = func(rpc string) bool {
		if rpc == "lock" {
			f.committed = other.committed
			f.candidate = other.committed
		}
		return false
	}
	if err := f.driver(t).Drain(asRun(t, "second", ""), leaf); !errors.Is(err, m.ErrRefused) {
		t.Errorf("got %v", err)
	}
	expectDrain(t, f, leaf, m.DrainFull, "first")
}

func TestAnotherRunsUnconfirmedDrainIsNotConfirmed(t *testing.T) {
	f := newFake(t, baseConfig)
	f.lockedOut = true
	if err := f.driver(t).Drain(asRun(t, "first", ""), leaf); err == nil {
		t.Fatal("the drain was confirmed")
	}
	f.with(func() { f.lockedOut = false })
	if err := f.driver(t).Drain(asRun(t, "second", ""), leaf); !errors.Is(err, m.ErrRefused) || f.rollbackTo == nil {
		t.Errorf("got %v", err)
	}
	expectDrain(t, f, leaf, m.DrainPartial, "first")
}

// A run's name that would add a statement to the configuration is refused.
func TestARunsNameStaysAName(t *testing.T) {
	f := newFake(t, baseConfig)
	ctx := asRun(t, "a\ndelete protocols", "")
	if err := f.driver(t).Check(ctx, leaf, m.Work{Drain: true}); !errors.Is(err, m.ErrRefused) {
		t.Errorf("Check: got %v", err)
	}
	if err := f.driver(t).Drain(ctx, leaf); !errors.Is(err, m.ErrRefused) {
		t.Errorf("Drain: got %v", err)
	}
}

func TestANewerRecordIsRefused(t *testing.T) {
	f := newFake(t, baseConfig+"\nset groups daytwo-drain apply-macro v3-claim run first")
	if err := f.driver(t).Undrain(t.Context(), leaf); !errors.Is(err, m.ErrRefused) {
		t.Errorf("Undrain: got %v", err)
	}
	if err := f.driver(t).Reboot(asRun(t, "second", ""), leaf); !errors.Is(err, m.ErrRefused) {
		t.Errorf("Reboot: got %v", err)
	}
	expectDrain(t, f, leaf, m.DrainPartial, "")
}

// The files hold a gateway's configuration before and after the first release drained it.
func TestADrainOfRecordVersion1IsUndoneExactly(t *testing.T) {
	gateway := leaf
	gateway.Roles = []m.Role{m.CRBGateway}
	before := string(testenv.Must(os.ReadFile("testdata/drain-v1-before.txt")))
	drained := string(testenv.Must(os.ReadFile("testdata/drain-v1.txt")))
	for name, adopt := range map[string]bool{"as it is": false, "after a run has adopted it": true} {
		t.Run(name, func(t *testing.T) {
			original := newFake(t, before)
			f := newFake(t, drained)
			expectDrain(t, f, leaf, m.DrainFull, "")
			// That release left a gateway's type 1 routes advertised.
			expectDrain(t, f, gateway, m.DrainPartial, "")
			if diff := cmp.Diff(original.observe(t, gateway).Config, f.observe(t, gateway).Config); diff != "" {
				t.Errorf("the drain shows in the snapshot's configuration:\n%s", diff)
			}
			if adopt {
				must(t, f.driver(t).Drain(asRun(t, "new", ""), gateway))
				expectDrain(t, f, gateway, m.DrainFull, "new")
				if !f.export("OVERLAY", "10.255.0.2", ownType1).Rejected {
					t.Error("the completed drain still advertises type 1 routes")
				}
			}
			must(t, f.driver(t).Undrain(asRun(t, "new", ""), gateway))
			if diff := cmp.Diff(original.config(), f.config()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// The file holds the same gateway, drained by the run "first" with a record of version 2.
func TestADrainOfRecordVersion2IsUndoneExactly(t *testing.T) {
	gateway := leaf
	gateway.Roles = []m.Role{m.CRBGateway}
	original := newFake(t, string(testenv.Must(os.ReadFile("testdata/drain-v1-before.txt"))))
	f := newFake(t, string(testenv.Must(os.ReadFile("testdata/drain-v2.txt"))))
	expectDrain(t, f, gateway, m.DrainFull, "first")
	must(t, f.driver(t).Undrain(asRun(t, "first", ""), gateway))
	if diff := cmp.Diff(original.config(), f.config()); diff != "" {
		t.Error(diff)
	}
}
