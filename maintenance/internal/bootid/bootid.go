// Package bootid compares the values of Snapshot.Boot.
package bootid

import "time"

// Same reports whether two readings are of one boot. Setting a device's clock shifts
// the time of its boot a little.
func Same(a, b string) bool {
	first, errA := time.Parse(time.RFC3339, a)
	second, errB := time.Parse(time.RFC3339, b)
	return a == b || errA == nil && errB == nil && first.Sub(second).Abs() <= time.Minute
}
