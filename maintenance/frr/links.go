package frr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/maintenance"
)

const linksScript = "ip -d -s -s -j address show"

// A link is an interface of the kernel's, as linksScript prints it.
type link struct {
	Name   string   `json:"ifname"`
	Type   string   `json:"link_type"`
	MTU    int      `json:"mtu"`
	Flags  []string `json:"flags"`
	Master string   `json:"master"`
	Info   struct {
		Kind       string `json:"info_kind"`
		MasterKind string `json:"info_slave_kind"`
		Member     struct {
			// LACPState is set only on a member of a bond that runs LACP.
			LACPState *int `json:"ad_actor_oper_port_state"`
		} `json:"info_slave_data"`
	} `json:"linkinfo"`
	Addresses []struct {
		Local  string `json:"local"`
		Peer   string `json:"address"` // of a point-to-point address
		Length int    `json:"prefixlen"`
	} `json:"addr_info"`
	Stats struct{ RX, TX linkStats } `json:"stats64"`

	// management is set by markManagement.
	management bool
}

type linkStats struct {
	Errors, Dropped int64
	Missed          int64 `json:"missed_errors"`
	CarrierChanges  int64 `json:"carrier_changes"`
}

type links []link

func parseLinks(c command) (links, error) {
	if err := c.err(); err != nil {
		return nil, fmt.Errorf("ip: %w", err)
	}
	var all links
	if err := json.Unmarshal([]byte(c.output), &all); err != nil {
		return nil, fmt.Errorf("ip answered %q", excerpt(c.output))
	}
	return all, nil
}

// markManagement marks the management interfaces. One that a learnt route goes through carries
// users' traffic, whatever its name.
func (all links) markManagement(d maintenance.Device, routed []string) {
	names := strings.Fields(cmp.Or(d.Settings[setManagement], "eth0 mgmt0"))
	for i, l := range all {
		named := slices.Contains(names, l.Name) || slices.Contains(names, l.Master) || l.Name == "mgmt" || l.Master == "mgmt"
		all[i].management = named && !slices.Contains(routed, l.Name)
	}
}

func (l link) isUp() bool {
	return slices.Contains(l.Flags, "LOWER_UP")
}

// isPort reports whether the link is one of Snapshot.Ports.
func (l link) isPort() bool {
	physical := l.Type == "ether" && slices.Contains([]string{"", "veth", "tun", "dsa"}, l.Info.Kind)
	return physical && !l.management
}

func (l link) isBond() bool {
	return l.Info.Kind == "bond" || l.Info.Kind == "team"
}

func (l link) isBridged() bool {
	return l.Info.MasterKind == "bridge"
}

func (l link) vrf() string {
	if l.Info.MasterKind == "vrf" {
		return l.Master
	}
	return "default"
}

// subnets returns what the link is directly connected to.
func (l link) subnets() []netip.Prefix {
	var subnets []netip.Prefix
	for _, a := range l.Addresses {
		if address, err := netip.ParseAddr(cmp.Or(a.Peer, a.Local)); err == nil {
			subnets = append(subnets, netip.PrefixFrom(address, a.Length))
		}
	}
	return subnets
}

// connectedTo returns the link with the smallest subnet that holds the address, or "".
func (all links) connectedTo(address netip.Addr, vrf string) string {
	name := ""
	longest := -1
	for _, l := range all {
		if l.Type == "loopback" || l.Info.Kind == "dummy" || l.vrf() != vrf {
			continue
		}
		for _, subnet := range l.subnets() {
			if subnet.Contains(address) && subnet.Bits() > longest {
				name = l.Name
				longest = subnet.Bits()
			}
		}
	}
	return name
}

// ports returns the ports without their packet counts. It leaves the kernel's "rx dropped"
// out of the drops, since that counts every frame that nothing listens for, such as LLDP.
func (all links) ports() []maintenance.Port {
	var ports []maintenance.Port
	for _, l := range all {
		if !l.isPort() {
			continue
		}
		rx := l.Stats.RX
		tx := l.Stats.TX
		port := maintenance.Port{
			Name:   l.Name,
			Up:     l.isUp(),
			Flaps:  tx.CarrierChanges,
			Errors: rx.Errors + tx.Errors,
		}
		if port.Up { // A port with no carrier drops the switch's own calls to its neighbour.
			port.Drops = rx.Missed + tx.Dropped
		}
		ports = append(ports, port)
	}
	return ports
}

func (all links) lags() []maintenance.LAG {
	const collectingAndDistributing = 0x30
	var lags []maintenance.LAG
	for _, bond := range all {
		if !bond.isBond() || bond.management {
			continue
		}
		lag := maintenance.LAG{Name: bond.Name}
		for _, member := range all {
			state := member.Info.Member.LACPState
			if member.Master != bond.Name || state == nil {
				continue
			}
			lag.Members++
			if member.isUp() && *state&collectingAndDistributing == collectingAndDistributing {
				lag.Active++
			}
		}
		if lag.Members > 0 {
			lags = append(lags, lag)
		}
	}
	return lags
}

// singleHomed names the bridged interfaces that are up and in no Ethernet segment.
func (all links) singleHomed(segments []maintenance.Attachment) []string {
	var names []string
	for _, l := range all {
		facesHosts := l.isPort() || !l.management && (l.isBond() || l.Info.Kind == "vlan")
		inSegment := slices.ContainsFunc(segments, func(a maintenance.Attachment) bool { return a.Port == l.Name })
		if facesHosts && l.isBridged() && l.isUp() && !inSegment {
			names = append(names, l.Name)
		}
	}
	return names
}
