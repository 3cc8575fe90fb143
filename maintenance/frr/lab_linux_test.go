package frr_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

type lab struct {
	*frrtest.Lab
	t      *testing.T
	driver *frr.Driver
}

func start(t *testing.T, leaves int, o frrtest.Options) lab {
	l, err := frrtest.Start(t.Context(), maintenancetest.Clos{Spines: 2, Leaves: leaves}.Fabric(), o)
	if errors.Is(err, frrtest.ErrUnavailable) {
		testenv.Skip(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	driver := &frr.Driver{Dial: l.Dial}
	t.Cleanup(func() {
		if err := errors.Join(driver.Close(), l.Close()); err != nil {
			t.Error(err)
		}
	})
	return lab{l, t, driver}
}

func (l lab) device(name string) m.Device {
	return l.Fabric.Devices[slices.IndexFunc(l.Fabric.Devices, func(d m.Device) bool { return d.Name == name })]
}

func (l lab) exec(name, script string) string {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), 30*time.Second)
	defer cancel()
	out, err := l.Exec(ctx, name, script)
	l.ok(err)
	return out
}

func (l lab) ok(err error) {
	if l.t.Helper(); err != nil {
		l.t.Fatal(err)
	}
}

func (l lab) config(name string) string {
	return l.exec(name, "vtysh -c 'show running-config'")
}

func (l lab) runner() m.Runner {
	return m.Runner{Fabric: l.Fabric, Driver: l.driver, Journal: new(maintenancetest.Journal)}
}

// metered notes how many packets each switch forwards just before its drain.
type metered struct {
	*frr.Driver
	rates sync.Map
}

func (d *metered) Drain(ctx context.Context, device m.Device) error {
	first, firstErr := d.Observe(ctx, device)
	time.Sleep(500 * time.Millisecond)
	second, secondErr := d.Observe(ctx, device)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	var packets int64
	for i, port := range second.Ports {
		packets += port.OutPackets - first.Ports[i].OutPackets
	}
	d.rates.Store(device.Name, float64(packets)/second.Time.Sub(first.Time).Seconds())
	return d.Driver.Drain(ctx, device)
}

func TestOnlyTheHitlessUpgradeLosesNoPacket(t *testing.T) {
	testenv.Slow(t)
	l := start(t, 4, frrtest.Options{})
	driver, runner := &metered{Driver: l.driver}, l.runner()
	runner.Driver = driver
	stop := testenv.Must(l.StartTraffic(t.Context(), 2000))
	_, err := runner.Run(t.Context(), m.Request{To: "2.0"})
	if count := stop(); err != nil || count.Lost != 0 || count.Sent < 20000 {
		t.Fatalf("hitless: %+v, %v", count, err)
	}
	for i, d := range l.Fabric.Devices {
		rate, _ := driver.rates.LoadOrStore(d.Name, 0.0)
		if version := l.exec(d.Name, "cat /run/node/version"); rate.(float64) < 500 || version != "2.0" {
			t.Errorf("%s carried %.0f packets a second before its drain, and runs %s", d.Name, rate, version)
		}
		l.Fabric.Devices[i].Version = "2.0"
	}
	stop = testenv.Must(l.StartTraffic(t.Context(), 2000))
	_, err = l.runner().Run(t.Context(), m.Request{To: "1.0", AllowDowngrade: true, NoDrain: true, Devices: []string{"leaf1", "spine1"}})
	if count := stop(); err != nil || count.Lost < 2000 {
		t.Errorf("the control must lose thousands: %+v, %v", count, err)
	}
}

const filters = `ip prefix-list SECRET seq 5 permit 198.51.100.0/24
route-map HIDE deny 10
 match ip address prefix-list SECRET
exit
route-map HIDE permit 20
exit
router bgp 65001
 no bgp network import-check
 address-family ipv4 unicast
  network 198.51.100.0/24
  neighbor FABRIC route-map HIDE out
 exit-address-family
exit`

