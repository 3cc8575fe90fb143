//go:build linux

package frrtest

import (
	"slices"

	"github.com/daytwo/daytwo/maintenance"
)

// Hitless names the switches that can go out without loss: those without which every host
// still reaches every other. It suits Request.Devices.
func (l *Lab) Hitless() []string {
	names := []string{}
	for _, d := range l.Fabric.Devices {
		if d.NotHitless == "" && hostsConnected(l.Fabric, d.Name) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Waivers names the checks that a run on this design must waive. It suits Request.Waive.
//
// Debian 12's FRR has a fault with routed VNIs, which the driver reports as a hazard. The routed
// multihoming design is built so that it does not strike.
func (l *Lab) Waivers() []string {
	if l.options.Design == EVPNMultihomingRouted {
		return []string{"hazards"}
	}
	return nil
}

func hostsConnected(f maintenance.Fabric, without string) bool {
	for _, from := range f.Segments {
		reached := reachedFrom(f, from.Devices, without)
		for _, to := range f.Segments {
			if !slices.ContainsFunc(to.Devices, func(name string) bool { return reached[name] }) {
				return false
			}
		}
	}
	return true
}

// reachedFrom returns the switches that links lead to, while one is out.
func reachedFrom(f maintenance.Fabric, start []string, without string) map[string]bool {
	neighbors := map[string][]string{}
	for _, link := range f.Links {
		neighbors[link.A.Device] = append(neighbors[link.A.Device], link.B.Device)
		neighbors[link.B.Device] = append(neighbors[link.B.Device], link.A.Device)
	}
	reached := map[string]bool{}
	queue := slices.Clone(start)
	for len(queue) > 0 {
		name := queue[0]
		queue = queue[1:]
		if name != without && !reached[name] {
			reached[name] = true
			queue = append(queue, neighbors[name]...)
		}
	}
	return reached
}
