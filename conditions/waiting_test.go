package conditions

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAClosedChannelIsNoNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		news := make(chan struct{})
		time.AfterFunc(time.Second, func() { close(news) })
		start := time.Now()
		sleep(t.Context(), time.Minute, news)
		if slept := time.Since(start); slept != time.Minute {
			t.Errorf("the wait took %s, want a minute", slept)
		}
	})
}
