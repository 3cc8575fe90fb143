package maintenance

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/internal/source"
	"github.com/daytwo/daytwo/internal/statefile"
	"github.com/daytwo/daytwo/internal/yamlfile"
)

const fabricVersion = 1

// A ParseError is a fault in a file, with its File, Line and Message.
type ParseError = source.Error

// LoadFabric reads a fabric file of at most 8 MiB. See [ParseFabric].
func LoadFabric(path string, platforms ...Platform) (Fabric, error) {
	data, err := source.ReadFile(path, yamlfile.MaxSize)
	if err != nil {
		return Fabric{}, err
	}
	return ParseFabric(path, data, platforms...)
}

// ParseFabric reads the YAML form of a fabric. platforms declare the drivers' own
// keys. Any other unknown key or name is a [*ParseError].
func ParseFabric(name string, data []byte, platforms ...Platform) (Fabric, error) {
	doc, err := yamlfile.Parse(name, data)
	if err != nil {
		return Fabric{}, err
	}
	var file struct {
		Version                          int
		Limits                           fileLimits
		Defaults                         *yamlfile.Node
		Devices, Links, Segments, Images []*yamlfile.Node
	}
	file.Version = fabricVersion
	if err := doc.Decode(&file); err != nil {
		return Fabric{}, err
	}
	if err := statefile.CheckVersion("fabric file", file.Version, fabricVersion); err != nil {
		return Fabric{}, source.Errorf(name, 0, "%v", err)
	}
	f := Fabric{Devices: make([]Device, len(file.Devices)), Limits: Limits(file.Limits)}
	reader := deviceReader{platforms: platforms}
	if err := reader.readDefaults(file.Defaults); err != nil {
		return Fabric{}, err
	}
	for i, n := range file.Devices {
		if f.Devices[i], err = reader.read(n); err != nil {
			return Fabric{}, err
		}
	}
	for _, n := range file.Links {
		if len(n.Items) != 2 || n.Items[0].Kind != yamlfile.Scalar || n.Items[1].Kind != yamlfile.Scalar {
			return Fabric{}, n.Errorf(`a link is a list of its two ends, such as ["leaf1:et-0/0/48", "spine1"]`)
		}
		f.Links = append(f.Links, Link{endpoint(n.Items[0].Text), endpoint(n.Items[1].Text)})
	}
	if f.Segments, err = decodeEach[Segment](file.Segments); err != nil {
		return Fabric{}, err
	}
	if f.Images, err = decodeEach[Image](file.Images); err != nil {
		return Fabric{}, err
	}
	for i := range f.Images {
		f.Images[i].SHA256 = strings.ToLower(f.Images[i].SHA256)
	}
	if fault, ok := errors.AsType[*fault](f.Validate()); ok {
		lists := map[string][]*yamlfile.Node{"": {doc}, "devices": file.Devices, "links": file.Links, "segments": file.Segments, "images": file.Images}
		return Fabric{}, lists[fault.list][fault.index].Errorf("%s", fault.text)
	}
	return f, nil
}

// fileLimits is Limits with the keys of the file, where a time is written as 90s.
type fileLimits struct {
	Poll, Settle, Traffic, Health, Call, Install, Boot, Doubt time.Duration

	Attempts    int
	QuietRate   float64 `json:"quiet_rate"`
	ReturnShare float64 `json:"return_share"`
}

