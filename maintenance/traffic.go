package maintenance

import (
	"fmt"
	"time"

	"github.com/daytwo/daytwo/maintenance/internal/bootid"
	"github.com/daytwo/daytwo/maintenance/internal/device"
)

// A flow is the users' packets that a device's counters show between two readings.
// The flows of successive readings add up to a longer one, which is more exact.
type flow struct {
	In     float64       `json:"in"`
	Out    float64       `json:"out"`
	Length time.Duration `json:"length_ns"`
	// Own is the packets of the device's own that were taken off, in the busier direction.
	Own float64 `json:"own,omitempty"`
	// Guessed is the packets that may be the device's own, for a driver that does not count them.
	Guessed float64 `json:"guessed,omitempty"`
	// The skews of the first reading and the last. Those in between cancel out.
	FirstSkew time.Duration `json:"first_skew_ns,omitempty"`
	LastSkew  time.Duration `json:"last_skew_ns,omitempty"`
	// The same for the device's own packets. Zero means no more than the above.
	FirstOwnSkew time.Duration `json:"first_own_skew_ns,omitempty"`
	LastOwnSkew  time.Duration `json:"last_own_skew_ns,omitempty"`
}

// flowBetween returns the flow between two snapshots of a device, or why it is unknown.
func flowBetween(from, to *Snapshot) (f flow, unknown string) {
	if why := to.lacks(FactPorts); why != "" {
		return flow{}, why
	}
	if len(to.Ports) == 0 {
		return flow{}, "it reports no ports"
	}
	if from == nil || from.lacks(FactPorts) != "" || !bootid.Same(from.Boot, to.Boot) || !to.Time.After(from.Time) {
		return flow{}, device.NeedsSecondReading
	}
	counted, comparable := portPackets(from.Ports, to.Ports)
	if !comparable {
		return flow{}, "its counters have restarted"
	}
	f = flow{
		In:        float64(counted.In),
		Out:       float64(counted.Out),
		Length:    to.Time.Sub(from.Time),
		FirstSkew: from.Skew,
		LastSkew:  to.Skew,

		FirstOwnSkew: from.OwnSkew,
		LastOwnSkew:  to.OwnSkew,
	}
	if from.Own == nil || to.Own == nil {
		f.Guessed = guessOwnRate(to) * f.Length.Seconds()
		return f, ""
	}
	ownIn := float64(to.Own.In - from.Own.In)
	ownOut := float64(to.Own.Out - from.Own.Out)
	// A driver that counts by session loses a closed one's packets, and may get them back with its link.
	if ownIn < -ownWobble || ownOut < -ownWobble || linkCameUp(from.Ports, to.Ports) {
		return flow{}, "its own packets could not be counted across a change of its sessions"
	}
	f.In -= ownIn
	f.Out -= ownOut
	f.Own = max(0, ownIn, ownOut)
	return f, ""
}

// ownWobble is how far Snapshot.Own may fall between readings, where it is a difference of counters.
const ownWobble = 10

func linkCameUp(from, to []Port) bool {
	for i, port := range to {
		earlier, _ := portNamed(from, port.Name, i)
		if port.Up && (!earlier.Up || port.Flaps != earlier.Flaps) {
			return true
		}
	}
	return false
}

// portPackets adds up what the ports have counted between two readings.
func portPackets(from, to []Port) (total Packets, comparable bool) {
	for i, port := range to {
		earlier, found := portNamed(from, port.Name, i)
		if !found || port.InPackets < earlier.InPackets || port.OutPackets < earlier.OutPackets {
			return Packets{}, false
		}
		total.In += port.InPackets - earlier.InPackets
		total.Out += port.OutPackets - earlier.OutPackets
	}
	return total, true
}

// portNamed finds a port. It looks first at the likely index, since ports seldom move.
func portNamed(ports []Port, name string, likely int) (Port, bool) {
	if likely < len(ports) && ports[likely].Name == name {
		return ports[likely], true
	}
	for _, port := range ports {
		if port.Name == name {
			return port, true
		}
	}
	return Port{}, false
}

// bfdRate is the packets a second of a BFD session at the usual 300 ms, with its jitter.
const bfdRate = 5

// guessOwnRate allows a packet a second for LACP and LLDP on each port, for each BGP session
// and for each adjacency, and bfdRate for each BFD session that is up.
func guessOwnRate(s *Snapshot) float64 {
	rate := len(s.Peers) + len(s.Adjacencies)
	for _, session := range s.BFD {
		if session.Up {
			rate += bfdRate
		}
	}
	for _, port := range s.Ports {
		if port.Up {
			rate++
		}
	}
	return float64(rate)
}

