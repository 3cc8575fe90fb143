package frr

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/driverkit"
	"github.com/daytwo/daytwo/maintenance/internal/frrconf"
	"github.com/daytwo/daytwo/maintenance/internal/frrshow"
)

// The files in testdata/multihoming were recorded on a leaf with FRR 8.4.4, iproute2 6.1 and
// Linux 6.1. It has one segment, on bond1, whose member is swp1.

// recording returns a file, with each pair of changes replacing one text with another.
func recording(t *testing.T, name string, changes ...string) string {
	t.Helper()
	text := string(testenv.Must(os.ReadFile("testdata/multihoming/" + name)))
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(text, changes[i]) {
			t.Fatalf("%s does not have %s", name, changes[i])
		}
		text = strings.ReplaceAll(text, changes[i], changes[i+1])
	}
	return text
}

func leafWith(config, kernel string) router {
	r := routerWith(config)
	r.links = testenv.Must(parseLinks(driverkit.Command{Output: kernel}))
	r.links.markShutByDrain(r)
	return r
}

const (
	segmentLine     = " evpn mh es-id 1\n"
	recordedSystem  = `"ad_actor_system":"44:38:39:ff:00:01"`
	ownSystem       = `"ad_actor_system":"` + noSystem + `"`
	partnerInStep   = `"ad_partner_oper_port_state":63`
	partnerDetached = `"ad_partner_oper_port_state":7`
	shutByOperator  = "interface swp1\n shutdown\nexit\ninterface bond1\n"
	shutInRecord    = "route-map DAYTWO-RECORD deny 2\n description multihoming: interface swp1 > shutdown\nexit\n" + shutByOperator
)

func TestSegmentsAndLAGsAreReadFromALeaf(t *testing.T) {
	for _, c := range []struct {
		name, kernel string
		active       int
	}{
		{"in service", recording(t, "links.json"), 1},
		{"drained", recording(t, "links-shut.json"), 0},
		{"with carrier and a host that does not use it", recording(t, "links.json", partnerInStep, partnerDetached), 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			all := testenv.Must(parseLinks(driverkit.Command{Output: c.kernel}))
			leaf := leafWith(recording(t, "frr.conf"), c.kernel)
			leaf.shown = frrshow.Split(recording(t, "shows.txt"))
			segments := testenv.Must(leaf.attachments(all))
			expectEqual(t, []maintenance.Attachment{{ID: "03:44:38:39:ff:00:01:00:00:01", Port: "bond1", Up: c.active > 0}}, segments)
			expectEqual(t, []maintenance.LAG{{Name: "bond1", Members: 1, Active: c.active}}, all.lags())
			expectEqual(t, nil, all.singleHomed(segments))
		})
	}
}

func TestALeafIsStartingWhileFRRHoldsItsSegmentsDown(t *testing.T) {
	expectEqual(t, "", testenv.Must(frrshow.SegmentsHeldDown(frrshow.Split(recording(t, "shows.txt")))))
	delayed := recording(t, "shows.txt", `"startupDelay":0,`, `"startupDelay":180,"protodownReasons":["startupDelay"],`)
	if testenv.Must(frrshow.SegmentsHeldDown(frrshow.Split(delayed))) == "" {
		t.Error("the start-up delay was missed")
	}
}

func TestOnlyMembersThatTheOperatorHasUpAreShut(t *testing.T) {
	for _, c := range []struct {
		name, config, kernel string
		want                 int
	}{
		{"in service", recording(t, "frr.conf"), "links.json", 1},
		{"shut in FRR", recording(t, "frr.conf", "interface bond1\n", shutByOperator), "links.json", 0},
		{"shut in the kernel", recording(t, "frr.conf"), "links-shut.json", 0},
		{"shut by a drain that was not saved", recording(t, "frr.conf", "interface bond1\n", shutInRecord), "links-shut.json", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := leafWith(c.config, recording(t, c.kernel))
			expectEqual(t, c.want, len(shutMembers(withoutDrain(r.running), r.links)))
		})
	}
}

