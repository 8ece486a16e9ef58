package main

import (
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

const (
	reason = "too_heavy_to_idle"
	// allowance is the memory that may stay idle for a server's whole idle_timeout.
	allowance = 50 << 20
)

// payByWeight lets a light server idle for longer than a heavy one: with twice
// the allowance, it gets half the time.
type payByWeight struct{}

func (payByWeight) CheckIdle(s shared.Snapshot) shared.Decision {
	if s.Limits.IdleTimeout == 0 {
		return shared.Decision{Action: shared.Keep}
	}
	share := allowance / float64(max(s.Memory, allowance))
	deadline := s.LastUsed.Add(time.Duration(share * float64(s.Limits.IdleTimeout)))
	if s.Now.Before(deadline) {
		return shared.Decision{Action: shared.Keep, Reason: reason, Next: deadline}
	}
	return shared.Decision{Action: shared.Stop, Reason: reason}
}
