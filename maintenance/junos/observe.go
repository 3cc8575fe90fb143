package junos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/maintenance"
)

const (
	getSoftware = `<get-software-information/>`
	getEngines  = `<get-route-engine-information/>`
)

// A reading is one request, the facts that depend on it, and the element that a
// sound reply holds.
type reading struct {
	request, holds string
	facts          []maintenance.Fact
	read           func(*element, *maintenance.Snapshot)
}

func readings(device maintenance.Device, c tree) []reading {
	all := []reading{
		{getSoftware, "software-information", []maintenance.Fact{maintenance.FactVersion, maintenance.FactModel}, func(e *element, s *maintenance.Snapshot) { s.Version, s.Model = readSoftware(e) }},
		{getEngines, "route-engine", []maintenance.Fact{maintenance.FactBoot, maintenance.FactLoad}, readEngines},
		{`<get-fpc-information/>`, "fpc", []maintenance.Fact{maintenance.FactStarting, maintenance.FactLoad}, readFPCs},
		{`<get-pic-information/>`, "fpc", []maintenance.Fact{maintenance.FactStarting}, readPICs},
		{`<get-system-core-dumps/>`, "directory-list", []maintenance.Fact{maintenance.FactCores}, readCores},
		{`<get-system-alarm-information/>`, "alarm-information", []maintenance.Fact{maintenance.FactAlarms}, readAlarms},
		{`<get-alarm-information/>`, "alarm-information", []maintenance.Fact{maintenance.FactAlarms}, readAlarms},
		{`<get-bgp-summary-information/>`, "bgp-information", []maintenance.Fact{maintenance.FactPeers}, readPeers},
		{`<get-route-summary-information/>`, "route-table", []maintenance.Fact{maintenance.FactRoutes, maintenance.FactEVPNRoutes}, readRoutes},
		{`<get-pfe-statistics/>`, "pfe-hardware-discard-statistics", []maintenance.Fact{maintenance.FactDrops}, readDrops},
		{`<get-interface-information><extensive/></get-interface-information>`, "physical-interface", []maintenance.Fact{maintenance.FactPorts, maintenance.FactSingleHomed},
			func(e *element, s *maintenance.Snapshot) { readPorts(e, s); s.SingleHomed = singleHomed(c, e) }},
	}
	// What is not configured is not asked for, since its daemon may not be running.
	configured := func(word string) bool {
		return slices.ContainsFunc(c, func(words []string) bool { return slices.Contains(words, word) })
	}
	if configured("ethernet-switching") {
		all = append(all, reading{`<get-ethernet-switching-table-information><summary/></get-ethernet-switching-table-information>`, "l2ng-l2-total-mac-count", []maintenance.Fact{maintenance.FactMACs}, readMACs})
	}
	if configured("lacp") && device.Tier == maintenance.Leaf {
		all = append(all, reading{`<get-lacp-interface-information/>`, "lacp-interface-information-list", []maintenance.Fact{maintenance.FactLAGs}, readLAGs})
	}
	if configured("esi") && device.Tier == maintenance.Leaf {
		all = append(all, reading{`<get-evpn-instance-information><extensive/></get-evpn-instance-information>`, "evpn-instance", []maintenance.Fact{maintenance.FactSegments}, readSegments})
	}
	if c.has("protocols", "pim") && device.Tier != maintenance.Leaf {
		all = append(all, reading{`<get-pim-neighbors-information/>`, "pim-neighbors-information", []maintenance.Fact{maintenance.FactPIMNeighbors},
			func(e *element, s *maintenance.Snapshot) { s.PIMNeighbors = len(e.all("pim-neighbor")) }})
	}
	return all
}

