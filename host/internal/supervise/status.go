package supervise

import (
	"context"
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
	status := Status{State: i.state, Calls: i.calls, Waiting: len(i.queue), LastUsed: i.lastUsed, LastError: i.lastError}
	switch r := i.run; i.state {
	case Ready, Draining:
		status.InFlight = r.inFlight
		next := i.Policies.Lifecycle.CheckLifecycle(i.snapshot(r))
		if i.idle(r) {
			if idle := i.Policies.Idle.CheckIdle(i.snapshot(r)); next.Next.IsZero() || !idle.Next.IsZero() && idle.Next.Before(next.Next) {
				next = idle
			}
		}
		if next.Action == shared.Keep && !next.Next.IsZero() {
			status.Next, status.NextReason = next.Next, next.Reason
		}
	case Backoff, Parked:
		status.Next, status.NextReason = i.retryDue, "retry"
	}
	return status
}

// Stop ends the current run, if there is one, and returns once it is gone. Calls
// in flight get until the deadline. It also forgives earlier failures: a person
// who steps in has probably mended their cause.
func (i *Instance) Stop(ctx context.Context, reason string, deadline time.Time) error {
	var r *run
	i.update(func() {
		i.failures, r = 0, i.run
		switch i.state {
		case Backoff, Parked:
			i.state, i.retryDue = Dormant, time.Time{}
			if i.retry != nil {
				i.retry.Stop()
			}
		case Starting:
			r.stop(stopOrder(reason))
		case Ready, Draining:
			i.drain(r, shared.Decision{Reason: reason, Next: deadline})
		}
	})
	if r == nil {
		return nil
	}
	select {
	case <-r.gone:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Finish is [Instance.Close] once the calls in flight and in the queue have
// ended, or ctx has. A start in progress is not waited for.
func (i *Instance) Finish(ctx context.Context, reason string) {
	for ctx.Err() == nil {
		if status := i.Status(); status.State != Ready && status.State != Draining || status.InFlight+status.Waiting == 0 {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	i.Close(reason)
}
