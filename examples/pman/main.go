// Command pman prints which providers a change rebuilds, as kubevirtci's two tools
// do, and can build those and retag the rest.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/pman"
)

type flags struct {
	Repo       string `placeholder:"DIR" help:"Any folder of the repository."`
	Rules      string `placeholder:"FILE" help:"In place of hack/pman/rules.yaml or rules.txt."`
	Tag        string `placeholder:"REV" help:"The base. The default is PREV_KUBEVIRTCI_TAG, KUBEVIRTCI_TAG, or the newest earlier tag."`
	TagPattern string `placeholder:"GLOB" help:"Which tags may be guessed as the base."`
	Head       string `placeholder:"REV" help:"Compare this revision, not the working tree."`
	MergeBase  bool   `help:"Compare with the merge base of the base and the head."`
	Debug      bool   `help:"Also print the rules, and each file's effect. DEBUG=true does the same."`

	ProvidersDir string   `group:"Where the rules file sets none" placeholder:"DIR" help:"In place of cluster-provision/k8s."`
	Prefix       *string  `group:"Where the rules file sets none" help:"In place of k8s-."`
	Ignore       []string `group:"Where the rules file sets none" placeholder:"GLOB" help:"In place of *.md."`
}

func main() {
	var grammar struct {
		flags
		Select selectCommand `cmd:"" default:"withargs" help:"Print the providers to rebuild. OVERRIDE=all, none or names decides instead."`
		Lint   lintCommand   `cmd:"" help:"Find rules that do nothing, and files that have none."`
		Apply  applyCommand  `cmd:"" help:"Build the selected providers, and retag the others."`
	}
	cli.Main("pman", "Rebuild only the images that a change touches.", &grammar, kong.Bind(&grammar.flags))
}

func (f *flags) open(ctx context.Context) (*pman.Repo, error) {
	debug, _ := strconv.ParseBool(os.Getenv("DEBUG"))
	f.Debug, f.Tag = f.Debug || debug, cmp.Or(f.Tag, os.Getenv("PREV_KUBEVIRTCI_TAG"), os.Getenv("KUBEVIRTCI_TAG"))
	return pman.Open(ctx, pman.Options{Dir: f.Repo, RulesFile: f.Rules, Head: f.Head, MergeBase: f.MergeBase, Settings: pman.Settings{ProvidersDir: f.ProvidersDir, Prefix: f.Prefix, Ignore: f.Ignore}})
}

func (f *flags) selection(ctx context.Context, applying bool) (repo *pman.Repo, s pman.Selection, err error) {
	if repo, err = f.open(ctx); err != nil {
		return nil, s, err
	}
	cli.Warn(repo.Warnings)
	if f.Debug || applying {
		unseen, err := repo.Unseen(ctx)
		if cli.Warn(unseen); err != nil {
			return nil, s, err
		}
	}
	if s, overridden, err := repo.Table.Override(os.Getenv("OVERRIDE")); overridden || err != nil {
		return repo, s, err
	}
	if f.Tag == "" && applying {
		return nil, s, errors.New("apply does not guess its base; pass --tag or set PREV_KUBEVIRTCI_TAG")
	} else if f.Tag == "" {
		if f.Tag, err = repo.GuessBase(ctx, f.TagPattern); err != nil {
			return nil, s, err
		}
		fmt.Fprintf(os.Stderr, "Comparing with %s, the newest earlier tag.\n", f.Tag)
	}
	changes, err := repo.Changes(ctx, f.Tag)
	if err != nil {
		return nil, s, err
	}
	if s, err = repo.Table.Select(changes); f.Debug {
		printDebug(repo.Table, changes, err == nil)
	}
	return repo, s, err
}

func words(names []string) string { return cmp.Or(strings.Join(names, " "), "none") }

func printDebug(table *pman.Table, changes []pman.Change, succeeded bool) {
	rule := strings.Repeat("-", 50)
	fmt.Println(rule)
	for _, e := range table.Entries() {
		fmt.Println(e.Key, "-", words(e.Providers))
	}
	fmt.Println(rule)
	for _, c := range changes {
		if providers, ok := table.Match(c); ok {
			fmt.Println("INFO:", c.Path, "-", words(providers))
		}
	}
	if succeeded {
		fmt.Println(rule)
	}
}

type selectCommand struct {
	Format *string `enum:"words,json,matrix,causes" help:"One of ${enum}. The default is words for rules.txt, and json for rules.yaml."`
	JSON   bool    `help:"The same as --format json."`
}

func (c selectCommand) Run(ctx context.Context, f *flags) error {
	repo, selection, err := f.selection(ctx, false)
	if err != nil {
		return err
	}
	format, out := "words", json.NewEncoder(os.Stdout)
	if c.Format != nil {
		format = *c.Format
	} else if c.JSON || repo.Table.Format() == pman.FormatYAML {
		format = "json"
	}
	switch format {
	case "json":
		rebuild := map[string]bool{}
		for _, p := range selection.Providers {
			rebuild[p.Name] = len(p.Causes) > 0
		}
		return out.Encode(rebuild)
	case "matrix":
		jobs := []map[string]string{}
		for _, name := range selection.Rebuilds() {
			jobs = append(jobs, map[string]string{"provider": name})
		}
		return out.Encode(map[string][]map[string]string{"include": jobs})
	case "causes":
		return cli.PrintJSON(selection)
	}
	_, err = fmt.Println(words(selection.Rebuilds()))
	return err
}

type lintCommand struct{}

func (lintCommand) Run(ctx context.Context, f *flags) error {
	repo, err := f.open(ctx)
	if err != nil {
		return err
	}
	files, err := repo.Tracked(ctx)
	if err != nil {
		return err
	}
	warnings := append(repo.Warnings, repo.Table.Lint(files)...)
	for _, w := range warnings {
		fmt.Println(w)
	}
	if len(warnings) > 0 {
		return errors.New("the rules are not clean")
	}
	fmt.Printf("The rules cover all %d files.\n", len(files))
	return nil
}
