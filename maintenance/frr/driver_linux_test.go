package frr_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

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

// newDriver returns a driver with connections of its own, as another process would have.
func (l lab) newDriver() *frr.Driver {
	d := &frr.Driver{Dial: l.Dial}
	l.t.Cleanup(func() { _ = d.Close() })
	return d
}

func (l lab) withSettings(name string, settings map[string]string) maintenance.Device {
	d := l.device(name)
	d.Settings = maps.Clone(d.Settings)
	maps.Copy(d.Settings, settings)
	return d
}

func (l lab) as(run, from string) context.Context {
	return maintenance.WithClaim(l.t.Context(), maintenance.Claim{Run: run, From: from})
}

// The driver passes the conformance suite on real FRR. The other subtests share its lab.
func TestDriver(t *testing.T) {
	l := start(t, 2, frrtest.Options{Config: map[string]string{"leaf1": filters}, BootTime: time.Second})
	l.run("conformance", func(t *testing.T, l lab) {
		maintenancetest.TestDriver(t, maintenancetest.Subject{
			NewDriver:   func() maintenance.Driver { return l.newDriver() },
			Device:      l.device("leaf1"),
			Image:       &maintenance.Image{Version: "2.0"},
			Config:      func() string { return l.running("leaf1") + l.saved("leaf1") },
			BootTimeout: time.Minute,
		})
	})
	l.run("peers have ports, names and families", testPeers)
	l.run("a filtered prefix does not leak", testFilters)
	l.run("a preview shows what is sent and saved", testPreview)
	l.run("a run holds its drain", testClaims)
	l.run("of two runs that race, one wins", testRace)
	l.run("an image is checked against its sum", testImageSum)
	l.run("errors hold no secrets", testSecrets)
	l.run("nothing leaks when a command is cancelled or a switch vanishes", testLeaks)
}

func testPeers(t *testing.T, l lab) {
	l.ok(l.Converged(t.Context()))
	p := l.observe("leaf1").Peers[0]
	if p.Port != "eth1" || p.Host != "spine1" || len(p.Families) != 1 {
		t.Fatalf("got %+v", p)
	}
	if f := p.Families[0]; f.Name != "ipv4 unicast" || !f.Up || f.Prefixes == 0 {
		t.Errorf("got %+v", f)
	}

	// The session stays up without a family that only one end has.
	l.configure("leaf1", "router bgp", "address-family l2vpn evpn", "neighbor 10.0.0.1 activate")
	l.ok(l.Converged(t.Context()))
	p = l.observe("leaf1").Peers[0]
	if !p.Established || len(p.Families) != 2 || p.Families[1] != (maintenance.Family{Name: "l2vpn evpn"}) {
		t.Errorf("got %+v", p)
	}
	l.configure("leaf1", "router bgp", "address-family l2vpn evpn", "no neighbor 10.0.0.1 activate")
}

func testFilters(t *testing.T, l lab) {
	l.ok(l.Converged(t.Context()))
	// A leak of a moment would stay in the neighbour's log.
	l.exec("spine1", "vtysh -c 'debug bgp updates in'")
	l.drain("leaf1")
	l.waitFor("spine1", "vtysh -c 'show bgp ipv4' | grep -q '65001 65001 65001'")
	l.reboot("leaf1")
	l.ok(l.Converged(t.Context()))
	l.undrain("leaf1")
	l.waitFor("spine1", "vtysh -c 'show bgp ipv4' | grep -q ' 0 65001 i'")
	log := l.exec("spine1", "cat /run/node/bgpd.log")
	if strings.Contains(log, "198.51.100") || !strings.Contains(log, "10.255.0.1/32") {
		t.Errorf("spine1 must log leaf1's updates, and not the filtered prefix:\n%s", log)
	}
}

