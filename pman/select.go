package pman

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/source"
)

// A Change is a file that differs from the base. A move is two changes.
type Change struct {
	Path    string `json:"path"` // from the top of the repository, with slashes
	Deleted bool   `json:"deleted,omitempty"`
}

// A Selection says of every provider whether it is rebuilt, and why.
type Selection struct {
	Providers []Provider `json:"providers"` // by name
}

// A Provider is one image. It is rebuilt if it has a cause.
type Provider struct {
	Name      string   `json:"name"`
	DependsOn []string `json:"depends_on,omitempty"`
	Causes    []Cause  `json:"causes,omitempty"`
}

// A Cause is files that a rule matched, or else a reason in words.
type Cause struct {
	Key    string   `json:"key,omitempty"` // as in Entry
	Line   int      `json:"line,omitempty"`
	Files  []string `json:"files,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// String gives the cause in a few words.
func (c Cause) String() string {
	switch len(c.Files) {
	case 0:
		return c.Reason
	case 1:
		return fmt.Sprintf("%s (line %d)", c.Files[0], c.Line)
	}
	return fmt.Sprintf("%s and %d more (line %d)", c.Files[0], len(c.Files)-1, c.Line)
}

// Rebuilds names the providers to rebuild, in order. It is never nil.
func (s Selection) Rebuilds() []string {
	names := []string{}
	for _, p := range s.Providers {
		if len(p.Causes) > 0 {
			names = append(names, p.Name)
		}
	}
	return names
}

// An UnmatchedError lists the changed files that no rule covers.
type UnmatchedError struct {
	RulesFile string
	Files     []Unmatched
}

// Unmatched is a file, and a rule that would cover it, in the rules file's format.
type Unmatched struct{ Path, Suggestion string }

// Error has a line for each file.
func (e *UnmatchedError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s has no rule for these files:", e.RulesFile)
	for _, f := range e.Files {
		fmt.Fprintf(&text, "\n  %q; add, for example: %s", f.Path, f.Suggestion)
	}
	return text.String()
}

func (t *Table) suggestion(file string) string {
	if dir := parent(file); dir != "." {
		file = dir + "/*"
	}
	if t.rules.Format == FormatYAML {
		return fmt.Sprintf("all: [%q]", file)
	}
	return file + " - all"
}

// Match returns the providers that one change selects by itself. ok is false if the
// file is ignored, or is not deleted and has no rule.
func (t *Table) Match(c Change) (providers []string, ok bool) {
	if t.ignored(c.Path) {
		return nil, false
	}
	entries := t.lookup(c)
	for _, e := range entries {
		providers = append(providers, e.Providers...)
	}
	slices.Sort(providers)
	return slices.Compact(providers), len(entries) > 0 || c.Deleted
}

// Select decides what the changes rebuild. A file is looked up by its path, then by
// its folder, and then as folder/* from its folder upwards. If files that are not
// deleted have no rule, the error is an *[UnmatchedError].
func (t *Table) Select(changes []Change) (Selection, error) {
	files, unmatched := map[*entry][]string{}, &UnmatchedError{RulesFile: t.rules.File}
	var hit []*entry
	for _, c := range changes {
		if path.Clean(c.Path) != c.Path || path.IsAbs(c.Path) || strings.HasPrefix(c.Path, "../") {
			return Selection{}, fmt.Errorf("%q is not a plain path from the top of the repository", c.Path)
		}
		if t.ignored(c.Path) {
			continue
		}
		entries := t.lookup(c)
		if len(entries) == 0 && !c.Deleted {
			unmatched.Files = append(unmatched.Files, Unmatched{c.Path, t.suggestion(c.Path)})
		}
		for _, e := range entries {
			if files[e] = append(files[e], c.Path); len(files[e]) == 1 {
				hit = append(hit, e)
			}
		}
	}
	var faults []error
	if len(unmatched.Files) > 0 {
		faults = append(faults, unmatched)
	}
	slices.SortFunc(hit, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key)) })
	causes := map[string][]Cause{}
	for _, e := range hit {
		for _, name := range e.Providers {
			if why := t.unknown(name); why != "" {
				faults = append(faults, source.Errorf(t.rules.File, e.Line, "%s has changed, but %s", files[e][0], why))
			}
			causes[name] = append(causes[name], Cause{Key: e.Key, Line: e.Line, Files: slices.Clip(files[e])})
		}
	}
	if len(faults) > 0 {
		return Selection{}, errors.Join(faults...)
	}
	return t.selection(causes), nil
}

// Override selects without looking at changes, from "all", "none" or names between
// spaces or commas. ok is false for "" and "false".
func (t *Table) Override(text string) (s Selection, ok bool, err error) {
	names := strings.Fields(strings.ReplaceAll(text, ",", " "))
	switch strings.ToLower(strings.Join(names, " ")) {
	case "", "false":
		return s, false, nil
	case "all":
		names = t.providers
	case "none":
		names = nil
	}
	causes := map[string][]Cause{}
	for _, name := range names {
		if why := t.unknown(name); why != "" {
			return s, false, errors.New("override: " + why)
		}
		causes[name] = []Cause{{Reason: "override"}}
	}
	return t.selection(causes), true, nil
}

func (t *Table) selection(causes map[string][]Cause) (s Selection) {
	for _, name := range t.providers {
		s.Providers = append(s.Providers, Provider{name, slices.Clone(t.bases[name]), causes[name]})
	}
	s.spread()
	return s
}

// spread rebuilds whatever is built on something rebuilt.
func (s Selection) spread() {
	dependents, due := map[string][]*Provider{}, s.Rebuilds()
	for i, p := range s.Providers {
		for _, base := range p.DependsOn {
			dependents[base] = append(dependents[base], &s.Providers[i])
		}
	}
	for i := 0; i < len(due); i++ {
		cause := Cause{Reason: "its base " + due[i] + " is rebuilt"}
		for _, p := range dependents[due[i]] {
			if len(p.Causes) == 0 {
				due = append(due, p.Name)
			}
			if !slices.ContainsFunc(p.Causes, func(c Cause) bool { return c.Reason == cause.Reason }) {
				p.Causes = append(slices.Clip(p.Causes), cause)
			}
		}
	}
}
