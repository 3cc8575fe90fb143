package fuel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type graph struct {
	owners []int32 // by vertex: its job, or -1 for a join
	edges  [][2]int32
}

func (g *graph) edge(from, to int32) { g.edges = append(g.edges, [2]int32{from, to}) }

func (g *graph) join() int32 {
	g.owners = append(g.owners, -1)
	return int32(len(g.owners) - 1)
}

// neighbours indexes the edges by one of their ends, and gives the other.
func (g *graph) neighbours(end int) func(v int32) []int32 {
	starts, others := make([]int32, len(g.owners)+1), make([]int32, len(g.edges))
	for _, e := range g.edges {
		starts[e[end]]++
	}
	for v := range g.owners {
		starts[v+1] += starts[v]
	}
	for _, e := range g.edges {
		starts[e[end]]--
		others[starts[e[end]]] = e[1-end]
	}
	return func(v int32) []int32 { return others[starts[v]:starts[v+1]] }
}

// at gives the job and node of a vertex, if something runs there.
func (p *planner) at(v int32) (*job, int) {
	if owner := p.owners[v]; owner >= 0 {
		if j := p.jobs[owner]; j.perNode() && j.active[v-j.first] {
			return j, int(v - j.first)
		}
	}
	return nil, 0
}

// sorted lists the vertices so that each comes after all that it waits for. Of those
// that are ready it takes points first, then set-up, and then tasks in the files' order.
func (p *planner) sorted(incoming func(int32) []int32) ([]int32, error) {
	outgoing, waiting := p.neighbours(0), make([]int32, len(p.owners))
	ready, lowest := make([][]int32, len(p.jobs)+2), 0
	release := func(v int32) {
		rank := 0
		if j, _ := p.at(v); j != nil && j.Type == TypeScripts {
			rank = 1
		} else if j != nil {
			rank = j.index + 2
		}
		ready[rank], lowest = append(ready[rank], v), min(lowest, rank)
	}
	for v := range int32(len(p.owners)) {
		if waiting[v] = int32(len(incoming(v))); waiting[v] == 0 {
			release(v)
		}
	}
	order := make([]int32, 0, len(p.owners))
	for lowest < len(ready) {
		batch := ready[lowest]
		if ready[lowest] = nil; len(batch) == 0 {
			lowest++
		}
		slices.Sort(batch)
		for _, v := range batch {
			for _, next := range outgoing(v) {
				if waiting[next]--; waiting[next] == 0 {
					release(next)
				}
			}
		}
		order = append(order, batch...)
	}
	if len(order) < len(p.owners) {
		return nil, p.cycle(incoming, waiting)
	}
	return order, nil
}

var errCycle = errors.New("the tasks form a cycle")

// cycle walks back through the vertices that never became ready, until it meets its own path.
func (p *planner) cycle(incoming func(int32) []int32, waiting []int32) error {
	var path []int32
	places := map[int32]int{}
	v := int32(slices.IndexFunc(waiting, func(n int32) bool { return n > 0 }))
	for ; places[v] == 0; v = incoming(v)[slices.IndexFunc(incoming(v), func(u int32) bool { return waiting[u] > 0 })] {
		path = append(path, v)
		places[v] = len(path)
	}
	var names []string
	for _, u := range slices.Backward(path[places[v]-1:]) {
		if j, node := p.at(u); j != nil {
			names = append(names, j.ID+" on "+p.nodes[node].Name)
		} else if p.owners[u] >= 0 {
			names = append(names, p.jobs[p.owners[u]].ID)
		}
	}
	return fmt.Errorf("%w: %s", errCycle, strings.Join(append(names, names[0]), " -> "))
}

// order turns the vertices into steps. One that runs nothing is kept only if it joins several.
func (p *planner) order() ([]Step, error) {
	incoming := p.neighbours(1)
	order, err := p.sorted(incoming)
	if err != nil {
		return nil, err
	}
	needed, count := make([]bool, len(order)), 0
	for _, v := range slices.Backward(order) {
		if j, _ := p.at(v); j != nil || needed[v] {
			needed[v], count = true, count+1
			for _, u := range incoming(v) {
				needed[u] = true
			}
		}
	}
	// Both hold a step's place plus one, or 0 for none.
	stepOf, lastOn := make([]int32, len(order)), make([]int32, len(p.nodes))
	steps, pools := make([]Step, 0, count), map[[2]*job]*pool{}
	var after []int
	for _, v := range order {
		if !needed[v] {
			continue
		}
		j, node := p.at(v)
		if after = after[:0]; j != nil && p.guessed && lastOn[node] > 0 {
			after = append(after, int(lastOn[node]-1))
		}
		for _, u := range incoming(v) {
			if stepOf[u] > 0 {
				after = append(after, int(stepOf[u]-1))
			}
		}
		slices.Sort(after)
		step := Step{Type: TypeWait}
		if after = slices.Compact(after); j != nil {
			step, lastOn[node] = p.step(j, node, pools), int32(len(steps)+1)
		} else if len(after) < 2 {
			for _, only := range after {
				stepOf[v] = int32(only + 1)
			}
			continue
		}
		step.After = append([]int(nil), after...)
		steps, stepOf[v] = append(steps, step), int32(len(steps)+1)
	}
	return steps, nil
}

func (p *planner) step(j *job, node int, pools map[[2]*job]*pool) Step {
	s := Step{StepID: StepID{cmp.Or(j.plugin, j.wantedBy).Name, j.ID, p.nodes[node].Name}, Type: j.Type, job: j, node: node}
	if j.plugin == nil {
		s.Type = TypeCore
	}
	limiter := j
	if j.limit == 0 && j.limiters != nil && j.limiters[node] != nil {
		limiter = j.limiters[node]
	}
	if key := [2]*job{j, limiter}; limiter.limit > 0 {
		if pools[key] == nil {
			pools[key] = &pool{limiter.limit}
		}
		s.pool = pools[key]
	}
	return s
}
