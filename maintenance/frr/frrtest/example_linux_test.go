package frrtest_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
	"github.com/daytwo/daytwo/maintenance/maintenancetest"
)

const ownFabric = `
devices:
  - {name: leaf1, tier: leaf}
  - {name: leaf2, tier: leaf}
  - {name: spine1, tier: spine}
  - {name: spine2, tier: spine}
links:
  - [leaf1:swp1, spine1:swp1]
  - [leaf1:swp2, spine2:swp1]
  - [leaf2:swp1, spine1:swp2]
  - [leaf2:swp2, spine2:swp2]
segments:
  - {name: web, devices: [leaf1]}
  - {name: db, devices: [leaf2]}
images:
  - {version: "2.0"}
`

// Yours would be read from the files that your switches run.
const ownConfig = `frr defaults datacenter
interface lo
 ip address 10.0.0.%[1]d/32
exit
router bgp %[2]d
 bgp router-id 10.0.0.%[1]d
 neighbor swp1 interface remote-as external
 neighbor swp2 interface remote-as external
 address-family ipv4 unicast
  redistribute connected
 exit-address-family
exit
`

// ownNodes gives each leaf a subnet, with a host that runs no FRR.
func ownNodes() map[string]frrtest.Node {
	return map[string]frrtest.Node{
		"spine1": {Config: fmt.Sprintf(ownConfig, 1, 65000)},
		"spine2": {Config: fmt.Sprintf(ownConfig, 2, 65000)},
		"leaf1": {
			Config: fmt.Sprintf(ownConfig, 11, 65011),
			Ports:  map[string]string{"web": "swp3"},
			Setup:  "ip address add 10.1.1.1/24 dev swp3",
		},
		"leaf2": {
			Config: fmt.Sprintf(ownConfig, 12, 65012),
			Ports:  map[string]string{"db": "swp3"},
			Setup:  "ip address add 10.1.2.1/24 dev swp3",
		},
		"web": {
			Setup:     "ip address add 10.1.1.10/24 dev leaf1; ip route add default via 10.1.1.1",
			Addresses: []netip.Addr{netip.MustParseAddr("10.1.1.10")},
		},
		"db": {
			Setup:     "ip address add 10.1.2.10/24 dev leaf2; ip route add default via 10.1.2.1",
			Addresses: []netip.Addr{netip.MustParseAddr("10.1.2.10")},
		},
	}
}

// rehearse upgrades a spine under traffic, and counts the packets.
func rehearse(ctx context.Context) (frrtest.Count, error) {
	fabric, err := maintenance.ParseFabric("fabric.yaml", []byte(ownFabric))
	if err != nil {
		return frrtest.Count{}, err
	}
	lab, err := frrtest.Start(ctx, fabric, frrtest.Options{Nodes: ownNodes(), BootTime: time.Second})
	if err != nil {
		return frrtest.Count{}, err
	}
	defer lab.Close()
	driver := &frr.Driver{Dial: lab.Dial}
	defer driver.Close()

	stop, err := lab.StartTraffic(ctx, 1000)
	if err != nil {
		return frrtest.Count{}, err
	}
	runner := maintenance.Runner{Fabric: lab.Fabric, Driver: driver, Journal: new(maintenancetest.Journal)}
	_, err = runner.Run(ctx, maintenance.Request{To: "2.0", Devices: []string{"spine1"}})
	return stop(), err
}

// Rehearse an upgrade of your own fabric, with your own configurations.
func Example_ownConfigurations() {
	count, err := rehearse(context.Background())
	fmt.Println(count.Lost, "packets lost; error:", err)
}

// An example with output could not skip where the lab cannot run.
func TestTheExampleLosesNoPacket(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	count, err := rehearse(t.Context())
	if errors.Is(err, frrtest.ErrUnavailable) {
		testenv.Skip(t, "%v", err)
	}
	if err != nil || count.Lost != 0 || count.Sent < 5000 {
		t.Errorf("got %+v, %v", count, err)
	}
}
