package junos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

var leaf = m.Device{Name: "leaf1", Tier: m.Leaf, Platform: "junos"}

// The driver passes the suite that every driver must pass.
func TestConformance(t *testing.T) {
	f := newFake(t, baseConfig)
	maintenancetest.TestDriver(t, maintenancetest.Subject{
		NewDriver: func() m.Driver { return f.driver(t) },
		Device:    leaf,
		Image:     &newImage,
		Config:    f.config,
	})
}

func TestDrainKeepsEveryFilterAndIsUndoneExactly(t *testing.T) {
	const prepend, underlay = "DAYTWO-PREPEND-65001", "protocols bgp group UNDERLAY"
	bare := strings.Replace(baseConfig, "set "+underlay+" export LOOPBACKS\n", "", 1)
	for name, c := range map[string]struct {
		config, path string
		want         []string
	}{
		"no export":     {"", underlay, []string{prepend}},
		"group":         {"set " + underlay + " export A\nset " + underlay + " export B", underlay, []string{prepend, "A", "B"}},
		"global":        {"set protocols bgp export G\nset protocols bgp vpn-apply-export", underlay, []string{prepend, "G"}},
		"neighbour":     {"set " + underlay + " neighbor 10.0.0.1 export N", underlay + " neighbor 10.0.0.1", []string{prepend, "N"}},
		"config group":  {"set groups ztp " + underlay + " export Z\nset apply-groups ztp", underlay, []string{prepend, "Z"}},
		"all inherited": {"set groups ztp protocols bgp group WAN export Z\nset apply-groups ztp", "protocols bgp group WAN", []string{prepend, "Z"}},
		"overlay":       {"", "protocols bgp group OVERLAY", []string{"DAYTWO-WITHDRAW", "DAYTWO-OVERLAY"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, bare+"\n"+c.config)
			gateway := leaf
			gateway.Roles = []m.Role{m.CRBGateway}
			original := f.config()
			ctx := asRun(t, "first", "")
			preview := testenv.Must(f.driver(t).Preview(ctx, gateway, m.Work{Drain: true, Undrain: true}))
			if err := f.driver(t).Drain(ctx, gateway); err != nil {
				t.Fatal(err)
			}
			drained := fakeConfig(strings.Split(f.config(), "\n"))
			if diff := cmp.Diff(c.want, slices.Compact(drained.chain(c.path))); diff != "" {
				t.Errorf("the export chain (-want +got):\n%s", diff)
			}
			if !slices.Contains(drained, "interfaces\tae0\tdisable") {
				t.Error("ae0 is not disabled")
			}
			if err := f.driver(t).Undrain(t.Context(), gateway); err != nil || f.config() != original {
				t.Errorf("undrain: %v\n%s", err, cmp.Diff(original, f.config()))
			}
			var sent string
			for _, r := range f.requests {
				if strings.HasPrefix(r, "<load") {
					sent += testenv.Must(parseReply([]byte(r))).first("configuration-set").text + "\ncommit confirmed\n"
				}
			}
			if diff := cmp.Diff(preview+"\n", sent); diff != "" {
				t.Errorf("the preview is not what was sent:\n%s", diff)
			}
			goLast := strings.Index(sent, "set policy-options") < strings.Index(sent, "set interfaces ae0")
			returnFirst := strings.Index(sent, "delete interfaces") < strings.Index(sent, "delete protocols")
			if !goLast || !returnFirst {
				t.Errorf("the LAGs must go last and return first:\n%s", sent)
			}
		})
	}
}

func TestATiersOwnTemplateIsUsedAndUndone(t *testing.T) {
	f := newFake(t, baseConfig)
	original := f.config()
	d := f.driver(t)
	d.Templates = map[m.Tier]string{m.Leaf: strings.Replace(DrainTemplate(), `"{{ p.asn }} `, `"{{ p.asn }} {{ p.asn }} `, 1)}
	if err := d.Drain(t.Context(), leaf); err != nil || !strings.Contains(f.config(), "65001 65001 65001 65001") {
		t.Errorf("%v\n%s", err, f.config())
	}
	if err := f.driver(t).Undrain(t.Context(), leaf); err != nil || f.config() != original {
		t.Errorf("undrain: %v\n%s", err, cmp.Diff(original, f.config()))
	}
}

