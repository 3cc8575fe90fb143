package maintenance

import (
	"errors"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testenv"
)

// ascendingVersions lists chains of versions, oldest first, that a platform must order.
var ascendingVersions = []struct {
	name, platform string
	chain          []string
}{
	{"Junos releases", "junos", strings.Fields("9.6R1 21.4B1 21.4R1 21.4R3.9 21.4R3.15 21.4R3-S9 21.4R3-S10.1 21.4r3-s10.2 21.4R10 22.1R1")},
	{"Junos special releases", "junos", strings.Fields("14.1X53-D45.3 15.1X53-D9 15.1X53-D45.3 15.1X53-D590 18.1R3")},
	{"Junos feature releases", "junos", strings.Fields("14.2R8 15.1F5.15 15.1F6 15.1F6-S10 16.1R1.11")},
	{"Junos Evolved", "junos", strings.Fields("22.4R3-EVO 22.4R3-S2.9-EVO 22.4R3-S2.11-EVO 23.2R1-EVO")},
	{"Junos with no platform", "", strings.Fields("21.4R3-S9 21.4R3-S10")},
	{"FRR", "frr", strings.Fields("8.4.4 8.5_git 8.5.1 9.1-dev 9.1-rc1 9.1-rc2 9.1-rc10 9.1 9.1.1_git 10.0")},
	{"packages", "frr", strings.Fields("8.4~rc1-1 8.4-1 8.4-1.1~deb12u1 8.4-1.1 8.4-2 8.4-10 10.0-1 1:7.5-1")},
	{"EOS", "eos", strings.Fields("4.9.8M 4.28.0F 4.28.3M 4.28.3.1M 4.28.10M 4.29.0F")},
	{"EOS builds", "eos", []string{"4.20.7M-8944203.4207M", "4.30.0F-9408673.4300F", "4.30.0F-31408673.4300F (engineering build)", "4.30.1F"}},
	{"SONiC branches", "sonic", strings.Fields("SONiC.202205.900-21ea29a SONiC.202305.32-0a1b2c3 SONiC.202311.1-fffffff")},
	{"Cumulus", "cumulus", strings.Fields("3.7.9 3.7.16 5.9.1 5.13.0")},
	{"Cumulus by name", "cumulus", []string{"Cumulus Linux 3.7.9", "Cumulus Linux 3.7.16"}},
	{"any other platform", "other", strings.Fields("1 1.9 v1.10 1.10.1 2 100000000000000000000.0")},
}

func isDowngrade(platform, from, to string, options Options) bool {
	fabric := Fabric{Images: []Image{{Version: to}}}
	return fabric.compatible(Device{Platform: platform, Version: from}, Request{To: to}, options) != nil
}

func TestEachPlatformOrdersItsVersions(t *testing.T) {
	for _, c := range ascendingVersions {
		t.Run(c.name, func(t *testing.T) {
			for i, older := range c.chain {
				for _, newer := range c.chain[i+1:] {
					if isDowngrade(c.platform, older, newer, Options{}) {
						t.Errorf("%s to %s is called a downgrade", older, newer)
					}
					if !isDowngrade(c.platform, newer, older, Options{}) {
						t.Errorf("%s to %s is not called a downgrade", newer, older)
					}
					if CompareVersions(older, newer) != -1 {
						t.Errorf("CompareVersions does not put %s before %s", older, newer)
					}
				}
			}
		})
	}
}

func TestVersionsWithNoOrderAreNoDowngrade(t *testing.T) {
	for _, c := range []struct{ name, platform, a, b string }{
		{"hashes", "frr", "21ea29a", "9f00c1d"},
		{"hashes that are all digits", "", "2134291", "9100412"},
		{"code names", "", "bookworm", "trixie"},
		{"different schemes", "junos", "21.4R3", "4.28.3M"},
		{"another platform's scheme", "other", "4.28.3M", "4.29.0F"},
		{"Junos and Evolved", "junos", "22.4R3", "21.4R1-EVO"},
		{"two special trains", "junos", "15.1X49-D200", "15.1X53-D45"},
		{"a feature train and the main one", "junos", "15.1F6", "15.1R7"},
		{"Junos daily builds", "junos", "17.4-20170706_dev_common.0", "18.3I20180716_1639"},
		{"a build from git and its release", "frr", "8.5.1_git", "8.5.1"},
		{"two commits", "frr", "10.1-dev-g21ea29a", "10.1-dev-g9f00c1d"},
		{"two snapshots", "frr", "10.1+21ea29a", "10.1+9f00c1d"},
		{"a release and its package", "frr", "8.4.4", "8.4.4-1"},
		{"an EOS release and an engineering build", "eos", "4.30.0F", "4.30.0F-31408673.4300F (engineering build)"},
		{"two builds of a SONiC branch", "sonic", "SONiC.202305.32-21ea29a", "SONiC.202305.900-9f00c1d"},
		{"a vendor's SONiC", "sonic", "SONiC.azure_cisco_202205.5324-dirty-20230707.044127", "SONiC.HEAD.32-21ea29a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if isDowngrade(c.platform, c.a, c.b, Options{}) || isDowngrade(c.platform, c.b, c.a, Options{}) {
				t.Errorf("one of %s and %s is called a downgrade", c.a, c.b)
			}
			if sameVersion(c.a, c.b) {
				t.Errorf("%s equals %s", c.a, c.b)
			}
		})
	}
}

