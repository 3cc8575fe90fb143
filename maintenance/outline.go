package maintenance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An outline is the part of a fabric that a run's plan and records rest on. For each device
// it has a short digest of each aspect, in the order of aspects and joined by dots. So it
// can say what has changed, while it holds no address, and stays small. No list's order counts.
type outline map[string]string

// aspects words what each digest of an outline stands for. It is stored by position.
var aspects = []string{"tier or roles", "state", "platform or family", "address", "links", "segments"}

func outlineOf(t *topology) outline {
	segments := make([]string, len(t.Segments))
	for i, segment := range t.Segments {
		segments[i] = unordered(segment.Devices)
	}
	o := make(outline, len(t.Devices))
	for id, d := range t.Devices {
		// The names of ports and segments are left out, since to correct one is a repair.
		var neighbours, ownSegments []string
		for _, i := range t.links[id] {
			_, far := t.Links[i].from(d.Name)
			neighbours = append(neighbours, far.Device)
		}
		for _, i := range t.segments[id] {
			ownSegments = append(ownSegments, segments[i])
		}
		roles := make([]Role, len(d.Roles))
		for i, role := range d.Roles {
			roles[i] = role.canonical()
		}
		login := Device{Name: d.Name, Address: d.Address, Port: d.Port}
		parts := []string{
			string(d.Tier) + unordered(roles),
			fmt.Sprint(d.State == Down, d.State == Drained, d.NotHitless != ""),
			strings.ToLower(d.Platform + "\n" + d.Family),
			strings.ToLower(login.Host()),
			unordered(neighbours),
			unordered(ownSegments),
		}
		for i, part := range parts {
			parts[i] = digest([]byte(part))[:8]
		}
		o[d.Name] = strings.Join(parts, ".")
	}
	return o
}

// unordered gives the same text for any order of the items.
func unordered[S ~string](items []S) string {
	return fmt.Sprintf("%q", slices.Sorted(slices.Values(items)))
}

func (o outline) digest() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(o)) {
		fmt.Fprintf(&text, "%q %s\n", name, o[name])
	}
	return digest([]byte(text.String()))
}

// changesTo words how another outline differs from this one.
func (o outline) changesTo(other outline) []string {
	// A device that came or went is told first, since it explains its neighbours' links.
	var devices, details []string
	for _, name := range slices.Sorted(maps.Keys(other)) {
		if o[name] == "" {
			devices = append(devices, name+" was added")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if other[name] == "" {
			devices = append(devices, name+" was removed")
			continue
		}
		was, is := strings.Split(o[name], "."), strings.Split(other[name], ".")
		for i, aspect := range aspects {
			if i >= len(was) || was[i] != is[i] {
				details = append(details, fmt.Sprintf("the %s of %s changed", aspect, name))
			}
		}
	}
	return append(devices, details...)
}
