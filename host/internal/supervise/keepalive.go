package supervise

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/shared"
)

func (i *Instance) restartKeepalive(r *run) {
	if r.endKeepalive != nil {
		r.endKeepalive()
	}
	if interval := i.settings.Keepalive; interval > 0 {
		var ctx context.Context
		ctx, r.endKeepalive = context.WithCancel(r.ctx)
		go i.keepAlive(ctx, r, interval)
	}
}

// keepAlive checks a server that has been silent for a whole interval. A server
// with a call in flight is left alone: it may be serial, and merely busy.
func (i *Instance) keepAlive(ctx context.Context, r *run, interval time.Duration) {
	for heard := r.peer.Heard(); awake.Sleep(ctx, interval/2); {
		// Looking twice an interval keeps the silence under one.
		if heard != r.peer.Heard() {
			heard = r.peer.Heard()
			continue
		}
		if i.check(ctx, r) {
			heard = 0
		}
	}
}

// check puts an idle server to the test, and reports whether it did. A call
// that is admitted meanwhile ends the test, and voids its result.
func (i *Instance) check(ctx context.Context, r *run) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	i.mu.Lock()
	busy := r.inFlight > 0
	r.endCheck = cancel
	i.mu.Unlock()
	if busy {
		return false
	}

	err := r.peer.Check(ctx)
	if f, ok := errors.AsType[*shared.Failure](err); ok && f.Kind == shared.SessionExpired {
		i.update(func() { i.retire(r, shared.ReasonSessionExpired) })
	} else if err != nil {
		err = r.peer.Explain(fmt.Errorf("the server failed its keepalive: %w", err))
		i.update(func() {
			if ctx.Err() == nil {
				r.stop(err)
			}
		})
	}
	return true
}

// Doubt follows a call that timed out without a sign of life. The server is put
// to the test, and replaced if it stays silent.
func (l *Lease) Doubt() {
	i, r := l.instance, l.run
	i.update(func() {
		if r.doubted {
			return
		}
		r.doubted = true
		go func() {
			if err := r.peer.Check(r.ctx); err != nil && r.ctx.Err() == nil {
				l.Unresponsive(fmt.Errorf("it has stopped answering: %w", err))
			}
			i.update(func() { r.doubted = false })
		}()
	})
}

// Unresponsive has the server replaced, once its calls in flight have had their time.
func (l *Lease) Unresponsive(cause error) {
	i, r := l.instance, l.run
	i.update(func() {
		if r == i.run && !r.broken {
			r.broken, i.lastError = true, cause
			i.drain(r, shared.Decision{Reason: shared.ReasonUnresponsive})
		}
	})
}
