//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/examples/internal/cli"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

// An outcome is the traffic during a run, and what the switches themselves show afterwards.
type outcome struct {
	frrtest.Count
	// Asked is how many switches the run was to upgrade, and Upgraded how many run the new version.
	Asked    int               `json:"asked"`
	Upgraded int               `json:"upgraded"`
	Versions map[string]string `json:"versions"`
	// Changed names each configuration, running or saved, that is not byte for byte as before.
	Changed []string `json:"changed"`
	// runErr is why the run did not finish.
	runErr error
}

// upgrade asks for every switch that can go out without loss to be upgraded, under traffic.
func (c command) upgrade(ctx context.Context, lab *frrtest.Lab, title string, request maintenance.Request) (outcome, error) {
	driver := &frr.Driver{Dial: lab.Dial}
	defer driver.Close()
	progress := cli.NewProgress(title)
	defer progress.Close()
	runner := maintenance.Runner{Fabric: lab.Fabric, Driver: driver, Journal: new(maintenancetest.Journal)}
	runner.OnEvent = func(e maintenance.Event) {
		progress.Set(e.Percent, 100)
		if e.Phase != maintenance.PhaseGate {
			progress.Printf("%s: %s", strings.TrimSpace(title+" "+e.Device), e.Message)
		}
	}
	request.To = maintenancetest.NewVersion
	request.Devices = lab.Hitless()
	request.Waive = lab.Waivers()

	before, err := readSwitches(ctx, lab)
	if err != nil {
		return outcome{}, err
	}
	stop, err := lab.StartTraffic(ctx, c.rate())
	if err != nil {
		return outcome{}, err
	}
	o := outcome{Asked: len(request.Devices), Versions: map[string]string{}, Changed: []string{}}
	_, o.runErr = runner.Run(ctx, request)
	o.Count = stop()

	after, err := readSwitches(ctx, lab)
	if err != nil {
		return o, err
	}
	for _, d := range lab.Fabric.Devices {
		o.note(d.Name, before[d.Name], after[d.Name])
	}
	return o, nil
}

func (o *outcome) note(name string, before, after reading) {
	o.Versions[name] = after.version
	if after.version == maintenancetest.NewVersion {
		o.Upgraded++
	}
	if after.running != before.running {
		o.Changed = append(o.Changed, name+" running")
	}
	if after.saved != before.saved {
		o.Changed = append(o.Changed, name+" saved")
	}
}

// A reading is a switch's version and the checksums of its configurations, taken without the driver.
type reading struct {
	version, running, saved string
}

const readingScript = `cat /run/node/version
vtysh -c 'show running-config' >/run/node/running
sha256sum </run/node/running
sha256sum </etc/frr/frr.conf`

func readSwitches(ctx context.Context, lab *frrtest.Lab) (map[string]reading, error) {
	readings := map[string]reading{}
	for _, d := range lab.Fabric.Devices {
		out, err := lab.Exec(ctx, d.Name, readingScript)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", d.Name, err)
		}
		lines := strings.Split(out, "\n")
		if len(lines) != 3 {
			return nil, fmt.Errorf("reading %s: it answered %q", d.Name, out)
		}
		readings[d.Name] = reading{version: lines[0], running: lines[1], saved: lines[2]}
	}
	return readings, nil
}
