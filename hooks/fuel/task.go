package fuel

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/internal/suggest"
	"github.com/daytwo/daytwo/internal/yamlfile"
)

// A TaskType is what a task or a step does.
type TaskType string

// The types of task that a plugin can have. The last three run nothing.
const (
	TypeShell      TaskType = "shell"
	TypePuppet     TaskType = "puppet"
	TypeUploadFile TaskType = "upload_file"
	TypeCopyFiles  TaskType = "copy_files"
	TypeSync       TaskType = "sync"
	TypeReboot     TaskType = "reboot"
	TypeGroup      TaskType = "group"
	TypeStage      TaskType = "stage"
	TypeSkipped    TaskType = "skipped"
)

// defaults are Fuel's, for the types that run something.
var defaults = map[TaskType]struct{ timeout, retries float64 }{
	TypeShell: {300, 2}, TypePuppet: {5400, 2}, TypeUploadFile: {60, 0}, TypeCopyFiles: {60, 0}, TypeSync: {300, 10}, TypeReboot: {900, 0},
}

// A Task is an entry of tasks.yaml or deployment_tasks.yaml.
type Task struct {
	ID    string   `json:"id"` // for tasks.yaml, "<plugin>#<place in the file>"
	Type  TaskType `json:"type"`
	Roles []string `json:"roles"`           // roles, groups or patterns
	Stage string   `json:"stage,omitempty"` // for tasks.yaml: pre_deployment or post_deployment

	file                          string
	line                          int
	priority                      float64
	byGroup                       bool // Roles were written under groups, and so may be groups' ids
	crossAware                    bool // it has version 2, and so states its own order across nodes
	requires, requiredFor         []string
	crossDepends, crossDependedBy []crossEdge
	members                       []string // a group's tasks
	condition                     string
	yaql, tolerated               bool
	limit                         int // nodes at once; 0 leaves it to the group
	parameters
}

type crossEdge struct {
	name            string
	roles           []string // empty means all nodes
	anyNode, noNode bool
}

type parameters struct {
	timeout, interval                 time.Duration
	retries                           int
	cwd, cmd, manifest, modules, data string
	transfers                         []transfer
	fileMode, dirMode, owner          string
}

type transfer struct{ src, dst string }

func (t Task) runs() bool { _, ok := defaults[t.Type]; return ok }

func (t Task) precedesDeployment() bool {
	return t.Stage == preDeployment || slices.ContainsFunc(slices.Concat(t.requires, t.requiredFor), func(id string) bool { return strings.HasPrefix(id, preDeployment) })
}

const (
	preDeployment  = "pre_deployment"
	postDeployment = "post_deployment"
	maxTasks       = 2000
	unlimited      = math.MaxInt32
)

func (p *Package) taskList(name string) ([]*yamlfile.Node, error) {
	switch doc, err := p.parse(name); {
	case doc.IsNull():
		return nil, err
	case doc.Kind != yamlfile.List:
		return nil, doc.Errorf("expected a list of tasks, not %s", doc.Kind)
	case len(doc.Items) > maxTasks:
		return nil, doc.Errorf("it has more tasks than the limit of %d", maxTasks)
	default:
		return slices.DeleteFunc(slices.Clone(doc.Items), (*yamlfile.Node).IsNull), nil
	}
}

func (p *Package) readStagedTasks() error {
	nodes, err := p.taskList("tasks.yaml")
	for i, node := range nodes {
		f := fields{node: node}
		t := p.readTask(&f)
		stage, number, _ := strings.Cut(strings.ToLower(f.required("stage")), "/")
		if t.ID, t.Stage = fmt.Sprintf("%s#%d", p.Name, i+1), stage; stage != preDeployment && stage != postDeployment {
			f.fail("stage", "expected pre_deployment or post_deployment, not %q", stage)
		}
		if priority, err := strconv.ParseFloat(number, 64); err == nil && !math.IsNaN(priority) {
			t.priority = priority
		} else if number != "" {
			p.warn(t.file, t.line, "the priority %q is no number, and counts as 0", number)
		}
		if p.format == 1 && slices.Contains(t.Roles, "controller") {
			t.Roles = append(t.Roles, "primary-controller")
		}
		if len(t.Roles) == 0 {
			f.fail("role", "it is missing")
		}
		if err := p.addTask(t, &f); err != nil {
			return err
		}
	}
	return err
}

func (p *Package) readGraphTasks() error {
	const name = "deployment_tasks.yaml"
	if p.format < 3 {
		if p.file(name) != nil {
			p.warn(name, 0, "it is not run, since package_version is below 3.0.0")
		}
		return nil
	}
	nodes, err := p.taskList(name)
	for _, node := range nodes {
		f := fields{node: node}
		t := p.readTask(&f)
		readEdges(&t, &f)
		if slices.ContainsFunc(p.Tasks, func(other Task) bool { return other.ID == t.ID }) {
			f.fail("id", "%s is used twice", t.ID)
		}
		if err := p.addTask(t, &f); err != nil {
			return err
		}
	}
	return err
}

