package main

import (
	"os"
	"time"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/maintenance"
)

type safetyFlags struct {
	MaxParallel int      `default:"4" help:"The most devices in a batch."`
	MinCapacity float64  `default:"0.5" help:"The share of capacity that stays in service."`
	AcceptLoss  []string `placeholder:"A,B" help:"Devices to work on although they are not hitless."`
}

func (f safetyFlags) Validate() error {
	if f.MaxParallel < 1 || !(f.MinCapacity > 0 && f.MinCapacity <= 1) {
		return cli.Usagef("--max-parallel must be at least 1, and --min-capacity above 0 and at most 1")
	}
	return nil
}

func (f safetyFlags) request(op maintenance.Operation, devices []string) maintenance.Request {
	return maintenance.Request{Operation: op, Devices: devices, MaxParallel: f.MaxParallel, MinCapacity: f.MinCapacity, AcceptLoss: f.AcceptLoss}
}

type planFlags struct {
	To             string            `placeholder:"VERSION" help:"The target version."`
	ToFamily       map[string]string `placeholder:"FAMILY=VERSION" help:"Another target for one family."`
	AllowDowngrade bool              `help:"Let the target be older than what a device runs."`
	Devices        []string          `placeholder:"A,B" help:"Only these devices."`
	Canaries       []string          `placeholder:"A,B" help:"Devices to go first, one at a time."`
	Order          []string          `placeholder:"ROLE@TIER" help:"Other stages than the specification's, such as leaf,border-leaf@leaf,spine."`
	BatchTime      time.Duration     `default:"30m" help:"How long a batch is expected to take."`
	Window         time.Duration     `help:"Start no batch that would end later than this."`
	safetyFlags
}

func (f planFlags) hasTarget() bool { return f.To != "" || len(f.ToFamily) > 0 }

func (f planFlags) upgrade() maintenance.Request {
	r := f.request(maintenance.OpUpgrade, f.Devices)
	r.To = f.To
	r.ToByFamily = f.ToFamily
	r.AllowDowngrade = f.AllowDowngrade
	r.Canaries = f.Canaries
	r.Order = f.Order
	r.BatchTime = f.BatchTime
	r.Window = f.Window
	return r
}

type planCommand struct {
	fileFlags
	planFlags
	SVG string `placeholder:"FILE" help:"Also draw the fabric, coloured by batch."`
}

func (c planCommand) Run() error {
	fabric, err := c.load()
	if err != nil {
		return err
	}
	request := c.upgrade()
	if !c.hasTarget() {
		request.Operation = maintenance.OpActivity
	}
	plan, err := maintenance.NewPlan(fabric, request, maintenance.Options{})
	if err == nil && c.SVG != "" {
		err = os.WriteFile(c.SVG, plan.SVG(fabric), 0o644)
	}
	switch {
	case err != nil:
		return err
	case c.JSON:
		return cli.PrintJSON(plan)
	}
	return printPlan(os.Stdout, plan)
}