func TestTheCallersOrderReplacesOrAdds(t *testing.T) {
	reversed := func(a, b string) (int, bool) { return strings.Compare(b, a), true }
	none := func(_, _ string) (int, bool) { return -1, false }
	options := Options{VersionOrders: map[string]func(a, b string) (int, bool){"mine": reversed, "junos": none}}
	if !isDowngrade("mine", "apple", "pear", options) || isDowngrade("mine", "2.0", "1.0", options) {
		t.Error("the added order is not used")
	}
	if isDowngrade("junos", "22.1R1", "21.4R3", options) {
		t.Error("the built-in order is not replaced")
	}
	if !isDowngrade("frr", "2.0", "1.0", options) {
		t.Error("another platform lost its order")
	}
}

// Two spellings name one version only if they differ in case, space, a leading v, or a Junos build number
// that one omits.
func TestSameVersion(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"21.4r3-s10", "21.4R3-S10.9", true},
		{"22.4R3-S2-EVO", "22.4R3-S2.11-EVO", true},
		{"15.1X53-D45", "15.1X53-D45.3", true},
		{"15.1F5", "15.1F5.15", true},
		{"4.28.3m", "4.28.3M", true},
		{" v1.2\r\n", "1.2", true},
		{"21.4R3-S10.1", "21.4R3-S10.2", false},
		{"21.4R3", "21.4R3-S10", false},
		{"22.4R3", "22.4R3.11-EVO", false},
		{"1.0-rc1", "1.0-rc1.2", false},
		{"build-5d3", "build-5d3.1", false},
		{"1.01", "1.1", false},
		{"1.2", "1.2.0", false},
		{"1.2_3", "1.2.3", false},
		{"1:2.3", "1.2.3", false},
		{"1.0~1", "1.0+1", false},
		{"0a1b2c3", "0a01b2c3", false},
		{"victor", "ictor", false},
		{"版本一", "版本二", false},
		{"", "", false},
		{" ", " ", false},
	} {
		t.Run(c.a+" and "+c.b, func(t *testing.T) {
			if sameVersion(c.a, c.b) != c.want || sameVersion(c.b, c.a) != c.want {
				t.Errorf("want %t", c.want)
			}
		})
	}
}

// Numbers are compared by value at any size, and a pre-release comes before its release.
func TestCompareVersions(t *testing.T) {
	ascending := strings.Fields("1.9 1.10 2.0-beta1 2.0-rc1 2.0-rc-2 2.0 2.0-2 2.0-10 2.0.1 21.4R3.15 21.4R3-S9 100000000000000000000")
	for i, a := range ascending {
		for _, b := range ascending[i+1:] {
			if CompareVersions(a, b) != -1 || CompareVersions(b, a) != 1 {
				t.Errorf("%s is not before %s", a, b)
			}
		}
	}
}

// checkOrderLaws holds three versions to what every order must obey.
func checkOrderLaws(t *testing.T, a, b, c string) {
	t.Helper()
	orders := map[string]versionOrder{
		"CompareVersions": func(a, b string) (int, bool) { return CompareVersions(a, b), true },
	}
	for platform := range platformOrders {
		orders["platform "+platform] = func(a, b string) (int, bool) { return orderVersions(platform, a, b, Options{}) }
	}
	for name, order := range orders {
		ab, orderedAB := order(a, b)
		ba, orderedBA := order(b, a)
		if orderedAB != orderedBA || ab != -ba {
			t.Fatalf("%s: %q against %q is %d, and the reverse is %d", name, a, b, ab, ba)
		}
		bc, orderedBC := order(b, c)
		ac, orderedAC := order(a, c)
		if orderedAB && orderedBC && orderedAC && ab < 0 && bc < 0 && ac >= 0 {
			t.Fatalf("%s: %q is before %q, which is before %q, but the ends compare as %d", name, a, b, c, ac)
		}
	}
	if sameVersion(a, b) && spelling(a) != spelling(b) {
		short := spelling(a)
		long := spelling(b)
		if len(short) > len(long) {
			short, long = long, short
		}
		isBuild := strings.HasPrefix(long, strings.TrimSuffix(short, "-EVO")+".")
		if !isBuild || !strings.ContainsAny(short, "BRFX") {
			t.Fatalf("%q equals %q", a, b)
		}
	}
}

