package frr_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
)

const (
	designRate  = 1000 // packets a second from each host
	goodVersion = "2.0"
	badVersion  = "3.0"
)

// A designTest upgrades the switches that show what is particular to a design, and then
// meets a bad image on the spines.
type designTest struct {
	design  frrtest.Design
	leaves  int
	upgrade []string
}

// The zero design and those with multihoming have tests of their own.
func TestDesigns(t *testing.T) {
	testenv.Slow(t)
	leaf := []string{"leaf1"}
	spine := []string{"spine1"}
	tests := []designTest{
		{frrtest.OSPF, 4, leaf},
		{frrtest.ISIS, 4, leaf},
		{frrtest.EBGPUnnumbered, 4, leaf},
		{frrtest.DefaultRoutes, 4, leaf},
		{frrtest.SharedAS, 4, leaf},
		{frrtest.EVPNOverEBGP, 2, spine},
		{frrtest.EVPNOverOSPF, 2, spine},
	}
	// The labs mostly wait, so more run at once than t.Parallel allows on two processors.
	slots := make(chan struct{}, 4)
	var running sync.WaitGroup
	for _, test := range tests {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(string(test.design), test.run)
		})
	}
	running.Wait()
}

func (d designTest) run(t *testing.T) {
	options := frrtest.Options{Design: d.design, BadImage: frrtest.NoForwarding, BadVersion: badVersion, BootTime: time.Second}
	l := start(t, d.leaves, options)
	l.Fabric.Images = append(l.Fabric.Images, maintenance.Image{Version: badVersion})
	d.upgradeWithoutLoss(l)
	stopAtBadImage(l)
}

func (d designTest) upgradeWithoutLoss(l lab) {
	t := l.t
	running := map[string]string{}
	saved := map[string]string{}
	for _, name := range d.upgrade {
		running[name] = l.running(name)
		saved[name] = l.saved(name)
	}

	driver := &witness{Driver: l.driver, lab: l, paths: map[string][]loopbackPath{}}
	runner := l.runner()
	runner.Driver = driver
	runner.OnEvent = logEvents(t)
	stop := testenv.Must(l.StartTraffic(t.Context(), designRate))
	_, err := runner.Run(t.Context(), maintenance.Request{To: goodVersion, Devices: d.upgrade})
	if count := stop(); err != nil || count.Lost != 0 || count.Sent < 5*designRate {
		t.Fatalf("the upgrade: %+v, %v", count, err)
	}

	for i, device := range l.Fabric.Devices {
		name := device.Name
		if !slices.Contains(d.upgrade, name) {
			continue
		}
		if !slices.Contains(driver.witnessed, name) {
			t.Errorf("%s was not seen while it was drained", name)
		}
		l.same(name+"'s version", goodVersion, l.exec(name, "cat /run/node/version"))
		l.same(name+"'s running configuration", running[name], l.running(name))
		l.same(name+"'s saved configuration", saved[name], l.saved(name))
		l.Fabric.Devices[i].Version = goodVersion
	}
}

func stopAtBadImage(l lab) {
	t := l.t
	runner := l.runner()
	runner.OnEvent = logEvents(t)
	request := maintenance.Request{To: badVersion, Devices: []string{"spine1", "spine2"}}
	stop := testenv.Must(l.StartTraffic(t.Context(), designRate))
	_, err := runner.Run(t.Context(), request)
	// The fault shows only under traffic, so a run that lost none stopped for another reason.
	if count := stop(); !errors.Is(err, maintenance.ErrStopped) || count.Lost == 0 {
		t.Fatalf("the bad image: %+v, %v", count, err)
	}

	var reached []string
	for _, device := range l.Fabric.Devices {
		if l.exec(device.Name, "cat /run/node/version") == badVersion {
			reached = append(reached, device.Name)
		}
	}
	if len(reached) != 1 {
		t.Errorf("the bad image reached %v, and not one switch", reached)
	}
	stop = testenv.Must(l.StartTraffic(t.Context(), designRate))
	time.Sleep(time.Second)
	if count := stop(); count.Lost != 0 {
		t.Errorf("after the bad image has been stopped: %+v", count)
	}
}

