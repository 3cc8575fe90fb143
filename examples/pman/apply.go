package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/pman"
	"github.com/daytwo/daytwo/pman/oci"
)

type applyCommand struct {
	Image       string   `required:"" placeholder:"REGISTRY/k8s-{provider}" help:"Each provider's repository."`
	NewTag      string   `required:"" placeholder:"TAG"`
	PreviousTag string   `placeholder:"TAG" help:"The tag of the base's images. The default is the base's name."`
	Build       string   `required:"" placeholder:"CMD" help:"Builds and pushes one provider. It runs at the repository's top, with PROVIDER, TAG and IMAGE set."`
	Variant     suffixes `placeholder:"-slim" help:"The suffix of a further tag."`
	Jobs        int      `default:"4" help:"Builds at once."`
	Resume      bool     `help:"Keep what an earlier run built under the new tag."`
	DryRun      bool     `help:"Print the plan, and write nothing."`
	JSON        bool     `help:"Print JSON."`
}

type suffixes []string

// Decode takes "-slim" for a value, not a flag, and "slim" for the same.
func (s *suffixes) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("expected a suffix")
	}
	suffix := token.String()
	if strings.TrimLeft(suffix, "-_.") == suffix {
		suffix = "-" + suffix
	}
	*s = append(*s, suffix)
	return nil
}

func (c applyCommand) Run(ctx context.Context, f *flags) error {
	if f.MergeBase {
		return cli.Usagef("apply must compare with the very revision of the previous images, so it takes no --merge-base")
	}
	if f.Head != "" && !c.DryRun {
		return cli.Usagef("apply builds the working tree, so check %s out in place of --head", f.Head)
	}
	repo, selection, err := f.selection(ctx, true)
	if err != nil {
		return err
	}
	registry := oci.Registry{Image: c.Image}
	p := pman.Publisher{Retagger: registry, PreviousTag: cmp.Or(c.PreviousTag, f.Tag), NewTag: c.NewTag, Resume: c.Resume, Variants: c.Variant, MaxParallel: c.Jobs}
	plan, err := p.Plan(ctx, selection)
	if err != nil {
		return err
	}
	if c.DryRun && c.JSON {
		return cli.PrintJSON(plan)
	}
	out := os.Stderr
	if c.DryRun {
		out = os.Stdout
	}
	for _, step := range plan.Steps {
		fmt.Fprintln(out, step.Kind, step.Name, strings.Trim(fmt.Sprint(step.Causes), "[]"))
	}
	if c.DryRun {
		return nil
	}
	p.Build = func(ctx context.Context, step pman.Step) error {
		provider := step.Name
		// The plan has shown the name to be part of an image's, so it is one plain word.
		cmd := exec.CommandContext(ctx, "sh", "-c", strings.ReplaceAll(c.Build, "{provider}", provider))
		cmd.Env = append(os.Environ(), "PROVIDER="+provider, "TAG="+c.NewTag, "IMAGE="+registry.Repository(provider)+":"+c.NewTag)
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = repo.Dir, os.Stderr, os.Stderr, 10*time.Second
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		return cmd.Run()
	}
	p.OnEvent = func(e pman.Event) {
		fmt.Fprintf(os.Stderr, "[%d/%d] %s %s: %s\n", e.Done, e.Total, e.Result.Kind, e.Result.Name, e.Result.Status)
	}
	report, err := p.Run(ctx, plan)
	if c.JSON {
		return errors.Join(err, cli.PrintJSON(report))
	}
	for _, r := range report.Results {
		fmt.Println(strings.TrimSuffix(fmt.Sprintf("%s: %s %s: %s", r.Name, r.Kind, r.Status, r.Error), ": "))
	}
	return err
}
