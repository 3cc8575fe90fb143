package fuel

import (
	"slices"
)

// connect draws the edges. A task has a vertex on every node, also where it does not
// run, so that order passes through it. A stage has one in all, and a group two: its
// start and its end. Edges across nodes meet in a vertex of their own, which keeps
// their number in proportion to the nodes.
func (p *planner) connect() {
	for _, j := range p.jobs {
		j.first = int32(len(p.owners))
		for range j.vertices(len(p.nodes)) {
			p.owners = append(p.owners, int32(j.index))
		}
		j.before = append(j.before, p.named(j, j.requires...)...)
		for _, later := range p.named(j, j.requiredFor...) {
			later.before = append(later.before, j)
		}
	}
	p.markOuter()
	for _, j := range p.jobs {
		for _, earlier := range j.before {
			if earlier != j {
				p.require(earlier, j)
			}
		}
		for _, e := range j.crossDepends {
			p.cross(j, e, false)
		}
		for _, e := range j.crossDependedBy {
			p.cross(j, e, true)
		}
		p.enclose(j)
	}
}

func (j *job) vertices(nodes int) int {
	switch j.Type {
	case TypeStage:
		return 1
	case TypeGroup:
		return 2
	}
	return nodes
}

func (j *job) perNode() bool { return j.Type != TypeStage && j.Type != TypeGroup }

// entry and exit are where edges into and out of the job meet it on a node.
func (j *job) entry(node int) int32 {
	if j.perNode() {
		return j.first + int32(node)
	}
	return j.first
}

func (j *job) exit(node int) int32 {
	if j.Type == TypeGroup {
		return j.first + 1
	}
	return j.entry(node)
}

// old reports whether the task is from before cross-depends, and so has Fuel's old order across nodes.
func (j *job) old() bool { return j.plugin != nil && !j.crossAware && j.perNode() }

func (p *planner) markOuter() {
	after := map[*job][]*job{}
	for _, j := range p.jobs {
		for _, earlier := range j.before {
			after[earlier] = append(after[earlier], j)
		}
	}
	var mark func(j *job, next func(*job) []*job)
	mark = func(j *job, next func(*job) []*job) {
		for _, other := range next(j) {
			if !other.outer && other.Type != TypeGroup {
				other.outer = true
				mark(other, next)
			}
		}
	}
	mark(p.byID["deploy_start"], func(j *job) []*job { return j.before })
	mark(p.byID["deploy_end"], func(j *job) []*job { return after[j] })
}

func (p *planner) require(earlier, later *job) {
	switch {
	case !earlier.perNode() && !later.perNode():
		p.edge(earlier.exit(0), later.entry(0))
	case earlier.perNode() && later.old() && later.outer: // Each ends on all nodes before the next starts.
		join := p.join()
		for i := range p.nodes {
			p.edge(earlier.exit(i), join)
			p.edge(join, later.entry(i))
		}
	default:
		for i := range p.nodes {
			p.edge(earlier.exit(i), later.entry(i))
		}
	}
}

func (p *planner) cross(j *job, e crossEdge, reversed bool) {
	inRole := make([]bool, len(p.nodes))
	for _, i := range p.holders(j, e.roles) {
		inRole[i] = true
	}
	for _, other := range p.named(j, e.name) {
		link := func(theirs, ours int32) {
			if reversed {
				theirs, ours = ours, theirs
			}
			p.edge(theirs, ours)
		}
		theirs, ours := other.exit, j.entry
		if reversed {
			theirs, ours = other.entry, j.exit
		}
		nodes := slices.DeleteFunc(slices.Clone(other.placed), func(i int) bool { return len(e.roles) > 0 && !inRole[i] })
		if !other.perNode() {
			nodes = []int{0}
		} else if e.noNode {
			continue
		}
		if slices.Contains(e.roles, "self") && other != j {
			for _, i := range j.placed {
				link(theirs(i), ours(i))
			}
		}
		if e.anyNode && len(nodes) > 1 {
			nodes = []int{nodes[max(0, slices.IndexFunc(nodes, func(i int) bool { return other.active[i] }))]}
		}
		join, awaited := p.join(), make([]bool, len(p.nodes))
		for _, i := range nodes {
			link(theirs(i), join)
			awaited[i] = other == j // A task never waits for itself.
		}
		for _, i := range j.placed {
			if !awaited[i] {
				link(join, ours(i))
			}
		}
		if j.Type == TypeStage {
			link(join, j.first)
		}
	}
}

// enclose puts an old task of the main deployment within its group, and any task after its plugin's set-up.
func (p *planner) enclose(j *job) {
	if j.Type == TypeGroup {
		p.edge(j.entry(0), j.exit(0))
	}
	if j.plugin == nil || j.Type == TypeScripts {
		return
	}
	scripts, repository := p.byID[j.plugin.Name+":scripts"], p.byID[j.plugin.Name+":repository"]
	for i, active := range j.active {
		if !active {
			continue
		}
		if p.edge(scripts.exit(i), j.entry(i)); j == repository {
			continue
		} else if repository != nil {
			p.edge(repository.exit(i), j.entry(i))
		}
		if g := j.groups[i]; g != nil && j.old() && !j.outer {
			p.edge(g.entry(i), j.entry(i))
			p.edge(j.exit(i), g.exit(i))
			p.takeTurn(j, i)
		}
	}
}

// takeTurn puts a task within its node's turn, unless its own strategy allows more nodes.
func (p *planner) takeTurn(j *job, node int) {
	if g := j.limiters[node]; g != nil && j.limit <= g.limit && !p.noTurns {
		if turn, limited := p.turnsOf(g)[node]; limited {
			p.edge(turn.start, j.entry(node))
			p.edge(j.exit(node), turn.end)
		}
	}
}

// A turn is the vertices around all that one node does in a group.
type turn struct{ start, end int32 }

// turnsOf lets only so many nodes be within a group at once, so that a node which has
// stopped a service also starts it before the next node's turn.
func (p *planner) turnsOf(g *job) map[int]turn {
	if g.turns != nil || g.limit == 0 || g.limit >= len(g.placed) {
		return g.turns
	}
	g.turns = map[int]turn{}
	for k, node := range g.placed {
		own := turn{p.join(), p.join()}
		p.edge(own.start, own.end)
		if g.turns[node] = own; k >= g.limit {
			p.edge(g.turns[g.placed[k-g.limit]].end, own.start)
		}
	}
	return g.turns
}