// A drain that is refused or fails leaves no change, no candidate and no lock.
func TestAFailedDrainLeavesNothing(t *testing.T) {
	twice := func(path, a, b string) string { return nest(path, a) + nest(path, b) }
	withPrefix := strings.NewReplacer("</", "</nc:", "<", "<nc:")
	for _, c := range []struct {
		name, config, rpc, reply, want string
		err                            error
	}{
		{"OSPF", "set protocols ospf", "", "", "OSPF", m.ErrRefused},
		{"IS-IS", "set protocols isis", "", "", "IS-IS", m.ErrRefused},
		{"OSPF in a VRF", "set routing-instances red protocols ospf", "", "", "OSPF, which runs in the instance red", m.ErrRefused},
		{"OSPFv3 in a VRF", "set routing-instances red protocols ospf3", "", "", "OSPFv3", m.ErrRefused},
		{"VRRP", "set interfaces irb unit 3 family inet address 10.0.0.2/25 vrrp-group 1", "", "", "VRRP gateway on irb", m.ErrRefused},
		{"VRRP for IPv6", "set interfaces irb unit 3 family inet6 address fd00::2/64 vrrp-inet6-group 1", "", "", "VRRP", m.ErrRefused},
		{"two routing engines", "", "get-route-engine-information", twice("route-engine", "", ""), "two routing engines", m.ErrRefused},
		{"a virtual chassis", "", "get-software-information", twice("re-name", "fpc0", "fpc1"), "virtual chassis", m.ErrRefused},
		{"a commit fails and must not keep the lock", "", "commit-configuration", rpcError("error", "check-out failed"), "check-out failed", m.ErrFailed},
		{"an error with a prefix", "", "load-configuration", withPrefix.Replace(rpcError("error", "syntax")), "syntax", m.ErrFailed},
		{"a load that does nothing", "", "load-configuration", "<ok/>", "does not show", m.ErrFailed},
		{"another's confirmed commit", "", "get-commit-information", nest("commit-history commit-confirmed", "rollback pending"), "awaits confirmation", m.ErrFailed},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFake(t, baseConfig+"\n"+c.config)
			f.replies[c.rpc] = c.reply
			original := f.config()
			err := f.driver(t).Drain(t.Context(), leaf)
			if !errors.Is(err, c.err) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
			if f.config() != original || f.lockedBy != nil || !slices.Equal(f.candidate, f.committed) {
				t.Errorf("a change or the lock is left:\n%s", cmp.Diff(original, f.config()))
			}
			sent := strings.Join(f.requests, "")
			if strings.Count(sent, "<lock>") != strings.Count(sent, "<discard-changes/><unlock>") {
				t.Error("a lock was not followed by discard and unlock")
			}
		})
	}
}

// A drain fails, and discards nothing, while the candidate holds somebody's uncommitted changes.
func TestSomeoneElsesChangesAreLeftAlone(t *testing.T) {
	f := newFake(t, baseConfig)
	theirs := testenv.Must(f.committed.load("set protocols lldp"))
	f.candidate = theirs
	original := f.config()
	err := f.driver(t).Drain(t.Context(), leaf)
	if !errors.Is(err, m.ErrFailed) || f.config() != original || !slices.Equal(f.candidate, theirs) {
		t.Errorf("got %v", err)
	}
}

// If no new login succeeds after a commit, Junos is left to roll it back, and the drain reads as partial until then.
func TestACommitThatLocksUsOutIsNotConfirmed(t *testing.T) {
	f := newFake(t, baseConfig)
	f.lockedOut = true
	if err := f.driver(t).Drain(t.Context(), leaf); err == nil || f.rollbackTo == nil {
		t.Fatalf("got %v", err)
	}
	f.with(func() { f.lockedOut = false })
	if now := testenv.Must(f.driver(t).Observe(t.Context(), leaf)); now.Drain != m.DrainPartial {
		t.Errorf("an unconfirmed drain reads as %s", now.Drain)
	}
}

// A warning in a reply is logged and is no failure. Empty elements close themselves, as some releases demand.
func TestRequestsSuitRealReleases(t *testing.T) {
	f := newFake(t, baseConfig)
	log := new(bytes.Buffer)
	f.replies["discard-changes"] = rpcError("warning", "statement not found") + "<ok/>"
	d := f.driver(t)
	d.Logger = slog.New(slog.NewTextHandler(log, nil))
	if err := d.Drain(t.Context(), leaf); err != nil || !strings.Contains(log.String(), "statement not found") {
		t.Errorf("a warning is a success, and is kept: %v, %q", err, log)
	}
	for _, want := range []string{"<target><candidate/></target>", "<commit-configuration><confirmed/><confirm-timeout>5</confirm-timeout>"} {
		if !strings.Contains(strings.Join(f.requests, ""), want) {
			t.Errorf("no request has %s", want)
		}
	}
}

