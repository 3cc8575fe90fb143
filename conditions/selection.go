package conditions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

func (s Spec) selectors() (all []labels.Selector, err error) {
	wanted := slices.Clone(s.ClusterLabelSelectors)
	for _, text := range s.ClusterSelector {
		key, value, _ := strings.Cut(text, "=")
		wanted = append(wanted, metav1.LabelSelector{MatchLabels: map[string]string{strings.TrimSpace(key): strings.TrimSpace(value)}})
	}
	for _, w := range wanted {
		selector, err := metav1.LabelSelectorAsSelector(&w)
		if err != nil {
			return nil, fmt.Errorf("a selector is not valid: %w", err)
		}
		all = append(all, selector)
	}
	return all, nil
}

func matches(selectors []labels.Selector, c Cluster) bool {
	return slices.ContainsFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(c.Labels)) })
}

// Concerns returns a test of whether a step may need a cluster's compliance, so that
// a fleet can leave the others unchecked.
func (u Upgrade) Concerns() func(Cluster) bool {
	selectors, _ := u.Spec.selectors() // Step reports a bad one.
	names := u.Status.members().Insert(u.Spec.Clusters...)
	return func(c Cluster) bool { return names.Has(c.Name) || matches(selectors, c) }
}

func (s Status) members() sets.Set[string] {
	names := sets.New(slices.Concat(s.RemediationPlan...)...)
	for _, c := range s.Clusters {
		names.Insert(c.Name)
	}
	return names
}

// selection lists the named clusters, and then those that match or are in also.
func (s *step) selection(also sets.Set[string]) ([]string, error) {
	selectors, err := s.Spec.selectors()
	if err != nil {
		return nil, err
	}
	var named, matched, unknown []string
	seen := make(sets.Set[string], len(s.Spec.Clusters))
	for _, name := range s.Spec.Clusters {
		if s.clusters[name] == nil {
			unknown = append(unknown, name)
		} else if !seen.Has(name) {
			named = append(named, name)
			seen.Insert(name)
		}
	}
	for _, c := range s.obs.Clusters {
		if !seen.Has(c.Name) && (also.Has(c.Name) || matches(selectors, c)) {
			matched = append(matched, c.Name)
		}
	}
	slices.Sort(matched)
	matched = slices.Compact(matched)
	strays := slices.DeleteFunc(slices.Clone(s.Spec.RemediationStrategy.Canaries), func(name string) bool {
		_, found := slices.BinarySearch(matched, name)
		return found || seen.Has(name)
	})
	switch {
	case len(unknown) > 0:
		return nil, fmt.Errorf("these are not in the fleet: %s", list(unknown))
	case len(named)+len(matched) == 0:
		return nil, errors.New("no cluster is named or matches a selector")
	case len(strays) > 0:
		return nil, fmt.Errorf("these canaries are not among the selected clusters: %s", list(strays))
	}
	return append(named, matched...), nil
}

// reselect is selection after the start.
func (s *step) reselect() ([]string, error) {
	members := s.Status.members()
	kept, err := s.stillSelected(members)
	if err != nil {
		return nil, err
	}
	names, err := s.selection(kept)
	gate, breaches := s.blockers(), s.newPolicyBreach()
	var unprepared []string
	names = slices.DeleteFunc(names, func(name string) bool {
		precached, backedUp := s.Status.Precaching.Status[name], s.Status.Backup.Status[name]
		if jobFailed(precached) || jobFailed(backedUp) || gate.excludes(name) {
			return true
		}
		if (s.Spec.PreCaching && precached == "" || s.Spec.Backup && backedUp == "") && (!members.Has(name) || breaches(name)) {
			unprepared = append(unprepared, name)
		}
		return false
	})
	if len(unprepared) > 0 {
		return nil, fmt.Errorf("remediation has begun, so these can no longer be precached or backed up: %s", list(unprepared))
	}
	if len(s.Status.RemediationPlan) > 0 && (s.Spec.PreCaching && len(s.Status.Precaching.Status) == 0 || s.Spec.Backup && len(s.Status.Backup.Status) == 0) {
		return nil, errors.New("remediation has begun, so none can be precached or backed up any more")
	}
	return names, err
}

func (s Spec) selectionDigest() string {
	return digest(Spec{Clusters: s.Clusters, ClusterSelector: s.ClusterSelector, ClusterLabelSelectors: s.ClusterLabelSelectors})
}

// stillSelected finds the members that would match but for the upgrade's own edits of
// their labels. What such a label held before is not known, so where that decides and
// the choice of clusters has changed, it does not guess.
func (s *step) stillSelected(members sets.Set[string]) (sets.Set[string], error) {
	complete, named := sets.New[string](), sets.New(s.Spec.Clusters...)
	for _, c := range s.Status.Clusters {
		if c.State == Complete {
			complete.Insert(c.Name)
		}
	}
	selectors, _ := s.Spec.selectors() // selection reports a bad one.
	begun := s.Spec.Actions.BeforeEnable.labelKeys()
	ended := slices.Concat(begun, s.Spec.Actions.AfterCompletion.labelKeys())
	changed := s.Status.SelectionDigest != "" && s.Status.SelectionDigest != s.Spec.selectionDigest()
	kept, doubtful := sets.New[string](), sets.New[string]()
	for name := range members {
		edited := begun
		if complete.Has(name) {
			edited = ended
		}
		if may, sure := matchesBesides(selectors, *s.cluster(name), edited); may {
			if kept.Insert(name); changed && !sure && !complete.Has(name) && !named.Has(name) {
				doubtful.Insert(name)
			}
		}
	}
	if len(doubtful) > 0 {
		return nil, fmt.Errorf("the upgrade has edited labels that the selectors read, so whether these still match is unknown; select by name instead: %s", list(sets.List(doubtful)))
	}
	return kept, nil
}

// matchesBesides tries the selectors without what they ask of the edited labels. The
// match is sure unless one of those had to have a value.
func matchesBesides(selectors []labels.Selector, c Cluster, edited []string) (may, sure bool) {
	for _, selector := range selectors {
		requirements, _ := selector.Requirements()
		fits, certain := true, true
		for _, r := range requirements {
			if !slices.Contains(edited, r.Key()) {
				fits = fits && r.Matches(labels.Set(c.Labels))
			} else if !r.Matches(labels.Set{}) {
				certain = false
			}
		}
		may, sure = may || fits, sure || fits && certain
	}
	return may, sure
}

func (s *step) reportSelection(err error) bool {
	if err != nil {
		s.set(notSelected, err.Error())
	} else {
		s.set(selected, "")
	}
	return err == nil
}