// Observe implements [maintenance.Driver].
func (d *Driver) Observe(ctx context.Context, device maintenance.Device) (maintenance.Snapshot, error) {
	now := maintenance.Snapshot{Unread: map[maintenance.Fact]string{}}
	unread := func(why string, facts ...maintenance.Fact) {
		for _, fact := range facts {
			now.Unread[fact] = why
		}
	}
	err := d.on(ctx, device, func(s session) error {
		c, err := s.readConfig("committed")
		var history *element
		if err == nil {
			history, err = s.do(getCommits)
		}
		switch ours, _ := unconfirmed(history); {
		case errors.Is(err, maintenance.ErrFailed):
			unread(err.Error(), maintenance.FactDrain, maintenance.FactSingleHomed, maintenance.FactSegments, maintenance.FactLAGs, maintenance.FactMACs, maintenance.FactPIMNeighbors)
		case err != nil:
			return err
		default:
			now.Drain = d.drainState(device, c, ours)
		}
		for _, r := range readings(device, c.effective) {
			reply, err := s.ask(r.request)
			if err != nil {
				return err
			}
			// An error about one routing engine can share a reply with another's data.
			if reply.first(r.holds) == nil {
				unread(cmp.Or(failure(reply), strings.Join(judge(reply).warnings, "; "), "the reply has no "+r.holds), r.facts...)
				continue
			}
			if r.read(reply, &now); r.facts[0] == maintenance.FactPorts {
				now.Time = time.Now()
			}
		}
		reply, err := s.ask(getPending)
		if pending, unknown := pendingInstall(device, reply); pending {
			now.Install = maintenance.InstallPending
		} else if unknown != "" {
			unread(unknown, maintenance.FactInstall)
		}
		return err
	})
	return now, err
}

var versionInComment = regexp.MustCompile(`\[(\d\d?\.\d[^\]]*)\]`)

func readSoftware(reply *element) (version, model string) {
	info := reply.first("software-information")
	version = info.get("junos-version")
	for _, p := range info.all("package-information") { // An old release has it only here.
		if match := versionInComment.FindStringSubmatch(p.get("comment")); version == "" && match != nil && strings.HasPrefix(p.get("comment"), "JUNOS") {
			version = match[1]
		}
	}
	return version, info.get("product-model")
}

func readEngines(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("route-engine") {
		load := maintenance.Load{Name: "re" + e.get("slot"), Memory: int(e.number("memory-buffer-utilization"))}
		// The minute's average, where there is one, shows less of this polling itself.
		if idle, err := strconv.Atoi(cmp.Or(e.get("cpu-idle1"), e.get("cpu-idle"))); err == nil {
			load.CPU = 100 - idle
		}
		s.Load = append(s.Load, load)
		// Setting the clock shifts the start time a little, so only its minute counts.
		if started, err := strconv.ParseInt(e.at("start-time").attr("seconds"), 10, 64); err == nil && e.get("mastership-state") != "backup" {
			s.Boot = time.Unix(started, 0).UTC().Truncate(time.Minute).Format(time.RFC3339)
		}
	}
}

func readFPCs(reply *element, s *maintenance.Snapshot) {
	online := 0
	for _, fpc := range reply.all("fpc") {
		switch state, name := fpc.get("state"), "FPC "+fpc.get("slot"); state {
		case "Online":
			online++
			s.Load = append(s.Load, maintenance.Load{Name: name, CPU: int(cmp.Or(fpc.number("cpu-5min-avg"), fpc.number("cpu-total"))), Memory: int(fpc.number("memory-heap-utilization"))})
		case "Empty":
		default:
			if !strings.Contains(strings.ToLower(fpc.get("comment")), "configured power off") {
				s.Starting = name + " is " + state
			}
		}
	}
	if online == 0 {
		s.Starting = cmp.Or(s.Starting, "no FPC is online")
	}
}

func readPICs(reply *element, s *maintenance.Snapshot) {
	for _, fpc := range reply.all("fpc") {
		for _, pic := range fpc.all("pic") {
			// A PIC may be offline on purpose. One that should not be shows in its ports.
			if state := pic.get("pic-state"); state != "Online" && state != "Offline" {
				s.Starting = cmp.Or(s.Starting, fmt.Sprintf("PIC %s/%s is %s", fpc.get("slot"), pic.get("pic-slot"), state))
			}
		}
	}
}

func readCores(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("file-name") {
		s.Cores = append(s.Cores, e.text)
	}
}

func readAlarms(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("alarm-detail") {
		s.Alarms = append(s.Alarms, e.get("alarm-class")+": "+e.get("alarm-description"))
	}
}

