package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrIncomplete comes with a discovered fabric that lacks a switch which was to be read.
var ErrIncomplete = errors.New("the fabric is incomplete")

// A Discovery finds a fabric by going from switch to switch. It changes nothing on them.
type Discovery struct {
	// Driver must be a [NeighborReader]. If it has several platforms, give them a dialler
	// from [WithOneTry].
	Driver Driver
	// Allow holds globs for the announced names that may be logged in to. Letter case does
	// not count, and no wildcard matches a dot. A glob with no dot is held against a name's
	// first label, and only that label is then dialled. An announced address is never used.
	Allow []string
	// Platforms are tried in order on each switch, until one reads it. Empty means that of Defaults.
	Platforms []string
	// Defaults gives every device its user, port, sudo and settings.
	Defaults Device
	// MaxDevices bounds the number of names that are dialled. Zero means 1,000. The switches
	// may hear a million neighbours together, and 1,000 more for each name that this adds.
	MaxDevices int
}

// A foundSwitch is one that has been read.
type foundSwitch struct {
	Device
	Neighborhood
	boot        string
	esis        []string
	singleHomed []string
	// chassis is the first ID that it was heard with.
	chassis string
	// doubt says why an earlier platform's driver, which read its version, could not read the rest.
	doubt string
}

// A partReadError is a driver's failure on a switch whose version it did read.
type partReadError struct{ error }

// goesBy reports whether a name is the switch's. If it announces a domain, a name in another is not.
func (s *foundSwitch) goesBy(name string) bool {
	names := s.Names
	bare := func(name string) bool { return !strings.Contains(name, ".") }
	if inDomain := slices.DeleteFunc(slices.Clone(names), bare); len(inDomain) > 0 && !bare(name) {
		names = inDomain
	}
	return slices.ContainsFunc(names, func(own string) bool { return sameHost(own, name) })
}

// A walk is a discovery under way.
type walk struct {
	Discovery
	switches []*foundSwitch
	// byHost lists the switches under the first label of each name that they announce.
	byHost map[string][]*foundSwitch
	// dialled holds each login that has been tried, and named each device's name, in lower case.
	dialled, named map[string]bool
	// failed holds the names that have a problem.
	failed   map[string]bool
	problems []error
	notes    []Warning
}

// Run begins at the seeds, each "[user@]host[:port]", which need not be allowed. Its
// warnings say what it inferred or left out. If the error is [ErrIncomplete], the
// fabric holds the switches that were read.
func (d Discovery) Run(ctx context.Context, seeds ...string) (Fabric, []Warning, error) {
	next, err := d.prepare(seeds)
	if err != nil {
		return Fabric{}, nil, err
	}
	w := &walk{Discovery: d, byHost: map[string][]*foundSwitch{}, dialled: map[string]bool{}, named: map[string]bool{}, failed: map[string]bool{}}
	for _, seed := range next {
		w.dialled[strings.ToLower(seed.Host())] = true
	}
	for len(next) > 0 {
		if w.isPastLimit() {
			return Fabric{}, nil, fmt.Errorf("there are more names to log in to than the limit of %d; allow fewer, or raise Discovery.MaxDevices", w.limit())
		}
		earlier := len(w.switches)
		w.visit(ctx, next)
		if err := ctx.Err(); err != nil {
			return Fabric{}, nil, err
		}
		if err := w.checkNeighborCount(); err != nil {
			return Fabric{}, nil, err
		}
		next = w.allowedNeighbors(w.switches[earlier:])
	}
	if len(w.switches) == 0 {
		return Fabric{}, nil, errors.Join(w.problems...)
	}

	fabric := w.assemble()
	if err := fabric.Validate(); err != nil {
		return Fabric{}, w.notes, err
	}
	if len(w.problems) > 0 {
		return fabric, w.notes, fmt.Errorf("%w: %w", ErrIncomplete, errors.Join(w.problems...))
	}
	return fabric, w.notes, nil
}

func (w *walk) limit() int { return cmp.Or(w.MaxDevices, 1000) }

func (w *walk) isPastLimit() bool { return len(w.dialled) > w.limit() }