func testPreview(t *testing.T, l lab) {
	preview, err := l.driver.Preview(t.Context(), l.device("leaf1"), maintenance.Work{Drain: true, Undrain: true})
	l.ok(err)
	before := l.saved("leaf1")
	l.drain("leaf1")
	defer l.undrain("leaf1")
	for line := range strings.Lines(strings.TrimPrefix(l.saved("leaf1"), before)) {
		if line[0] != '!' && !strings.Contains(preview, "+ "+line) {
			t.Errorf("the preview lacks the saved line %q:\n%s", line, preview)
		}
	}
	for _, want := range []string{"\n  neighbor 10.0.0.1 route-map DAYTWO-65001-group-HIDE out", "\nno route-map DAYTWO-65001-group-HIDE"} {
		if !strings.Contains(preview, want) {
			t.Errorf("the preview lacks %q:\n%s", want, preview)
		}
	}
}

func testClaims(t *testing.T, l lab) {
	leaf := l.device("leaf2")
	image := maintenance.Image{Version: "2.0"}
	longest := strings.Repeat("a", 48)
	l.ok(l.driver.Drain(l.as(longest, ""), leaf))
	l.reboot("leaf2")
	l.drain("leaf2")
	before := l.observe("leaf2")
	l.same("the holder after a reboot and a call of no run", longest, before.DrainedBy)

	other := l.as("other", "")
	for call, err := range map[string]error{
		"Drain":    l.driver.Drain(other, leaf),
		"Undrain":  l.driver.Undrain(other, leaf),
		"Stage":    l.driver.Stage(other, leaf, image),
		"Install":  l.driver.Install(other, leaf, image),
		"Rollback": l.driver.Rollback(other, leaf, maintenance.Image{Version: "0.9"}),
		"Reboot":   l.driver.Reboot(other, leaf),
	} {
		if !errors.Is(err, maintenance.ErrRefused) {
			t.Errorf("%s by another run: got %v", call, err)
		}
	}
	now := l.observe("leaf2")
	if now.Drain != maintenance.DrainFull || now.Install != maintenance.InstallNone || now.Boot != before.Boot {
		t.Errorf("a refused call changed the switch: %+v", now)
	}

	l.ok(l.driver.Drain(l.as("other", longest), leaf))
	l.exec("leaf2", "kill -9 $(cat /run/frr/*.pid)")
	if err := l.driver.Reboot(l.as(longest, ""), leaf); !errors.Is(err, maintenance.ErrRefused) {
		t.Errorf("after a takeover, and with FRR dead, the first run's Reboot gave %v", err)
	}
	l.reboot("leaf2")
	l.ok(l.driver.Undrain(other, leaf))

	l.configure("leaf2", "route-map DAYTWO-RECORD deny 1", "description format 3 run later")
	if err := l.driver.Undrain(other, leaf); !errors.Is(err, maintenance.ErrRefused) {
		t.Errorf("a newer release's record: got %v", err)
	}
	l.configure("leaf2", "no route-map DAYTWO-RECORD")
}

// The test holds the switch's lock until both runs have read it undrained and wait to change it.
func testRace(t *testing.T, l lab) {
	l.exec("leaf2", `flock /etc/frr sh -c ': >/run/node/held; while [ -e /run/node/held ]; do sleep 0.05; done' >/dev/null 2>&1 &`)
	l.waitFor("leaf2", "[ -e /run/node/held ]")
	runs := []string{"first", "second"}
	errs := make([]error, len(runs))
	var racing sync.WaitGroup
	for i, run := range runs {
		driver := l.newDriver()
		racing.Go(func() { errs[i] = driver.Drain(l.as(run, ""), l.device("leaf2")) })
	}
	l.waitFor("leaf2", "[ $(grep -c -e '-> FLOCK' /proc/locks) -ge 2 ] || grep -q DAYTWO /etc/frr/frr.conf")
	if strings.Contains(l.saved("leaf2"), "DAYTWO") {
		t.Error("a run did not wait for the lock")
	}
	l.exec("leaf2", "rm /run/node/held")
	racing.Wait()

	holder := l.observe("leaf2").DrainedBy
	for i, run := range runs {
		won := run == holder
		if won && errs[i] != nil || !won && !errors.Is(errs[i], maintenance.ErrRefused) {
			t.Errorf("%q holds the drain, and the run %s got %v", holder, run, errs[i])
		}
	}
	l.ok(l.driver.Undrain(l.as(holder, ""), l.device("leaf2")))
}

