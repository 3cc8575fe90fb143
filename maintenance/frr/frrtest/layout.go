//go:build linux

package frrtest

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/daytwo/daytwo/maintenance"
)

const maxNodes = 100

var errTooLarge = fmt.Errorf("the lab holds at most %d switches and segments together", maxNodes)

// A place is a switch or host as planned.
type place struct {
	name, version string
	index, asn    int
	host          bool
	tier          maintenance.Tier // of a switch
	ports         []port
}

type port struct {
	name, farPort string
	far           *place
	own, peer     netip.Addr
	speed         int64
}

func (p *place) loopback() netip.Addr {
	return netip.AddrFrom4([4]byte{10, 255, 0, byte(p.index + 1)})
}

func (p *place) loopback6() netip.Addr {
	return netip.AddrFrom16([16]byte{0: 0xfd, 15: byte(p.index + 1)})
}

// overlayAddress is a host's address inside the overlay.
func (p *place) overlayAddress() netip.Addr {
	return netip.AddrFrom4([4]byte{10, 254, 0, byte(p.index + 1)})
}

func (p *place) isLeaf() bool {
	return !p.host && p.tier == maintenance.Leaf
}

// fabricPorts are those that lead to a switch.
func (p *place) fabricPorts() []port {
	return slices.DeleteFunc(slices.Clone(p.ports), func(to port) bool { return to.far.host })
}

// hostPorts are those that lead to a host.
func (p *place) hostPorts() []port {
	return slices.DeleteFunc(slices.Clone(p.ports), func(to port) bool { return !to.far.host })
}

// splitSegments gives each switch of a segment one of its own, such as rack1-leaf2.
func splitSegments(segments []maintenance.Segment) []maintenance.Segment {
	var split []maintenance.Segment
	for _, s := range segments {
		if len(s.Devices) == 1 {
			split = append(split, s)
			continue
		}
		for _, device := range s.Devices {
			split = append(split, maintenance.Segment{Name: s.Name + "-" + device, Devices: []string{device}})
		}
	}
	return split
}

var (
	nodeName = regexp.MustCompile(`^[A-Za-z][\w-]{0,40}$`)
	portName = regexp.MustCompile(`^[A-Za-z][\w-]{0,14}$`)
)

// layOut gives each switch an AS, each segment a host, and each cable a /31.
func layOut(f maintenance.Fabric) ([]*place, error) {
	if len(f.Devices)+len(f.Segments) > maxNodes {
		return nil, fmt.Errorf("%w, got %d in Fabric.Devices and %d in Fabric.Segments", errTooLarge, len(f.Devices), len(f.Segments))
	}

	var places []*place
	for _, d := range f.Devices {
		places = append(places, &place{name: d.Name, tier: d.Tier, version: cmp.Or(d.Version, "1.0")})
	}
	links := slices.Clone(f.Links)
	for _, s := range f.Segments {
		places = append(places, &place{name: s.Name, version: "1.0", host: true})
		for _, leaf := range s.Devices {
			links = append(links, maintenance.Link{A: maintenance.Endpoint{Device: s.Name}, B: maintenance.Endpoint{Device: leaf}})
		}
	}

	byName := map[string]*place{}
	for i, p := range places {
		if !nodeName.MatchString(p.name) || byName[p.name] != nil {
			return nil, fmt.Errorf("%q cannot name a node of the lab: use letters, digits and dashes, and no name twice", p.name)
		}
		p.index = i
		p.asn = 65001 + i
		byName[p.name] = p
	}
	if err := connect(byName, links); err != nil {
		return nil, err
	}
	shareASNs(f, places)
	return places, nil
}

// connect gives both ends of each link a port.
func connect(places map[string]*place, links []maintenance.Link) error {
	for i, link := range links {
		a := places[link.A.Device]
		b := places[link.B.Device]
		aPort := cmp.Or(link.A.Port, fmt.Sprint("link", i))
		bPort := cmp.Or(link.B.Port, fmt.Sprint("link", i))
		if !portName.MatchString(aPort) || !portName.MatchString(bPort) {
			return fmt.Errorf("the ports of %s and %s are not both Linux interface names", link.A, link.B)
		}
		low := netip.AddrFrom4([4]byte{10, 0, byte(i / 128), byte(i % 128 * 2)})
		a.ports = append(a.ports, port{name: aPort, farPort: bPort, far: b, own: low, peer: low.Next(), speed: link.Speed})
		b.ports = append(b.ports, port{name: bPort, farPort: aPort, far: a, own: low.Next(), peer: low, speed: link.Speed})
	}
	return nil
}

// shareASNs gives the spines of a pod one AS, and the superspines another, so that no
// path goes down and up again. A pod is known by its first leaf.
func shareASNs(f maintenance.Fabric, places []*place) {
	for i, d := range f.Devices {
		switch d.Tier {
		case maintenance.Superspine:
			places[i].asn = 64600
		case maintenance.Spine:
			var leaves []int
			for _, p := range places[i].ports {
				if !p.far.host && f.Devices[p.far.index].Tier == maintenance.Leaf {
					leaves = append(leaves, p.far.index)
				}
			}
			places[i].asn = 64700 + i
			if len(leaves) > 0 {
				places[i].asn = 64700 + slices.Min(leaves)
			}
		}
	}
}
