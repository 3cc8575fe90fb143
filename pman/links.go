package pman

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxHops = 40 // links in one path, as on Linux

// A linkReader follows a repository's tracked symbolic links. It reads only those that
// it is asked about, since a partial clone may lack the others.
type linkReader struct {
	objects map[string]string // by path
	sorted  []string
	read    func(link string) (string, error)
}

func (r *Repo) linkReader(ctx context.Context, files []trackedFile) *linkReader {
	l, targets := &linkReader{objects: map[string]string{}}, map[string]string{}
	for _, f := range files {
		if f.mode == modeLink {
			l.objects[f.path] = f.object
		}
	}
	l.sorted = slices.Sorted(maps.Keys(l.objects))
	l.read = func(link string) (target string, err error) {
		if targets[link] == "" && r.head == "" {
			targets[link], _ = os.Readlink(filepath.Join(r.Dir, link)) // It may not be checked out.
		}
		if targets[link] == "" {
			if targets[link], err = r.git(ctx, "cat-file", "blob", l.objects[link]); err != nil {
				return "", fmt.Errorf("the link %s cannot be read; in a partial clone, check it out: %w", link, err)
			}
		}
		return filepath.ToSlash(targets[link]), nil
	}
	return l
}

// follow gives the path that a link ends at, and the links on the way. The end is ""
// for one that leaves the repository or goes in a circle.
func (l *linkReader) follow(link string) (end string, through []string, err error) {
	end = parent(link)
	for rest := []string{path.Base(link)}; len(rest) > 0; {
		next := path.Join(end, rest[0])
		if rest = rest[1:]; next == ".." || len(through) > maxHops {
			return "", through, nil
		} else if l.objects[next] == "" {
			end = next
			continue
		}
		target, err := l.read(next)
		if through = append(through, next); err != nil || path.IsAbs(target) {
			return "", through, err
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return end, through, nil
}

// below lists the links within a folder.
func (l *linkReader) below(dir string) []string {
	if dir == "." {
		return l.sorted
	}
	from, _ := slices.BinarySearch(l.sorted, dir+"/")
	to, _ := slices.BinarySearch(l.sorted, dir+"0") // the byte after the slash
	return l.sorted[from:to]
}

// marking shows the links to folders as folders, as a checkout would.
func (l *linkReader) marking(tree Tree) Tree {
	return func(dir string) ([]string, error) {
		names, err := tree(dir)
		names = slices.Clone(names)
		for i, name := range names {
			if link := path.Join(dir, name); l.objects[link] != "" {
				// One that cannot be read must not vanish from among the providers.
				end, _, unread := l.follow(link)
				if within, _ := tree(end); unread != nil || end != "" && len(within) > 0 {
					names[i] += "/"
				}
			}
		}
		return names, err
	}
}

// throughLinks adds each link that rebuilds something and leads to a change.
func (t *Table) throughLinks(changes []Change, l *linkReader) ([]Change, error) {
	if len(l.sorted) == 0 {
		return changes, nil
	}
	changed, holding := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if changed[c.Path] = true; !t.ignored(c.Path) {
			for dir := parent(c.Path); !holding[dir]; dir = parent(dir) {
				holding[dir] = true
			}
		}
	}
	for _, link := range l.sorted {
		if providers, _ := t.Match(Change{Path: link}); changed[link] || len(providers) == 0 {
			continue
		}
		if reached, err := l.reaches(link, changed, holding); err != nil {
			return nil, err
		} else if reached {
			changes = append(changes, Change{Path: link})
		}
	}
	return changes, nil
}

// reaches reports whether anything that shows through a link has changed. holding has
// the folders with a change in them.
func (l *linkReader) reaches(link string, changed, holding map[string]bool) (bool, error) {
	seen := map[string]bool{link: true}
	for due := []string{link}; len(due) > 0; due = due[1:] {
		end, through, err := l.follow(due[0])
		if err != nil || holding[end] {
			return err == nil, err
		}
		for p := end; p != "." && p != ""; p = parent(p) { // A folder above it may be a submodule.
			through = append(through, p)
		}
		if slices.ContainsFunc(through, func(p string) bool { return changed[p] }) {
			return true, nil
		}
		for _, inner := range l.below(end) {
			if !seen[inner] {
				seen[inner], due = true, append(due, inner)
			}
		}
	}
	return false, nil
}
