package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/daytwo/daytwo/internal/hookname"
	"github.com/daytwo/daytwo/internal/shell"
	"github.com/daytwo/daytwo/internal/source"
)

// readTimeout bounds a question to a node, which changes nothing and should be quick.
const readTimeout = 2 * time.Minute

// A survey is what a node says that it has.
type survey struct {
	node       string
	components []Component // in running order
	warnings   []Warning
	err        error
}

func (d Dispatcher) survey(ctx context.Context, c Call, nodes []string) []survey {
	surveys := make([]survey, len(nodes))
	d.each(len(nodes), func(i int) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		components, warnings, err := d.Source.Components(ctx, nodes[i], c)
		components = slices.SortedFunc(slices.Values(components), d.compareComponents)
		for k, component := range components {
			components[k].Err = cmp.Or(component.Err, component.checkNames())
		}
		surveys[i] = survey{nodes[i], components, warnings, err}
	})
	return surveys
}

// checkNames refuses a hook that no call would ever ask for.
func (c Component) checkNames() error {
	var strays []string
	for name := range c.Hooks {
		if !slices.Contains(hookname.All, name) {
			strays = append(strays, name)
		}
	}
	if len(strays) == 0 {
		return nil
	}
	return hookname.Check("hook", slices.Min(strays), hookname.All)
}

// checkComponents refuses a name that no node has.
func checkComponents(names []string, surveys []survey) error {
	known, read := map[string]bool{}, false
	for _, s := range surveys {
		read = read || s.err == nil
		for _, c := range s.components {
			known[c.Name] = true
		}
	}
	for _, name := range names {
		if read && !known[name] {
			return hookname.Check("component", name, slices.Sorted(maps.Keys(known)))
		}
	}
	return nil
}

// A job is a step made ready to run, or the reason why it cannot.
type job struct {
	Step
	binding
	file string
	line int
}

type binding struct {
	script string   // as the transport gets it
	needs  []string // variables that must come from the node
	fault  error
}

func bind(line string, env map[string]string) binding {
	script, needs, err := shell.Bind(line, env)
	if slices.Contains(needs, envURL) {
		return binding{fault: errors.New("the command uses $URL, but no confstore is given")}
	}
	return binding{script, needs, err}
}

// jobs is the pure core: the call's commands for each surveyed node.
func (d Dispatcher) jobs(c Call, surveys []survey) [][]job {
	env, bound := c.env(), map[string]binding{}
	work := make([][]job, len(surveys))
	for i, s := range surveys {
		step := Step{Node: s.node, Hook: c.Hook, Level: c.Level}
		if s.err != nil {
			work[i] = []job{{Step: step, binding: binding{fault: s.err}}}
			continue
		}
		work[i] = make([]job, 0, len(s.components))
		for _, component := range s.components {
			hook, listens := component.Hooks[c.Hook]
			step.Component, step.Script = component.Name, hook.Script
			switch {
			case !c.selects(component.Name):
			case component.Err != nil:
				work[i] = append(work[i], job{Step: step, binding: binding{fault: component.Err}})
			case listens:
				if _, ok := bound[hook.Script]; !ok {
					bound[hook.Script] = bind(hook.Script, env)
				}
				work[i] = append(work[i], job{step, bound[hook.Script], hook.File, hook.Line})
			}
		}
	}
	return work
}

// checkVariables asks the nodes about the variables that the call does not set,
// and marks each job that would find one missing.
func (d Dispatcher) checkVariables(ctx context.Context, work [][]job) {
	var nodes []string
	needy := map[string][]*job{}
	for _, jobs := range work {
		for i, j := range jobs {
			if len(j.needs) > 0 && j.fault == nil {
				if needy[j.Node] == nil {
					nodes = append(nodes, j.Node)
				}
				needy[j.Node] = append(needy[j.Node], &jobs[i])
			}
		}
	}
	d.each(len(nodes), func(i int) {
		var names []string
		for _, j := range needy[nodes[i]] {
			names = append(names, j.needs...)
		}
		slices.Sort(names)
		set, err := d.variablesSet(ctx, nodes[i], slices.Compact(names))
		for _, j := range needy[nodes[i]] {
			if k := slices.IndexFunc(j.needs, func(name string) bool { return !slices.Contains(set, name) }); k >= 0 {
				j.fault = cmp.Or(err, fmt.Errorf("the command uses $%s, which is not set; pass it as a context variable, or write ${%[1]s:-default}", j.needs[k]))
			}
		}
	})
}

func (d Dispatcher) variablesSet(ctx context.Context, node string, names []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	script := "echo"
	for _, name := range names {
		script += fmt.Sprintf(" ${%s+%[1]s}", name)
	}
	var out strings.Builder
	_, err := d.Transport.Run(ctx, node, Command{Script: script, Stdout: &out})
	return strings.Fields(out.String()), err
}

// refusal is the outcome of a job that has a fault.
func (j job) refusal() *StepError {
	status := StatusRefused
	if errors.Is(j.fault, ErrNotStarted) || errors.Is(j.fault, ErrLost) {
		status = StatusUnreachable
	}
	return &StepError{Result{Step: j.Step, Status: status, Exit: -1, Error: source.Locate(j.file, j.line, j.fault.Error())}, j.fault}
}

// add appends the jobs that are fit to run, and returns the faults of the others.
// A node or file that cannot be read is reported once, not at each stage.
func (p *Plan) add(work [][]job) error {
	var faults []error
	seen := map[[3]string]bool{}
	for _, jobs := range work {
		for _, j := range jobs {
			if j.fault == nil {
				p.Steps = append(p.Steps, j.Step)
			} else if key := [3]string{j.Node, j.Component, j.refusal().Result.Error}; !seen[key] {
				seen[key] = true
				faults = append(faults, j.refusal())
			}
		}
	}
	return errors.Join(faults...)
}

// A warningSet merges the warnings that nodes have in common.
type warningSet struct {
	list  []Warning
	index map[warningKey]int
	seen  map[warningKey]bool
}

type warningKey struct {
	node, component, file, message string
	line                           int
}

// addFor adds the warnings that bear on the call, and returns those that say
// that its hook is skipped.
func (set *warningSet) addFor(c Call, surveys []survey) (skipped []Warning) {
	if set.index == nil {
		set.index, set.seen = map[warningKey]int{}, map[warningKey]bool{}
	}
	for _, s := range surveys {
		for _, w := range s.warnings {
			if w.Component != "" && !c.selects(w.Component) || w.Hook != "" && w.Hook != c.Hook {
				continue
			}
			if w.Nodes = []string{s.node}; w.Hook != "" {
				skipped = append(skipped, w)
			}
			key := warningKey{"", w.Component, w.File, w.Message, w.Line}
			onNode := key
			onNode.node = s.node
			if i, ok := set.index[key]; !ok {
				set.index[key], set.list = len(set.list), append(set.list, w)
			} else if !set.seen[onNode] {
				set.list[i].Nodes = append(set.list[i].Nodes, s.node)
			}
			set.seen[onNode] = true
		}
	}
	return skipped
}
