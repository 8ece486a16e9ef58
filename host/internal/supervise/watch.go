package supervise

import (
	"cmp"
	"context"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/shared"
)

// How often a running server's processes are looked at.
const (
	measureAfterCall = 250 * time.Millisecond
	measureOtherwise = 30 * time.Second
	// Calls that never let up get quickLooks, and then a look every measureWhenBusy,
	// as does a long call, and a server with a memory limit.
	quickLooks      = 8
	measureWhenBusy = 2 * time.Second
)

// watch keeps a ready server until it is to stop, and returns the cause. It
// sleeps until the next deadline; calls wake it only if they bring that forward.
func (i *Instance) watch(r *run, server Server, peer *upstream.Peer) error {
	i.update(func() {
		r.server = server
		r.peer, r.ready, r.lastUsed, r.measureAt = peer, i.now, i.now, i.now
		i.state, i.everReady = Ready, true
		if r.draining != nil {
			i.state = Draining
		}
		i.restartKeepalive(r)
	})
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		// A crash ends the calls in flight, and with them a drain. It is a crash still.
		if cause := cmp.Or(context.Cause(peer.Context()), context.Cause(r.ctx)); cause != nil {
			return cause
		}
		select {
		case <-r.ctx.Done():
		case <-peer.Context().Done():
		case <-r.poke:
		case <-timer.C:
			i.measure(r, server)
			i.update(func() { r.alarm = time.Time{} })
		}
		i.mu.Lock()
		timer.Reset(time.Until(r.alarm))
		i.mu.Unlock()
	}
}

func (i *Instance) measure(r *run, server Server) {
	i.mu.Lock()
	interval, limit := measureOtherwise, i.settings.Limits.MaxMemory
	if limit > 0 || r.inFlight > 0 {
		interval = measureWhenBusy
	}
	now := time.Now()
	due := !now.Before(r.measureAt)
	if due {
		r.measureAt = now.Add(interval)
		if r.calledSinceLook {
			r.looks.spend(now)
		}
		r.calledSinceLook = false
	}
	i.mu.Unlock()
	if due {
		memory := server.Measure(limit)
		i.mu.Lock()
		r.memory = memory
		i.mu.Unlock()
	}
}

// touch notes the end of a use.
func (r *run) touch(now time.Time) {
	r.lastUsed = now
	r.lookSoon(now)
}

// lookSoon follows the beginning and the end of a call, which may start processes.
func (r *run) lookSoon(now time.Time) {
	r.calledSinceLook = true
	if soon := later(now.Add(measureAfterCall), r.looks.next); soon.Before(r.measureAt) {
		r.measureAt = soon
	}
}

// A lookBudget holds up to quickLooks looks, and gains one every measureWhenBusy.
type lookBudget struct {
	// next is when it has a look to give; the further in the past, the more it has.
	next time.Time
}

func (b *lookBudget) spend(now time.Time) {
	full := now.Add(-quickLooks * measureWhenBusy)
	b.next = later(b.next, full).Add(measureWhenBusy)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// review asks the policies about a running server, and acts on the answer.
func (i *Instance) review(r *run) {
	snapshot := i.snapshot(r, i.now)
	r.wakeBy(r.measureAt)
	// The call that started the server gets its turn, however low the limits.
	if r.used || i.waiting() == 0 {
		i.follow(r, i.Policies.Lifecycle.CheckLifecycle(snapshot), snapshot.Now)
	}
	if i.idle(r) {
		decision := i.Policies.Idle.CheckIdle(snapshot)
		r.unneeded = r.unneeded || r.draining == nil && decision.Action == shared.Stop
		i.follow(r, decision, snapshot.Now)
	}
	if d := r.draining; d != nil {
		if r.inFlight == 0 || !d.Next.IsZero() && !snapshot.Now.Before(d.Next) {
			r.stop(stopOrder(d.Reason))
		}
		r.wakeBy(d.Next)
	}
}

func (i *Instance) snapshot(r *run, now time.Time) shared.Snapshot {
	return shared.Snapshot{
		Server: i.Name, Limits: i.settings.Limits, Now: now,
		Started: r.ready, LastUsed: r.lastUsed, InFlight: r.inFlight, Memory: r.memory,
	}
}

func (i *Instance) idle(r *run) bool {
	return r.inFlight == 0 && i.waiting() == 0 && i.holds == 0 && !i.subscribed
}

func (i *Instance) follow(r *run, decision shared.Decision, asked time.Time) {
	switch {
	case decision.Action == shared.Stop:
		i.drain(r, explained(decision))
	case decision.Next.After(asked):
		r.wakeBy(decision.Next)
	case !decision.Next.IsZero():
		r.wakeBy(asked.Add(time.Second)) // A deadline in the past must not make us spin.
	}
}

// explained keeps a policy's silence from passing for a reason of ours.
func explained(decision shared.Decision) shared.Decision {
	decision.Reason = cmp.Or(decision.Reason, shared.ReasonPolicy)
	return decision
}

// drain begins the end of a run. A later order counts only if it is more urgent.
func (i *Instance) drain(r *run, decision shared.Decision) {
	if d := r.draining; d == nil || !decision.Next.IsZero() && (d.Next.IsZero() || decision.Next.Before(d.Next)) {
		r.draining = new(decision)
	}
	if i.run == r && i.state == Ready {
		i.state = Draining
	}
}

func (r *run) wakeBy(deadline time.Time) {
	if deadline.IsZero() || !r.alarm.IsZero() && !deadline.Before(r.alarm) {
		return
	}
	r.alarm = deadline
	select {
	case r.poke <- struct{}{}:
	default:
	}
}
