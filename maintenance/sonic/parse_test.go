package sonic

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance/driverkit"
	"github.com/daytwo/daytwo/maintenance/internal/frrconf"
)

func recording(t *testing.T, name string) string {
	return string(testenv.Must(os.ReadFile(testenv.Corpus(t, "sonic/"+name))))
}

// The image, the platform and the number of ASICs are read from each recording of show version.
func TestRecordedVersions(t *testing.T) {
	for name, want := range map[string]shownVersion{
		"show_version.txt":   {"azure_cisco_202205.5324-dirty-20230707.044127", "x86_64-8201_32fh_o-r0", 1},
		"show_version_1.txt": {"HEAD.32-21ea29a", "x86_64-mlnx_msn2700-r0", 1},
		"show_version_2.txt": {"azure_cisco_tortuga_202305.10234-dirty-20240326.030556", "x86_64-8201_32fh_o-r0", 1},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := parseVersion(recording(t, name)); got != want || err != nil {
				t.Errorf("got %+v and %v, want %+v", got, err, want)
			}
		})
	}
}

// The recordings are what bgpcfgd sends, so they are loaded after what they presuppose.
func TestRecordedTSAAndTSB(t *testing.T) {
	const members = `
router bgp 65100
 no bgp ebgp-requires-policy
 neighbor 10.0.0.1 remote-as 65200
 neighbor 10.0.0.1 peer-group PEER_V4
 neighbor fc00::2 remote-as 65200
 neighbor fc00::2 peer-group PEER_V6
 address-family ipv4 unicast
  neighbor 10.0.0.1 activate
 exit-address-family
 address-family ipv6 unicast
  neighbor fc00::2 activate
 exit-address-family
exit
route-map TO_BGP_PEER_V4 permit 100
route-map TO_BGP_PEER_V6 permit 100
`
	const instance = "router bgp 65100\n no bgp default ipv4-unicast\n"
	drained := policyOf(frrconf.Parse(instance+recording(t, "frr_config_isolate.txt")+members), nil)
	if len(drained.advertising) != 0 || len(drained.obstacles) != 0 {
		t.Errorf("after TSA: %+v", drained)
	}
	var removed []string
	for line := range strings.Lines(recording(t, "frr_config_unisolate.txt")) {
		if header, found := strings.CutPrefix(strings.TrimSpace(line), "no "); found {
			removed = append(removed, header)
		}
	}
	if diff := cmp.Diff(removed, drained.added); diff != "" || len(removed) != 6 {
		t.Errorf("TSB removes other entries than were taken for TSA's:\n%s", diff)
	}
	if before := policyOf(frrconf.Parse(instance+members), nil); len(before.advertising) != 2 {
		t.Errorf("before TSA: %+v", before)
	}
}

const (
	oneSession = `router bgp 1
 no bgp default ipv4-unicast
 no bgp ebgp-requires-policy
 neighbor 10.0.0.1 remote-as 2
 address-family ipv4 unicast
  neighbor 10.0.0.1 activate
  neighbor 10.0.0.1 route-map TO_V4 out
 exit-address-family
exit
route-map TO_V4 permit 100
exit
`
	loopbackOnly = "route-map TO_V4 permit 20\n match ip address prefix-list PL_LoopbackV4\n set community 12345:12345\nexit\n"
	isolated     = oneSession + loopbackOnly + "route-map TO_V4 deny 40\nexit\n"
)

// withNeighbor adds a neighbour to the drained configuration.
func withNeighbor(instance, family, statement string) string {
	return isolated + instance + "\n no bgp default ipv4-unicast\n no bgp ebgp-requires-policy\n neighbor 10.0.0.3 remote-as 3\n address-family " + family +
		"\n  neighbor 10.0.0.3 activate\n  neighbor 10.0.0.3 " + statement + "\n exit-address-family\nexit\n"
}

// Routes count as withdrawn only if each session's outbound map lets no more through than TSA does.
// Whatever keeps TSA from that is named as an obstacle.
func TestPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		config    string
		withdrawn bool
		obstacle  string
	}{
		"not drained":        {oneSession, false, ""},
		"drained":            {isolated, true, ""},
		"release 202205":     {oneSession + loopbackOnly + "route-map TO_V4 deny 30\nexit\n", true, ""},
		"half applied":       {oneSession + loopbackOnly, false, ""},
		"an earlier deny":    {isolated + "route-map TO_V4 deny 10\n match tag 5\nexit\n", true, ""},
		"on-match next":      {isolated + "route-map TO_V4 permit 10\n set metric 5\n on-match next\nexit\n", true, ""},
		"a jump past TSA":    {isolated + "route-map TO_V4 permit 10\n on-match goto 100\nexit\n", false, "comes before"},
		"a permit among":     {isolated + "route-map TO_V4 permit 35\n match tag 5\nexit\n", false, "comes before"},
		"a deny that picks":  {oneSession + loopbackOnly + "route-map TO_V4 deny 40\n match tag 5\nexit\n", false, "overwrite"},
		"another VRF":        {withNeighbor("router bgp 1 vrf Vrf1", "ipv4 unicast", "soft-reconfiguration inbound"), false, "vrf Vrf1"},
		"another family":     {withNeighbor("router bgp 1", "ipv6 unicast", "route-map OUT out"), false, "OUT, which TSA skips"},
		"EVPN":               {withNeighbor("router bgp 1", "l2vpn evpn", "route-map OTHER_V4 out"), false, "only for IPv4 and IPv6"},
		"a route monitor":    {withNeighbor("router bgp 1", "ipv4 unicast", "route-map TO_BGPMON out"), true, ""},
		"one that gets none": {withNeighbor("router bgp 1", "ipv4 unicast", "route-map NONE out") + "route-map NONE deny 1\nexit\n", true, ""},
		"default-originate":  {strings.Replace(isolated, " activate\n", " activate\n  neighbor 10.0.0.1 default-originate\n", 1), false, "past the outbound"},
	} {
		t.Run(name, func(t *testing.T) {
			p := policyOf(frrconf.Parse(c.config), nil)
			obstacles := strings.Join(p.obstacles, "; ")
			if withdrawn := len(p.advertising) == 0; withdrawn != c.withdrawn {
				t.Errorf("withdrawn is %t, with routes still sent to %q", withdrawn, p.advertising)
			}
			if (obstacles == "") != (c.obstacle == "") || !strings.Contains(obstacles, c.obstacle) {
				t.Errorf("the obstacles are %q, want %q", obstacles, c.obstacle)
			}
		})
	}
}

