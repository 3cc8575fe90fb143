package maintenance_test

import (
	"context"
	"flag"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/daytwo/daytwo/internal/testenv"
	m "github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

var update = flag.Bool("update", false, "rewrite the scenarios' traces")

// A scenario file says which rule it proves, and has a script and the trace that the
// script gives on the simulator. testdata/scenarios/README.md explains both.
func TestScenarios(t *testing.T) {
	for _, path := range testenv.Must(filepath.Glob("testdata/scenarios/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive := testenv.Must(txtar.ParseFile(path))
			script := archive.Files[0]
			want := &archive.Files[1]
			got := play(t, string(script.Data))
			if *update {
				want.Data = []byte(got)
				testenv.WriteFile(t, ".", path, string(txtar.Format(archive)))
				return
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// A player carries out a script.
type player struct {
	t        *testing.T
	fabric   m.Fabric
	sim      *maintenancetest.Simulator
	runner   m.Runner
	trace    *tracer
	signals  chan m.Signal
	report   m.Report
	kill     context.CancelFunc
	journals map[string]m.Journal
	// lostEarlier is the packets that were lost before the latest run began.
	lostEarlier int64
	// triggers are the "when" lines that have yet to fire.
	triggers []trigger
}

type trigger struct {
	device  string
	phase   m.Phase
	command []string
}

// matches takes the device "run" for the run as a whole, and the phase then for a kind of event.
func (t trigger) matches(e m.Event) bool {
	if t.device == "run" {
		return string(e.Kind) == string(t.phase)
	}
	return t.device == e.Device && t.phase == e.Phase
}

func play(t *testing.T, script string) string {
	p := &player{t: t, fabric: maintenancetest.Clos{}.Fabric(), signals: make(chan m.Signal, 1)}
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if p.sim == nil && p.describe(words) {
			continue
		}
		if p.sim == nil {
			p.startSimulator()
		}
		p.do(words)
	}
	if len(p.triggers) > 0 {
		t.Errorf("these never happened: %v", p.triggers)
	}
	_, lost := p.sim.Packets()
	p.trace.printf("packets lost: %d", lost)
	return p.trace.text.String()
}

// arguments are a command's plain words, and its options of the form key=value.
type arguments struct {
	words   []string
	options map[string]string
}

func parseArguments(words []string) arguments {
	args := arguments{options: map[string]string{}}
	for _, word := range words {
		if key, value, isOption := strings.Cut(word, "="); isOption {
			args.options[key] = value
		} else {
			args.words = append(args.words, word)
		}
	}
	return args
}

func (a arguments) number(key string) int {
	if a.options[key] == "" {
		return 0
	}
	return testenv.Must(strconv.Atoi(a.options[key]))
}

func (a arguments) share(key string) float64 {
	if a.options[key] == "" {
		return 0
	}
	return testenv.Must(strconv.ParseFloat(a.options[key], 64))
}

func (a arguments) duration(key string) time.Duration {
	if a.options[key] == "" {
		return 0
	}
	return testenv.Must(time.ParseDuration(a.options[key]))
}

func (a arguments) list(key string) []string {
	return strings.FieldsFunc(a.options[key], func(r rune) bool { return r == ',' })
}

// describe carries out a command that shapes the fabric, and reports whether it was one.
func (p *player) describe(words []string) bool {
	args := parseArguments(words[1:])
	switch words[0] {
	case "clos":
		p.fabric = maintenancetest.Clos{
			Pods:        args.number("pods"),
			Spines:      args.number("spines"),
			Leaves:      args.number("leaves"),
			Superspines: args.number("superspines"),
		}.Fabric()
	case "segment":
		p.fabric.Segments = append(p.fabric.Segments, m.Segment{Name: args.words[0], Devices: args.words[1:]})
	case "unnamed-ports":
		for i := range p.fabric.Links {
			p.fabric.Links[i].A.Port = ""
			p.fabric.Links[i].B.Port = ""
		}
	case "role":
		for i, d := range p.fabric.Devices {
			for _, name := range args.words[1:] {
				if d.Name == name {
					p.fabric.Devices[i].Roles = append(d.Roles, m.Role(args.words[0]))
				}
			}
		}
	default:
		return false
	}
	return true
}

func (p *player) startSimulator() {
	p.sim = maintenancetest.NewSimulator(p.fabric)
	p.trace = &tracer{Simulator: p.sim, start: p.sim.Now()}
	p.runner = p.sim.Runner()
	p.journals = map[string]m.Journal{"first": p.runner.Journal}
	p.runner.Driver = p.trace
	p.runner.Signals = p.signals
	p.runner.OnEvent = p.onEvent
	p.runner.Activity = func(ctx context.Context, d m.Device) error {
		return p.trace.change("activity on", d, p.sim.Reboot(ctx, d))
	}
}

func (p *player) onEvent(e m.Event) {
	if e.Repeat {
		return
	}
	p.trace.event(e)
	for len(p.triggers) > 0 && p.triggers[0].matches(e) {
		command := p.triggers[0].command
		p.triggers = p.triggers[1:]
		p.do(command)
	}
}

func (p *player) do(words []string) {
	if words[0] == "when" {
		p.triggers = append(p.triggers, trigger{device: words[1], phase: m.Phase(words[2]), command: words[3:]})
		return
	}
	if words[0] == "expect" {
		p.expect(words[1:])
		return
	}
	p.trace.printf("$ %s", strings.Join(words, " "))
	args := parseArguments(words[1:])
	if !p.operate(words[0], args) && !p.changeWorld(words[0], args) {
		p.t.Fatalf("unknown command %q", words[0])
	}
}

// operate carries out a command of the operator's, and reports whether it was one.
func (p *player) operate(command string, args arguments) bool {
	switch command {
	case "upgrade", "activity", "drain", "undrain", "check", "stage":
		p.run(func(ctx context.Context) (m.Report, error) {
			return p.runner.Run(ctx, scriptedRequest(m.Operation(command), args))
		})
	case "rollback":
		p.run(func(ctx context.Context) (m.Report, error) { return p.rollBack(ctx, args) })
	case "status":
		p.report = testenv.Must(p.runner.Status(p.t.Context()))
		p.trace.report(p.report, nil)
	case "resume":
		p.run(func(ctx context.Context) (m.Report, error) { return p.runner.Resume(ctx) })
	case "retry", "skip":
		p.run(func(ctx context.Context) (m.Report, error) {
			return p.runner.Resume(ctx, m.Signal{Kind: m.SignalKind(command), Device: args.words[0]})
		})
	case "waive":
		p.run(func(ctx context.Context) (m.Report, error) {
			signals := []m.Signal{{Kind: m.SignalWaive, Check: args.words[0]}}
			for _, name := range args.words[1:] {
				signals = append(signals, m.Signal{Kind: m.SignalRetry, Device: name})
			}
			return p.runner.Resume(ctx, signals...)
		})
	case "abort":
		p.report = testenv.Must(p.runner.Abort(p.t.Context()))
	case "probe":
		p.runner.Probes = map[string]func(context.Context) error{"ping": p.sim.Probe}
	case "flaky-probe":
		calls := 0
		p.runner.Probes = map[string]func(context.Context) error{"ping": func(context.Context) error {
			calls++
			if calls%args.number("every") == 0 {
				return errLost
			}
			return nil
		}}
	case "new-image":
		p.runner.Fabric.Images = []m.Image{{Version: maintenancetest.NewVersion, URL: "https://images.example/rebuilt"}}
	case "journal":
		name := args.words[0]
		if p.journals[name] == nil {
			p.journals[name] = new(maintenancetest.Journal)
		}
		p.runner.Journal = p.journals[name]
	case "send":
		p.signals <- m.Signal{Kind: m.SignalKind(args.words[0])}
	case "order":
		p.signals <- m.Signal{Kind: m.SignalKind(args.words[0]), Device: args.words[1]}
	case "kill":
		p.kill()
	default:
		return false
	}
	return true
}

func scriptedRequest(op m.Operation, args arguments) m.Request {
	request := m.Request{
		Operation:  op,
		Devices:    args.words,
		AcceptLoss: args.list("accept-loss"),
		NoDrain:    args.options["no-drain"] != "",
		DryRun:     args.options["dry-run"] != "",
		Name:       args.options["name"],
		TakeOver:   args.options["take-over"] != "",
		Waive:      args.list("waive"),
		Canaries:   args.list("canaries"),
		Soak:       args.duration("soak"),
		Hold:       args.options["hold"] != "",
		Window:     args.duration("window"),
		Limits:     m.Limits{Settle: args.duration("settle"), Health: args.duration("health"), DiscardShare: args.share("discard-share")},
	}
	if op == m.OpUpgrade || op == m.OpStage {
		request.To = maintenancetest.NewVersion
	}
	return request
}

func (p *player) rollBack(ctx context.Context, args arguments) (m.Report, error) {
	request, err := p.runner.RollbackRequest(ctx, args.words...)
	if err != nil {
		return m.Report{Status: m.StatusRefused, Reason: err.Error()}, err
	}
	request.Waive = args.list("waive")
	request.DryRun = args.options["dry-run"] != ""
	return p.runner.Run(ctx, request)
}

func (p *player) run(do func(context.Context) (m.Report, error)) {
	ctx, kill := context.WithCancel(p.t.Context())
	defer kill()
	p.kill = kill
	_, p.lostEarlier = p.sim.Packets()
	report, err := do(ctx)
	p.report = report
	p.trace.report(report, err)
	if (err == nil) != (report.Status == m.StatusDone) {
		p.t.Errorf("the run is %s, and its error is %v", report.Status, err)
	}
}

// expect holds the run to what the scenario's rule says, so that -update cannot bless a fault.
func (p *player) expect(words []string) {
	p.t.Helper()
	line := strings.Join(words, " ")
	switch words[0] {
	case "changes":
		var want []m.ActionKind
		for _, kind := range words[2:] {
			want = append(want, m.ActionKind(kind))
		}
		p.sim.AssertCalls(p.t, words[1], want...)
	case "in-service", "drained":
		for _, name := range words[2:] {
			if version := p.sim.Version(name); version != words[1] || p.sim.Drained(name) != (words[0] == "drained") {
				p.t.Errorf("expected %s, but %s runs %s, and its drain is %v", line, name, version, p.sim.Drained(name))
			}
		}
	case "no-more-loss":
		if _, lost := p.sim.Packets(); lost > p.lostEarlier {
			p.t.Errorf("expected %s, but %d packets were lost", line, lost-p.lostEarlier)
		}
	case "no-loss":
		if _, lost := p.sim.Packets(); lost > 0 {
			p.t.Errorf("expected %s, but %d packets were lost", line, lost)
		}
	case "forwarding":
		p.sim.Advance(time.Minute)
		if p.sim.Losing() {
			p.t.Error("expected the fabric to forward")
		}
	case "took":
		if took := p.sim.Now().Sub(p.trace.start); took < testenv.Must(time.ParseDuration(words[1])) {
			p.t.Errorf("expected %s or more, got %s", line, took)
		}
	default:
		reason := strings.Join(words[1:], " ")
		if p.report.Status != m.Status(words[0]) || !strings.Contains(p.report.Reason, reason) {
			p.t.Errorf("expected %s, got %s: %s", line, p.report.Status, p.report.Reason)
		}
	}
}
