package maintenance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A hearing is what one device hears on its ports.
type hearing struct {
	Device    string     `json:"device"`
	Neighbors []Neighbor `json:"neighbors,omitempty"`
	// Up tells for each of its ports whether it is up.
	Up map[string]bool `json:"up,omitempty"`
}

// A cableMatch holds one device's hearing against its links. Links are known by their indexes.
type cableMatch struct {
	t *topology
	hearing
	// find gives the devices that an announced name may stand for.
	find func(name string) []string
	// isNamed reports whether all the names that a device announces are known.
	isNamed func(device string) bool

	onPort map[string][]Neighbor
	// switches lists the devices of the fabric that may be heard on each port, sorted.
	switches map[string][]string
	// taken holds the ports that a link accounts for.
	taken map[string]bool

	confirmed map[int]bool
	// contradicted says what was heard instead of each link.
	contradicted map[int]string
	// absent holds the links for which the device has no port left. The far end may yet confirm them.
	absent map[int]string
	// dark holds those for which it has none that is up. They are absent too if a cable has replaced them.
	dark map[int]bool
	// replaced gives, for a link that is not heard, an unlisted cable that may have taken its place.
	replaced map[int]Link
	// unlisted are the cables to other switches that no link accounts for.
	unlisted []Link
}

func (t *topology) matchCables(h hearing, find func(string) []string, isNamed func(string) bool) *cableMatch {
	h.Neighbors = withoutVague(h.Neighbors, find)
	h.Neighbors = withoutReplaced(h.Neighbors, func(n Neighbor) bool { return len(find(n.Name)) > 0 })
	c := &cableMatch{t: t, hearing: h, find: find, isNamed: isNamed}
	for _, n := range h.Neighbors {
		put(&c.onPort, n.Port, append(c.onPort[n.Port], n))
	}
	for port, neighbors := range c.onPort {
		put(&c.switches, port, switchesAmong(neighbors, find))
	}
	var portless []int
	for _, i := range t.links[t.ids[h.Device]] {
		own, _ := t.Links[i].from(h.Device)
		// A name that the device does not know, such as a LAG's, says nothing of where the cable is.
		if _, exists := h.Up[own.Port]; exists {
			put(&c.taken, own.Port, true)
			c.matchPort(i)
		} else {
			portless = append(portless, i)
		}
	}
	for _, i := range portless {
		c.matchAnyPort(i)
	}
	for _, i := range portless {
		c.takeMembers(i)
	}
	for _, port := range slices.Sorted(maps.Keys(c.onPort)) {
		if far := c.switchOn(port); far != "" && !c.taken[port] {
			c.unlisted = append(c.unlisted, Link{A: Endpoint{Device: h.Device, Port: port}, B: Endpoint{Device: far}})
		}
	}
	for _, i := range portless {
		if !c.confirmed[i] {
			c.findAbsence(i)
		}
	}
	return c
}