// checkNeighborCount bounds the memory, which the limit of each switch alone does not.
func (w *walk) checkNeighborCount() error {
	const usualDevices, neighborsEach = 1000, 1000
	heard := 0
	for _, s := range w.switches {
		heard += len(s.Neighbors)
	}
	// The division keeps a huge MaxDevices from overflowing.
	devices := max(w.limit(), usualDevices)
	if (heard-1)/neighborsEach >= devices {
		return fmt.Errorf("the switches hear %d neighbours together, and the limit is %d; allow fewer, or raise Discovery.MaxDevices", heard, devices*neighborsEach)
	}
	return nil
}

// prepare checks the terms, and turns the seeds into devices with no name yet.
func (d Discovery) prepare(seeds []string) ([]Device, error) {
	if _, ok := As[NeighborReader](d.Driver); !ok {
		return nil, fmt.Errorf("%w: the driver %T does not read neighbours", errors.ErrUnsupported, d.Driver)
	}
	if len(seeds) == 0 {
		return nil, errors.New("discovery needs a switch to begin at")
	}
	if d.MaxDevices < 0 {
		return nil, errNegative("Discovery.MaxDevices", d.MaxDevices)
	}
	if err := checkGlobs(d.Allow); err != nil {
		return nil, err
	}
	var devices []Device
	for _, seed := range seeds {
		device := d.Defaults
		device.Name = ""
		device.Address = seed
		if at := strings.LastIndex(seed, "@"); at >= 0 {
			device.User = seed[:at]
			device.Address = seed[at+1:]
		}
		if host, port, err := net.SplitHostPort(device.Address); err == nil {
			number, err := strconv.ParseUint(port, 10, 16)
			if err != nil {
				return nil, fmt.Errorf("the seed %q has no valid port", seed)
			}
			device.Address = host
			device.Port = int(number)
		}
		if device.Address == "" {
			return nil, fmt.Errorf("the seed %q has no host", seed)
		}
		devices = append(devices, device)
	}
	return devices, nil
}

// visit reads the devices at once, and takes them in in their order.
func (w *walk) visit(ctx context.Context, devices []Device) {
	found := make([]*foundSwitch, len(devices))
	errs := make([]error, len(devices))
	turns := make(chan struct{}, maxReading)
	var reading sync.WaitGroup
	for i, device := range devices {
		turns <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		reading.Go(func() {
			found[i], errs[i] = w.readAnyPlatform(ctx, device)
			<-turns
		})
	}
	reading.Wait()
	if ctx.Err() != nil {
		return
	}
	for i, device := range devices {
		err := errs[i]
		if err == nil {
			err = w.admit(found[i], device.Name == "")
		}
		if err != nil {
			w.failed[strings.ToLower(device.Host())] = true
			w.problems = append(w.problems, fmt.Errorf("%s: %w", cmp.Or(device.Name, device.Address), err))
		}
	}
}

