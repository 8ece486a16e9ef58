package supervise

import (
	"cmp"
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

// Finish stops the server for good once its calls in flight have ended. Calls that
// wait are refused with [ErrReplaced], as are all but urgent ones from now on.
func (i *Instance) Finish(reason string) {
	i.update(func() {
		i.refuseAll(ErrReplaced)
		if i.running() {
			i.drain(i.run, shared.Decision{Reason: reason})
		} else if i.run != nil {
			i.run.stop(stopOrder(reason))
		}
	})
}

// Close stops the server for good, and at once.
func (i *Instance) Close(reason string) {
	i.update(func() {
		i.refuseAll(ErrClosed)
		if i.run != nil {
			i.run.stop(stopOrder(reason))
		}
	})
}

// Wait follows [Instance.Finish] or [Instance.Close], and returns once the server is gone.
func (i *Instance) Wait() { i.runs.Wait() }

func (i *Instance) refuseAll(refusal error) {
	i.refusal = cmp.Or(i.refusal, refusal)
	i.failWaiting(i.refusal)
	if i.retry != nil {
		i.retry.Stop()
	}
}