func decodeEach[T any](nodes []*yamlfile.Node) ([]T, error) {
	var values []T
	for _, n := range nodes {
		var v T
		if err := n.Decode(&v); err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

func endpoint(text string) Endpoint {
	device, port, _ := strings.Cut(text, ":")
	return Endpoint{strings.TrimSpace(device), strings.TrimSpace(port)}
}

var deviceKeys = []string{"name", "tier", "roles", "state", "not_hitless", "platform", "family", "model", "version", "address", "port", "user", "sudo"}

type deviceReader struct {
	platforms []Platform
	defaults  Device
}

func (r *deviceReader) readDefaults(n *yamlfile.Node) error {
	if n.IsNull() {
		return nil
	}
	return r.fill(&r.defaults, n)
}

// read gives a device only those default settings that its platform declares,
// so that one file can hold several platforms.
func (r *deviceReader) read(n *yamlfile.Node) (Device, error) {
	d := r.defaults
	d.Settings = nil
	if err := r.fill(&d, n); err != nil {
		return d, err
	}
	if strings.Contains(d.Name, ":") {
		return d, n.Errorf("the name %q holds a colon, which in a link starts the port", d.Name)
	}
	declared := r.settings(d.Platform)
	for _, f := range n.Fields {
		if key := strings.ToLower(f.Key); !slices.Contains(deviceKeys, key) && !slices.Contains(declared, key) {
			return d, source.Errorf(n.File, f.Line, "%s is no setting of the platform %q", f.Key, d.Platform)
		}
	}
	for key, value := range r.defaults.Settings {
		if _, own := d.Settings[key]; !own && slices.Contains(declared, key) {
			d.set(key, value)
		}
	}
	return d, nil
}

func (d *Device) set(key, value string) {
	if d.Settings == nil {
		d.Settings = map[string]string{}
	}
	d.Settings[key] = value
}

func (r *deviceReader) settings(platform string) []string {
	for _, p := range r.platforms {
		if p.Name == platform {
			return p.Settings
		}
	}
	return nil
}

func (r *deviceReader) fill(d *Device, n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Errorf("expected a device's keys, such as {name: leaf1, tier: leaf}, found %s", n.Kind)
	}
	texts := map[string]*string{
		"name": &d.Name, "not_hitless": &d.NotHitless, "platform": &d.Platform, "family": &d.Family,
		"model": &d.Model, "version": &d.Version, "address": &d.Address, "user": &d.User,
	}
	var roleList *yamlfile.Node
	for i, f := range n.Fields {
		key, v := strings.ToLower(f.Key), f.Value
		flag, isFlag := v.Bool()
		var err error
		switch text := texts[key]; {
		case slices.ContainsFunc(n.Fields[:i], func(earlier yamlfile.Field) bool { return strings.EqualFold(earlier.Key, key) }):
			err = errors.New("it is written twice")
		case !slices.Contains(deviceKeys, key) && !slices.ContainsFunc(r.platforms, func(p Platform) bool { return slices.Contains(p.Settings, key) }):
			return source.Errorf(n.File, f.Line, "%s", yamlfile.UnknownKey(f.Key, slices.Concat(deviceKeys, r.settings(d.Platform))))
		case v.IsNull():
		case key == "roles":
			roleList = v
		case v.Kind != yamlfile.Scalar:
			err = fmt.Errorf("expected a single value, found %s", v.Kind)
		case key == "not_hitless" && isFlag:
			if d.NotHitless = ""; flag {
				err = errors.New("give the reason in words")
			}
		case text != nil:
			*text = strings.TrimSpace(v.Text)
		case key == "tier":
			d.Tier, err = parseWord("tier", v.Text, tiers)
		case key == "state":
			d.State, err = parseWord("state", v.Text, deviceStates)
		case key == "port":
			if d.Port, err = strconv.Atoi(v.Text); err != nil {
				err = fmt.Errorf("%q is not a number", v.Text)
			}
		case key == "sudo":
			if d.Sudo = flag; !isFlag {
				err = errors.New("expected true or false")
			}
		default:
			d.set(key, v.Text)
		}
		if err != nil {
			return source.Errorf(n.File, f.Line, "%s: %v", f.Key, err)
		}
	}
	d.Platform = strings.ToLower(d.Platform)
	return readRoles(d, roleList)
}

func readRoles(d *Device, n *yamlfile.Node) error {
	if n == nil {
		return nil
	}
	items := n.Items
	if n.Kind != yamlfile.List {
		items = []*yamlfile.Node{n}
	}
	d.Roles = nil
	for _, item := range items {
		role, tier, err := ParseRole(item.Text)
		switch {
		case err != nil:
			return item.Errorf("%v", err)
		case d.Tier == "":
			d.Tier = tier
		case tier != "" && tier != d.Tier:
			return item.Errorf("the role %s does not fit the tier %s", item.Text, d.Tier)
		}
		if !slices.Contains(d.Roles, role) {
			d.Roles = append(d.Roles, role)
		}
	}
	return nil
}
