// Package awake has timers that count only the time in which this process ran.
// A server that was frozen with us, as in a laptop's sleep, has not had its time.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	// stall is how late a timer must be for us to conclude that we were frozen.
	stall = time.Second
	// steps is how often a timer looks. A freeze that ends between two looks
	// goes unnoticed, and so costs no more than one step.
	steps = 8
)

// A Timer calls a function once a time has passed. After a freeze it starts again.
type Timer struct {
	period time.Duration
	expire func()

	mu sync.Mutex
	// left is what remains of the period after due.
	left    time.Duration
	due     time.Time
	timer   *time.Timer
	stopped bool
}

// AfterFunc is [time.AfterFunc] for time awake.
func AfterFunc(d time.Duration, expire func()) *Timer {
	t := &Timer{period: d, expire: expire, left: d}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(t.nextStep(), t.look)
	return t
}

func (t *Timer) nextStep() time.Duration {
	step := min(t.left, t.period/steps+1)
	t.left, t.due = t.left-step, time.Now().Add(step)
	return step
}

func (t *Timer) look() {
	t.mu.Lock()
	late := time.Since(t.due)
	if late > stall {
		t.left = t.period
	}
	// A look that is early was overtaken by Renew.
	current := !t.stopped && late >= 0
	expired := current && t.left <= 0
	if expired {
		t.stopped = true
	} else if current {
		t.timer.Reset(t.nextStep())
	}
	t.mu.Unlock()
	if expired {
		t.expire()
	}
}

// Renew starts the time again, unless it has run out.
func (t *Timer) Renew() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		t.left = t.period
		t.timer.Reset(t.nextStep())
	}
}

// Stop ends the timer. t may be nil.
func (t *Timer) Stop() {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.timer.Stop()
}

// WithTimeout is [context.WithTimeoutCause] for time awake.
func WithTimeout(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := AfterFunc(d, func() { cancel(cause) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Sleep reports whether d has passed, and not ctx.
func Sleep(ctx context.Context, d time.Duration) bool {
	timed, cancel := WithTimeout(ctx, d, nil)
	defer cancel()
	<-timed.Done()
	return ctx.Err() == nil
}