func testImageSum(t *testing.T, l lab) {
	spine := l.withSettings("spine2", map[string]string{
		"stage_command":   `printf %s "$IMAGE_URL" >"$IMAGE_FILE"`,
		"install_command": `cp "$IMAGE_FILE" ~/installed`,
	})
	image := maintenance.Image{Version: "2.0", URL: "https://images.example/$(reboot)'", SHA256: strings.Repeat("0", 64)}
	if err := l.driver.Stage(t.Context(), spine, image); !errors.Is(err, maintenance.ErrFailed) {
		t.Errorf("a wrong sum: got %v", err)
	}
	image.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(image.URL)))
	l.ok(l.driver.Stage(t.Context(), spine, image))
	l.exec("spine2", "for f in /run/node/.daytwo/image*/image; do echo damaged >$f; done")
	l.ok(l.driver.Install(t.Context(), spine, image))
	l.same("what was installed", image.URL, l.exec("spine2", "cat /run/node/installed"))
}

func testSecrets(t *testing.T, l lab) {
	l.configure("leaf2", "router bgp", "neighbor 10.9.9.9 remote-as 1", "neighbor 10.9.9.9 password "+strings.Repeat("S3CR3T", 10))
	defer l.configure("leaf2", "router bgp", "no neighbor 10.9.9.9")
	image := maintenance.Image{Version: "2.0", URL: "https://u:S3CR3T@images.example/a?sig=S3CR3TS3CR3T", SHA256: strings.Repeat("0", 64)}
	// The padding makes an excerpt of the output start inside the password.
	const printConfig = `vtysh -c 'show running-config' | grep password; printf %470s x; false`
	leaf := l.withSettings("leaf2", map[string]string{
		"stage_command":   `echo "$IMAGE_URL" "${IMAGE_URL#*=}"; false`,
		"version_command": printConfig,
		"reboot_command":  printConfig,
		"install_command": "curl -u admin:S3CR3T x",
	})
	now, err := l.driver.Observe(t.Context(), leaf)
	l.ok(err)
	preview, err := l.driver.Preview(t.Context(), leaf, maintenance.Work{Drain: true, Image: &image})
	l.ok(err)
	for what, text := range map[string]string{
		"the snapshot":     fmt.Sprintf("%+v", now),
		"the preview":      preview,
		"Stage's error":    fmt.Sprint(l.driver.Stage(t.Context(), leaf, image)),
		"Reboot's error":   fmt.Sprint(l.driver.Reboot(t.Context(), leaf)),
		"Rollback's error": fmt.Sprint(l.driver.Rollback(t.Context(), leaf, image)),
	} {
		if strings.Contains(text, "S3CR3T") || !strings.Contains(text, "<hidden>") {
			t.Errorf("%s: %s", what, text)
		}
	}
}

func testLeaks(t *testing.T, l lab) {
	held := func() int { return runtime.NumGoroutine() + len(testenv.Must(os.ReadDir("/proc/self/fd"))) }
	l.ok(l.driver.Close())
	before := held()
	slow := l.withSettings("spine2", map[string]string{"version_command": "sleep 60"})
	for _, patience := range []time.Duration{time.Millisecond, 20 * time.Millisecond, time.Second} {
		short, cancel := context.WithTimeout(t.Context(), patience)
		if _, err := l.driver.Observe(short, slow); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %s: got %v", patience, err)
		}
		cancel()
	}
	l.observe("spine2")
	l.ok(l.SetPower(t.Context(), "spine2", false))
	if _, err := l.driver.Observe(t.Context(), slow); err == nil {
		t.Error("a dead switch answered")
	}

	deadline := time.Now().Add(20 * time.Second)
	for held() > before {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines and descriptors, from %d", held(), before)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
