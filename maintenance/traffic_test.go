package maintenance

import (
	"testing"
	"time"
)

func TestSlowCountsOfOwnPacketsWidenOnlyTheirOwnMargin(t *testing.T) {
	tenSeconds := func(in, out, own float64) flow {
		return flow{In: in, Out: out, Own: own, Length: 10 * time.Second, FirstOwnSkew: time.Second, LastOwnSkew: time.Second}
	}
	t.Run("a loss of users' packets shows at once", func(t *testing.T) {
		f := tenSeconds(100_000, 95_000, 100)
		if f.loss(0, defaultLimits) == "" || f.mayHideLoss(defaultLimits) {
			t.Errorf("the margin is %.0f packets", f.margin(defaultLimits))
		}
	})
	t.Run("what may be its own packets is no loss, and calls for a longer watch", func(t *testing.T) {
		f := tenSeconds(1000, 700, 2000)
		if f.loss(0, defaultLimits) != "" || !f.mayHideLoss(defaultLimits) {
			t.Errorf("the margin is %.0f packets", f.margin(defaultLimits))
		}
	})
}
