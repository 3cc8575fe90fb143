package frr

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/maintenance"
)

const (
	linksScript   = "ip -d -s -s -j link show"
	bootScript    = "cat /proc/sys/kernel/random/boot_id"
	versionScript = `v=$(vtysh -c 'show version') && set -- $v && echo "$2"`
	coresScript   = `for f in /var/crash/* /var/core/* /var/support/core/* /var/lib/systemd/coredump/* /var/tmp/frr/*/crashlog; do [ ! -s "$f" ] || echo "$f"; done`
	// routesScript prints the number of BGP routes in the kernel, and the ports that they use.
	routesScript = `r=$(ip -o -4 route show table all proto bgp && ip -o -6 route show table all proto bgp) &&
printf '%s\n' "$r" | awk 'NF {n++; for (i = 1; i < NF; i++) if ($i == "dev") used[$(i+1)]} END {print n+0; for (p in used) print p}'`
)

type link struct {
	Name     string   `json:"ifname"`
	Type     string   `json:"link_type"`
	Flags    []string `json:"flags"`
	Master   string   `json:"master"`
	LinkInfo struct {
		Kind       string `json:"info_kind"`
		MasterKind string `json:"info_slave_kind"`
	} `json:"linkinfo"`
	Stats struct{ RX, TX counters } `json:"stats64"`
}

type counters struct {
	Packets, Errors, Dropped int64
	CarrierChanges           int64 `json:"carrier_changes"`
}

func (l link) isBridgedBond() bool {
	return (l.LinkInfo.Kind == "bond" || l.LinkInfo.Kind == "team") && l.LinkInfo.MasterKind == "bridge"
}

func parseLinks(text string) (links []link, err error) {
	if json.Unmarshal([]byte(text), &links) != nil {
		err = fmt.Errorf("ip answered %.200q", text)
	}
	return links, err
}

// Observe implements [maintenance.Driver].
func (d *Driver) Observe(ctx context.Context, device maintenance.Device) (now maintenance.Snapshot, err error) {
	err = d.on(ctx, device, func(s session) error {
		// The counters have a round trip of their own, so that their time is known.
		counted, err := s.run("", linksScript)
		if err != nil {
			return err
		}
		at := time.Now()
		replies, err := s.run(workDir(device), append(routerScripts(device),
			cmp.Or(device.Settings[setVersion], versionScript), bootScript, routesScript, coresScript, installScript)...)
		if err == nil {
			now = snapshot(device, counted[0], replies)
			now.Time = at
		}
		return err
	})
	return now, err
}

func snapshot(device maintenance.Device, counted reply, replies []reply) maintenance.Snapshot {
	now := maintenance.Snapshot{Unread: map[maintenance.Fact]string{}}
	read := func(r reply, facts ...maintenance.Fact) string {
		if r.exit == 0 {
			return r.text
		}
		for _, fact := range facts {
			now.Unread[fact] = r.complaint()
		}
		return ""
	}
	if r, err := parseRouter(replies[0], replies[1]); err != nil {
		now.Starting, now.Unread[maintenance.FactDrain], now.Unread[maintenance.FactPeers] = err.Error(), err.Error(), err.Error()
	} else {
		now.Drain, now.Peers = r.drainState(), r.peers()
	}
	now.Version, now.Boot = read(replies[2], maintenance.FactVersion), read(replies[3], maintenance.FactBoot)
	count, routed, _ := strings.Cut(read(replies[4], maintenance.FactRoutes), "\n")
	var err error
	if now.Routes, err = strconv.Atoi(count); err != nil {
		now.Unread[maintenance.FactRoutes] = replies[4].complaint()
	}
	if cores := read(replies[5], maintenance.FactCores); cores != "" {
		now.Cores = strings.Split(cores, "\n")
	}
	switch state, version, _ := strings.Cut(read(replies[6], maintenance.FactInstall), " "); state {
	case "lost":
		now.Unread[maintenance.FactInstall] = "the command for " + version + " was killed before it ended"
	case "running":
		now.Install = maintenance.InstallRunning
	case "pending":
		now.Install, now.NextVersion = maintenance.InstallPending, version
	}

	links, err := parseLinks(counted.text)
	if err != nil {
		now.Unread[maintenance.FactPorts], now.Unread[maintenance.FactSingleHomed] = err.Error(), err.Error()
	}
	management := strings.Fields(cmp.Or(device.Settings[setManagement], "eth0 mgmt0"))
	for _, l := range links {
		physical := l.Type == "ether" && slices.Contains([]string{"", "veth", "tun", "dsa"}, l.LinkInfo.Kind)
		if !physical || (slices.Contains(management, l.Name) || l.Master == "mgmt") && !slices.Contains(strings.Fields(routed), l.Name) {
			continue
		}
		rx, tx, up := l.Stats.RX, l.Stats.TX, slices.Contains(l.Flags, "LOWER_UP")
		now.Ports = append(now.Ports, maintenance.Port{
			Name: l.Name, Up: up, InPackets: rx.Packets, OutPackets: tx.Packets,
			Flaps: tx.CarrierChanges, Errors: rx.Errors + tx.Errors, Drops: rx.Dropped + tx.Dropped,
		})
		if up && l.LinkInfo.MasterKind == "bridge" {
			now.SingleHomed = append(now.SingleHomed, l.Name)
		}
	}
	return now
}

func (r router) peers() (peers []maintenance.Peer) {
	for _, n := range r.neighbors {
		p := maintenance.Peer{Address: n.name, Established: n.State == "Established", Flaps: n.Dropped}
		if n.vrf != "default" {
			p.Address += " in " + n.vrf
		}
		for _, f := range n.Families {
			p.Prefixes += f.Accepted
		}
		if !n.Shutdown {
			peers = append(peers, p)
		}
	}
	return peers
}