// then returns f followed by next.
func (f flow) then(next flow) flow {
	if f.Length == 0 {
		return next
	}
	f.In += next.In
	f.Out += next.Out
	f.Length += next.Length
	f.Own += next.Own
	f.Guessed += next.Guessed
	f.LastSkew = next.LastSkew
	f.LastOwnSkew = next.LastOwnSkew
	return f
}

// skewShare is the share of any count that may belong to the time outside the flow.
func (f flow) skewShare() float64 { return (f.FirstSkew + f.LastSkew).Seconds() / f.Length.Seconds() }

// ownSkewShare is skewShare for the count of the device's own packets.
func (f flow) ownSkewShare() float64 {
	return (max(f.FirstSkew, f.FirstOwnSkew) + max(f.LastSkew, f.LastOwnSkew)).Seconds() / f.Length.Seconds()
}

// rate is the users' packets a second, in whichever direction has more. Skew can hide
// no more than it could add to the device's own packets.
func (f flow) rate() float64 {
	users := max(f.In, f.Out) - f.Guessed - f.Own*f.ownSkewShare()
	return max(0, users) / f.Length.Seconds()
}

const (
	// lossTolerance is the share of packets that may go missing beyond what is expected,
	// since what filters and congestion discard varies.
	lossTolerance = 0.005
	// fineSkew is the skewShare at which a device that is worked on can be judged. One port in 64 shows then.
	fineSkew = 0.01
	// roughSkew is the same for a partner, which is read at every gate and so cannot take as long.
	roughSkew = 0.1
	// longestFlow bounds the wait for a device with very stale counters.
	longestFlow = 10 * time.Minute
)

// roughInterval is how far apart two readings of a partner with this much skew must be.
func roughInterval(skew time.Duration) time.Duration {
	return min(time.Duration(2*float64(skew)/roughSkew), longestFlow)
}

// mayHideLoss reports whether a longer flow would show a loss that this one cannot.
func (f flow) mayHideLoss(limits Limits) bool {
	hasTraffic := f.In > limits.QuietRate*f.Length.Seconds()
	ownIsCoarse := f.ownSkewShare() > fineSkew && f.Own*f.ownSkewShare() > f.In*fineSkew
	return hasTraffic && (f.skewShare() > fineSkew || ownIsCoarse) && f.Length < longestFlow
}

// mayHideTraffic reports whether rate allows for more of the device's own packets than count as quiet.
func (f flow) mayHideTraffic(limits Limits) bool {
	return f.Own*f.ownSkewShare() > limits.QuietRate*f.Length.Seconds() && f.Length < longestFlow
}

// margin is how many packets may seem lost although none is.
func (f flow) margin(limits Limits) float64 {
	skewed := max(f.In, f.Out)*f.skewShare() + f.Own*f.ownSkewShare()
	return lossTolerance*f.In + skewed + f.Guessed + limits.QuietRate*f.Length.Seconds()
}

// conclusive reports whether the flow has enough packets to show the loss of half of them.
func (f flow) conclusive(limits Limits) bool {
	return f.Length > 0 && f.margin(limits) < f.In/2
}

// loss says how far the device falls short of passing on the expected share of what it
// received, or is "". A zero share means that nothing is known of its earlier traffic.
func (f flow) loss(expected float64, limits Limits) string {
	if expected == 0 {
		expected = 1 - limits.DiscardShare
	}
	if f.Length == 0 || f.In*expected-f.Out <= f.margin(limits) {
		return ""
	}
	return fmt.Sprintf("check %s failed: it passed on %.0f of the %.0f packets that it received in %s, and should pass on %.1f%%",
		checkForwarding, max(0, f.Out), f.In, f.Length.Round(time.Millisecond), 100*expected)
}

// expectedShare is the share of its packets that a device with this flow must go on
// passing on, or zero if the flow does not tell. What a device filters, and what it
// copies for multicast, both vary, so it may filter half as much again or copy half as much.
func (f flow) expectedShare(limits Limits) float64 {
	if !f.conclusive(limits) {
		return 0
	}
	const fewCopies = 0.1 // Up to this share, copies may be stray broadcasts.
	copies := (f.Out-f.margin(limits))/f.In - 1
	if copies > fewCopies {
		return 1 + (copies-fewCopies)/2
	}
	filtered := max(0, 1-f.Out/f.In)
	return 1 - min(1.5*filtered, limits.DiscardShare)
}