func TestDriver(t *testing.T) {
	l := start(t, 2, frrtest.Options{Config: map[string]string{"leaf1": filters}, BootTime: time.Second})
	leaf, ctx := l.device("leaf1"), t.Context()
	t.Run("conformance", func(t *testing.T) {
		maintenancetest.TestDriver(t, maintenancetest.Subject{
			NewDriver: func() m.Driver {
				d := &frr.Driver{Dial: l.Dial}
				t.Cleanup(func() { _ = d.Close() })
				return d
			},
			Device: leaf, Image: &m.Image{Version: "2.0"}, Config: func() string { return l.config("leaf1") }, BootTimeout: time.Minute,
		})
	})
	t.Run("a filtered prefix does not leak", func(t *testing.T) {
		l := lab{l.Lab, t, l.driver}
		l.ok(l.Converged(ctx))
		// A leak of a moment would stay in the neighbour's log.
		l.exec("spine1", "vtysh -c 'debug bgp updates in'")
		l.ok(l.driver.Drain(ctx, leaf))
		l.exec("spine1", "until vtysh -c 'show bgp ipv4' | grep -q '65001 65001 65001'; do sleep 0.1; done")
		l.ok(l.driver.Undrain(ctx, leaf))
		l.exec("spine1", "while vtysh -c 'show bgp ipv4' | grep -q '65001 65001'; do sleep 0.1; done")
		if log := l.exec("spine1", "cat /run/node/bgpd.log"); strings.Contains(log, "198.51.100") || !strings.Contains(log, "10.255.0.1/32") {
			t.Errorf("spine1 must log leaf1's updates, and not the filtered prefix:\n%s", log)
		}
	})
	t.Run("a template of the caller's own is used", func(t *testing.T) {
		l, own := lab{l.Lab, t, l.driver}, frr.Driver{Dial: l.Dial, DrainTemplate: strings.Replace(frr.DrainTemplate(), "prepend ", "prepend {{ m.asn }} ", 1)}
		defer own.Close()
		before := l.config("leaf1")
		l.ok(own.Drain(ctx, leaf))
		drained := l.config("leaf1")
		if l.ok(l.driver.Undrain(ctx, leaf)); !strings.Contains(drained, "65001 65001 65001 65001") || l.config("leaf1") != before {
			t.Errorf("drained:\n%s\nundrained:\n%s", drained, l.config("leaf1"))
		}
	})
	t.Run("what a prepend cannot divert is refused", func(t *testing.T) {
		l := lab{l.Lab, t, l.driver}
		for want, line := range map[string]string{"iBGP": "neighbor 10.9.9.9 remote-as 65002", "default-originate": "neighbor FABRIC default-originate"} {
			l.exec("leaf2", "vtysh -c configure -c 'router bgp' -c '"+line+"'")
			before := l.config("leaf2")
			if err := l.driver.Drain(ctx, l.device("leaf2")); !errors.Is(err, m.ErrRefused) || !strings.Contains(err.Error(), want) || l.config("leaf2") != before {
				t.Errorf("%s: got %v", want, err)
			}
			l.exec("leaf2", "vtysh -c configure -c 'router bgp' -c 'no "+line+"'")
		}
	})
	t.Run("an image is checked against its sum", func(t *testing.T) {
		d := l.device("spine2")
		d.Settings = map[string]string{"stage_command": `printf %s "$IMAGE_URL" >"$IMAGE_FILE"`}
		const url = "https://images.example/$(reboot)'"
		if err := l.driver.Stage(ctx, d, m.Image{URL: url, SHA256: strings.Repeat("0", 64)}); !errors.Is(err, m.ErrFailed) {
			t.Errorf("a wrong sum: got %v", err)
		}
		if err := l.driver.Stage(ctx, d, m.Image{URL: url, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(url)))}); err != nil {
			t.Error(err)
		}
	})
	t.Run("nothing leaks when a command is cancelled or a switch vanishes", func(t *testing.T) {
		l := lab{l.Lab, t, l.driver}
		held := func() int { return runtime.NumGoroutine() + len(testenv.Must(os.ReadDir("/proc/self/fd"))) }
		l.ok(l.driver.Close())
		before, d := held(), l.device("spine2")
		d.Settings = map[string]string{"version_command": "sleep 60"}
		for _, patience := range []time.Duration{time.Millisecond, 20 * time.Millisecond, time.Second} {
			short, cancel := context.WithTimeout(ctx, patience)
			if _, err := l.driver.Observe(short, d); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("after %s: got %v", patience, err)
			}
			cancel()
		}
		testenv.Must(l.driver.Observe(ctx, l.device("spine2")))
		l.ok(l.SetPower(ctx, "spine2", false))
		if _, err := l.driver.Observe(ctx, d); err == nil {
			t.Error("a dead switch answered")
		}
		for deadline := time.Now().Add(20 * time.Second); held() > before; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d goroutines and descriptors, from %d", held(), before)
			}
		}
	})
}

func TestARunStopsWhenItMust(t *testing.T) {
	testenv.Slow(t)
	l, ctx := start(t, 4, frrtest.Options{BootTime: time.Second}), t.Context()
	stop := testenv.Must(l.StartTraffic(ctx, 2000))
	defer stop()
	request := m.Request{To: "2.0", Devices: []string{"leaf1"}, Limits: m.Limits{Health: 4 * time.Second}}
	original := l.config("leaf1")
	untouched := func(when string, runner m.Runner) {
		_, err := runner.Run(ctx, request)
		if !errors.Is(err, m.ErrStopped) || l.config("leaf1") != original || l.exec("leaf1", "cat /run/node/version; test ! -e /run/node/next") != "1.0" {
			t.Fatalf("%s, leaf1 must not be touched: %v", when, err)
		}
	}
	runner, once := l.runner(), sync.Once{}
	runner.OnEvent = func(e m.Event) {
		if e.Phase == m.PhaseSnapshot {
			once.Do(func() { l.ok(l.driver.Drain(ctx, l.device("leaf2"))) })
		}
	}
	untouched("with its partner drained after planning", runner)
	l.ok(l.driver.Undrain(ctx, l.device("leaf2")))
	l.ok(l.SetPower(ctx, "leaf2", false))
	untouched("with its partner down", l.runner())
	l.ok(l.SetPower(ctx, "leaf2", true))
	l.ok(l.Converged(ctx))

	request.Devices = []string{"leaf1", "leaf2"}
	l.device("leaf1").Settings["reboot_command"] = `sed -i '/neighbor 10.0.0.1 /d' /etc/frr/frr.conf; echo >~/power`
	report, err := l.runner().Run(ctx, request)
	now := testenv.Must(l.driver.Observe(ctx, l.device("leaf1")))
	if !errors.Is(err, m.ErrStopped) || now.Drain != m.DrainFull || !strings.Contains(report.Devices[0].Problem, "bgp-peers-back") || report.Devices[1].Phase != m.PhasePending {
		t.Errorf("with a session missing, leaf1 must stay drained and the run stop: %v, %s, %+v", err, now.Drain, report)
	}
}
