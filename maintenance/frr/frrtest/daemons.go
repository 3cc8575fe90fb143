//go:build linux

package frrtest

import (
	"regexp"
	"slices"
	"strings"
)

// daemonStatements has the statements that call for each daemon. vtysh drops those of a
// daemon that is not running, without a word.
var daemonStatements = []struct {
	daemon    string
	statement *regexp.Regexp
}{
	// bfdd comes first, so that the others find it when they start.
	{"bfdd", statement(`bfd|(neighbor \S+|ip ospf|ipv6 ospf6|isis|ip pim) bfd`)},
	{"bgpd", statement(`router bgp`)},
	{"ospfd", statement(`router ospf|ip ospf`)},
	{"ospf6d", statement(`router ospf6|ipv6 ospf6`)},
	{"isisd", statement(`router isis`)},
	{"fabricd", statement(`router openfabric`)},
	{"ripd", statement(`router rip`)},
	{"ripngd", statement(`router ripng`)},
	{"eigrpd", statement(`router eigrp`)},
	{"babeld", statement(`router babel`)},
	{"staticd", statement(`(ip|ipv6) route`)},
	{"pimd", statement(`ip (pim|igmp|msdp)`)},
	{"ldpd", statement(`mpls ldp`)},
	{"pbrd", statement(`pbr-map`)},
	{"vrrpd", statement(`vrrp`)},
}

// statement matches a line that starts with the words.
func statement(words string) *regexp.Regexp {
	words = strings.ReplaceAll(words, " ", `[ \t]+`)
	return regexp.MustCompile(`(?m)^[ \t]*(` + words + `)(\s|$)`)
}

// daemonsFor returns the daemons that a configuration calls for, and the extra ones, each once.
func daemonsFor(config string, extra []string) []string {
	daemons := []string{"zebra"}
	for _, d := range daemonStatements {
		if d.statement.MatchString(config) {
			daemons = append(daemons, d.daemon)
		}
	}
	for _, daemon := range extra {
		if !slices.Contains(daemons, daemon) {
			daemons = append(daemons, daemon)
		}
	}
	return daemons
}
