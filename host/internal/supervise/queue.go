package supervise

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// maxQueue is how many calls may wait for one instance.
const maxQueue = 10_000

// A Waiter is told, once, whether its call may go ahead. It must not wait.
type Waiter interface {
	Admit(*Lease)
	Refuse(error)
}

// A Ticket is a call's place in the queue. It is used once.
type Ticket struct {
	Waiter Waiter
	// Urgent is for a continuation of earlier work, which passes a drain, a
	// pause and the limit on concurrent calls.
	Urgent bool

	expiry *time.Timer
	lease  Lease // what it is exchanged for
}

// Acquire admits the ticket: at once if it can, or else in its turn, after
// starting the server if need be.
func (i *Instance) Acquire(t *Ticket) {
	i.mu.Lock()
	if (t.Urgent || len(i.queue) == 0 && !i.admitting) && i.admits(t) {
		lease := i.lease(t)
		i.mu.Unlock()
		t.Waiter.Admit(lease)
		return
	}
	i.mu.Unlock()

	var err error
	i.update(func() { err = i.enqueue(t) })
	if err != nil {
		t.Waiter.Refuse(err)
	}
}

func (i *Instance) enqueue(t *Ticket) error {
	switch {
	case i.closed:
		return ErrClosed
	case i.state == Parked:
		return i.parkedError()
	case len(i.queue) >= maxQueue:
		return fmt.Errorf("%d calls are waiting already; this one was not sent", maxQueue)
	}
	limit := i.ConnectTimeout + i.Limits.CallTimeout
	t.expiry = time.AfterFunc(limit, func() {
		if state := i.State(); i.Withdraw(t) {
			t.Waiter.Refuse(fmt.Errorf("the call waited %s for its turn, and was not sent (the server is %s)", limit, state))
		}
	})
	i.queue = append(i.queue, t)
	if t.Urgent {
		i.urgent++
	}
	return nil
}

// Withdraw takes the ticket out of the queue, and reports whether it was there.
// A start that it caused goes on: a first install must be able to finish.
func (i *Instance) Withdraw(t *Ticket) bool {
	var at int
	i.update(func() {
		at = slices.Index(i.queue, t)
		if at >= 0 {
			i.dequeue(at)
		}
	})
	return at >= 0
}

func (i *Instance) dequeue(at int) {
	i.queue[at].expiry.Stop()
	if i.queue[at].Urgent {
		i.urgent--
	}
	i.queue = slices.Delete(i.queue, at, at+1)
}

func (i *Instance) takeQueue() []*Ticket {
	queue := i.queue
	i.queue, i.urgent = nil, 0
	return queue
}

func refuse(tickets []*Ticket, err error) {
	for _, t := range tickets {
		t.expiry.Stop()
		t.Waiter.Refuse(err)
	}
}

func (i *Instance) admits(t *Ticket) bool {
	r := i.run
	switch {
	case i.state != Ready && i.state != Draining, r.ctx.Err() != nil, r.peer.Context().Err() != nil:
		return false
	case t.Urgent:
		return !r.broken
	}
	return i.state == Ready && i.pauses == 0 && (i.MaxCalls == 0 || r.slots < i.MaxCalls)
}

// admitQueue runs in one goroutine at a time, which keeps calls in order.
func (i *Instance) admitQueue() {
	for {
		i.mu.Lock()
		at := i.nextToAdmit()
		if at < 0 {
			i.admitting = false
			i.mu.Unlock()
			return
		}
		t := i.queue[at]
		i.dequeue(at)
		lease := i.lease(t)
		i.mu.Unlock()
		t.Waiter.Admit(lease)
	}
}

// nextToAdmit returns the place of the first ticket that may go ahead, or -1.
func (i *Instance) nextToAdmit() int {
	if len(i.queue) > 0 && i.admits(i.queue[0]) {
		return 0
	}
	if i.urgent == 0 {
		return -1 // What holds up the first holds up them all.
	}
	return slices.IndexFunc(i.queue, i.admits)
}

type wakeWaiter chan error

func (w wakeWaiter) Refuse(err error) { w <- err }

func (w wakeWaiter) Admit(l *Lease) {
	w <- nil
	l.Release(false)
}

// Wake starts the server if need be, and waits until it is ready.
func (i *Instance) Wake(ctx context.Context) error {
	outcome := make(wakeWaiter, 1)
	t := &Ticket{Waiter: outcome, Urgent: true}
	i.Acquire(t)
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		i.Withdraw(t)
		return context.Cause(ctx)
	}
}