// onRunnersClock leaves a snapshot's time to the runner, whose clock is virtual.
type onRunnersClock struct{ *Driver }

func (d onRunnersClock) Observe(ctx context.Context, device m.Device) (m.Snapshot, error) {
	now, err := d.Driver.Observe(ctx, device)
	now.Time = time.Time{}
	return now, err
}

// paced spares a run the readings of switches that have stopped changing.
func paced(runner m.Runner) m.Runner {
	pacer := &switchtest.Pacer{Clock: runner.Clock}
	runner.Clock = pacer
	runner.Driver = pacer.Watch(runner.Driver)
	return runner
}

// upgradeLeaf upgrades leaf1 through driver. The other leaf of its rack is a fake too,
// and the spines are simulated.
func upgradeLeaf(t *testing.T, driver m.Driver) (m.Report, error) {
	fabric := maintenancetest.Clos{Leaves: 2}.Fabric()
	fabric.Images = []m.Image{newImage}
	for i, d := range fabric.Devices {
		switch {
		case d.Name == leaf.Name:
			fabric.Devices[i].Platform = "junos"
		case d.Tier == m.Leaf:
			fabric.Devices[i].Platform = "partner"
		default:
			fabric.Devices[i].Platform = "simulated"
		}
	}
	partner := newFake(t, baseConfig).driver(t)
	defer partner.Close()
	simulator := maintenancetest.NewSimulator(fabric)
	runner := simulator.Runner()
	runner.Driver = m.ByPlatform{"junos": driver, "partner": onRunnersClock{partner}, "simulated": simulator}
	runner = paced(runner)
	limits := m.Limits{Poll: 30 * time.Second, Doubt: time.Minute}
	return runner.Run(t.Context(), m.Request{To: "2.0", Devices: []string{leaf.Name}, Limits: limits})
}

// isRoutineReading reports whether a request is one that every reading of the switch makes.
func isRoutineReading(rpc string) bool {
	isStaging := strings.Contains(rpc, "sha256") || strings.Contains(rpc, "storage")
	return strings.HasPrefix(rpc, "get-") && !isStaging || strings.Contains(rpc, "pending")
}

// upgradeWithCut upgrades a new fake, and cuts the connection at the point cutAt, or at none if that is
// zero. It returns how many points there were, and an error unless the switch was upgraded just once.
func upgradeWithCut(t *testing.T, cutAt int) (int, error) {
	f := newFake(t, baseConfig)
	original := f.config()
	points := 0
	readings := 0
	f.cut = func(rpc string) bool {
		// The later readings are like the first, so they are not cut.
		if readings > 2 && f.lockedBy == nil && isRoutineReading(rpc) {
			return false
		}
		if strings.Contains(rpc, "pending") {
			readings++
		}
		points++
		return points == cutAt
	}
	driver := onRunnersClock{f.driver(t)}
	defer driver.Close()
	report, err := upgradeLeaf(t, driver)
	// A cut in the first check refuses the run before any change, so it is simply run again.
	if errors.Is(err, m.ErrStopped) && report.Status == m.StatusRefused {
		_, err = upgradeLeaf(t, driver)
	}
	if err != nil {
		return 0, fmt.Errorf("cut %d: %w", cutAt, err)
	}
	if f.version != "2.0" || f.installs != 1 || f.boots != 1 {
		return 0, fmt.Errorf("cut %d: version %s after %d installs and %d boots", cutAt, f.version, f.installs, f.boots)
	}
	if f.rollbackTo != nil {
		return 0, fmt.Errorf("cut %d: a commit is left unconfirmed", cutAt)
	}
	if diff := cmp.Diff(original, f.config()); diff != "" {
		return 0, fmt.Errorf("cut %d: the configuration has changed:\n%s", cutAt, diff)
	}
	return points, nil
}

