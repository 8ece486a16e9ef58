package supervise

import (
	"context"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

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
