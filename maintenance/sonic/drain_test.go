package sonic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/fakesonic"
)

func setting(table, key, field, value string) func(*rig) {
	return func(r *rig) { r.Set(table, key, field, value) }
}

func metadata(field, value string) func(*rig) {
	return setting("DEVICE_METADATA", "localhost", field, value)
}

func inFRR(lines string) func(*rig) {
	return func(r *rig) { r.replaceOutput("vtysh", "\nend\n", "\n"+lines+"\nend\n") }
}

// Both the check and the drain refuse a switch that TSA would not drain, name the cause, and change nothing.
func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name, words string
		prepare     func(*rig)
	}{
		{"frrcfgd", "frrcfgd", func(r *rig) { r.UseFRRCfgd() }},
		{"dual-ToR", "dual-ToR", func(r *rig) { r.UseDualToR() }},
		{"several ASICs", "multi-ASIC", func(r *rig) { r.UseMultiASIC() }},
		{"a chassis's supervisor", "supervisor", func(r *rig) { r.Linux.FS.WriteFile("/etc/sonic/chassisdb.conf", "") }},
		{"a VOQ switch", `switch_type is "voq"`, metadata("switch_type", "voq")},
		{"a line card", `subtype is "UpstreamLC"`, metadata("subtype", "UpstreamLC")},
		{"a split routing mode", "mode is split-unified", metadata("docker_routing_config_mode", "split-unified")},
		{"a release with no tsa_enabled", "release 202205", func(r *rig) { r.replaceOutput("sonic-cfggen", "tsa_enabled", "other") }},
		{"MCLAG", "MCLAG", setting("MCLAG_DOMAIN", "1", "peer_ip", "10.0.0.2")},
		{"EVPN", "EVPN", setting("VXLAN_EVPN_NVO", "nvo", "source_vtep", "vtep")},
		{"VXLAN", "VXLAN (", setting("VXLAN_TUNNEL", "vtep", "src_ip", "10.0.0.1")},
		{"VRRP", "VRRP", setting("VRRP", "Vlan10|1", "vip", "10.0.0.1")},
		{"OSPF", "router ospf", inFRR("router ospf\nexit")},
		{"a neighbour with no map", "has no outbound route-map", func(r *rig) { r.SetOutboundMap("Ethernet4", "") }},
		{"a map without V4 or V6", "EXPORT, which TSA skips", func(r *rig) { r.SetOutboundMap("Ethernet4", "EXPORT") }},
		{"an internal map", "TO_INTERNAL_V4, which", func(r *rig) { r.SetOutboundMap("Ethernet4", "TO_INTERNAL_V4") }},
		{"an entry before TSA's", "comes before TSA's", func(r *rig) { r.AddMapEntry("TO_BGP_PEER_V4", 10, "permit") }},
		{"an entry with TSA's number", "TSB would delete it", func(r *rig) { r.AddMapEntry("TO_BGP_PEER_V4", 30, "deny", "match tag 7") }},
		{"no root", "need root", func(r *rig) { r.device.Sudo = false }},
		{"a record of a later format", "unknown format", func(r *rig) { r.Linux.FS.WriteFile(recordFile, `{"format":2}`) }},
		{"a min_free_mb with a unit", "min_free_mb must", func(r *rig) { r.device.Settings = map[string]string{setMinFree: "3 GB"} }},
		{"a VRF's name with a command", "image_vrf must", func(r *rig) { r.device.Settings = map[string]string{setImageVRF: "mgmt; reboot"} }},
		{"an unknown rollback_config", "rollback_config must", func(r *rig) { r.device.Settings = map[string]string{setRollbackConfig: "old"} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			c.prepare(r)
			config := r.Config()
			files := r.Linux.FS.Files("/host")
			r.expectError(r.check(maintenance.Work{Drain: true}), maintenance.ErrRefused, c.words)
			r.expectError(r.drain(), maintenance.ErrRefused, c.words)
			if diff := cmp.Diff(config, r.Config()) + cmp.Diff(files, r.Linux.FS.Files("/host")); diff != "" {
				t.Errorf("a refused drain changed the switch:\n%s", diff)
			}
		})
	}
}

