package pman

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/source"
	"github.com/daytwo/daytwo/internal/suggest"
)

// A Table is rules as they apply to one tree. It is safe for concurrent use.
type Table struct {
	rules     Rules
	providers []string
	bases     map[string][]string
	entries   map[string]*entry
	below     map[string][]*entry // by each folder above their keys
}

// An Entry is one expanded rule.
type Entry struct {
	// Key is a file, a folder for the files directly in it, or folder/* for all below it.
	Key       string   `json:"key"`
	Providers []string `json:"providers"`
	Line      int      `json:"line"`
}

type entry struct {
	Entry
	rule     int    // its place in the rules
	replaced *entry // an earlier one with the same key
}

// Expand finds the providers and the matches of each glob. A missing path, an empty
// glob and an unknown provider are errors in rules.yaml, and warnings in rules.txt.
func (r Rules) Expand(tree Tree) (*Table, []Warning, error) {
	r.Settings = r.or(Settings{"cluster-provision/k8s", new("k8s-"), []string{"*.md"}})
	x := expansion{Table: &Table{rules: r, bases: map[string][]string{}, entries: map[string]*entry{}}, tree: tree.cached()}
	names, err := x.tree(path.Clean(r.ProvidersDir))
	if err != nil {
		return nil, nil, err
	}
	x.providers = slices.DeleteFunc(folders(names), func(name string) bool { return strings.HasPrefix(name, ".") })
	if slices.Sort(x.providers); len(x.providers) == 0 {
		return nil, nil, source.Errorf(r.File, 0, "there are no providers: %s has no folders", r.ProvidersDir)
	}
	for i := range r.rules {
		if err := x.expand(i); err != nil {
			return nil, nil, err
		}
	}
	for _, d := range r.dependencies {
		x.checkNames(d.line, append([]string{d.provider}, d.bases...))
		if x.bases[d.provider] = d.bases; reaches(x.bases, d.provider, d.provider, map[string]bool{}) {
			x.fault(d.line, "%s depends on itself, through %v", d.provider, d.bases)
		}
	}
	if len(x.errors) > 0 {
		return nil, nil, errors.Join(x.errors...)
	}
	x.below = map[string][]*entry{}
	for _, key := range slices.Sorted(maps.Keys(x.entries)) {
		for dir := parent(key); dir != "."; dir = parent(dir) {
			x.below[dir] = append(x.below[dir], x.entries[key])
		}
	}
	return x.Table, x.warnings, nil
}

func reaches(bases map[string][]string, from, to string, seen map[string]bool) bool {
	seen[from] = true
	return slices.ContainsFunc(bases[from], func(base string) bool { return base == to || !seen[base] && reaches(bases, base, to, seen) })
}

type expansion struct {
	*Table
	tree     Tree
	warnings []Warning
	errors   []error
}

func (x *expansion) warn(line int, format string, args ...any) {
	x.warnings = append(x.warnings, Warning{x.rules.File, line, fmt.Sprintf(format, args...)})
}

func (x *expansion) fault(line int, format string, args ...any) {
	if x.rules.Format == FormatYAML {
		x.errors = append(x.errors, source.Errorf(x.rules.File, line, format, args...))
	} else {
		x.warn(line, format, args...)
	}
}

func (t *Table) unknown(name string) string {
	if _, known := slices.BinarySearch(t.providers, name); known {
		return ""
	}
	return fmt.Sprintf("there is no provider %q in %s%s", name, t.rules.ProvidersDir, suggest.Hint(name, t.providers))
}

func (x *expansion) checkNames(line int, names []string) {
	for _, name := range names {
		if why := x.unknown(name); why != "" {
			x.fault(line, "%s", why)
		}
	}
}

func (x *expansion) expand(i int) error {
	r := x.rules.rules[i]
	matches, err := x.tree.glob(r.pattern)
	add := func(key string, providers []string) {
		x.entries[key] = &entry{Entry{key, providers, r.line}, i, x.entries[key]}
	}
	if r.kind == kindRegex || r.kind == kindRegexNone {
		if len(folders(matches)) == 0 {
			x.fault(r.line, "the glob %s matches no folder", r.pattern)
		}
		for _, dir := range folders(matches) {
			var names []string
			if r.kind == kindRegex {
				names = []string{strings.TrimPrefix(path.Base(dir), *x.rules.Prefix)}
			}
			x.checkNames(r.line, names)
			add(dir+"/*", names)
		}
		return err
	}
	stem, recursive := strings.CutSuffix(r.pattern, "/*")
	if stem = path.Clean(stem); len(matches) == 0 {
		x.fault(r.line, "the path %s does not exist", r.pattern)
	} else if strings.ContainsAny(stem, "*?[") && !slices.ContainsFunc(matches, func(m string) bool { return strings.HasPrefix(m, stem) }) {
		x.warn(r.line, "%s never matches: only a final /* is a wildcard here", r.pattern)
	}
	x.checkNames(r.line, r.names)
	providers := r.names
	if r.kind == kindAll || r.kind == kindExclude {
		if providers = slices.DeleteFunc(slices.Clone(x.providers), func(name string) bool { return slices.Contains(r.names, name) }); len(providers) == 0 {
			x.fault(r.line, "this excludes every provider")
		}
	}
	if recursive {
		stem += "/*"
	}
	add(stem, providers)
	return err
}

// Format is that of the rules file.
func (t *Table) Format() Format { return t.rules.Format }

// Entries returns the expanded rules, by key.
func (t *Table) Entries() (all []Entry) {
	for _, key := range slices.Sorted(maps.Keys(t.entries)) {
		e := t.entries[key]
		all = append(all, Entry{e.Key, slices.Clone(e.Providers), e.Line})
	}
	return all
}

func parent(p string) string {
	if i := strings.LastIndexByte(p, '/'); i >= 0 {
		return p[:i]
	}
	return "."
}

// candidates yields the entries that cover a file, the one that decides first.
func (t *Table) candidates(file string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		offer := func(e *entry) bool { return e == nil || yield(e) }
		more := offer(t.entries[file]) && offer(t.entries[parent(file)])
		for dir := file; more && dir != "."; {
			dir = parent(dir)
			more = offer(t.entries[dir+"/*"])
		}
	}
}

func (t *Table) ignored(file string) bool {
	return slices.ContainsFunc(t.rules.Ignore, func(pattern string) bool {
		if !strings.Contains(pattern, "/") {
			return match(pattern, path.Base(file))
		}
		for p := file; p != "."; p = parent(p) {
			if match(path.Clean(pattern), p) {
				return true
			}
		}
		return false
	})
}

// lookup gives the entries that decide a change: one, or none if no rule covers it.
// A path that has rules below it is a submodule or a link, and stands for all their files.
func (t *Table) lookup(c Change) []*entry {
	file, found := c.Path, slices.Clip(t.below[c.Path])
	if len(found) > 0 && !c.Deleted && t.entries[file] == nil && t.entries[file+"/*"] != nil {
		return found
	}
	for e := range t.candidates(file) {
		return append(found, e)
	}
	return found
}
