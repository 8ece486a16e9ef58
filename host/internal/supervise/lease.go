package supervise

import (
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

// retirePatience is what other calls get on a connection found broken.
const retirePatience = 5 * time.Second

// A Lease is a call in flight. The server is not stopped while one is held,
// unless it dies, is closed, or outlasts a drain's deadline.
type Lease struct {
	Server Server
	// Generation differs from an earlier lease's if the server has been
	// restarted since, and then Recycled says why.
	Generation int
	Recycled   string

	instance *Instance
	run      *run
	hasSlot  bool
	released bool
}

func (i *Instance) lease(urgent bool) *Lease {
	l := &Lease{Server: i.run.server, Generation: i.generation, Recycled: i.recycled, instance: i, run: i.run, hasSlot: !urgent}
	if i.run.endCheck != nil {
		i.run.endCheck()
		i.run.endCheck = nil
	}
	i.run.inFlight++
	i.run.lookSoon(i.now)
	i.run.wakeBy(i.run.measureAt)
	if l.hasSlot {
		i.run.slots++
		i.run.used = true
		i.calls++
	}
	return l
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
		l.run.touch(l.instance.now)
		if l.run.used {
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

// Retire has the connection replaced, as it can carry no more calls.
func (l *Lease) Retire(reason string) {
	l.instance.update(func() { l.instance.retire(l.run, reason) })
}

func (i *Instance) retire(r *run, reason string) {
	r.broken = true
	i.drain(r, shared.Decision{Reason: reason, Next: time.Now().Add(retirePatience)})
}
