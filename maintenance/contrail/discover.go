package contrail

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/internal/httptoken"
)

// collapsedSpine is built into Contrail, for spines that are also the gateways of the
// switches below. As a role of the user's own it keeps a holder, which is what those need.
const collapsedSpine maintenance.Role = "collapsed-spine"

type object struct {
	UUID   string   `json:"uuid"`
	FQName []string `json:"fq_name"`
	Parent string   `json:"parent_uuid"`
}

func last(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

func (o object) name() string { return last(o.FQName) }

type reference struct {
	UUID string   `json:"uuid"`
	To   []string `json:"to"`
}

type router struct {
	object
	Role          string      `json:"physical_router_role"`
	State         string      `json:"physical_router_managed_state"`
	Vendor        string      `json:"physical_router_vendor_name"`
	Family        string      `json:"physical_router_device_family"`
	Product       string      `json:"physical_router_product_name"`
	Version       string      `json:"physical_router_os_version"`
	Address       string      `json:"physical_router_management_ip"`
	Fabrics       []reference `json:"fabric_refs"`
	PhysicalRoles []reference `json:"physical_role_refs"`
	OverlayRoles  []reference `json:"overlay_role_refs"`
	Profiles      []reference `json:"node_profile_refs"`
	Bridging      struct {
		Roles []string `json:"rb_roles"`
	} `json:"routing_bridging_roles"`
}

// wired is a physical interface, which refers to its cable's far end, or a virtual
// port group, which refers to its members.
type wired struct {
	object
	Interfaces []reference `json:"physical_interface_refs"`
}

type profile struct {
	object
	Hitless *bool `json:"node_profile_hitless_upgrade"`
}

type inventory struct {
	routers            []router
	interfaces, groups []wired
	profiles           []profile
	images             []image

	fabric   maintenance.Fabric
	warnings []maintenance.Warning
	names    map[string]string // of the devices, by router UUID
}

// Discover reads the routers, their links, the virtual port groups as segments, and
// the images. It makes five listings, however many devices there are.
func (c Client) Discover(ctx context.Context) (maintenance.Fabric, []maintenance.Warning, error) {
	if c.PageSize < 0 {
		return maintenance.Fabric{}, nil, fmt.Errorf("Client.PageSize must not be negative, got %d", c.PageSize)
	}
	c.Token = strings.TrimSpace(c.Token)
	in := inventory{names: map[string]string{}}
	var total atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return list(ctx, c, "physical-router", &total, &in.routers) })
	group.Go(func() error { return list(ctx, c, "physical-interface", &total, &in.interfaces) })
	group.Go(func() error { return list(ctx, c, "virtual-port-group", &total, &in.groups) })
	group.Go(func() error { return list(ctx, c, "node-profile", &total, &in.profiles) })
	group.Go(func() error { return list(ctx, c, "device-image", &total, &in.images) })
	if err := group.Wait(); err != nil {
		return maintenance.Fabric{}, nil, httptoken.Hide(err, c.Token)
	}
	if err := in.addDevices(c.Fabric); err != nil {
		return maintenance.Fabric{}, nil, err
	}
	in.addWiring()
	in.addImages()
	return in.fabric, in.warnings, in.fabric.Validate()
}

func (in *inventory) warn(object, format string, args ...any) {
	in.warnings = append(in.warnings, maintenance.Warning{Object: object, Message: fmt.Sprintf(format, args...)})
}

func (in *inventory) note(object, message string) {
	in.warnings = append(in.warnings, maintenance.Warning{Object: object, Message: message, Note: true})
}

func (in *inventory) addDevices(fabric string) error {
	hasRouters := map[string]bool{}
	for _, r := range in.routers {
		if len(r.Fabrics) == 0 {
			in.warn(r.name(), "it is in no fabric, and is left out")
		}
		for _, ref := range r.Fabrics {
			hasRouters[last(ref.To)] = true
		}
	}
	known := slices.Sorted(maps.Keys(hasRouters))
	if fabric == "" && len(known) == 1 {
		fabric = known[0]
	}
	if !hasRouters[fabric] {
		return fmt.Errorf("name one of the fabrics that have routers: %q; got %q", known, fabric)
	}
	isChosen := func(ref reference) bool { return last(ref.To) == fabric }
	slices.SortFunc(in.routers, func(a, b router) int { return strings.Compare(a.name(), b.name()) })
	for _, r := range in.routers {
		if slices.ContainsFunc(r.Fabrics, isChosen) {
			in.addDevice(r)
		}
	}
	return nil
}

