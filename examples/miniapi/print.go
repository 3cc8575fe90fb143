package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/hooks"
)

// follow shows the dispatcher's events on stderr.
func follow(d *hooks.Dispatcher, total int) *cli.Progress {
	progress, done := cli.NewProgress("hooks"), 0
	d.OnEvent = func(e hooks.Event) {
		switch e.Kind {
		case hooks.EventOutput:
			progress.Printf("%s | %s", e.Step, e.Line)
		case hooks.EventFinished:
			done++
			progress.Set(done, max(total, done))
			progress.Printf("%s: %s", e.Step, e.Result.Status)
		}
	}
	return progress
}

func (f runFlags) printPlan(w io.Writer, plan hooks.Plan, refusal error) error {
	cli.Warn(plan.Warnings)
	if f.JSON {
		return cli.PrintJSON(plan)
	}
	if refusal == nil || len(plan.Steps) > 0 {
		listSteps(w, plan)
	}
	return nil
}

func listSteps(w io.Writer, plan hooks.Plan) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, step := range plan.Steps {
		fmt.Fprintf(table, "%s\t%s\n", step, step.Script)
	}
	_ = table.Flush()
	fmt.Fprintf(w, "%d to run", len(plan.Steps))
	if plan.Finished > 0 {
		fmt.Fprintf(w, ", %d finished earlier, %d in doubt", plan.Finished, len(plan.Unknown))
	}
	fmt.Fprintln(w, ". This is a forecast: each stage reads the specs again.")
}

func (f runFlags) printReport(report hooks.Report) error {
	switch {
	case f.JSON:
		return cli.PrintJSON(report)
	case report.Reason != "":
		fmt.Println(report.Reason)
	case len(report.Results) > 0:
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NODE\tCOMPONENT\tHOOK\tLEVEL\tSTATUS\tEXIT\tTIME")
		for _, r := range report.Results {
			exit := "-"
			if r.Exit >= 0 {
				exit = fmt.Sprint(r.Exit)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.Node, r.Component, r.Hook, r.Level, r.Status, exit, r.Duration.Round(time.Millisecond))
		}
		return table.Flush()
	}
	return nil
}

// warnOfNew shows the warnings that only the installed version gave.
func warnOfNew(shown, all []hooks.Warning) {
	cli.Warn(slices.DeleteFunc(slices.Clone(all), func(w hooks.Warning) bool {
		return slices.ContainsFunc(shown, func(old hooks.Warning) bool { return old.String() == w.String() })
	}))
}