func readPeers(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("bgp-peer") {
		address, _, _ := strings.Cut(e.get("peer-address"), "+")
		p := maintenance.Peer{Address: address, Established: e.get("peer-state") == "Established", Flaps: e.number("flap-count")}
		for _, rib := range e.all("bgp-rib") {
			p.Prefixes += int(rib.number("received-prefix-count"))
		}
		s.Peers = append(s.Peers, p)
	}
}

func readRoutes(reply *element, s *maintenance.Snapshot) {
	for _, table := range reply.all("route-table") {
		name := table.get("table-name")
		if strings.HasSuffix(name, ".evpn.0") {
			s.EVPNRoutes += int(table.number("active-route-count"))
		}
		for _, p := range table.all("protocols") {
			if (name == "inet.0" || name == "inet6.0") && p.get("protocol-name") == "BGP" {
				s.Routes += int(p.number("active-route-count"))
			}
		}
	}
}

// readDrops leaves out the normal and extended discards, which policy and routing cause.
func readDrops(reply *element, s *maintenance.Snapshot) {
	for _, kind := range []string{"timeout", "truncated-key", "bits-to-test", "data-error", "stack-underflow", "stack-overflow", "invalid-iif", "info-cell", "fabric"} {
		s.Drops += reply.first("pfe-hardware-discard-statistics").number(kind + "-discard")
	}
}

var trafficPort = regexp.MustCompile(`^(fe|ge|mge|xe|xle|fte|et)-`)

func readPorts(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("physical-interface") {
		counts, in, out := e.at("traffic-statistics"), e.at("input-error-list"), e.at("output-error-list")
		port := maintenance.Port{
			Name: e.get("name"), Up: e.get("oper-status") == "up", InPackets: counts.number("input-packets"), OutPackets: counts.number("output-packets"),
			Flaps: out.number("carrier-transitions"), Errors: in.number("input-errors") + out.number("output-errors"), Drops: in.number("input-drops") + out.number("output-drops"),
		}
		if !trafficPort.MatchString(port.Name) {
			continue
		}
		if s.Ports = append(s.Ports, port); port.Up && counts.at("input-packets") == nil {
			s.Unread[maintenance.FactPorts] = port.Name + " has no packet counters"
		}
	}
}

// singleHomed lists the switched interfaces that are up and that no drain empties.
func singleHomed(c tree, reply *element) (names []string) {
	lags, switched := esiLAGs(c), map[string]bool{}
	for _, words := range c.below("interfaces") {
		if slices.ContainsFunc(words[1:], func(w string) bool {
			return w == "ethernet-switching" || w == "bridge" || strings.HasSuffix(w, "-bridge")
		}) {
			switched[words[0]] = true
		}
	}
	for _, e := range reply.all("physical-interface") {
		if name := e.get("name"); switched[name] && e.get("oper-status") == "up" && !slices.Contains(lags, name) {
			names = append(names, name)
		}
	}
	return names
}

func readMACs(reply *element, s *maintenance.Snapshot) {
	s.MACs = int(reply.first("l2ng-l2-total-mac-count").number())
}

func readLAGs(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("lacp-interface-information") {
		lag := maintenance.LAG{Name: e.get("lag-lacp-header", "aggregate-name")}
		for _, member := range e.all("lag-lacp-protocol") {
			if lag.Members++; member.get("lacp-mux-state") == "Collecting distributing" {
				lag.Active++
			}
		}
		s.LAGs = append(s.LAGs, lag)
	}
}

// readSegments leaves out the ESIs of type 5, which belong to gateways, not hosts.
func readSegments(reply *element, s *maintenance.Snapshot) {
	for _, e := range reply.all("evpn-esi") {
		local := e.at("evpn-esi-local-intf-information")
		a := maintenance.Attachment{ID: e.get("evpn-esi-value"), Port: local.get("evpn-esi-local-intf-name"), Up: strings.HasPrefix(local.get("evpn-esi-local-intf-status"), "Up")}
		if a.Port != "" && !strings.HasPrefix(a.ID, "05:") && !slices.Contains(s.Segments, a) {
			s.Segments = append(s.Segments, a)
		}
	}
}
