package pman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A Retagger is the registry that holds the providers' images. It is called for
// several at once.
type Retagger interface {
	// Digest identifies what a tag points to. It is "" only if the tag does not
	// exist; a registry that cannot say gives an error.
	Digest(ctx context.Context, provider, tag string) (string, error)
	// Retag points a tag at a digest that the provider already has.
	Retag(ctx context.Context, provider, digest, tag string) error
}

// ErrTagExists means that a new tag already points elsewhere. Nothing was written.
var ErrTagExists = errors.New("a new tag exists already")

// A Publisher gives every provider a new tag, by building it or by retagging its previous image.
type Publisher struct {
	Retagger Retagger
	// Build builds the step's provider, and pushes each of its Tags.
	Build func(context.Context, Step) error

	PreviousTag, NewTag string   // the first is that of the base's images
	Variants            []string // suffixes of further tags, such as "-slim"
	// Resume takes a provider that has all its new tags for built, as after a run
	// that partly failed. It cannot tell which revision they were built from.
	Resume      bool
	MaxParallel int // builds at once; zero means 4

	OnEvent func(Event) // never called twice at once
	Logger  *slog.Logger
}

// A Plan is what [Publisher.Run] will do.
type Plan struct {
	Steps []Step `json:"steps"`
}

// An ActionKind is how a provider gets its new tag.
type ActionKind string

// The kinds of action.
const (
	ActBuild ActionKind = "build"
	ActRetag ActionKind = "retag"
	ActKeep  ActionKind = "keep" // it has its new tags already
)

// A Step is the work for one provider.
type Step struct {
	Provider
	Kind ActionKind `json:"kind"`
	Tags []string   `json:"tags"` // the new tag, and then its variants
	// Digests are, by new tag, the previous images to retag.
	Digests map[string]string `json:"digests,omitempty"`
}

func (p Publisher) tags(stem string) []string {
	tags := []string{stem}
	for _, suffix := range p.Variants {
		tags = append(tags, stem+suffix)
	}
	return tags
}

func (p Publisher) digests(ctx context.Context, provider string, tags []string) (digests []string, err error) {
	for _, tag := range tags {
		digest, err := p.Retagger.Digest(ctx, provider, tag)
		if err != nil {
			return nil, fmt.Errorf("%s:%s: %w", provider, tag, err)
		}
		digests = append(digests, digest)
	}
	return digests, nil
}

func (p Publisher) check() error {
	if p.Retagger == nil || p.MaxParallel < 0 {
		return errors.New("a Publisher needs a Retagger, and a limit that is not negative")
	}
	return nil
}

// Plan reads the registry, and writes nothing. A provider whose previous image is
// missing is rebuilt. If a new tag already points elsewhere, the error is [ErrTagExists].
func (p Publisher) Plan(ctx context.Context, s Selection) (plan Plan, err error) {
	if err := p.check(); err != nil {
		return plan, err
	}
	switch {
	case len(s.Providers) == 0:
		return plan, errors.New("the selection has no providers, so nothing would be published")
	case p.NewTag == "" || p.NewTag == p.PreviousTag:
		return plan, errors.New("publishing needs a new tag that is not the previous one")
	case p.PreviousTag == "" && len(s.Rebuilds()) < len(s.Providers):
		return plan, errors.New("retagging needs the previous tag")
	}
	s.Providers = slices.Clone(s.Providers)
	previous, present := make([][]string, len(s.Providers)), make([][]string, len(s.Providers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(p.MaxParallel, 4))
	for i := range s.Providers {
		group.Go(func() (err error) {
			provider := &s.Providers[i]
			present[i], err = p.digests(ctx, provider.Name, p.tags(p.NewTag))
			if err != nil || p.PreviousTag == "" || len(provider.Causes) > 0 && !p.Resume {
				return err
			}
			previous[i], err = p.digests(ctx, provider.Name, p.tags(p.PreviousTag))
			if missing := slices.Index(previous[i], ""); missing >= 0 && len(provider.Causes) == 0 {
				provider.Causes = []Cause{{Reason: "its previous image " + p.tags(p.PreviousTag)[missing] + " is missing"}}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return plan, err
	}
	s.spread()
	var clashes []string
	for i, provider := range s.Providers {
		step := Step{Provider: provider, Kind: ActBuild, Tags: p.tags(p.NewTag)}
		if len(provider.Causes) == 0 {
			step.Kind, step.Digests = ActRetag, map[string]string{}
		}
		for j, tag := range step.Tags {
			switch have := present[i][j]; {
			case step.Kind == ActRetag && have == "":
				step.Digests[tag] = previous[i][j]
			case step.Kind == ActRetag && have != previous[i][j], step.Kind == ActBuild && have != "" && !p.Resume:
				clashes = append(clashes, provider.Name+":"+tag)
			case step.Kind == ActBuild && have != "" && slices.Contains(previous[i], have):
				return Plan{}, fmt.Errorf("%w: %s must be rebuilt, but its %s is still the previous image; choose another tag", ErrTagExists, provider.Name, tag)
			}
		}
		if !slices.Contains(present[i], "") {
			step.Kind, step.Digests = ActKeep, nil
		}
		plan.Steps = append(plan.Steps, step)
	}
	if len(clashes) > 0 {
		return Plan{}, fmt.Errorf("%w: %v; choose another, or resume if an earlier run built these", ErrTagExists, clashes)
	}
	return plan, nil
}
