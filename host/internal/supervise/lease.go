package supervise

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// maxQueue is how many calls may wait for one instance.
	maxQueue = 10_000
	// retirePatience is what other calls get on a connection found broken.
	retirePatience = 5 * time.Second
)

// A Waiter is told, once, whether its call may go ahead. It must not wait.
type Waiter interface {
	Admit(*Lease)
	Refuse(error)
}

// A Ticket is a call's place in the queue.
type Ticket struct {
	Waiter Waiter
	// Urgent is for a continuation of earlier work, which passes a drain, a
	// pause and the limit on concurrent calls.
	Urgent bool

	expiry *time.Timer
}

// A Lease is a call in flight. The server is not stopped while one is held,
// unless it dies, is closed, or outlasts a drain's deadline.
type Lease struct {
	Peer *upstream.Peer
	// Generation differs from an earlier lease's if the server has been
	// restarted since, and then Recycled says why.
	Generation int
	Recycled   string

	instance *Instance
	run      *run
	hasSlot  bool
	released bool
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
	if i.queue = append(i.queue, t); t.Urgent {
		i.urgent++
	}
	return nil
}

// Withdraw takes the ticket out of the queue, and reports whether it was there.
// A start that it caused goes on: a first install must be able to finish.
func (i *Instance) Withdraw(t *Ticket) bool {
	var at int
	i.update(func() {
		if at = slices.Index(i.queue, t); at >= 0 {
			i.dequeue(at)
		}
	})
	return at >= 0
}

func (i *Instance) dequeue(at int) {
	if i.queue[at].expiry.Stop(); i.queue[at].Urgent {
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

func (i *Instance) lease(t *Ticket) *Lease {
	l := &Lease{Peer: i.run.peer, Generation: i.generation, Recycled: i.recycled, instance: i, run: i.run, hasSlot: !t.Urgent}
	if i.run.endCheck != nil {
		i.run.endCheck()
		i.run.endCheck = nil
	}
	if i.run.inFlight++; l.hasSlot {
		i.run.slots++
		i.run.used = true
		i.calls++
	}
	return l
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

// Release ends the call. served says that the server answered it, which
// forgives its earlier failures.
func (l *Lease) Release(served bool) {
	l.instance.update(func() {
		if l.released {
			return
		}
		l.released = true
		l.freeSlot()
		l.run.inFlight--
		if l.run.touch(); l.run.used {
			l.instance.lastUsed = l.run.lastUsed
		}
		if served && l.run == l.instance.run {
			l.instance.failures = 0
		}
	})
}

// Yield keeps the call in flight, as a task is, but lets another take its place
// under the limit on concurrent calls.
func (l *Lease) Yield() { l.instance.update(l.freeSlot) }

func (l *Lease) freeSlot() {
	if l.hasSlot {
		l.hasSlot = false
		l.run.slots--
	}
}

// Retire releases the lease and has the connection replaced, as it can carry
// no more calls.
func (l *Lease) Retire(reason string) {
	l.instance.update(func() { l.instance.retire(l.run, reason) })
	l.Release(false)
}

func (i *Instance) retire(r *run, reason string) {
	r.broken = true
	i.drain(r, shared.Decision{Reason: reason, Next: time.Now().Add(retirePatience)})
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

// Pause makes new calls wait, until resume is called or limit has passed.
func (i *Instance) Pause(limit time.Duration) (resume func()) {
	return i.count(&i.pauses, limit)
}

// Hold holds off the idle stop, until release is called or limit has passed.
func (i *Instance) Hold(limit time.Duration) (release func()) {
	return i.count(&i.holds, limit)
}

func (i *Instance) count(counter *int, limit time.Duration) (undo func()) {
	i.mu.Lock()
	*counter++
	i.mu.Unlock()
	once := sync.OnceFunc(func() { i.update(func() { *counter-- }) })
	timer := time.AfterFunc(limit, once)
	return func() {
		timer.Stop()
		once()
	}
}

// SetSubscribed says whether a client waits for news from the server, which must
// then keep running.
func (i *Instance) SetSubscribed(subscribed bool) {
	i.update(func() {
		if i.subscribed && !subscribed && i.run != nil {
			i.run.touch()
		}
		i.subscribed = subscribed
	})
}
