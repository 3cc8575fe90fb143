package fuel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/hooks/fuel/internal/condition"
)

func isPattern(name string) bool {
	return len(name) > 2 && strings.HasPrefix(name, "/") && strings.HasSuffix(name, "/")
}

// matching gives the candidates that a name, or a pattern anchored at its start, stands for.
func (p *planner) matching(j *job, name string, candidates func() []string) []string {
	if !isPattern(name) {
		return []string{name}
	}
	pattern, err := condition.Regexp(`\A(?:` + name[1:len(name)-1] + ")")
	found := slices.DeleteFunc(candidates(), func(candidate string) bool {
		matched := false
		if err == nil {
			matched, err = pattern.MatchString(candidate)
		}
		return !matched
	})
	if err != nil {
		p.fail(j, "the pattern %s: %v", name, err)
	}
	return found
}

func (p *planner) named(j *job, names ...string) (found []*job) {
	for _, name := range names {
		for _, id := range p.matching(j, name, func() []string { return slices.Sorted(maps.Keys(p.byID)) }) {
			if other := p.byID[id]; other != nil {
				found = append(found, other)
			}
		}
	}
	return found
}

func (p *planner) roles() []string { return slices.Collect(maps.Keys(p.byRole)) }

// holders lists the nodes that have any of the roles, or are in any of the groups.
// Only "master" itself selects the master.
func (p *planner) holders(j *job, roles []string, groups ...*job) (nodes []int) {
	held := make([]bool, len(p.nodes))
	for _, g := range groups {
		for _, i := range g.placed {
			held[i] = true
		}
	}
	for _, name := range roles {
		switch {
		case name == "*":
			for i := range p.Nodes {
				held[i] = true
			}
		case name == "master" && p.Master.Name != "":
			held[len(p.Nodes)] = true
		}
		for _, role := range p.matching(j, name, p.roles) {
			for _, i := range p.byRole[role] {
				held[i] = true
			}
		}
	}
	for i, yes := range held {
		if yes {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// place finds each task's nodes, through its roles and through the groups that list it.
func (p *planner) place() {
	listedBy := map[*job][]*job{}
	for _, g := range p.jobs {
		if g.Type == TypeGroup {
			g.placed = p.holders(g, g.Roles)
			g.placed = p.satisfying(g)
			for _, member := range p.named(g, g.members...) {
				listedBy[member] = append(listedBy[member], g)
			}
		}
	}
	for _, j := range p.jobs {
		if j.Type == TypeGroup || j.Type == TypeStage {
			continue
		}
		var roles []string
		groups := slices.Clone(listedBy[j])
		for _, name := range j.Roles {
			if named := slices.DeleteFunc(p.named(j, name), func(g *job) bool { return g.Type != TypeGroup }); j.byGroup && len(named) > 0 {
				// A pattern may also match roles that have no group.
				groups = append(groups, named...)
				roles = append(roles, slices.DeleteFunc(p.matching(j, name, p.roles), func(role string) bool { return slices.Contains(named, p.byID[role]) })...)
			} else {
				roles = append(roles, name)
			}
		}
		for _, g := range listedBy[j] {
			if j.plugin == nil && g.plugin != nil {
				p.placeCoreTask(j, g)
			}
		}
		if j.plugin == nil && len(j.Roles) == 0 {
			roles = []string{"*"}
		}
		j.placed, j.groups, j.limiters = p.holders(j, roles, groups...), make([]*job, len(p.nodes)), make([]*job, len(p.nodes))
		for _, g := range slices.Concat(p.named(j, j.Roles...), groups) {
			if g.Type != TypeGroup {
				continue
			}
			for _, i := range g.placed {
				if j.groups[i] = cmp.Or(j.groups[i], g); g.limit > 0 && (j.limiters[i] == nil || g.limit < j.limiters[i].limit) {
					j.limiters[i] = g
				}
			}
		}
	}
}

func (p *planner) placeCoreTask(j, group *job) {
	for _, i := range group.placed {
		if j.Type == TypeSkipped || p.nodes[i].Prepared {
			continue
		}
		if p.RunCoreTask == nil {
			p.fail(group, "it needs core tasks such as %s on %s; the host must run them, or declare that node prepared", j.ID, p.nodes[i].Name)
		}
		j.active[i], j.wantedBy = true, group.plugin
	}
}
