package fuel

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/hooks/fuel/internal/condition"
	"github.com/daytwo/daytwo/internal/suggest"
)

// decide evaluates the conditions, and refuses a plugin that would do nothing.
func (p *planner) decide() {
	for _, j := range p.jobs {
		if j.plugin == nil || !j.runs() {
			continue
		}
		if p.Master.Name == "" && (slices.Contains(j.Roles, "master") || j.Type == TypeCopyFiles && len(j.placed) > 0) {
			p.fail(j, "it needs the master, and the environment names none")
		}
		if len(j.placed) == 0 {
			p.warnings = append(p.warnings, j.warning("it does not run, as no node has a role or is in a group of %v", j.Roles))
			continue
		}
		for _, i := range p.satisfying(j) {
			j.active[i] = true
		}
		p.fillIn(j)
	}
	for _, c := range p.request.Plugins {
		p.requireWork(c.Package)
	}
}

// satisfying lists those of a job's nodes on which its condition holds.
func (p *planner) satisfying(j *job) (nodes []int) {
	if j.condition == "" || len(j.placed) == 0 {
		return j.placed
	}
	compiled, err := condition.Compile(j.condition, j.yaql)
	for _, i := range j.placed {
		if p.data[i] == nil {
			p.data[i] = p.nodeData(i)
		}
		holds := false
		if err == nil {
			holds, err = compiled.Holds(p.data[i])
		}
		if err != nil {
			p.fail(j, "its condition cannot be evaluated for %s: %v", p.nodes[i].Name, err)
			return nil
		} else if holds {
			nodes = append(nodes, i)
		}
	}
	for _, reference := range compiled.Unset(p.data[j.placed[0]]) {
		p.warnings = append(p.warnings, j.warning("its condition reads %s, which the settings lack and so is null", reference))
	}
	return nodes
}

func (p *planner) requireWork(plugin *Package) {
	absent, tasks, skipped := map[string]bool{}, 0, 0
	for _, j := range p.jobs {
		if j.plugin != plugin {
			continue
		}
		if slices.Contains(j.active, true) {
			return
		}
		if j.runs() {
			tasks, skipped = tasks+1, skipped+min(1, len(j.placed))
		}
		for _, role := range j.Roles {
			if len(j.placed) == 0 && j.Type != TypeSkipped {
				absent[role] = true
			}
		}
	}
	if tasks == 0 {
		p.warnings = append(p.warnings, Warning{File: plugin.Name, Message: "it has no tasks, so only its scripts and settings are copied"})
	} else if p.err == nil {
		p.err = fmt.Errorf("%s would run nothing: no node has the roles %v, and %d tasks have a false condition", plugin.Name, slices.Sorted(maps.Keys(absent)), skipped)
	}
}

// setUp drops what is done, and adds the steps that come before a plugin's first task on a node.
func (p *planner) setUp() {
	places := make(map[string]int, len(p.nodes))
	for i, n := range p.nodes {
		places[n.Name] = i
	}
	for _, id := range p.request.Done {
		if i, known := places[id.Node]; known && p.byID[id.Task] != nil {
			p.byID[id.Task].active[i] = false
		}
	}
	for _, c := range p.request.Plugins {
		plugin := c.Package
		scripts := p.add(Task{ID: plugin.Name + ":scripts", Type: TypeScripts}, plugin)
		// An empty folder leaves no trace in an archive, so only a near miss looks like a mistake.
		if release, _ := plugin.release(p.Environment); len(plugin.below(release.DeploymentScriptsPath)) == 0 {
			if hint := suggest.Hint(path.Clean(release.DeploymentScriptsPath), plugin.folders()); hint != "" {
				p.warnings = append(p.warnings, scripts.warning("there is nothing to copy in %s%s", release.DeploymentScriptsPath, hint))
			}
		}
		if !slices.ContainsFunc(plugin.Tasks, Task.runs) {
			for i := range p.Nodes {
				scripts.active[i] = true
			}
		}
		for _, j := range p.jobs {
			for _, i := range j.placed {
				scripts.active[i] = scripts.active[i] || j.plugin == plugin && j.active[i]
			}
		}
		if len(plugin.packages(p.Environment)) > 0 {
			repository := p.add(Task{ID: plugin.Name + ":repository", Type: TypeRepository}, plugin)
			if copy(repository.active, scripts.active[:len(p.Nodes)]); p.SetUpRepository == nil {
				p.fail(repository, "the plugin has a package repository, and the host has no step to set one up")
			}
		}
	}
}

// packages gives the repository's files, if any of them is a package.
func (p *Package) packages(e Environment) []File {
	release, _ := p.release(e)
	files := p.below(release.RepositoryPath)
	if release.RepositoryPath == "" || !slices.ContainsFunc(files, func(f File) bool {
		return slices.Contains([]string{".deb", ".udeb", ".rpm"}, strings.ToLower(path.Ext(f.Path)))
	}) {
		return nil
	}
	return files
}
