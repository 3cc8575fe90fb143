package hooks_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/daytwo/daytwo/hooks"
	"github.com/daytwo/daytwo/hooks/hookstest"
)

// audited is a transport of the caller's own, which notes each command and passes it on.
type audited struct{ next hooks.Transport }

func (a audited) Run(ctx context.Context, node string, c hooks.Command) (int, error) {
	fmt.Println(node, "runs", c.Script)
	return a.next.Run(ctx, node, c)
}

func ExampleTransport() {
	d := hooks.Dispatcher{
		Transport: audited{hooks.Local{}},
		Nodes:     []string{"n1"},
		Source: hooks.SourceFunc(func(context.Context, string, hooks.Call) ([]hooks.Component, []hooks.Warning, error) {
			return []hooks.Component{{Name: "db", Hooks: map[string]hooks.Hook{"test": {Script: "exit 3"}}}}, nil, nil
		}),
	}
	report, _ := d.Run(context.Background(), hooks.Call{Hook: "test", Flow: hooks.Deploy, Level: hooks.Node})
	fmt.Println(report.Results[0].Status, report.Results[0].Exit)
	// Output:
	// n1 runs exit 3
	// failed 3
}

// A rolling upgrade halts at its first failure, and leaves the later nodes alone.
func ExampleDispatcher_RunFlow() {
	fake := new(hookstest.Fake)
	fake.On(hookstest.Rule{Node: "n2", Script: "install", Exit: 1})
	d := hooks.Dispatcher{
		Transport: fake,
		Nodes:     []string{"n1", "n2", "n3"},
		Source: hooks.SourceFunc(func(_ context.Context, _ string, c hooks.Call) ([]hooks.Component, []hooks.Warning, error) {
			if c.Level == hooks.Cluster {
				return nil, nil, nil
			}
			return []hooks.Component{{Name: "db", Hooks: map[string]hooks.Hook{"pre-upgrade": {Script: "db stop"}, "post-upgrade": {Script: "db start"}}}}, nil, nil
		}),
	}
	report, err := d.RunFlow(context.Background(), hooks.FlowCall{Flow: hooks.Upgrade, Scope: hooks.Scope{From: "1.0", To: "2.0"}, Install: "install db"})
	for _, result := range report.Results {
		fmt.Println(result)
	}
	fmt.Println(errors.Is(err, hooks.ErrStopped))
	// Output:
	// n1: db pre-upgrade: ok
	// n1: install: ok
	// n1: db post-upgrade: ok
	// n2: db pre-upgrade: ok
	// n2: install: failed: exit code 1
	// true
}

func ExampleDispatcher_Run() {
	d := hooks.Dispatcher{
		Transport: hooks.Local{},
		Nodes:     []string{"n1"},
		Source: hooks.SourceFunc(func(context.Context, string, hooks.Call) ([]hooks.Component, []hooks.Warning, error) {
			return []hooks.Component{{Name: "db", Hooks: map[string]hooks.Hook{"config": {Script: "echo reading $URL"}}}}, nil, nil
		}),
	}
	report, err := d.Run(context.Background(), hooks.Call{
		Hook: "config", Flow: hooks.Deploy, Level: hooks.Node, Scope: hooks.Scope{Confstore: "consul://kv/db?a=1&b=2"},
	})
	if err != nil {
		fmt.Println(err)
	}
	for _, r := range report.Results {
		fmt.Print(r.Step, ": ", r.Status, ": ", r.Output)
	}
	// Output: n1: db config: ok: reading consul://kv/db?a=1&b=2
}
