package maintenance

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/suggest"
)

// A fault is a mistake in one entry of a fabric's list.
type fault struct {
	list  string
	index int
	text  string
}

func (f *fault) Error() string { return f.text }

// Validate reports the first mistake in the fabric, such as an unknown name.
func (f Fabric) Validate() error {
	_, err := f.index()
	return err
}

// index validates the fabric and numbers its devices.
func (f Fabric) index() (map[string]int, error) {
	fail := func(list string, i int, format string, args ...any) (map[string]int, error) {
		return nil, &fault{list, i, fmt.Sprintf(format, args...)}
	}
	if len(f.Devices) == 0 {
		return fail("", 0, "the fabric has no devices")
	}
	ids, logins := make(map[string]int, len(f.Devices)), make(map[string]string, len(f.Devices))
	for i, d := range f.Devices {
		login := strings.ToLower(d.Host())
		switch _, twice := ids[d.Name]; {
		case d.Name == "":
			return fail("devices", i, "a device has no name")
		case twice:
			return fail("devices", i, "the device %q is listed twice", d.Name)
		case logins[login] != "":
			return fail("devices", i, "%s and %s are both reached as %s", logins[login], d.Name, d.Host())
		case !slices.Contains(tiers, d.Tier):
			return fail("devices", i, "%s needs a tier: leaf, spine or superspine", d.Name)
		case d.State != "" && !slices.Contains(deviceStates, d.State):
			return fail("devices", i, "%s has the unknown state %q", d.Name, d.State)
		case d.Port < 0 || d.Port > 65535:
			return fail("devices", i, "%s has the impossible port %d", d.Name, d.Port)
		}
		for _, role := range d.Roles {
			if !slices.Contains(roles, role) {
				return fail("devices", i, "%s has the unknown role %q", d.Name, role)
			}
		}
		ids[d.Name], logins[login] = i, d.Name
	}
	used := make(map[Endpoint]bool, 2*len(f.Links))
	for i, link := range f.Links {
		for _, end := range []Endpoint{link.A, link.B} {
			if _, ok := ids[end.Device]; !ok {
				return fail("links", i, "%v", f.unknownDevice(end.Device))
			}
			if used[end] {
				return fail("links", i, "the port %s is in two links", end)
			}
			if end.Port != "" {
				used[end] = true
			}
		}
		if link.A.Device == link.B.Device {
			return fail("links", i, "%s is linked to itself", link.A.Device)
		}
	}
	names := map[string]bool{}
	for i, s := range f.Segments {
		if s.Name == "" || names[s.Name] || len(s.Devices) == 0 {
			return fail("segments", i, "the segment %q needs a name of its own and at least one device", s.Name)
		}
		names[s.Name] = true
		for _, name := range s.Devices {
			if _, ok := ids[name]; !ok {
				return fail("segments", i, "segment %s: %v", s.Name, f.unknownDevice(name))
			}
		}
		if len(slices.Compact(slices.Sorted(slices.Values(s.Devices)))) < len(s.Devices) {
			return fail("segments", i, "the segment %s lists a device twice", s.Name)
		}
	}
	for i, image := range f.Images {
		if image.Version == "" {
			return fail("images", i, "an image has no version")
		}
		if sum, err := hex.DecodeString(image.SHA256); image.SHA256 != "" && (err != nil || len(sum) != 32) {
			return fail("images", i, "the sha256 of image %s is not 64 hex digits", image.Version)
		}
	}
	return ids, nil
}

var deviceStates = []DeviceState{Active, Drained, Down}

func (f Fabric) unknownDevice(name string) error {
	names := make([]string, len(f.Devices))
	for i, d := range f.Devices {
		names[i] = d.Name
	}
	return fmt.Errorf("unknown device %.60q%s", name, suggest.Hint(name, names))
}
