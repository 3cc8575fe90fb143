//go:build linux

package frrtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// A Node is your own configuration of a switch or host.
//
// A port between switches has the name that the fabric's link gives it. A port between
// a host and a switch is named after the node at its far end, unless Ports says otherwise.
type Node struct {
	// Config is the whole frr.conf. The node runs the daemons that it calls for. A host
	// with none runs no FRR.
	Config string
	// Setup is a shell script that makes what FRR does not, such as addresses, bridges and
	// VXLAN devices. It runs once, as root, before FRR starts; what it makes outlasts a
	// reboot. The ports are up, and IPv4 and IPv6 are forwarded.
	Setup string
	// Ports names the ports between a host and its switches, by the node at the far end.
	Ports map[string]string
	// Addresses are those of a host that traffic runs between. Each sends to the next host's
	// address in the same position, so all hosts need as many, of the same families.
	Addresses []netip.Addr
	// Ready, if set, is a shell script that fails until the node has converged. In any case
	// the lab waits until packets get through and the routes have stopped changing.
	Ready string
}

// FRR leaves the addresses that it has configured in the kernel. Without this, one that
// was never saved would outlast a reboot.
const (
	listAddressesScript  = `ip -o address show scope global | awk '{ print $4, "dev", $2 }'`
	noteAddressesScript  = listAddressesScript + " >/run/node/addresses"
	flushAddressesScript = listAddressesScript + ` | grep -vxFf /run/node/addresses | while read -r address; do ip address delete $address || true; done`
)

func ownBlueprint(nodes map[string]Node) blueprint {
	return blueprint{
		name: "your own configurations",
		ipv6: true,
		adjust: func(places []*place) {
			for _, p := range places {
				nameHostPorts(p, nodes)
			}
		},
		kernel: func(p *place) string {
			return "(\n:\n" + plainText(nodes[p.name].Setup) + "\n)\n" + noteAddressesScript
		},
		config:    func(p *place) string { return plainText(nodes[p.name].Config) + "\n" },
		traffic:   func(host *place) []netip.Addr { return nodes[host.name].Addresses },
		converged: func(p *place, _ []*place) string { return plainText(nodes[p.name].Ready) },
		powerOff:  func(*place) string { return flushAddressesScript },
	}
}

// plainText takes out the byte order mark and carriage returns that an editor may have saved.
func plainText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func nameHostPorts(p *place, nodes map[string]Node) {
	for i, port := range p.ports {
		if p.host || port.far.host {
			p.ports[i].name = cmp.Or(nodes[p.name].Ports[port.far.name], port.far.name)
			p.ports[i].farPort = cmp.Or(nodes[port.far.name].Ports[p.name], p.name)
		}
	}
}

func checkNodes(nodes map[string]Node, places []*place) error {
	if err := checkNames("Options.Nodes", slices.Sorted(maps.Keys(nodes)), places); err != nil {
		return err
	}
	var firstHost *place
	for _, p := range places {
		node, found := nodes[p.name]
		if !found {
			return fmt.Errorf("Options.Nodes lacks %s", p.name)
		}
		if err := node.check(p); err != nil {
			return fmt.Errorf("Options.Nodes: %s: %w", p.name, err)
		}
		if !p.host {
			continue
		}
		firstHost = cmp.Or(firstHost, p)
		sameFamily := func(a, b netip.Addr) bool { return a.BitLen() == b.BitLen() }
		if !slices.EqualFunc(node.Addresses, nodes[firstHost.name].Addresses, sameFamily) {
			return fmt.Errorf("Options.Nodes: %s and %s need as many Addresses, of the same families in the same order", firstHost.name, p.name)
		}
	}
	return nil
}

func (n Node) check(p *place) error {
	switch {
	case !p.host && strings.TrimSpace(n.Config) == "":
		return errors.New("a switch needs a Config")
	case !p.host && len(n.Addresses) > 0:
		return errors.New("only a host has Addresses")
	case p.host && (len(n.Addresses) == 0 || slices.Contains(n.Addresses, netip.Addr{})):
		return errors.New("a host needs valid Addresses, for the traffic")
	}

	for _, far := range slices.Sorted(maps.Keys(n.Ports)) {
		leadsThere := func(to port) bool { return to.far.name == far && (p.host || to.far.host) }
		if !slices.ContainsFunc(p.ports, leadsThere) {
			return fmt.Errorf("its Ports name %q, but no segment joins the two", far)
		}
	}
	used := map[string]bool{}
	for _, port := range p.ports {
		if !portName.MatchString(port.name) || used[port.name] {
			return fmt.Errorf("its port to %s cannot be named %q; give it a Linux interface name of its own in Ports", port.far.name, port.name)
		}
		used[port.name] = true
	}
	return nil
}
