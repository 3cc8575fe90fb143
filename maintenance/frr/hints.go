package frr

import (
	"sync"
	"time"
)

// A hint is what one reading of a switch leaves for the next, to spare the switch work.
// A reading gives the same answer without it.
type hint struct {
	// shows are the commands that the switch's protocols called for.
	shows []string
	// skew is the least time that reading its counters has taken.
	skew time.Duration
}

// hints holds a hint for each host. The zero value is ready.
type hints struct {
	mu     sync.Mutex
	byHost map[string]hint
}

func (h *hints) get(host string) hint {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byHost[host]
}

func (h *hints) set(host string, next hint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byHost == nil {
		h.byHost = map[string]hint{}
	}
	h.byHost[host] = next
}