// The connection is cut before and after each request of each change, and of one reading.
func TestAnUpgradeSurvivesACutAnywhere(t *testing.T) {
	testenv.Slow(t)
	points, err := upgradeWithCut(t, 0)
	if err != nil || points < 150 {
		t.Fatalf("%d points: %v", points, err)
	}
	var group errgroup.Group
	group.SetLimit(16)
	for i := range points {
		if !switchtest.CutsAt(i + 1) {
			continue
		}
		group.Go(func() error {
			_, err := upgradeWithCut(t, i+1)
			return err
		})
	}
	t.Log(points, "points")
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAWholeFabricIsUpgraded(t *testing.T) {
	fabric := maintenancetest.Clos{Leaves: 2}.Fabric()
	fakes := map[string]*fake{}
	fabric.Images = []m.Image{newImage}
	for _, d := range fabric.Devices {
		config := spineConfig
		if d.Tier == m.Leaf {
			config = baseConfig
		}
		fakes[d.Name] = newFake(t, config)
	}
	dial := func(ctx context.Context, host string) (*ssh.Client, error) { return fakes[host].dial(ctx, host) }
	driver := &Driver{LAGDelay: time.Nanosecond, Dial: dial}
	defer driver.Close()
	// The simulator serves only as the clock.
	runner := maintenancetest.NewSimulator(fabric).Runner()
	runner.Driver = onRunnersClock{driver}
	request := m.Request{To: "2.0", Limits: m.Limits{Poll: 30 * time.Second}}
	_, err := paced(runner).Run(t.Context(), request)
	must(t, err)
	for name, f := range fakes {
		if f.version != "2.0" || strings.Contains(f.config(), "DAYTWO") {
			t.Errorf("%s runs %s, with:\n%s", name, f.version, f.config())
		}
	}
}

func TestTrafficThatTheDrainDidNotMoveStopsTheUpgrade(t *testing.T) {
	f := newFake(t, baseConfig)
	f.traffic.stuck = 1e6
	_, err := upgradeLeaf(t, onRunnersClock{f.driver(t)})
	if !errors.Is(err, m.ErrStopped) || f.lastLog == "" || f.boots > 0 {
		t.Errorf("%d boots, %v", f.boots, err)
	}
}

func TestABadInstallLeadsToNoReboot(t *testing.T) {
	for name, reply := range map[string]string{
		"a corrupt image": nest("package-result", "0") + nest("package-result", "7"),
		"a missing file":  nest("output", "\nERROR: package: /var/tmp/x.tgz is not found or empty\n"),
		"a false success": nest("package-result", "0"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, baseConfig)
			f.replies["request-package-add"] = reply
			_, err := upgradeLeaf(t, onRunnersClock{f.driver(t)})
			tried := strings.Contains(strings.Join(f.requests, ""), "<request-package-add>")
			if !errors.Is(err, m.ErrStopped) || !tried || f.boots > 0 {
				t.Errorf("%d boots, %v", f.boots, err)
			}
		})
	}
}

// impatient gives up on an install that then goes through, as on a slow chassis.
type impatient struct {
	onRunnersClock
	allowed time.Duration
}

func (d *impatient) Install(ctx context.Context, device m.Device, image m.Image) error {
	deadline, _ := ctx.Deadline()
	d.allowed = time.Until(deadline)
	return errors.Join(d.Driver.Install(ctx, device, image), context.DeadlineExceeded)
}

func TestAnInstallThatOutlastsItsLongTimeoutIsNotRepeated(t *testing.T) {
	f := newFake(t, baseConfig)
	driver := &impatient{onRunnersClock: onRunnersClock{f.driver(t)}}
	if _, err := upgradeLeaf(t, driver); err != nil || f.installs != 1 || driver.allowed < 30*time.Minute {
		t.Errorf("%d installs, allowed %s: %v", f.installs, driver.allowed, err)
	}
}

func TestStageNeedsSpaceAndTheRightSum(t *testing.T) {
	f := newFake(t, baseConfig)
	needy := leaf
	needy.Settings = map[string]string{"min_free_mb": "5000"}
	corrupt := newImage
	corrupt.SHA256 = strings.Repeat("0", 64)
	if err := f.driver(t).Stage(t.Context(), needy, newImage); !errors.Is(err, m.ErrRefused) || f.fetched {
		t.Errorf("with too little space: %v", err)
	}
	if err := f.driver(t).Stage(t.Context(), leaf, corrupt); !errors.Is(err, m.ErrFailed) {
		t.Errorf("with a wrong sum: %v", err)
	}
}
