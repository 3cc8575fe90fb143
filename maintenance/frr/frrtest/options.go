//go:build linux

package frrtest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/daytwo/daytwo/maintenance"
)

// Options adjust a lab.
type Options struct {
	// Design is how the fabric is routed.
	Design Design
	// Nodes are your own configurations, in place of a Design, by the name of a switch or
	// segment. Each of them needs one.
	Nodes map[string]Node
	// Config is more FRR configuration, by the name of a switch or host. In the zero
	// Design, each node's neighbours are in the peer group FABRIC.
	Config map[string]string
	// BootTime is how long a rebooting switch stays dead. Zero means 3 seconds.
	BootTime time.Duration
	// Daemons are FRR daemons, such as "bfdd", that every router runs beside those that its
	// configuration calls for.
	Daemons []string
	// Overlay joins the hosts of the zero Design in one VXLAN segment, whose EVPN routes
	// the switches pass on. Half of the traffic then goes through it.
	Overlay bool
	// LLDP runs lldpd on every switch and host. It needs root and the package lldpd.
	LLDP bool
	// LimitRates has each link that has a Speed drop what exceeds it. A few megabits a second suit the lab.
	LimitRates bool
	// BadImage, if set, is what is wrong with every version that a switch is upgraded to.
	BadImage BadImage
	// BadVersion, if set, is the only version that has the BadImage's fault.
	BadVersion string
	// BadSwitches, if set, are the only switches on which the fault shows.
	BadSwitches []string
	// UserModeLinux runs the lab in a guest kernel that has bonds, VRFs and VLANs, whatever
	// this machine's has. It is far slower, and needs the packages user-mode-linux, kmod and udev.
	// A Design that needs it sets it.
	UserModeLinux bool
}

func (o Options) isPlainEBGP() bool {
	return len(o.Nodes) == 0 && (o.Design == "" || o.Design == EBGP)
}

func (o Options) blueprint() blueprint {
	switch {
	case len(o.Nodes) > 0:
		return ownBlueprint(o.Nodes)
	case o.isPlainEBGP():
		return ebgpBlueprint(o.Overlay || o.BadImage == LostEVPN)
	}
	return o.Design.blueprint()
}

// Validate reports options that do not go together. [Start] also checks them against the fabric.
func (o Options) Validate() error {
	if err := o.Design.Validate(); err != nil {
		return err
	}
	if o.Design != "" && len(o.Nodes) > 0 {
		return errors.New("Options.Design and Options.Nodes exclude each other")
	}
	if o.Overlay && !o.isPlainEBGP() {
		return fmt.Errorf("Options.Overlay goes only with the design %s", EBGP)
	}
	if o.BadImage == "" && (o.BadVersion != "" || len(o.BadSwitches) > 0) {
		return errors.New("Options.BadVersion and Options.BadSwitches need a BadImage")
	}
	if o.BadImage == "" {
		return nil
	}
	if !slices.Contains(BadImages(), o.BadImage) {
		return fmt.Errorf("there is no bad image %q; the kinds are %v", o.BadImage, BadImages())
	}
	if b := o.blueprint(); b.fault(o.BadImage) == nil {
		return fmt.Errorf("the bad image %s makes no sense for %s, whose kinds are %v", o.BadImage, b.name, b.badImages())
	}
	return nil
}

// plan returns the fabric as the lab will build it, and its switches and hosts.
func (o Options) plan(f maintenance.Fabric) (maintenance.Fabric, []*place, error) {
	if err := o.Validate(); err != nil {
		return f, nil, err
	}
	if err := f.Validate(); err != nil {
		return f, nil, err
	}
	b := o.blueprint()
	if b.singleHomed {
		f.Segments = splitSegments(f.Segments)
	}
	if o.BadImage != "" && (len(f.Segments) < 2 || len(f.Links) == 0) {
		return f, nil, errors.New("a bad image needs a fabric with links and two segments")
	}

	places, err := layOut(f)
	if errors.Is(err, errTooLarge) && b.singleHomed {
		return f, nil, fmt.Errorf("%w, once the design %s has given each switch of a segment a host of its own", err, b.name)
	}
	if err != nil {
		return f, nil, err
	}
	if b.adjust != nil {
		b.adjust(places)
	}
	if err := checkNames("Options.Config", slices.Sorted(maps.Keys(o.Config)), places); err != nil {
		return f, nil, err
	}
	for _, name := range o.BadSwitches {
		if !slices.ContainsFunc(f.Devices, func(d maintenance.Device) bool { return d.Name == name }) {
			return f, nil, fmt.Errorf("Options.BadSwitches names %q, which is no switch", name)
		}
	}
	if len(o.Nodes) > 0 {
		if err := checkNodes(o.Nodes, places); err != nil {
			return f, nil, err
		}
	}
	return f, places, nil
}

func checkNames(field string, names []string, places []*place) error {
	var known []string
	for _, p := range places {
		known = append(known, p.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s names %q, which is no switch or host; the lab has %v", field, name, known)
		}
	}
	return nil
}
