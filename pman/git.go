package pman

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// neutral undoes the settings that could change an answer. The rest is done by flags.
var neutral = []string{
	"--no-replace-objects", "-c", "diff.autoRefreshIndex=true", "-c", "core.fsmonitor=false", "-c", "core.checkStat=default", "-c", "core.trustCtime=true",
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", r.Dir}, neutral, args)...)
	// In a git hook these would name another repository than Dir.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	// With no protocol allowed, not even a partial clone fetches.
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// ErrNoRevision means that a base or head is not in this clone.
var ErrNoRevision = errors.New("no such revision")

func (r *Repo) commit(ctx context.Context, rev string) (string, error) {
	out, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if errors.As(err, new(*exec.ExitError)) || strings.HasPrefix(out, "^") {
		return "", fmt.Errorf("%w: %q is not in this clone; fetch it, for example with: git fetch --depth 1 origin tag %s", ErrNoRevision, rev, rev)
	}
	return strings.TrimSpace(out), err
}

// Changes lists what differs from base, and then the symbolic links through which
// any of that rebuilds a provider. Without Options.Head it includes uncommitted edits, but no untracked files.
func (r *Repo) Changes(ctx context.Context, base string) ([]Change, error) {
	var files []trackedFile
	var group errgroup.Group
	group.Go(func() (err error) { files, err = r.tracked(ctx); return err })
	changes, err := r.diff(ctx, base)
	if err = cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	return r.Table.throughLinks(changes, r.linkReader(ctx, files))
}

func (r *Repo) diff(ctx context.Context, base string) (changes []Change, err error) {
	from, err := r.commit(ctx, base)
	if err != nil {
		return nil, err
	}
	if r.mergeBase {
		if from, err = r.git(ctx, "merge-base", from, cmp.Or(r.head, "HEAD")); err != nil {
			return nil, fmt.Errorf("%s has no merge base with the head here; in a shallow clone, run git fetch --unshallow: %w", base, err)
		}
	}
	args := []string{"diff", "--name-status", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=untracked", "-O" + os.DevNull, strings.TrimSpace(from)}
	if r.head != "" {
		args = append(args, r.head)
	}
	out, err := r.git(ctx, append(args, "--")...)
	changes = make([]Change, 0, strings.Count(out, "\x00")/2)
	for out != "" {
		status, rest, _ := strings.Cut(out, "\x00")
		c := Change{Deleted: status == "D"}
		c.Path, out, _ = strings.Cut(rest, "\x00")
		changes = append(changes, c)
	}
	return changes, err
}

// GuessBase returns the tag that is newest in the head's history, not on the head
// itself, and matches the glob. An empty glob matches any.
func (r *Repo) GuessBase(ctx context.Context, glob string) (string, error) {
	refs, err := r.git(ctx, "for-each-ref", "--sort=refname", "--sort=creatordate", "--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags")
	if err != nil {
		return "", err
	}
	tags := map[string]string{}
	for line := range strings.Lines(refs) {
		if words := strings.Fields(line); glob == "" || match(glob, words[0]) {
			tags[words[len(words)-1]] = words[0]
		}
	}
	history, err := r.git(ctx, "rev-list", "--date-order", "--skip=1", cmp.Or(r.head, "HEAD"), "--")
	for commit := range strings.FieldsSeq(history) {
		if tag, ok := tags[commit]; ok {
			return tag, nil
		}
	}
	return "", errors.Join(err, fmt.Errorf("%w: no earlier tag matches %q; name the base, or run git fetch --tags (with --unshallow in a shallow clone)", ErrNoRevision, cmp.Or(glob, "*")))
}

// Tracked lists every file of the head or the index, as if it had changed.
func (r *Repo) Tracked(ctx context.Context) (all []Change, err error) {
	files, err := r.tracked(ctx)
	for _, f := range files {
		all = append(all, Change{Path: f.path})
	}
	return all, err
}

type trackedFile struct{ path, mode, object string }

const modeLink, modeSubmodule = "120000", "160000"

func (r *Repo) tracked(ctx context.Context) ([]trackedFile, error) {
	args := []string{"ls-files", "--stage", "-z"}
	if r.head != "" {
		args = []string{"ls-tree", "-r", "--full-tree", "-z", r.head}
	}
	out, err := r.git(ctx, args...)
	files := make([]trackedFile, 0, strings.Count(out, "\x00"))
	for record := range strings.SplitSeq(out, "\x00") {
		if facts, path, found := strings.Cut(record, "\t"); found {
			mode, rest, _ := strings.Cut(facts, " ")
			object, _, _ := strings.Cut(strings.TrimPrefix(rest, "blob "), " ")
			files = append(files, trackedFile{path, mode, object})
		}
	}
	return files, err
}

// Unseen warns of the files that could change an image although Changes cannot see
// them: those that are untracked, or marked assume-unchanged or skip-worktree, under a rule that rebuilds.
func (r *Repo) Unseen(ctx context.Context) (warnings []Warning, err error) {
	if r.head != "" {
		return nil, nil
	}
	out, err := r.git(ctx, "ls-files", "-z", "-v", "--cached", "--others", "--exclude-per-directory=.gitignore")
	for _, record := range records(out) {
		why := map[byte]string{'?': "untracked", 'h': "marked assume-unchanged", 'S': "marked skip-worktree", 's': "marked skip-worktree"}[record[0]]
		if why == "" {
			continue
		}
		if _, err := os.Lstat(filepath.Join(r.Dir, record[2:])); err != nil && record[0] != 'h' { // as outside a sparse checkout
			continue
		}
		if providers, _ := r.Table.Match(Change{Path: strings.TrimSuffix(record[2:], "/")}); len(providers) > 0 {
			warnings = append(warnings, Warning{File: record[2:], Message: fmt.Sprintf("it is %s, so it does not rebuild %s", why, strings.Join(providers, ", "))})
		}
	}
	return warnings, err
}