func (in *inventory) addDevice(r router) {
	d := maintenance.Device{Name: r.name(), Family: r.Family, Model: r.Product, Version: r.Version, Address: r.Address}
	if len(r.PhysicalRoles) > 0 {
		r.Role = cmp.Or(r.Role, last(r.PhysicalRoles[0].To))
	}
	d.Tier = maintenance.Tier(strings.ToLower(r.Role))
	if d.Tier != maintenance.Leaf && d.Tier != maintenance.Spine && d.Tier != maintenance.Superspine {
		in.warn(d.Name, "its role %q is no tier, so it is left out", r.Role)
		return
	}
	switch {
	case strings.EqualFold(r.Vendor, "juniper"), strings.HasPrefix(r.Family, "junos"):
		d.Platform = "junos"
	case strings.EqualFold(r.Vendor, "arista"):
		d.Platform = "eos"
	}
	switch r.State {
	case "", "active":
	case "maintenance":
		d.State = maintenance.Drained
	default:
		d.State = maintenance.Down
		in.warn(d.Name, "its managed state is %s, so it counts as down", r.State)
	}
	for _, ref := range r.OverlayRoles {
		r.Bridging.Roles = append(r.Bridging.Roles, last(ref.To))
	}
	hasRole := map[maintenance.Role]bool{}
	for _, text := range r.Bridging.Roles {
		role, _, err := maintenance.ParseRole(text)
		// Nobody has told us that one holder of such a role can stand in for another.
		if err != nil || role.IsOwn() && role != collapsedSpine {
			d.NotHitless = fmt.Sprintf("what depends on its role %s is unknown", text)
			in.warn(d.Name, "%s", d.NotHitless)
		}
		if err == nil && !hasRole[role] {
			hasRole[role] = true
			d.Roles = append(d.Roles, role)
		}
	}
	for _, p := range in.profiles {
		isThis := func(ref reference) bool { return ref.UUID == p.UUID }
		if p.Hitless != nil && !*p.Hitless && slices.ContainsFunc(r.Profiles, isThis) {
			d.NotHitless = "its node profile " + p.name() + " allows no hitless upgrade"
		}
	}
	in.names[r.UUID] = d.Name
	in.fabric.Devices = append(in.fabric.Devices, d)
}

func (in *inventory) addWiring() {
	ends := map[string]maintenance.Endpoint{}
	for _, i := range in.interfaces {
		if device := in.names[i.Parent]; device != "" {
			// VNC cannot have a colon in a name, and writes an underscore.
			ends[i.UUID] = maintenance.Endpoint{Device: device, Port: strings.ReplaceAll(i.name(), "_", ":")}
		}
	}
	in.addLinks(ends)
	in.addSegments(ends)
	in.addWaysOut(ends)
}

// addLinks takes the switches' ports, by their interface's UUID. Either end may name a link, or both.
func (in *inventory) addLinks(ends map[string]maintenance.Endpoint) {
	slices.SortFunc(in.interfaces, func(a, b wired) int { return slices.Compare(a.FQName, b.FQName) })
	partner := map[maintenance.Endpoint]maintenance.Endpoint{}
	for _, i := range in.interfaces {
		for _, ref := range i.Interfaces {
			a := ends[i.UUID]
			b := ends[ref.UUID]
			joinsTwoSwitches := a.Device != "" && b.Device != "" && a.Device != b.Device
			if !joinsTwoSwitches || partner[a] == b {
				continue
			}
			if partner[a].Device != "" || partner[b].Device != "" {
				in.warn(a.String(), "its link to %s shares a port with another, and is left out", b)
				continue
			}
			partner[a] = b
			partner[b] = a
			in.fabric.Links = append(in.fabric.Links, maintenance.Link{A: a, B: b})
		}
	}
}

// addSegments makes a segment of each virtual port group.
func (in *inventory) addSegments(ends map[string]maintenance.Endpoint) {
	slices.SortFunc(in.groups, func(a, b wired) int { return slices.Compare(a.FQName, b.FQName) })
	for _, g := range in.groups {
		segment := maintenance.Segment{Name: g.name()}
		for _, ref := range g.Interfaces {
			if device := ends[ref.UUID].Device; device != "" && !slices.Contains(segment.Devices, device) {
				segment.Devices = append(segment.Devices, device)
			}
		}
		slices.Sort(segment.Devices)
		if len(segment.Devices) > 0 {
			in.fabric.Segments = append(in.fabric.Segments, segment)
		}
	}
}