func (d Discovery) readAnyPlatform(ctx context.Context, device Device) (*foundSwitch, error) {
	device.Name = cmp.Or(device.Name, device.Address)
	if len(d.Platforms) == 0 {
		return d.read(ctx, device)
	}
	var reasons []string
	doubt := ""
	for _, platform := range d.Platforms {
		device.Platform = platform
		found, err := d.read(ctx, device)
		if err == nil {
			found.doubt = doubt
			return found, nil
		}
		reason := fmt.Sprintf("as %s, %v", platform, err)
		reasons = append(reasons, reason)
		if _, partRead := errors.AsType[partReadError](err); partRead {
			doubt = reason
		}
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

func (d Discovery) read(ctx context.Context, device Device) (*foundSwitch, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultLimits.Call)
	defer cancel()
	now, err := d.Driver.Observe(ctx, device)
	if err != nil {
		return nil, errors.New(errorText(err))
	}
	found, err := d.complete(ctx, device, now)
	if err != nil && now.Version != "" {
		return nil, partReadError{err}
	}
	return found, err
}

// complete adds a switch's neighbours to what its snapshot says.
func (d Discovery) complete(ctx context.Context, device Device, now Snapshot) (*foundSwitch, error) {
	// Without these, a switch's hosts or its drain could go unnoticed.
	for _, fact := range []Fact{FactVersion, FactPorts, FactDrain, FactSegments, FactSingleHomed} {
		if slices.Contains(now.failedFacts(), fact) {
			return nil, errors.New(errorText(errors.New(now.lacks(fact))))
		}
	}
	reading := readNeighbors(ctx, d.Driver, device, now.Ports)
	switch {
	case reading == nil:
		return nil, errors.New("it has no way to hear its neighbours; turn LLDP on")
	case reading.Error != "":
		return nil, fmt.Errorf("its neighbours could not be read (%s)", reading.Error)
	case len(reading.Names) == 0:
		return nil, errors.New("it has no host name")
	}

	found := &foundSwitch{Device: device, Neighborhood: reading.Neighborhood, boot: now.Boot, singleHomed: now.SingleHomed}
	found.Settings = maps.Clone(device.Settings)
	found.Version = announcedText(now.Version)
	found.Model = announcedText(now.Model)
	if now.Drain == DrainFull || now.Drain == DrainPartial {
		found.State = Drained
	}
	for _, segment := range now.Segments {
		found.esis = append(found.esis, segment.ID)
	}
	return found, nil
}

// admit adds a switch, unless it was reached before under another name.
func (w *walk) admit(found *foundSwitch, isSeed bool) error {
	own := found.Names[0]
	if !isSeed && !found.goesBy(found.Name) {
		return fmt.Errorf("the switch at that name calls itself %.60q", own)
	}
	for _, other := range w.switchesCalled(own) {
		if other.boot == found.boot {
			return nil
		}
		if sameHost(other.Names[0], own) {
			return fmt.Errorf("it calls itself %.60q, and so does %s", own, other.Name)
		}
	}
	if isSeed && isHostName(own) {
		found.Name = cmp.Or(w.allowedLogin(own), strings.ToLower(own))
	}
	// A link's end is written as device:port.
	if w.named[strings.ToLower(found.Name)] || strings.Contains(found.Name, ":") {
		return fmt.Errorf("the name %.60q cannot stand for it; give it a host name of its own", found.Name)
	}
	if found.Address == found.Name {
		found.Address = ""
	}

	if found.doubt != "" {
		w.warn(found.Name, "it is taken for %s, but may be of another platform: %s", found.Platform, found.doubt)
	}
	w.named[strings.ToLower(found.Name)] = true
	w.switches = append(w.switches, found)
	for _, name := range found.Names {
		if host := shortHost(name); !slices.Contains(w.byHost[host], found) {
			w.byHost[host] = append(w.byHost[host], found)
		}
	}
	return nil
}

func (w *walk) switchesCalled(name string) []*foundSwitch {
	return slices.DeleteFunc(slices.Clone(w.byHost[shortHost(name)]), func(s *foundSwitch) bool { return !s.goesBy(name) })
}

// allowedNeighbors gives the devices to read next. It stops once they are past the limit.
func (w *walk) allowedNeighbors(switches []*foundSwitch) []Device {
	var next []Device
	for _, s := range switches {
		for _, n := range s.Neighbors {
			device := w.neighborDevice(n)
			login := strings.ToLower(device.Host())
			if device.Name == "" || w.dialled[login] || len(w.switchesCalled(n.Name)) > 0 {
				continue
			}
			w.dialled[login] = true
			next = append(next, device)
			if w.isPastLimit() {
				return next
			}
		}
	}
	return next
}

// neighborDevice has no name unless the neighbour may be logged in to.
func (d Discovery) neighborDevice(n Neighbor) Device {
	device := d.Defaults
	device.Name = d.allowedLogin(n.Name)
	device.Address = ""
	return device
}

func (w *walk) note(object, format string, args ...any) {
	w.notes = append(w.notes, Warning{Object: object, Message: fmt.Sprintf(format, args...), Note: true})
}

func (w *walk) warn(object, format string, args ...any) {
	w.notes = append(w.notes, Warning{Object: object, Message: fmt.Sprintf(format, args...)})
}