func TestUsersOwnDenyIsNoDrain(t *testing.T) {
	config := oneSession + "route-map TO_V4 permit 20\n match tag 5\nexit\nroute-map TO_V4 deny 30\nexit\n"
	if p := policyOf(frrconf.Parse(config), nil); len(p.added) > 0 {
		t.Errorf("%q pass for TSA's", p.added)
	}
}

var savedFiles = []string{
	`{"BGP_DEVICE_GLOBAL": {"STATE": {"tsa_enabled": "false"}}}`,
	"\r\n{\r\n\t\"A\": {\"tsa_enabled\": {\"STATE\": \"{\"}},\r\n\t\"BGP_DEVICE_GLOBAL\" : {\"STATE\" : {\"tsa_enabled\" : \"false\" }}\r\n}\r\n",
	`{"BGP_DEVICE_GLOBAL": {"STATE": {"wcmp_enabled": "false"}}}`,
	`{"BGP_DEVICE_GLOBAL": {"STATE": { }}}`,
	`{"BGP_DEVICE_GLOBAL": {}}`,
	"{\n  \"PORT\": {\"Ethernet0\": {\"description\": \"it's 100% é\\n\"}}\n}\n\n",
	`{"BGP_DEVICE_GLOBAL": {"STATE": {"tsa_enabled": "false", "tsa_enabled": "false"}}}`,
}

func TestSavedFileComesBackToTheByte(t *testing.T) {
	for _, text := range savedFiles {
		r := newRig(t)
		r.Linux.FS.WriteFile(savedConfig, text)
		r.must(r.drain())
		if !testenv.Must(parseConfigDB(r.file(savedConfig))).hasTSA() {
			t.Errorf("the drain is not in %s", r.file(savedConfig))
		}
		r.must(r.undrain())
		// The connection drops carriage returns, which JSON allows only as space.
		if diff := cmp.Diff(strings.ReplaceAll(text, "\r", ""), r.file(savedConfig)); diff != "" {
			t.Error(diff)
		}
	}
}

func FuzzSavedFile(f *testing.F) {
	for _, text := range append(savedFiles, `{"BGP_DEVICE_GLOBAL": null, "A": {"b": {}}}`) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		before, err := parseConfigDB(text)
		if err != nil {
			return
		}
		on := !before.hasTSA()
		edited, err := savedFile{text: text, db: before}.withTSA(on)
		if err != nil {
			return
		}
		after := testenv.Must(parseConfigDB(edited))
		if after.hasTSA() != on || !cmp.Equal(before.flat(), after.flat()) {
			t.Errorf("%q became %q", text, edited)
		}
		if _, err := (savedFile{text: edited, db: after}).withTSA(!on); err != nil {
			t.Errorf("%q cannot be changed back: %v", edited, err)
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add(isolated)
	f.Add("Current: SONiC-OS-a\nNext: SONiC-OS-b\nAvailable: \nSONiC-OS-b\nSONiC-OS-a")
	f.Add("SONiC Software Version: SONiC.a\nASIC Count: 1")
	f.Add(`{"Ethernet0": {"STATE": "U", "RX_OK": "1,000", "TX_OK": "0", "RX_ERR": "0", "TX_ERR": "0", "RX_DRP": "0", "TX_DRP": "0"}}`)
	f.Add(`{"BFD_SESSION_TABLE|a|b|c": {"value": {"state": "Up"}}}`)
	f.Add("/dev/sda 9 8 1024 90% /host")
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := parseImageList(text)
		shown, _ := parseVersion(text)
		for _, i := range append(list.installed, list.current, list.next, shown.image) {
			if strings.ContainsAny(string(i), "/ ;$'\"`\n") {
				t.Errorf("%q would not be safe in a command", i)
			}
		}
		ports, _ := parsePortstat(text)
		for _, p := range ports {
			if min(p.InPackets, p.OutPackets, p.Errors, p.Drops) < 0 {
				t.Errorf("a counter is negative: %+v", p)
			}
		}
		config := frrconf.Parse(text)
		if left := policyOf(policyOf(config, nil).withoutDrain(config), nil); len(left.added) > 0 {
			t.Errorf("%q are left of the drain", left.added)
		}
		entries, _ := readDump(&driverkit.Command{Output: text})
		bfdSessions(entries)
		_, _ = parseFreeMB(text)
		_, _ = parseClock(text)
	})
}
