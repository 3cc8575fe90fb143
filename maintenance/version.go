package maintenance

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// A dash counts only between numbers, where it starts a package's revision.
	versionPart = regexp.MustCompile(`-?[0-9]+|[a-z]+-?`)
	// Junos reports 21.4R3-S9 with its build number, as 21.4R3-S9.4 or 21.4R3-S9.4-EVO.
	withBuild   = regexp.MustCompile(`^(.*[0-9]-?[rsd][0-9]+)\.[0-9]+(-[a-z]+)?$`)
	preReleases = []string{"dev", "alpha", "beta", "pre", "rc"}
)

// CompareVersions orders versions by their parts, so that 21.4R3-S9 comes before
// 21.4R3-S10, and 2.0-rc1 before 2.0. It returns -1, 0 or 1. A Junos release
// written without its build number equals each of its builds.
func CompareVersions(a, b string) int {
	if a == b {
		return 0
	}
	normal := func(v string) string { return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(v)), "v") }
	a, b = normal(a), normal(b)
	if withBuild.ReplaceAllString(a, "$1$2") == b || withBuild.ReplaceAllString(b, "$1$2") == a {
		return 0
	}
	// The empty part marks the end, which comes after a pre-release and before all else.
	return slices.CompareFunc(append(versionPart.FindAllString(a, -1), ""), append(versionPart.FindAllString(b, -1), ""), compareParts)
}

func compareParts(a, b string) int {
	a, b = strings.TrimSuffix(a, "-"), strings.TrimSuffix(b, "-")
	const revision, number, word = 1, 2, 3
	rank := func(part string) int {
		switch i := slices.Index(preReleases, part); {
		case i >= 0:
			return i - len(preReleases)
		case part == "":
			return 0
		case part[0] == '-':
			return revision
		case part[0] <= '9':
			return number
		}
		return word
	}
	if order := cmp.Compare(rank(a), rank(b)); order != 0 || rank(a) != revision && rank(a) != number {
		return cmp.Or(order, strings.Compare(a, b))
	}
	a, b = strings.TrimLeft(a, "-0"), strings.TrimLeft(b, "-0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func sameVersion(a, b string) bool { return a != "" && b != "" && CompareVersions(a, b) == 0 }