func spelling(version string) string {
	version = strings.ToUpper(strings.TrimSpace(version))
	for _, prefix := range []string{"SONIC.", "SONIC-OS-", "V"} {
		version = strings.TrimPrefix(version, prefix)
	}
	return version
}

// randomVersion takes one piece from each list. The lists are short, so that versions often nearly match.
func randomVersion(random *rand.Rand, pieces [][]string) string {
	var version strings.Builder
	for _, choices := range pieces {
		version.WriteString(choices[random.IntN(len(choices))])
	}
	return version.String()
}

// On random versions, each platform's order is antisymmetric and transitive.
func TestOrdersObeyTheirLaws(t *testing.T) {
	for name, pieces := range map[string][][]string{
		"Junos":    {{"15.1", "21.4"}, {"R", "r", "B", "F", "X"}, {"3", "03", "10"}, {"", "-S0", "-S2", "-D2"}, {"", ".1", ".01", ".2"}, {"", "", "-EVO"}},
		"packages": {{"", "", "1:"}, {"8.4", "8.4.0", "8.04", "8.10"}, {"", "-dev", "~rc1", "-rc2", "_git", "+cl1", "a"}, {"", "-1", "-1~deb1", "-2"}},
		"EOS":      {{"4.28.3", "4.28.3.1"}, {"", "F", "M", "m"}, {"", "-1.4283M", "-2.4283M", "-2GB"}},
		"SONiC":    {{"", "SONiC."}, {"202205", "202305", "20230531", "HEAD"}, {"", ".1", ".2-21ea29a"}},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for n := range 2000 {
				if !testenv.Sampled(n) {
					continue
				}
				checkOrderLaws(t, randomVersion(random, pieces), randomVersion(random, pieces), randomVersion(random, pieces))
			}
		})
	}
}

func FuzzVersionOrders(f *testing.F) {
	for _, c := range ascendingVersions {
		f.Add(c.chain[0], c.chain[1], c.chain[len(c.chain)-1])
	}
	f.Fuzz(checkOrderLaws)
}

func TestPackagesAreOrderedAsDpkgOrdersThem(t *testing.T) {
	dpkg := testenv.Program(t, "dpkg", "dpkg")
	pieces := [][]string{
		{"", "", "", "1:"},
		{"8.4", "8.4", "8.4", "8.4.1", "8.10"},
		{"", "", "~rc1", "~rc10", "~beta2", "+dfsg", "a"},
		{"-1", "-1.1", "-1~deb12u1", "-1+b1", "-1ubuntu2", "-10"},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		a := randomVersion(random, pieces)
		b := randomVersion(random, pieces)
		err := exec.CommandContext(t.Context(), dpkg, "--compare-versions", a, "lt", b).Run()
		var exit *exec.ExitError
		if err != nil && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
			t.Fatal(err)
		}
		older := err == nil
		if isDowngrade("frr", b, a, Options{}) != older {
			t.Errorf("dpkg says that %s is older than %s: %t", a, b, older)
		}
	}
}

func TestTheImageThatNamesTheDeviceMostCloselyIsChosen(t *testing.T) {
	fabric := Fabric{Images: []Image{
		{Version: "21.4R3", URL: "any"},
		{Version: "21.4R3", URL: "family", Family: "QFX"},
		{Version: "21.4R3", URL: "model", Models: []string{"QFX5120"}},
	}}
	for _, c := range []struct {
		name, url string
		device    Device
	}{
		{"no image names it", "any", Device{Family: "mx"}},
		{"one names its family", "family", Device{Family: "qfx", Model: "qfx5200"}},
		{"one names its model", "model", Device{Family: "qfx", Model: "qfx5120"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			image, err := fabric.image(c.device, "21.4R3.15")
			if image.URL != c.url {
				t.Errorf("got %q, %v", image.URL, err)
			}
		})
	}
}

// A SONiC version is the same with any of its prefixes, and branches are ordered by their month.
func TestSONiCsSpellingsAndDates(t *testing.T) {
	if CompareVersions("SONiC.202305.1-abc", "SONiC-OS-202305.1-abc") != 0 || CompareVersions("202305.1-abc", "sonic.202305.1-abc") != 0 {
		t.Error("two spellings of one build differ")
	}
	fabric := Fabric{
		Devices: []Device{{Name: "leaf1", Tier: Leaf, Platform: "sonic", Version: "SONiC.20230531.1"}},
		Images:  []Image{{Version: "202311.1"}},
	}
	plan, err := NewPlan(fabric, Request{To: "202311.1"}, Options{})
	if err != nil || len(plan.Incompatible) > 0 {
		t.Errorf("November was taken to be before May: %+v, %v", plan.Incompatible, err)
	}
}
