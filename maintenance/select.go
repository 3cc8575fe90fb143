package maintenance

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Select turns a list into the names of devices, without repeats. An entry is one of:
//
//	leaf1             a name, which always wins over the readings below
//	leaf*, leaf[1-4]  a glob, with *, ? and classes
//	tier:spine        every device of a tier
//	role:CRB-Gateway  every holder of a role, or with @Spine those of one tier
//
// The names are in the order of the entries, and then of the fabric. An entry that
// matches no device is an error. A nil list gives nil, which to a [Request] means all.
func (f Fabric) Select(patterns ...string) ([]string, error) {
	return newSelector(f).expand(patterns, nil)
}

// IsPattern reports whether an entry of such a list looks like a glob, a tier or a role,
// so that it takes the fabric to tell which devices it means.
func IsPattern(entry string) bool { return strings.ContainsAny(entry, "*?[:") }

// Each pattern is held against every device, so these bound the time that a list takes.
const (
	maxPatterns   = 1000
	maxGlobLength = 255
)

// A selector expands the lists of devices of one fabric.
type selector struct {
	fabric Fabric
	isName map[string]bool
}

func newSelector(f Fabric) selector {
	s := selector{fabric: f, isName: make(map[string]bool, len(f.Devices))}
	for _, d := range f.Devices {
		s.isName[d.Name] = true
	}
	return s
}

// expand gives the names that the entries stand for. If among is set, a pattern stands
// only for devices in it, while a name still stands for itself.
func (s selector) expand(entries []string, among map[string]bool) ([]string, error) {
	if len(entries) == 0 {
		return entries, nil
	}
	var names []string
	seen := map[string]bool{}
	patterns := map[string]bool{}
	for _, entry := range entries {
		if patterns[entry] { // A repeat would add no name.
			continue
		}
		if !s.isName[entry] && !s.isName[strings.TrimSpace(entry)] {
			patterns[entry] = true
		}
		if len(patterns) > maxPatterns {
			return nil, fmt.Errorf("a list of devices may have %d different patterns, and %.60q is one more", maxPatterns, entry)
		}
		matched, err := s.match(entry, among)
		if err != nil {
			return nil, err
		}
		for _, name := range matched {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func (s selector) match(entry string, among map[string]bool) ([]string, error) {
	if s.isName[entry] {
		return []string{entry}, nil
	}
	entry = strings.TrimSpace(entry)
	if s.isName[entry] {
		return []string{entry}, nil
	}
	matches, err := s.parsePattern(entry)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, d := range s.fabric.Devices {
		if matches(d) {
			names = append(names, d.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no device matches %.60q", entry)
	}
	if among != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return !among[name] })
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("none of the chosen devices matches %.60q", entry)
	}
	return names, nil
}

// parsePattern reads an entry that is no device's name.
func (s selector) parsePattern(entry string) (func(Device) bool, error) {
	kind, value, hasKind := strings.Cut(entry, ":")
	switch {
	case hasKind && strings.EqualFold(kind, "tier"):
		tier, err := parseWord("tier", value, tiers)
		return func(d Device) bool { return d.Tier == tier }, err
	case hasKind && strings.EqualFold(kind, "role"):
		role, tier, err := ParseRole(value)
		return func(d Device) bool { return d.hasRole(role) && (tier == "" || tier == d.Tier) }, err
	case strings.ContainsAny(entry, "*?["):
		return parseGlob(entry)
	}
	return nil, s.fabric.unknownDevice(entry)
}

func parseGlob(glob string) (func(Device) bool, error) {
	if len(glob) > maxGlobLength {
		return nil, fmt.Errorf("a glob must have at most %d bytes, got %d that begin %.40q", maxGlobLength, len(glob), glob)
	}
	// A slash in a name is an ordinary letter, and a shell writes [!1] for Go's [^1].
	hideSlashes := strings.NewReplacer("/", "\x00")
	pattern := strings.ReplaceAll(hideSlashes.Replace(glob), "[!", "[^")
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("%.60q is no device's name, and no valid glob: %w", glob, err)
	}
	return func(d Device) bool {
		matched, err := path.Match(pattern, hideSlashes.Replace(d.Name))
		return matched && err == nil
	}, nil
}

// withNames replaces the patterns in a request's lists with names, which is all that a run compares.
func (f Fabric) withNames(r Request) (Request, error) {
	s := newSelector(f)
	var err error
	r.Devices, err = s.expand(r.Devices, nil)
	if err != nil {
		return r, err
	}
	var chosen map[string]bool
	for _, name := range r.Devices {
		put(&chosen, name, true)
	}
	r.Canaries, err = s.expand(r.Canaries, chosen)
	if err != nil {
		return r, fmt.Errorf("Request.Canaries: %w", err)
	}
	r.AcceptLoss, err = s.expand(r.AcceptLoss, nil)
	if err != nil {
		return r, fmt.Errorf("Request.AcceptLoss: %w", err)
	}
	return r, nil
}
