package frr_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

var multihomedDesigns = []frrtest.Design{frrtest.EVPNMultihoming, frrtest.EVPNMultihomingRouted}

// startMultihomed builds a fabric in user-mode Linux, with a host on each pair of leaves.
func startMultihomed(t *testing.T, clos maintenancetest.Clos, o frrtest.Options) lab {
	t.Helper()
	testenv.Slow(t)
	t.Parallel()
	return startClos(t, clos, o)
}

// leafState is all that a drain changes on a multihomed leaf.
func (l lab) leafState(name string) string {
	l.t.Helper()
	return l.exec(name, `vtysh -c 'show running-config'; cat /etc/frr/frr.conf; ls /etc/udev/rules.d
ip -d link show type bond | grep -oE '(all_slaves_active|ad_actor_system) [^ ]+' || true
ip -br link show up type bond_slave | cut -d@ -f1; tc qdisc show | grep pfifo || true`)
}

// A whole run takes minutes for each switch in the guest, so examples/lab shows that.
func TestAMultihomedLeafRebootsWithoutLoss(t *testing.T) {
	t.Parallel()
	for _, design := range multihomedDesigns {
		t.Run(string(design), func(t *testing.T) {
			l := startMultihomed(t, maintenancetest.Clos{Spines: 1, Leaves: 4}, frrtest.Options{Design: design, BootTime: time.Second})
			before := l.leafState("leaf1")
			stop := testenv.Must(l.StartTraffic(t.Context(), design.Rate()))
			l.drain("leaf1")
			l.reboot("leaf1")
			l.waitFor("leaf1", "ip nexthop show | grep -q fdb")
			l.undrain("leaf1")
			sent := l.sentToHosts("leaf1")
			time.Sleep(3 * time.Second)
			sent = l.sentToHosts("leaf1") - sent
			count := stop()
			t.Logf("drained: %+v", count)
			if count.Lost != 0 || count.Sent < 5000 || sent < 50 {
				t.Errorf("%+v, and leaf1 then sent its host %d packets", count, sent)
			}
			l.same("leaf1's configuration", before, l.leafState("leaf1"))

			stop = testenv.Must(l.StartTraffic(t.Context(), design.Rate()))
			l.reboot("leaf1")
			count = stop()
			t.Logf("control: %+v", count)
			if count.Lost < 100 {
				t.Errorf("the control must lose hundreds: %+v", count)
			}
		})
	}
}

func (l lab) sentToHosts(name string) int {
	l.t.Helper()
	return testenv.Must(strconv.Atoi(l.exec(name, `awk '{ sub(":", " ") } /bond/ { n += $11 } END { print n }' /proc/net/dev`)))
}

// killScript kills the shell that holds the switch's lock, as the kernel does when memory runs out.
const killScript = `for fd in /proc/[0-9]*/fd/9; do
	if [ $fd -ef /etc/frr ]; then pid=${fd#/proc/}; kill -9 ${pid%%/*} || true; fi
done`

// cutOff starts a call on leaf1, and kills its script on the switch once the condition holds there.
func (l lab) cutOff(call func(context.Context, maintenance.Device) error, condition string) {
	l.t.Helper()
	done := make(chan error, 1)
	go func() { done <- call(l.t.Context(), l.device("leaf1")) }()
	l.exec("leaf1", "until "+condition+"; do sleep 0.7; done; "+killScript)
	if err := <-done; err == nil {
		l.t.Fatal("the call reported success")
	}
}

func TestAMultihomedLeafsDrain(t *testing.T) {
	l := startMultihomed(t, maintenancetest.Clos{Spines: 1, Leaves: 2}, frrtest.Options{Design: frrtest.EVPNMultihoming})
	host := l.Fabric.Segments[0].Name
	original := l.leafState("leaf1")
	port := l.exec("leaf1", "ip -br link show type bond_slave | cut -d@ -f1")
	hostsLinks := func(l lab) string {
		return l.exec(host, "ip -d -o link show type bond_slave | grep LOWER_UP | grep -c 'ad_actor_oper_port_state 63 '")
	}

	l.run("a drain that is cut off while the host moves is completed", func(t *testing.T, l lab) {
		l.cutOff(l.driver.Drain, "ip -d link show type bond | grep -q 'ad_actor_system 40:'")
		l.drain("leaf1")
		l.same("the host's links", "1", hostsLinks(l))
		now := l.observe("leaf1")
		if now.Drain != maintenance.DrainFull || len(now.Unsaved) > 0 || now.Segments[0].Up || now.LAGs[0].Active != 0 || now.Own == nil {
			t.Errorf("the drained leaf reads as %+v", now)
		}
	})
	l.run("the partner is refused meanwhile", func(t *testing.T, l lab) {
		err := l.driver.Drain(t.Context(), l.device("leaf2"))
		if !errors.Is(err, maintenance.ErrRefused) {
			t.Errorf("got %v, want a refusal", err)
		}
		l.exec("leaf2", "! grep -q DAYTWO /etc/frr/frr.conf")
	})
	l.run("the host stays away from a port that comes up in a boot", func(_ *testing.T, l lab) {
		l.reboot("leaf1")
		l.exec("leaf1", "ip link set dev "+port+" up; sleep 5")
		l.same("the host's links", "1", hostsLinks(l))
	})
	l.run("the host does not return to a leaf without routes", func(t *testing.T, l lab) {
		router := l.exec("leaf1", "grep -m1 '^router bgp' /etc/frr/frr.conf")
		l.configure("leaf1", router, "neighbor FABRIC shutdown")
		err := l.driver.Undrain(t.Context(), l.device("leaf1"))
		if !errors.Is(err, maintenance.ErrRefused) {
			t.Errorf("got %v, want a refusal", err)
		}
		l.configure("leaf1", router, "no neighbor FABRIC shutdown")
		l.waitFor("leaf1", "ip nexthop show | grep -q fdb")
	})
	l.run("an undrain that is cut off is completed", func(t *testing.T, l lab) {
		l.cutOff(l.driver.Undrain, "ip -d link show type bond | grep -q 'all_slaves_active 1'")
		l.undrain("leaf1")
		l.same("the host's links", "2", hostsLinks(l))
		l.same("leaf1's configuration", original, l.leafState("leaf1"))
		if now := l.observe("leaf1"); !now.Segments[0].Up || now.LAGs[0].Active != 1 {
			t.Errorf("the leaf reads as %+v", now)
		}
	})
	l.run("a port that the operator has shut stays so", func(t *testing.T, l lab) {
		l.exec("leaf1", "ip link set dev "+port+" down")
		l.drain("leaf1")
		l.undrain("leaf1")
		if up := l.exec("leaf1", "ip -br link show up"); strings.Contains(up, port+"@") {
			t.Errorf("these are up:\n%s", up)
		}
	})
}
