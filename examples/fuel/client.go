package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/hooks/fuel"
	"github.com/daytwo/daytwo/hooks/fuel/archive"
	"github.com/daytwo/daytwo/hooks/fuel/httpapi"
)

type clientFlags struct {
	Server string `default:"http://127.0.0.1:8000" env:"FUEL_SERVER" help:"The server. The token is taken from FUEL_TOKEN."`
	JSON   bool   `help:"Print JSON."`
}

func (f clientFlags) client() (httpapi.Client, error) {
	c := httpapi.Client{URL: f.Server, Token: strings.TrimSpace(os.Getenv("FUEL_TOKEN"))}
	if !strings.Contains(c.URL, "://") {
		c.URL = "http://" + c.URL
	}
	if c.Token == "" {
		return c, errors.New("set FUEL_TOKEN to the token in the server's data folder")
	}
	return c, nil
}

type pluginsCommand struct {
	List     bool              `xor:"action" help:"List the plugins; with --env, their status there. This is the default."`
	Install  string            `xor:"action" placeholder:"FILE" help:"Install a folder, .fp or .rpm."`
	Remove   string            `xor:"action" placeholder:"NAME==VERSION"`
	Assign   bool              `xor:"action" help:"Mark the plugin as pending in --env."`
	Unassign bool              `xor:"action" help:"Take back a pending or failed plugin."`
	Env      int               `placeholder:"ID"`
	Set      map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"A setting, for --assign."`
	SetFile  map[string]string `mapsep:"none" placeholder:"KEY=FILE" help:"A setting from a file's first line, which suits a secret."`
	Plugin   string            `arg:"" optional:"" help:"NAME==VERSION, for --assign and --unassign."`
}

func (c pluginsCommand) Validate() error {
	if named := c.Assign || c.Unassign; named != (c.Plugin != "") || named && c.Env == 0 || !c.Assign && len(c.Set)+len(c.SetFile) > 0 {
		return errors.New("--assign and --unassign go with --env and NAME==VERSION, and settings with --assign")
	}
	if c.Env != 0 && c.Install+c.Remove != "" {
		return errors.New("--install and --remove are for all environments; for one, use --assign or --unassign")
	}
	return nil
}

func (c pluginsCommand) Run(ctx context.Context, f *clientFlags) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	if c.Install == "" && c.Remove == "" && c.Plugin == "" {
		return c.list(ctx, client, f.JSON)
	}
	p, outcome, err := c.change(ctx, client)
	if err != nil {
		return err
	} else if f.JSON {
		return cli.PrintJSON(p)
	}
	fmt.Println(p, "is", outcome)
	return nil
}

func (c pluginsCommand) change(ctx context.Context, client httpapi.Client) (p fuel.Plugin, outcome string, err error) {
	if c.Install != "" {
		pkg, err := archive.Load(c.Install)
		if err == nil {
			p, err = client.Install(ctx, pkg)
		}
		cli.Warn(p.Warnings)
		return p, "installed", err
	}
	switch p, err = client.Find(ctx, c.Remove+c.Plugin); {
	case err != nil:
		return p, "", err
	case c.Unassign:
		return p, "unassigned", client.Unassign(ctx, c.Env, p.ID)
	case !c.Assign:
		return p, "removed", client.Remove(ctx, p.ID)
	}
	settings := map[string]any{}
	for name, value := range c.Set {
		settings[name] = value
	}
	for name, path := range c.SetFile {
		if settings[name], err = cli.ReadSecret(path); err != nil {
			return p, "", err
		}
	}
	p, err = client.Assign(ctx, c.Env, p.ID, settings)
	return p, string(p.Status), err
}

func (c pluginsCommand) list(ctx context.Context, client httpapi.Client, asJSON bool) error {
	plugins, err := client.Plugins(ctx)
	if c.Env != 0 {
		plugins, err = client.PluginsFor(ctx, c.Env)
	}
	if err != nil {
		return err
	} else if asJSON {
		return cli.PrintJSON(plugins)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "id\tname\tversion\tpackage_version\tenvironments\t")
	for _, p := range plugins {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%v\t%s\n", p.ID, p.Name, p.Version, p.PackageVersion, p.Environments, strings.TrimSuffix(string(p.Status)+": "+p.Reason, ": "))
	}
	return table.Flush()
}

type deployCommand struct {
	Env    int  `required:"" placeholder:"ID"`
	DryRun bool `help:"Print the plan, and run nothing."`
	Retry  bool `help:"Also run steps of unknown outcome again, although other plugins are pending."`
}

func (c deployCommand) Run(ctx context.Context, f *clientFlags) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	d, err := client.Deploy(ctx, c.Env, fuel.DeployOptions{DryRun: c.DryRun, Retry: c.Retry})
	if cli.Warn(d.Warnings); err == nil && !d.DryRun {
		d, err = follow(ctx, client, d.ID)
	}
	switch {
	case err != nil && !errors.Is(err, fuel.ErrStopped):
		return err
	case f.JSON:
		err = cli.PrintJSON(d)
	case !d.DryRun:
		fmt.Println(d.Message)
	default:
		for _, s := range d.Plan.Steps {
			if s.Type != fuel.TypeWait {
				fmt.Printf("%-12s %s on %s\n", s.Type, s.Task, s.Node)
			}
		}
	}
	if d.Status != fuel.StatusReady {
		return errors.New("the deployment has failed; run this again to retry what did not finish")
	}
	return err
}

func follow(ctx context.Context, client httpapi.Client, id int) (fuel.Deployment, error) {
	progress, shown := cli.NewProgress("deploy"), map[fuel.StepID]bool{}
	defer progress.Close()
	client.OnProgress = func(d fuel.Deployment, history []fuel.Result) {
		for _, r := range history {
			if r.Status == fuel.StatusPending || r.Status == fuel.StatusRunning || shown[r.StepID] {
				continue
			}
			shown[r.StepID] = true
			if progress.Printf("%s on %s: %s", r.Task, r.Node, r.Status); r.Status != fuel.StatusReady {
				progress.Printf("%s\n%s", r.Message, strings.TrimSpace(r.Output))
			}
		}
		progress.Set(d.Progress, 100)
	}
	d, err := client.Wait(ctx, id)
	if err != nil && !errors.Is(err, fuel.ErrStopped) {
		err = fmt.Errorf("no longer following the task %d, which the server may still be running: %w", id, err)
	}
	return d, err
}
