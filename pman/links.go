package pman

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// links gives what each tracked symbolic link leads to, as a path from the top.
func (r *Repo) links(ctx context.Context, files []trackedFile) (map[string]string, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f trackedFile) bool { return f.mode != modeLink })
	if len(files) == 0 {
		return nil, nil
	}
	var objects strings.Builder
	for _, f := range files {
		objects.WriteString(f.object + "\n")
	}
	out, err := r.gitWith(ctx, objects.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	targets := map[string]string{}
	for _, f := range files {
		header, rest, _ := strings.Cut(out, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("the link %s is not in this clone; fetch it, as a full checkout does", f.path)
		}
		if target := rest[:size]; !path.IsAbs(target) {
			targets[f.path] = path.Join(parent(f.path), target)
		}
		out = rest[size+1:]
	}
	return targets, nil
}

// throughLinks adds the links that lead to a change, since what they show has changed too.
func (t *Table) throughLinks(changes []Change, targets map[string]string) []Change {
	if len(targets) == 0 {
		return changes
	}
	changed, above := map[string]bool{}, map[string]bool{}
	note := func(file string) {
		changed[file] = true
		for dir := parent(file); !above[dir]; dir = parent(dir) {
			above[dir] = true
		}
	}
	for _, c := range changes {
		if !t.ignored(c.Path) {
			note(c.Path)
		}
	}
	reached := func(target string) bool {
		for p := target; p != "."; p = parent(p) {
			if changed[p] {
				return true
			}
		}
		return above[target]
	}
	for links, more := slices.Sorted(maps.Keys(targets)), true; more; { // A link may lead to another.
		more = false
		for _, link := range links {
			if !changed[link] && !t.ignored(link) && reached(targets[link]) {
				note(link)
				changes, more = append(changes, Change{Path: link}), true
			}
		}
	}
	return changes
}

// withLinkedFolders marks the links that lead to folders, as a checkout would show them.
func withLinkedFolders(paths []string, targets map[string]string) []string {
	tree := PathTree(paths)
	for i, p := range paths {
		target := targets[p]
		for hops := 0; targets[target] != "" && hops < 40; hops++ {
			target = targets[target]
		}
		if names, _ := tree(target); target != "" && len(names) > 0 {
			paths[i] += "/"
		}
	}
	return paths
}