// withoutVague leaves out a name that several switches share, where the port also hears one
// of them by a name of its own. LLDP and BGP may give one switch's name differently.
func withoutVague(neighbors []Neighbor, find func(string) []string) []Neighbor {
	known := map[Endpoint]bool{}
	for _, n := range neighbors {
		if devices := find(n.Name); len(devices) == 1 {
			known[Endpoint{Device: devices[0], Port: n.Port}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(neighbors), func(n Neighbor) bool {
		devices := find(n.Name)
		isKnown := func(device string) bool { return known[Endpoint{Device: device, Port: n.Port}] }
		return len(devices) > 1 && slices.ContainsFunc(devices, isKnown)
	})
}

// switchesAmong lists the devices of the fabric that the neighbours may be.
func switchesAmong(neighbors []Neighbor, find func(string) []string) []string {
	var devices []string
	for _, n := range neighbors {
		devices = append(devices, find(n.Name)...)
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}

// switchOn is "" unless just one is heard. Of two, either may be a stale entry.
func (c *cableMatch) switchOn(port string) string {
	if devices := c.switches[port]; len(devices) == 1 {
		return devices[0]
	}
	return ""
}

// matchPort judges a link that names a port of the device.
func (c *cableMatch) matchPort(link int) {
	own, far := c.t.Links[link].from(c.Device)
	if port := c.otherPortThatHears(far, own.Port); port != "" {
		put(&c.contradicted, link, fmt.Sprintf("%s leads to %s:%s", far, c.Device, port))
		return
	}
	switches := c.switches[own.Port]
	hasName := func(n Neighbor) bool { return n.Name != "" }
	stranger := slices.IndexFunc(c.onPort[own.Port], hasName)
	isFarEnd := func(n Neighbor) bool { return n.announcesPort(far.Port) }
	rival := c.rivalPort(own.Port, far)
	switch {
	case rival != "" && !slices.ContainsFunc(c.onPort[own.Port], isFarEnd):
		put(&c.contradicted, link, fmt.Sprintf("%s leads to %s:%s", own, far.Device, rival))
	case slices.Contains(switches, far.Device):
		put(&c.confirmed, link, len(switches) == 1 && rival == "" && c.switchIsNewest(own.Port))
	case len(switches) > 0:
		put(&c.contradicted, link, fmt.Sprintf("%s leads to %s", own, strings.Join(switches, " or ")))
	case stranger >= 0 && c.isNamed(far.Device):
		put(&c.contradicted, link, fmt.Sprintf("%s leads to %s", own, c.onPort[own.Port][stranger].label()))
	}
}

// switchIsNewest is false if a stranger came to the port after the switch, and may have taken its place.
func (c *cableMatch) switchIsNewest(port string) bool {
	newest := slices.MinFunc(c.onPort[port], func(a, b Neighbor) int { return cmp.Compare(a.Age, b.Age) })
	return slices.ContainsFunc(c.onPort[port], func(n Neighbor) bool { return n.Age == newest.Age && len(c.find(n.Name)) > 0 })
}

// rivalPort gives a port of the far device that is heard on the port, and that the fabric puts
// in another link. Any other text may be a description, or another spelling of the right port.
func (c *cableMatch) rivalPort(port string, far Endpoint) string {
	for _, n := range c.onPort[port] {
		if n.FarPort == "" || n.announcesPort(far.Port) || !slices.Equal(c.find(n.Name), []string{far.Device}) {
			continue
		}
		for other, device := range c.t.ports(c.t.Devices[c.t.ids[far.Device]]) {
			// A link with no far port may be any of several parallel cables.
			if n.announcesPort(other) && (far.Port != "" || device != c.Device) {
				return other
			}
		}
	}
	return ""
}

// otherPortThatHears gives the port on which a link's far end is heard, unless it is heard on the right one.
func (c *cableMatch) otherPortThatHears(far Endpoint, right string) string {
	other := ""
	for _, n := range c.Neighbors {
		if !n.announcesPort(far.Port) || !slices.Equal(c.find(n.Name), []string{far.Device}) {
			continue
		}
		if n.Port == right {
			return ""
		}
		other = n.Port
	}
	return other
}

// matchAnyPort gives a link the first free port that leads to its far end, so that each
// of several parallel links needs a cable of its own.
func (c *cableMatch) matchAnyPort(link int) {
	_, far := c.t.Links[link].from(c.Device)
	for _, n := range c.Neighbors {
		if !c.taken[n.Port] && c.switchOn(n.Port) == far.Device {
			put(&c.taken, n.Port, true)
			put(&c.confirmed, link, true)
			return
		}
	}
}

// takeMembers gives a link that names a LAG all the cables to its far end that are left.
func (c *cableMatch) takeMembers(link int) {
	own, far := c.t.Links[link].from(c.Device)
	if own.Port == "" {
		return
	}
	for port := range c.onPort {
		if c.switchOn(port) == far.Device {
			put(&c.taken, port, true)
		}
	}
}

// findAbsence judges a link that has no port, and whose far end is not heard. It may be on any silent port.
func (c *cableMatch) findAbsence(link int) {
	_, far := c.t.Links[link].from(c.Device)
	tier := c.t.Devices[c.t.ids[far.Device]].Tier
	if i := slices.IndexFunc(c.unlisted, func(l Link) bool { return c.t.Devices[c.t.ids[l.B.Device]].Tier == tier }); i >= 0 {
		put(&c.replaced, link, c.unlisted[i])
	}
	dark := false
	for port, up := range c.Up {
		if c.taken[port] || c.leadsElsewhere(port, far.Device) {
			continue
		}
		if up {
			return
		}
		dark = true
	}
	if _, replaced := c.replaced[link]; dark || replaced {
		put(&c.dark, link, true)
		return
	}
	put(&c.absent, link, fmt.Sprintf("every port of %s leads elsewhere", c.Device))
}

func (c *cableMatch) leadsElsewhere(port, device string) bool {
	if switches := c.switches[port]; len(switches) > 0 {
		return !slices.Contains(switches, device)
	}
	return c.isNamed(device) && slices.ContainsFunc(c.onPort[port], func(n Neighbor) bool { return n.Name != "" })
}

// agrees reports whether the device has just the cables to other switches that the fabric gives it.
func (c *cableMatch) agrees() bool {
	unconfirmed := func(link int) bool { return !c.confirmed[link] }
	return len(c.unlisted) == 0 && !slices.ContainsFunc(c.t.links[c.t.ids[c.Device]], unconfirmed)
}

// strangers lists the neighbours that are no devices of the fabric, and on no link's port.
func (c *cableMatch) strangers() []Neighbor {
	var strangers []Neighbor
	for _, n := range c.Neighbors {
		if !c.taken[n.Port] && len(c.switches[n.Port]) == 0 {
			strangers = append(strangers, n)
		}
	}
	return strangers
}
