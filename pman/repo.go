package pman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const rulesDir = "hack/pman"

// Options say which repository to open, and how to read it.
type Options struct {
	Dir string // any folder in it; empty means the current one
	// RulesFile is a path from the current folder, or else from the repository's top.
	// Empty means hack/pman/rules.yaml, or else rules.txt there.
	RulesFile string
	// Head, if set, is the revision to read in place of the working tree. It needs no checkout.
	Head string
	// MergeBase makes Repo.Changes compare with the merge base of the base and the head, as
	// for a pull request. To publish, leave it off: the previous images are the base's own.
	MergeBase bool
	// Settings apply where the rules file sets none.
	Settings
}

// A Repo is a git repository with its rules. It runs the git program, and never uses the network.
type Repo struct {
	Dir      string // the top
	Table    *Table
	Warnings []Warning // from expanding the rules

	head      string
	mergeBase bool
}

// Open reads a repository's rules, and expands them for its working tree or head.
func Open(ctx context.Context, o Options) (r *Repo, err error) {
	r = &Repo{mergeBase: o.MergeBase}
	if r.Dir, err = filepath.Abs(o.Dir); err == nil {
		r.Dir, err = filepath.EvalSymlinks(r.Dir)
	}
	if err != nil {
		return nil, err
	}
	out, err := r.git(ctx, "rev-parse", "--is-inside-work-tree", "--git-path", "info/sparse-checkout", "--show-cdup")
	if err != nil {
		return nil, err
	}
	lines := append(strings.Split(out, "\n"), "", "")
	if o.Head != "" {
		r.head, err = r.commit(ctx, o.Head)
	} else if lines[0] != "true" {
		err = fmt.Errorf("%s has no working tree; name a head revision", r.Dir)
	}
	if err != nil {
		return nil, err
	}
	sparseFile := lines[1]
	if !filepath.IsAbs(sparseFile) {
		sparseFile = filepath.Join(r.Dir, sparseFile)
	}
	r.Dir = filepath.Join(r.Dir, lines[2])
	tree, err := r.tree(ctx, sparseFile)
	if err != nil {
		return nil, err
	}
	rules, err := r.rules(ctx, tree, o.RulesFile)
	if err != nil {
		return nil, err
	}
	rules.Settings = rules.or(o.Settings)
	if r.Table, r.Warnings, err = rules.Expand(tree); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Repo) tree(ctx context.Context, sparseFile string) (Tree, error) {
	// A sparse checkout may lack providers, which only the index then shows.
	if _, err := os.Stat(sparseFile); r.head == "" && err != nil {
		return FSTree(os.DirFS(r.Dir)), nil
	}
	files, err := r.tracked(ctx)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(files))
	for i, f := range files {
		if paths[i] = f.path; f.mode == modeSubmodule {
			paths[i] += "/"
		}
	}
	return r.linkReader(ctx, files).marking(PathTree(paths)), nil
}

func (r *Repo) rules(ctx context.Context, tree Tree, name string) (Rules, error) {
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
		return LoadRules(name)
	}
	if name == "" {
		present, err := tree(rulesDir)
		for _, candidate := range []string{"rules.txt", "rules.yaml"} {
			if slices.Contains(present, candidate) {
				name = rulesDir + "/" + candidate
			}
		}
		if name == "" {
			return Rules{}, cmp.Or(err, errors.New("there is no rules.yaml or rules.txt in "+filepath.Join(r.Dir, rulesDir)))
		}
	}
	if r.head == "" {
		return LoadRules(filepath.Join(r.Dir, name))
	}
	text, err := r.git(ctx, "cat-file", "blob", r.head+":"+filepath.ToSlash(name))
	if err != nil {
		return Rules{}, err
	}
	return ParseRules(name, []byte(text))
}
