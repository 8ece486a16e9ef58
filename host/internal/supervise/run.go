package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/shared"
)

var (
	// ErrStopped is wrapped by the cause of a start that was called off.
	ErrStopped = errors.New("the server was stopped")
	// ErrStartAgain is a start's error that is no failure: another follows at once.
	ErrStartAgain error = stopOrder("")
)

// A stopOrder is the cause of a stop that is no failure of the server.
type stopOrder string

func (o stopOrder) Error() string { return fmt.Sprintf("the server was stopped (%s)", o.reason()) }

func (stopOrder) Is(target error) bool { return target == ErrStopped }

func (o stopOrder) reason() string { return cmp.Or(string(o), shared.ReasonRestart) }

// A run is one start of the server, up to the end of its last process.
type run struct {
	// ctx ends, with the cause, when the server is to stop.
	ctx  context.Context
	stop context.CancelCauseFunc
	// poke tells the watching goroutine that alarm has moved.
	poke chan struct{}
	// gone is closed once its processes are.
	gone chan struct{}

	server   Server
	peer     *upstream.Peer
	ready    time.Time
	lastUsed time.Time
	inFlight int
	slots    int  // the calls in flight that count against MaxCalls
	used     bool // a call has been admitted
	broken   bool // not even an urgent call may be
	memory   uint64
	// endCheck calls off the latest keepalive; nil if there is none to call off.
	endCheck context.CancelFunc
	// endKeepalive ends the goroutine that makes them; nil if there is none.
	endKeepalive context.CancelFunc
	// doubted says that a call has timed out, and the server is being checked.
	doubted bool

	// draining is why and by when the run ends; nil if it goes on.
	draining *shared.Decision
	// unneeded says that it ends for want of use, so an eager server stays stopped.
	unneeded bool
	// alarm is when the watching goroutine next wakes.
	alarm     time.Time
	measureAt time.Time
	// looks pays for those that follow calls.
	looks           lookBudget
	calledSinceLook bool
}

// stable reports whether the run has lasted long enough to forgive failures.
func (r *run) stable() bool { return !r.ready.IsZero() && time.Since(r.ready) >= stableAfter }

func (i *Instance) launch() {
	r := &run{poke: make(chan struct{}, 1), gone: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	i.run, i.state, i.wanted = r, Starting, false
	i.runs.Go(func() { i.live(r) })
}

// live is the whole life of a run, and the only goroutine that does its I/O.
func (i *Instance) live(r *run) {
	defer close(r.gone)
	server := i.NewServer()
	peer, cause := i.start(r, server)
	if cause == nil {
		cause = i.watch(r, server, peer)
	}
	r.stop(cause)

	reason, failure := i.beginStop(r, cause)
	if peer != nil {
		peer.Close(cause)
	}
	if err := server.Stop(reason); err != nil {
		i.Logger.Error("could not be stopped", "error", err)
		failure = err
	}
	i.Logger.Info("stopped", "reason", reason)
	i.tell(shared.Event{Kind: shared.EventStopped, Reason: reason, Err: failure})

	var parkedFor string
	i.update(func() { parkedFor = i.settle(failure) })
	if parkedFor != "" {
		i.tell(shared.Event{Kind: shared.EventParked, Reason: parkedFor, Err: failure})
	}
}

func (i *Instance) start(r *run, server Server) (*upstream.Peer, error) {
	if i.BeforeStart != nil {
		i.BeforeStart(r.ctx)
	}
	limit := i.currentSettings().ConnectTimeout
	ctx, cancel := awake.WithTimeout(r.ctx, limit, fmt.Errorf("not ready within %s (connect_timeout)", limit))
	defer cancel()
	began := time.Now()
	peer, err := server.Start(ctx)
	if r.ctx.Err() != nil {
		return peer, context.Cause(r.ctx)
	}
	if err != nil {
		return peer, fmt.Errorf("failed to start: %w", err)
	}
	i.Logger.Info("started", "took", time.Since(began).Round(time.Millisecond), "revision", peer.Revision())
	i.tell(shared.Event{Kind: shared.EventStarted, Duration: time.Since(began)})
	return peer, nil
}

// beginStop lets the callers of a failed start go before its processes have.
func (i *Instance) beginStop(r *run, cause error) (reason string, failure error) {
	i.update(func() {
		order, ordered := errors.AsType[stopOrder](cause)
		switch {
		case ordered:
			reason = order.reason()
		case r.ready.IsZero():
			reason, failure = shared.ReasonFailedStart, cause
			i.failWaiting(cause)
		default:
			reason, failure = shared.ReasonCrash, cause
		}
		if !r.ready.IsZero() && (!ordered || order != "") {
			i.generation, i.recycled = i.generation+1, reason
		}
		if failure != nil {
			i.lastError = failure // Its callers have heard, so status must not lag.
		}
		if r.stable() {
			i.failures = 0
		}
		if reason == shared.ReasonMaxMemory && !r.used {
			i.rest()
		}
		i.state, i.wanted = Stopping, i.wanted || i.settings.Eager && (!ordered || !r.unneeded)
	})
	if failure != nil {
		i.Logger.Warn("failed", "error", failure)
	}
	return reason, failure
}

func (i *Instance) tell(event shared.Event) {
	if i.Observer != nil {
		event.Server, event.Instance = i.Name, i.ID
		i.Observer(event)
	}
}