func TestOnlyEVPNSessionsWithdrawTheSegments(t *testing.T) {
	r := leafWith(recording(t, "frr.conf"), recording(t, "links.json"))
	attachments := r.missingInSaved(r.saved).attachments
	expectEqual(t, 4, len(attachments))
	for _, a := range attachments {
		m := parseDrainMap(a.routeMap)
		expectEqual(t, a.family == "l2vpn evpn", m.withdraws == withdrawFlooding)
		expectEqual(t, "65101", m.action)
	}

	m := parseDrainMap("DAYTWO-esibgp-own-OUT")
	expectEqual(t, "OUT", m.displaced())
	defined := frrconf.Parse(strings.Join(m.definition(), "\n"))
	for _, command := range []string{"match evpn route-type ead", "call OUT", "set local-preference 0"} {
		if !defined.Has(strings.Fields(command)...) {
			t.Errorf("the map lacks %q", command)
		}
	}
}

// A bridged bond passes only if its host can be moved by LACP, or can be seen to be single-homed.
func TestBondsThatCannotBeDrained(t *testing.T) {
	inSegment := recording(t, "frr.conf")
	inNone := recording(t, "frr.conf", segmentLine, "")
	static := []string{`"mode":"802.3ad"`, `"mode":"balance-xor"`}
	team := []string{`"info_kind":"bond"`, `"info_kind":"team"`}
	unprivileged := []string{recordedSystem + ",", ""}
	for _, c := range []struct {
		name, config string
		changes      []string
		// named is a word of the refusal, or "" if there must be none.
		named string
	}{
		{"a segment", inSegment, nil, ""},
		{"a single-homed host", inNone, []string{recordedSystem, ownSystem}, ""},
		{"a shared LACP system", inNone, nil, "MLAG"},
		{"a shared address", inNone, []string{recordedSystem, ownSystem, `"perm_hwaddr":"`, `"perm_hwaddr":"0`}, "MLAG"},
		{"a static bond", inNone, static, "MLAG"},
		{"a team", inNone, team, "teamd"},
		{"an LACP system that cannot be read", inNone, unprivileged, "sudo"},
		{"a static bond in a segment", inSegment, static, "LACP"},
		{"a team in a segment", inSegment, team, "teamd"},
		{"a segment that the login may not change", inSegment, unprivileged, "sudo"},
		{"the kernel's spanning tree", inSegment, []string{`"stp_state":0`, `"stp_state":1`}, "spanning tree"},
		{"LACP bypass", recording(t, "frr.conf", segmentLine, segmentLine+" evpn mh bypass\n"), nil, "bypass"},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectObstacle(t, c.named, leafWith(c.config, recording(t, "links.json", c.changes...)).drainObstacle())
		})
	}
}

func expectObstacle(t *testing.T, named, obstacle string) {
	t.Helper()
	if (obstacle == "") != (named == "") || !strings.Contains(obstacle, named) {
		t.Errorf("the obstacle is %q, and should name %q", obstacle, named)
	}
}

// A leaf leaves its segments only if its ports can be kept silent through a boot, and a partner serves each host.
func TestLeavesThatCannotLeaveTheirSegments(t *testing.T) {
	leaf := leafWith(recording(t, "frr.conf"), recording(t, "links.json"))
	equipped := []string{"udev", "writable"}
	t.Run("the hold", func(t *testing.T) {
		expectObstacle(t, "", holdObstacle(leaf, equipped))
		expectObstacle(t, "udev", holdObstacle(leaf, []string{"writable"}))
		expectObstacle(t, "sudo", holdObstacle(leaf, []string{"udev"}))
		oddPort := leafWith(recording(t, "frr.conf"), recording(t, "links.json", `"swp1"`, `"swp$1"`))
		expectObstacle(t, "swp$1", holdObstacle(oddPort, equipped))
		raised := leafWith(recording(t, "frr.conf", "interface bond1\n", shutByOperator), recording(t, "links.json"))
		expectObstacle(t, "swp1", holdObstacle(raised, equipped))
	})
	t.Run("queues", func(t *testing.T) {
		const listing = `[{"kind":"htb","handle":"1:","dev":"swp51","root":true},{"kind":"ets","handle":%q,"dev":"swp1","root":true}]`
		for _, c := range []struct{ name, handle, named string }{
			{"the kernel's default", "0:", ""},
			{"the drain's own", holdHandle, ""},
			{"the operator's", "1:", "swp1"},
		} {
			t.Run(c.name, func(t *testing.T) {
				listed := driverkit.Command{Output: fmt.Sprintf(listing, c.handle)}
				expectObstacle(t, c.named, testenv.Must(queueObstacle(leaf, listed)))
			})
		}
	})
	t.Run("the partner", func(t *testing.T) {
		alone := frrshow.Split(recording(t, "shows.txt", `"vteps"`, `"none"`))
		expectObstacle(t, "", testenv.Must(partnerObstacle(leaf, frrshow.Split(recording(t, "shows.txt")))))
		expectObstacle(t, "bond1", testenv.Must(partnerObstacle(leaf, alone)))
		idle := leafWith(recording(t, "frr.conf"), recording(t, "links-shut.json"))
		expectObstacle(t, "", testenv.Must(partnerObstacle(idle, alone)))
	})
}