func logEvents(t *testing.T) func(maintenance.Event) {
	began := time.Now()
	return func(e maintenance.Event) {
		t.Logf("%5.1fs %s %s", time.Since(began).Seconds(), e.Device, e.Message)
	}
}

// A witness looks at each switch, by the lab's own means, before its drain and while it is drained.
type witness struct {
	*frr.Driver
	lab lab

	mu        sync.Mutex
	paths     map[string][]loopbackPath // to each switch, before its drain
	witnessed []string
}

func (w *witness) Drain(ctx context.Context, device maintenance.Device) error {
	rate, err := w.lab.transitRate(ctx, device.Name)
	if err != nil || rate < designRate/4 {
		w.lab.t.Errorf("%s carried %.0f packets a second before its drain: %v", device.Name, rate, err)
	}
	paths, err := w.lab.workingPaths(ctx, device.Name)
	if err != nil {
		w.lab.t.Errorf("before its drain: %v", err)
	}
	w.mu.Lock()
	w.paths[device.Name] = paths
	w.mu.Unlock()
	return w.Driver.Drain(ctx, device)
}

// Reboot is called once the drain has taken effect.
func (w *witness) Reboot(ctx context.Context, device maintenance.Device) error {
	w.mu.Lock()
	paths := w.paths[device.Name]
	w.witnessed = append(w.witnessed, device.Name)
	w.mu.Unlock()
	for _, path := range paths {
		if !w.lab.works(ctx, path) {
			w.lab.t.Errorf("while %s is drained, %s does not reach its loopback %s", device.Name, path.from, path.target)
		}
	}
	return w.Driver.Reboot(ctx, device)
}

// transitRate is the packets a second that a switch routes for others. The kernel counts
// a packet as forwarded before any filter, which is enough for a sound switch.
func (l lab) transitRate(ctx context.Context, name string) (float64, error) {
	const script = `forwarded() { awk '/^Ip: [0-9]/ { n += $7 } /^Ip6OutForwDatagrams/ { n += $2 } END { print n }' /proc/net/snmp /proc/net/snmp6; }
before=$(forwarded); start=$(date +%s%N)
sleep 0.5
echo $(( ($(forwarded) - before) * 1000000000 / ($(date +%s%N) - start) ))`
	out, err := l.Exec(ctx, name, script)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(out, 64)
}

// A loopbackPath leads from the loopback of one switch to that of another.
type loopbackPath struct {
	from           string
	source, target netip.Addr
}

// workingPaths returns the paths to each loopback address of a switch. All must work, but
// for those between spines: eBGP gives none to spines that share an AS.
func (l lab) workingPaths(ctx context.Context, name string) ([]loopbackPath, error) {
	targets, err := l.loopbacks(ctx, name)
	if err != nil {
		return nil, err
	}
	var paths []loopbackPath
	for _, other := range l.Fabric.Devices {
		if other.Name == name {
			continue
		}
		sources, err := l.loopbacks(ctx, other.Name)
		if err != nil {
			return nil, err
		}
		betweenSpines := other.Tier == maintenance.Spine && l.device(name).Tier == maintenance.Spine
		for i, target := range targets {
			path := loopbackPath{from: other.Name, source: sources[i], target: target}
			if l.works(ctx, path) {
				paths = append(paths, path)
			} else if !betweenSpines {
				return nil, fmt.Errorf("%s does not reach %s at %s", other.Name, name, target)
			}
		}
	}
	return paths, nil
}

func (l lab) loopbacks(ctx context.Context, name string) ([]netip.Addr, error) {
	out, err := l.Exec(ctx, name, `ip -o address show dev lo scope global | awk '{ print $4 }'`)
	if err != nil {
		return nil, err
	}
	var addresses []netip.Addr
	for field := range strings.FieldsSeq(out) {
		prefix, err := netip.ParsePrefix(field)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, prefix.Addr())
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%s has no loopback address", name)
	}
	return addresses, nil
}

// works connects to a port on which nothing listens. The refusal has crossed the fabric both ways.
func (l lab) works(ctx context.Context, path loopbackPath) bool {
	script := fmt.Sprintf("ssh -F none -o ConnectTimeout=3 -b %s -p 9 %s 2>&1 | grep -q 'Connection refused'", path.source, path.target)
	_, err := l.Exec(ctx, path.from, script)
	return err == nil
}
