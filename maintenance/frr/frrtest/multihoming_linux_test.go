package frrtest

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// A guestLab is a lab in user-mode Linux, and the test that its failures go to.
type guestLab struct {
	*Lab
	t *testing.T
}

// startMultihomed has one host on leaf1 and leaf2, and the far one on leaf3.
func startMultihomed(t *testing.T, spines int, design Design) guestLab {
	t.Helper()
	testenv.Slow(t)
	f := maintenancetest.Clos{Spines: spines, Leaves: 3}.Fabric()
	f.Segments = []maintenance.Segment{
		{Name: "near", Devices: []string{"leaf1", "leaf2"}},
		{Name: "far", Devices: []string{"leaf3"}},
	}
	lab, err := Start(t.Context(), f, Options{Design: design, BadImage: NoForwarding})
	if errors.Is(err, ErrUnavailable) {
		testenv.Skip(t, "%v", err)
	}
	l := guestLab{Lab: lab, t: t}
	l.ok(err)
	t.Cleanup(func() { l.ok(lab.Close()) })
	return l
}

func (l guestLab) run(name string, test func(*testing.T, guestLab)) {
	l.t.Run(name, func(t *testing.T) { test(t, guestLab{Lab: l.Lab, t: t}) })
}

func (l guestLab) ok(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l guestLab) exec(name, script string) string {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel()
	out, err := l.Exec(ctx, name, script)
	l.ok(err)
	return out
}

func (l guestLab) reboot(name string) {
	l.t.Helper()
	l.ok(l.SetPower(l.t.Context(), name, false))
	l.ok(l.SetPower(l.t.Context(), name, true))
}

func (l guestLab) converge() {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel()
	l.ok(l.Converged(ctx))
}

// count runs traffic while it does something, and for two seconds more.
func (l guestLab) count(during func()) Count {
	l.t.Helper()
	stop, err := l.StartTraffic(l.t.Context(), 100)
	l.ok(err)
	during()
	time.Sleep(2 * time.Second)
	return stop()
}

// checkReboots is alike in both designs, so only one is put through it.
func (l guestLab) checkReboots() {
	l.run("no packet is lost at rest", func(t *testing.T, l guestLab) {
		if count := l.count(func() {}); count.Lost != 0 || count.Sent < 300 {
			t.Errorf("%+v", count)
		}
	})
	l.run("a leaf dies silently, and boots with only what is saved", func(t *testing.T, l guestLab) {
		l.exec("leaf1", `ip link add unsaved type dummy
			tc qdisc add dev eth1 clsact
			sleep 1234 >/dev/null 2>&1 &
			echo 'KERNEL=="eth1", RUN+="/bin/touch /run/node/ruled"' >/etc/udev/rules.d/test.rules`)
		count := l.count(func() { l.ok(l.SetPower(t.Context(), "leaf1", false)) })
		if count.Lost < 20 {
			t.Errorf("the host and the far leaf must go on sending to it: %+v", count)
		}
		l.ok(l.SetPower(t.Context(), "leaf1", true))
		state := l.exec("leaf1", "ip link; tc qdisc; ps -eo comm,args | grep ^sleep; rm /run/node/ruled /etc/udev/rules.d/test.rules")
		for _, lost := range []string{"unsaved", "clsact", "sleep 1234"} {
			if strings.Contains(state, lost) {
				t.Errorf("%s has outlasted the reboot", lost)
			}
		}
		l.converge()
	})
	l.run("the bad image forwards nothing", func(t *testing.T, l guestLab) {
		l.exec("leaf3", "echo 2.0 >/run/node/next")
		l.reboot("leaf3")
		l.exec("far", "until ip -d link | grep -q 'ad_partner_oper_port_state 63'; do sleep 1; done")
		l.exec("leaf3", "until ip nexthop | grep -q 'via 10.255.0.1 '; do sleep 1; done")
		if count := l.count(func() {}); count.Lost != count.Sent {
			t.Errorf("%+v", count)
		}
		l.exec("leaf3", "echo 1.0 >/run/node/next")
		l.reboot("leaf3")
		l.converge()
	})
}

func TestBridgedMultihoming(t *testing.T) {
	l := startMultihomed(t, 1, EVPNMultihoming)
	l.run("another program can log in", func(t *testing.T, l guestLab) {
		d := l.Fabric.Devices[0]
		login := exec.CommandContext(t.Context(), testenv.Program(t, "ssh", "openssh-client"),
			"-F", "none", "-o", "BatchMode=yes", "-i", l.IdentityFile, "-o", "UserKnownHostsFile="+l.KnownHostsFile,
			"-p", strconv.Itoa(d.Port), d.User+"@"+d.Address, "hostname")
		if out, err := login.CombinedOutput(); err != nil || string(out) != d.Name+"\n" {
			t.Errorf("got %q, %v", out, err)
		}
	})
	l.run("a script ends with its context", func(t *testing.T, l guestLab) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := l.Exec(ctx, "leaf1", "sleep 60"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	l.checkReboots()
}

func TestRoutedMultihoming(t *testing.T) {
	l := startMultihomed(t, 2, EVPNMultihomingRouted)
	l.run("a spine is used again after its reboot", func(t *testing.T, l guestLab) {
		l.reboot("spine1")
		l.converge()
		if route := l.exec("leaf3", "ip route show 10.255.0.1"); strings.Count(route, "nexthop via") != 2 {
			t.Errorf("leaf3 reaches leaf1 by %s", route)
		}
	})
	l.run("half of the traffic needs type 5 routes", func(t *testing.T, l guestLab) {
		l.exec("leaf3", `vtysh -c configure -c 'router bgp 65003 vrf tenant' -c 'address-family l2vpn evpn' -c 'no advertise ipv4 unicast'`)
		for _, leaf := range []string{"leaf1", "leaf2"} {
			l.exec(leaf, "while ip route show vrf tenant | grep -q '^10.255.0.7 '; do sleep 1; done")
		}
		if count := l.count(func() {}); count.Lost < count.Sent/5 {
			t.Errorf("one of the two streams toward the far host must be lost: %+v", count)
		}
	})
}
