package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// ticketed is a driver of the caller's own. This one adds to another's Drain. It embeds
// that driver's type, and not the interface, so as to keep all its methods.
type ticketed struct{ *maintenancetest.Simulator }

func (t ticketed) Drain(ctx context.Context, d maintenance.Device) error {
	fmt.Println("opening a ticket for", d.Name)
	return t.Simulator.Drain(ctx, d)
}

func ExampleDriver() {
	simulator := maintenancetest.NewSimulator(maintenancetest.Clos{}.Fabric())
	runner := simulator.Runner()
	runner.Driver = ticketed{simulator}
	runner.Activity = func(_ context.Context, d maintenance.Device) error {
		fmt.Println("changing the optics of", d.Name)
		return nil
	}
	request := maintenance.Request{Operation: maintenance.OpActivity, Devices: []string{"spine1"}}
	report, err := runner.Run(context.Background(), request)
	fmt.Println(report.Status, err)
	// Output:
	// opening a ticket for spine1
	// changing the optics of spine1
	// done <nil>
}

// A run that stops says which device needs what, and goes on from its journal.
func ExampleRunner_Resume() {
	ctx := context.Background()
	simulator := maintenancetest.NewSimulator(maintenancetest.Clos{}.Fabric())
	simulator.Inject(maintenancetest.Fault{Device: "leaf1", Kind: maintenance.ActStage, Err: errors.New("disk full"), Times: 2})
	runner := simulator.Runner()
	report, err := runner.Run(ctx, maintenance.Request{To: "2.0"})
	if errors.Is(err, maintenance.ErrStopped) {
		fmt.Println(report.Reason)
		fmt.Println(report.Devices[0].Advice)
		report, err = runner.Resume(ctx, maintenance.Signal{Kind: maintenance.SignalRetry, Device: "leaf1"})
	}
	fmt.Println(report.Status, err)
	// Output:
	// leaf1: staging failed: disk full
	// mend the device and retry it, or skip it
	// done <nil>
}

// This is all that an engine must do in place of a Runner.
func ExampleMachine() {
	fabric := maintenancetest.Clos{}.Fabric()
	simulator := maintenancetest.NewSimulator(fabric)
	machine, err := maintenance.NewMachine(fabric, maintenance.Options{})
	if err != nil {
		log.Fatal(err)
	}
	state, err := machine.Start(maintenance.Request{To: "2.0"}, simulator.Now())
	if err != nil {
		log.Fatal(err)
	}
	var inputs []maintenance.Input
	for !state.Status().Ended() {
		decision, err := machine.Step(state, inputs, simulator.Now())
		if err != nil {
			log.Fatal(err)
		}
		// A real engine stores the state here, before any action.
		state = decision.State
		inputs = nil
		for _, action := range decision.Actions {
			result := machine.Perform(context.Background(), simulator, action)
			inputs = append(inputs, maintenance.Input{Result: &result})
		}
		if len(inputs) > 0 {
			continue
		}
		if decision.Wake.IsZero() {
			break // The run has ended, or needs a signal.
		}
		simulator.Advance(decision.Wake.Sub(simulator.Now()))
	}
	fmt.Println(state.Status())
	// Output: done
}

func ExampleNewPlan() {
	fabric := maintenancetest.Clos{Spines: 2, Leaves: 4}.Fabric()
	plan, err := maintenance.NewPlan(fabric, maintenance.Request{To: "2.0"}, maintenance.Options{})
	if err != nil {
		fmt.Println(err)
	}
	for _, batch := range plan.Batches {
		fmt.Println(batch.Stage, batch.Devices)
	}
	// Output:
	// CRB-Access@Leaf [leaf1 leaf3]
	// CRB-Access@Leaf [leaf2 leaf4]
	// Spine [spine1]
	// Spine [spine2]
}

func ExampleRunner_Run() {
	simulator := maintenancetest.NewSimulator(maintenancetest.Clos{}.Fabric())
	report, err := simulator.Runner().Run(context.Background(), maintenance.Request{To: "2.0"})
	_, lost := simulator.Packets()
	fmt.Println(report.Status, len(report.Devices), err, lost)
	// Output: done 6 <nil> 0
}
