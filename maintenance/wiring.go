package maintenance

import (
	"maps"
	"slices"
	"strings"
)

// A wiring is what the fabric says of one device's links.
type wiring struct {
	// named gives the device at the far end of each port that a link names.
	named map[string]string
	// far gives the device at the far end of every link.
	far []string
}

func (t *topology) wiringOf(d Device) wiring {
	w := wiring{named: maps.Collect(t.ports(d))}
	for _, i := range t.links[t.ids[d.Name]] {
		_, far := t.Links[i].from(d.Name)
		w.far = append(w.far, far.Device)
	}
	return w
}

func (w wiring) allNamed() bool { return len(w.named) == len(w.far) }

// linkOn finds the link that an interface is on. neighbour is "" if no link names it.
func (w wiring) linkOn(name string) (port, neighbour string) {
	if w.named[name] == "" {
		name = withoutUnit(name)
	}
	return name, w.named[name]
}

func (w wiring) linksTo(devices map[string]bool) int {
	count := 0
	for _, name := range w.far {
		if devices[name] {
			count++
		}
	}
	return count
}

// liveLinks counts a device's links to those that are not listed as down.
func (t *topology) liveLinks(d Device) int {
	live := 0
	for _, name := range t.wiringOf(d).far {
		if t.Devices[t.ids[name]].State != Down {
			live++
		}
	}
	return live
}

// neighboursInOtherTiers gives the sorted names of those that are not listed as down.
func (t *topology) neighboursInOtherTiers(d Device) []string {
	names := slices.DeleteFunc(t.wiringOf(d).far, func(name string) bool {
		far := t.Devices[t.ids[name]]
		return far.Tier == d.Tier || far.State == Down
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// mostNeighbours bounds how many switches the device routes with directly, with sessions up or
// down. The protocols that share a port count once.
func (s *Snapshot) mostNeighbours() int {
	type use struct{ port, protocol string }
	count := map[use]int{}
	for _, a := range s.Adjacencies {
		count[use{a.Port, a.Protocol}]++
	}
	for _, peer := range s.Peers {
		// Without an IGP, a peer that names no port may be on a link all the same.
		if len(s.Adjacencies) == 0 || !s.isRemote(peer) {
			count[use{portOf(peer), "bgp"}]++
		}
	}
	onPort := map[string]int{}
	for key, sessions := range count {
		onPort[key.port] = max(onPort[key.port], sessions)
	}
	most := 0
	for _, sessions := range onPort {
		most += sessions
	}
	return most
}

// A contact is a BGP session or an adjacency that is up, with a neighbour on a port.
type contact struct {
	port string
	// host is the neighbour's name, where it is known to be directly connected.
	host string
}

func (s *Snapshot) contacts() []contact {
	var contacts []contact
	for _, peer := range s.Peers {
		switch {
		case !peer.Established:
		case peer.Port == "":
			contacts = append(contacts, contact{port: peer.Address})
		default:
			contacts = append(contacts, contact{port: peer.Port, host: peer.Host})
		}
	}
	for _, a := range s.Adjacencies {
		if a.Up {
			contacts = append(contacts, contact{port: a.Port, host: a.Neighbor})
		}
	}
	return contacts
}

// findFabricPorts gives the device's ports that lead to the fabric, by the links' names
// for them or else by the names that neighbours announce. allFound is set if every link to a
// neighbour that is not listed as down has a session or an adjacency that is up.
func (t *topology) findFabricPorts(d Device, now *Snapshot) (fabricPorts map[string]bool, allFound bool) {
	fabricPorts = map[string]bool{}
	for port := range t.ports(d) {
		fabricPorts[port] = true
	}
	contacts := now.contacts()
	allFound = true
	for _, i := range t.links[t.ids[d.Name]] {
		own, far := t.Links[i].from(d.Name)
		found := slices.IndexFunc(contacts, func(c contact) bool {
			if own.Port != "" {
				return c.port == own.Port || withoutUnit(c.port) == own.Port
			}
			return !fabricPorts[c.port] && shortHost(c.host) == shortHost(far.Device)
		})
		if found >= 0 {
			fabricPorts[contacts[found].port] = true
		} else if t.Devices[t.ids[far.Device]].State != Down {
			allFound = false
		}
	}
	return fabricPorts, allFound
}

// shortHost gives a host name without its domain, in lower case.
func shortHost(name string) string {
	name, _, _ = strings.Cut(name, ".")
	return strings.ToLower(name)
}

// hostNames gives the device that goes by each short host name, or "" where two do.
func hostNames(t *topology) map[string]string {
	names := make(map[string]string, len(t.Devices))
	for _, d := range t.Devices {
		host := shortHost(d.Name)
		if _, taken := names[host]; taken {
			names[host] = ""
		} else {
			names[host] = d.Name
		}
	}
	return names
}

// deviceAnnouncing gives the device of the fabric that a peer's host name stands for, or "".
func (m *Machine) deviceAnnouncing(host string) string {
	if _, listed := m.t.ids[host]; listed {
		return host
	}
	return m.hosts[shortHost(host)]
}
