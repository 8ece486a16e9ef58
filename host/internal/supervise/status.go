package supervise

import (
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

// A Status is an instance at one moment.
type Status struct {
	State State
	// Calls counts those admitted, over all runs.
	Calls    uint64
	InFlight int
	Waiting  int
	LastUsed time.Time
	// Next is when a policy will next act, and NextReason why.
	Next       time.Time
	NextReason string
	LastError  error
}

// Status describes the instance.
func (i *Instance) Status() Status {
	i.mu.Lock()
	defer i.mu.Unlock()
	status := Status{State: i.state, Calls: i.calls, Waiting: i.waiting(), LastUsed: i.lastUsed, LastError: i.lastError}
	switch r := i.run; i.state {
	case Ready, Draining:
		status.InFlight = r.inFlight
		next := i.Policies.Lifecycle.CheckLifecycle(i.snapshot(r, time.Now()))
		if i.idle(r) {
			if idle := i.Policies.Idle.CheckIdle(i.snapshot(r, time.Now())); next.Next.IsZero() || !idle.Next.IsZero() && idle.Next.Before(next.Next) {
				next = idle
			}
		}
		if next.Action == shared.Keep && !next.Next.IsZero() {
			status.Next, status.NextReason = next.Next, explained(next).Reason
		}
	case Backoff, Parked:
		if !i.retryDue.IsZero() {
			status.Next, status.NextReason = i.retryDue, shared.ReasonRetry
		}
	}
	return status
}