func TestSwitchWithoutBGPIsRefused(t *testing.T) {
	spec := newRig(t).Spec
	spec.Name = "bare"
	spec.Ports = nil
	fakesonic.New(t, spec)
	driver := &Driver{Dial: spec.Rack.Dial}
	err := driver.Drain(t.Context(), maintenance.Device{Name: "bare", Platform: "sonic", Sudo: true})
	if !errors.Is(err, maintenance.ErrRefused) || !strings.Contains(err.Error(), "no BGP neighbour") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestDrainSavesNothingElse(t *testing.T) {
	r := newRig(t)
	before := r.file(savedConfig)
	r.Set("PORT", "Ethernet0", "description", "not meant to last")
	r.must(r.drain())
	r.expectDrain(maintenance.DrainFull)
	if strings.Contains(r.file(savedConfig), "not meant to last") {
		t.Error("the drain saved somebody else's change")
	}
	if unsaved := r.observe().Unsaved; len(unsaved) != 1 || !strings.Contains(unsaved[0], "not meant to last") {
		t.Errorf("Unsaved is %q, want the description alone", unsaved)
	}
	r.must(r.undrain())
	if diff := cmp.Diff(before, r.file(savedConfig)); diff != "" {
		t.Errorf("the saved file has changed:\n%s", diff)
	}
}

// Switches keep this text, so its format must not change without a new number.
func TestRecordOfFormat1(t *testing.T) {
	r := newRig(t)
	r.must(r.drain())
	const want = `{"format":1,"run":"first","images":["202311.7"]}` + "\n"
	if got := r.file("/host/daytwo/drain.json"); got != want {
		t.Errorf("the record is %q, want %q", got, want)
	}
}

// A drain that lacks any of its parts is partial, and an undrain removes what is left of it.
func TestPartialDrains(t *testing.T) {
	for name, spoil := range map[string]func(*rig){
		"not saved":        func(r *rig) { r.asRoot("TSB && config save -y && TSA && sleep 9") },
		"only saved":       func(r *rig) { r.asRoot("TSB && sleep 9") },
		"only the record":  func(r *rig) { r.asRoot("TSB && config save -y && sleep 9") },
		"a timer will end": func(r *rig) { r.rewrite("systemctl", func(string) string { return "running" }) },
		"a new neighbour":  func(r *rig) { r.SetOutboundMap("Ethernet4", "EXPORT") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.must(r.drain())
			spoil(r)
			r.expectDrain(maintenance.DrainPartial)
			r.must(r.undrain())
			r.expectDrain(maintenance.DrainNone)
		})
	}
}

// TSA's exit code proves nothing. The drain fails unless FRR's configuration shows it.
func TestTSAThatDrainsNothing(t *testing.T) {
	r := newRig(t)
	r.Break(fakesonic.TSADrainsNothing)
	r.expectError(r.drain(), maintenance.ErrFailed, "FRR still sends routes to the neighbour")
	r.Save()
	r.expectDrain(maintenance.DrainPartial)
}

// While the platform's timer holds the switch in TSA, an undrain is refused. A drain stops the timer, and so lasts.
func TestStartupTimer(t *testing.T) {
	r := newRig(t)
	r.UseStartupTSA()
	r.PowerCycle()
	r.wait()
	if s := r.observe(); s.Drain != maintenance.DrainPartial || !strings.Contains(s.Starting, "holds it in TSA") {
		t.Fatalf("the drain is %q, and Starting is %q", s.Drain, s.Starting)
	}
	r.expectError(r.undrain(), maintenance.ErrRefused, "will end that by itself")
	r.must(r.drain())
	r.Clock().Advance(time.Hour)
	r.expectDrain(maintenance.DrainFull)
}

func TestUsersTSAOnADualToRIsNotUndone(t *testing.T) {
	r := newRig(t)
	r.UseDualToR()
	r.TSA()
	r.expectError(r.undrain(), maintenance.ErrRefused, "dual-ToR")
}

func TestWriteThatIsLostFails(t *testing.T) {
	r := newRig(t)
	r.replace("mv", savedConfig, doNothing)
	r.expectError(r.drain(), maintenance.ErrFailed, "does not hold what was written")
}

func TestOnlyOneOfManyRunsGetsTheSwitch(t *testing.T) {
	r := newRig(t)
	results := make([]error, 8)
	var runs sync.WaitGroup
	for i := range results {
		ctx := maintenance.WithClaim(t.Context(), maintenance.Claim{Run: fmt.Sprint("run-", i)})
		runs.Go(func() { results[i] = r.driver.Drain(ctx, r.device) })
	}
	runs.Wait()
	winner := slices.Index(results, nil)
	for i, err := range results {
		if i != winner && !errors.Is(err, maintenance.ErrRefused) {
			t.Errorf("run %d got %v, want a refusal", i, err)
		}
	}
	if holder := r.observe().DrainedBy; holder != fmt.Sprint("run-", winner) {
		t.Errorf("%q holds the drain, but run %d got it", holder, winner)
	}
}
