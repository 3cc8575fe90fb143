package hub

import (
	"context"
	"testing"
	"time"
)

func TestAClosedChannelIsNotPassedOn(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	f := &Fleet{ctx: ctx, changed: make(chan struct{}, 1)}
	news := make(chan struct{})
	close(news)
	f.passOn(news)
	if len(f.changed) > 0 {
		t.Error("the fleet has announced news")
	}
}
