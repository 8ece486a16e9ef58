package supervise

import (
	"container/list"
	"context"
	"time"
)

// A Claim is a call's request for a lease.
type Claim struct {
	// Since is when the call began to wait. It shares the failure of any start
	// since then, and so a line of calls does not try one start for each.
	Since time.Time
	// Urgent is for a continuation of earlier work, which passes a drain, a
	// pause and the limit on concurrent calls.
	Urgent bool
}

// A ticket is a call's place in a queue. Its outcome is set before told is closed.
type ticket struct {
	lease *Lease
	err   error
	told  chan struct{}
}

// Acquire waits for the call's turn, and starts the server if need be. If ctx
// ends first, that start goes on: a first install must be able to finish.
func (i *Instance) Acquire(ctx context.Context, claim Claim) (*Lease, error) {
	t := &ticket{told: make(chan struct{})}
	queue := i.queueFor(claim.Urgent)
	var place *list.Element
	i.update(func() {
		if queue.Len() == 0 && i.admits(claim.Urgent) {
			t.lease = i.lease(claim.Urgent)
		} else if t.err = i.refuses(claim); t.err == nil {
			place = queue.PushBack(t)
		}
	})
	if place == nil {
		return t.lease, t.err
	}
	select {
	case <-t.told:
		return t.lease, t.err
	case <-ctx.Done():
	}
	i.update(func() { queue.Remove(place) })
	if t.lease != nil {
		t.lease.Release(false)
	}
	return nil, context.Cause(ctx)
}

// Wake starts the server if need be, and waits until it is ready.
func (i *Instance) Wake(ctx context.Context) error {
	lease, err := i.Acquire(ctx, Claim{Since: time.Now(), Urgent: true})
	if err == nil {
		lease.Release(false)
	}
	return err
}

func (i *Instance) queueFor(urgent bool) *list.List {
	if urgent {
		return &i.urgent
	}
	return &i.queue
}

func (i *Instance) waiting() int { return i.queue.Len() + i.urgent.Len() }

func (i *Instance) refuses(claim Claim) error {
	switch {
	case i.refusal != nil:
		return i.refusal
	case i.state == Parked:
		return i.parkedError()
	case claim.Since.Before(i.failedAt) && !i.running():
		return i.startFailure
	}
	return nil
}

func (i *Instance) admits(urgent bool) bool {
	r := i.run
	switch {
	case !i.running(), r.ctx.Err() != nil, r.peer.Context().Err() != nil:
		return false
	case urgent:
		return !r.broken
	}
	return i.state == Ready && i.pauses == 0 && (i.settings.MaxCalls == 0 || r.slots < i.settings.MaxCalls)
}

func (i *Instance) admitWaiting() {
	for _, urgent := range []bool{true, false} {
		for queue := i.queueFor(urgent); queue.Len() > 0 && i.admits(urgent); {
			tellFirst(queue, i.lease(urgent), nil)
		}
	}
}

func (i *Instance) failWaiting(err error) {
	i.startFailure, i.failedAt = err, i.now
	for _, queue := range []*list.List{&i.urgent, &i.queue} {
		for queue.Len() > 0 {
			tellFirst(queue, nil, err)
		}
	}
}

func tellFirst(queue *list.List, lease *Lease, err error) {
	t := queue.Remove(queue.Front()).(*ticket)
	t.lease, t.err = lease, err
	close(t.told)
}