// The hold records the bonds' settings as the operator has them, and not as an interrupted drain left them.
func TestTheHoldKeepsTheOperatorsSettings(t *testing.T) {
	stored := recording(t, "hold-v1.rules")
	held := testenv.Must(parseHold(driverkit.Command{Output: stored}))
	t.Run("a first drain writes format 1", func(t *testing.T) {
		r := leafWith(recording(t, "frr.conf"), recording(t, "links.json"))
		expectEqual(t, stored, r.wantedHold().text(r.file.path))
	})
	t.Run("a drain was cut off while the hosts moved", func(t *testing.T) {
		r := leafWith(recording(t, "frr.conf"), recording(t, "links.json",
			recordedSystem, `"ad_actor_system":"40:38:39:ff:00:01"`, `"all_slaves_active":0`, `"all_slaves_active":1`, partnerInStep, partnerDetached))
		r.hold = held
		expectEqual(t, held, r.wantedHold())
		expectEqual(t, false, r.hasLeftSegments())
		expectEqual(t, maintenance.DrainPartial, r.drainState())
	})
	t.Run("the operator has changed the system since", func(t *testing.T) {
		r := leafWith(recording(t, "frr.conf"), recording(t, "links.json", "44:38:39:ff:00:01", "44:38:39:ff:00:09"))
		r.hold = held
		expectEqual(t, "44:38:39:ff:00:09", r.wantedHold().Bonds[0].System)
	})
	t.Run("a leaf has left only with the hold and no host", func(t *testing.T) {
		r := leafWith(recording(t, "frr.conf"), recording(t, "links-shut.json"))
		expectEqual(t, false, r.hasLeftSegments())
		r.hold = held
		expectEqual(t, true, r.hasLeftSegments())
		r.links = testenv.Must(parseLinks(driverkit.Command{Output: recording(t, "links.json")}))
		expectEqual(t, false, r.hasLeftSegments())
	})
	t.Run("a later format is refused", func(t *testing.T) {
		if _, err := parseHold(driverkit.Command{Output: recording(t, "hold-v1.rules", `"format":1`, `"format":2`)}); err == nil {
			t.Error("it was read")
		}
	})
}

func TestFloodingStaysForSingleHomedHosts(t *testing.T) {
	segment := frrconf.Parse("interface bond1\n evpn mh es-id 1")
	mixed := exampleLinks()
	multihomedOnly := mixed.where(func(l link) bool { return l.Name != "swp3.7" })
	expectEqual(t, withdrawSegments, withdrawalFor(segment, mixed))
	expectEqual(t, withdrawFlooding, withdrawalFor(segment, multihomedOnly))
}

func TestADrainGoesOnOnlyOnceTheFabricHasStoppedSending(t *testing.T) {
	leaf := leafWith(recording(t, "frr.conf"), recording(t, "links.json"))
	// These stand in for the clock, and for counters that grow by so many packets at each look.
	const world = "sleep() { looks=$((looks + 1)); }; awk() { echo $((looks * %d)); }; looks=0\n"
	for name, c := range map[string]struct{ packets, exit int }{"calm": {1, 0}, "busy": {100, 1}} {
		t.Run(name, func(t *testing.T) {
			script := fmt.Sprintf(world, c.packets) + leaf.fabricWait()
			shell := exec.CommandContext(t.Context(), testenv.Program(t, "sh", "dash"), "-c", script)
			out, _ := shell.CombinedOutput()
			if got := shell.ProcessState.ExitCode(); got != c.exit {
				t.Errorf("it exits with %d: %s", got, out)
			}
		})
	}
}

func TestAnUndrainWaitsForAHostThatWasOff(t *testing.T) {
	leaf := leafWith(recording(t, "frr.conf"), recording(t, "links.json"))
	expected, others := leaf.returningMembers(heldBond{Name: "bond1"})
	if len(expected) != 0 || len(others) != 1 {
		t.Errorf("it expects %v, and waits a little for %v", expected, others)
	}
}