func (p *Package) addTask(t Task, f *fields) error {
	// These matter only to Fuel's later deployments and its own tests.
	f.read = append(f.read, "id", "reexecute_on", "refresh_on", "test_pre", "test_post", "description", "name")
	p.warnOfUnread(f)
	p.Tasks = append(p.Tasks, t)
	return f.err
}

func (p *Package) warnOfUnread(f *fields) {
	for _, field := range f.unread() {
		p.warn(f.node.File, field.Line, "%s has no effect%s", field.Key, suggest.Hint(normalKey(field.Key), f.read))
	}
}

func readPlacement(f *fields) Task {
	t := Task{Type: TaskType(strings.ToLower(f.required("type"))), file: f.node.File, line: f.node.Line}
	for _, key := range []string{"tags", "roles", "role", "groups"} {
		if roles := f.texts(key); len(t.Roles) == 0 {
			t.Roles, t.byGroup = roles, key == "groups" && t.Type != TypeGroup
		}
	}
	strategy := fields{node: cmp.Or((&fields{node: f.get("parameters")}).get("strategy"), f.get("strategy"))}
	switch kind := normalKey(strategy.text("type")); kind {
	case "":
	case "one_by_one":
		t.limit = 1
	case "parallel":
		t.limit = cmp.Or(int(strategy.number("amount", 0)), unlimited)
	default:
		strategy.fail("type", "expected parallel or one_by_one, not %q", kind)
	}
	f.err = cmp.Or(f.err, strategy.err)
	return t
}

func readEdges(t *Task, f *fields) {
	version := f.text("version")
	t.ID, t.crossAware = f.required("id"), version != "" && version[0] >= '2'
	t.requires, t.requiredFor, t.members = f.texts("requires"), f.texts("required_for"), f.texts("tasks")
	read := func(key string) (edges []crossEdge) {
		for _, node := range f.items(key) {
			e := fields{node: node}
			policy := strings.ToLower(e.text("policy"))
			role := cmp.Or(e.get("role"), e.get("roles"))
			edges = append(edges, crossEdge{e.required("name"), append(e.texts("role"), e.texts("roles")...), policy == "any", role != nil && role.IsNull()})
			if policy != "" && policy != "any" && policy != "all" {
				e.fail("policy", "expected all or any, not %q", policy)
			}
			f.err = cmp.Or(f.err, e.err)
		}
		return edges
	}
	t.crossDepends, t.crossDependedBy = read("cross_depends"), read("cross_depended_by")
}

func (p *Package) readTask(f *fields) Task {
	t := readPlacement(f)
	if node := f.get("condition"); node.Get("yaql_exp") != nil {
		t.condition, t.yaql = (&fields{node: node}).text("yaql_exp"), true
	} else {
		t.condition = f.text("condition")
	}
	t.tolerated = !f.flag("fail_on_error", true)
	if t.runs() {
		given := fields{node: f.get("parameters"), read: []string{"strategy"}}
		if given.node.IsNull() {
			given.node = &yamlfile.Node{Kind: yamlfile.Map, File: t.file, Line: t.line}
		}
		t.parameters = readParameters(t.Type, &given)
		p.warnOfUnread(&given)
		f.err = cmp.Or(f.err, given.err)
	} else if t.Type != TypeGroup && t.Type != TypeStage && t.Type != TypeSkipped {
		f.fail("type", "%q is not supported", t.Type)
	}
	return t
}

func readParameters(kind TaskType, f *fields) parameters {
	p := parameters{timeout: f.seconds("timeout", defaults[kind].timeout), retries: int(f.number("retries", defaults[kind].retries)), interval: f.seconds("interval", 2), cwd: f.text("cwd")}
	if p.timeout == 0 {
		f.fail("timeout", "it must be above 0")
	}
	switch kind {
	case TypeShell:
		p.cmd = f.required("cmd")
	case TypePuppet:
		p.manifest, p.modules = f.required("puppet_manifest"), cmp.Or(f.text("puppet_modules"), "/etc/puppet/modules")
	case TypeSync:
		p.transfers = []transfer{{f.required("src"), f.required("dst")}}
	case TypeUploadFile:
		if p.transfers, p.data = []transfer{{dst: f.required("path")}}, f.text("data"); f.get("data") == nil {
			f.fail("data", "it is missing")
		}
	case TypeCopyFiles:
		for _, node := range f.items("files") {
			file := fields{node: node}
			p.transfers, f.err = append(p.transfers, transfer{file.required("src"), file.required("dst")}), cmp.Or(f.err, file.err)
		}
		if len(p.transfers) == 0 {
			f.fail("files", "it is missing")
		}
	}
	if kind == TypeUploadFile || kind == TypeCopyFiles {
		p.fileMode, p.dirMode = f.permissions("permissions", "0644"), f.permissions("dir_permissions", "0755")
		p.owner = strings.TrimSuffix(f.text("user_owner")+":"+f.text("group_owner"), ":")
	}
	return p
}
