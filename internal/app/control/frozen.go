package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	// answerPatience is how long a host gets to answer what takes no work.
	answerPatience = 10 * time.Second
	// PingPause is how long to wait for a host before asking whether it is frozen.
	PingPause = 3 * time.Second
)

// A FrozenError is a host that has its socket open and does not answer.
type FrozenError struct {
	// Process is zero if the system does not say who is on the socket.
	Process proc.ID
}

func (e *FrozenError) Error() string {
	if e.Process.PID == 0 {
		return fmt.Sprintf("the shared host did not answer within %s; end its process", answerPatience)
	}
	return fmt.Sprintf("the shared host (process %d) did not answer within %s; `mcpherd stop` ends it", e.Process.PID, answerPatience)
}

// sleepAwake waits for d of our own running time, so that a host is not blamed for
// a pause of the whole machine. It reports false if ctx ended first.
func sleepAwake(ctx context.Context, d time.Duration) bool {
	for ; d > 0; d -= time.Second {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(d, time.Second)):
		}
	}
	return true
}

// awaitFreeze returns once the host no longer answers, or with nil once ctx ends.
func (p Place) awaitFreeze(ctx context.Context) *FrozenError {
	for sleepAwake(ctx, PingPause) {
		_, err := p.Ask(ctx, Request{Op: Ping})
		if frozen, ok := errors.AsType[*FrozenError](err); ok {
			return frozen
		}
	}
	return nil
}

// StopHost stops the host and waits until it is gone. One that is frozen is woken,
// or failing that killed, and its plugins then stop their servers. tell gets a
// sentence whenever that takes a while.
func (p Place) StopHost(ctx context.Context, tell func(string)) error {
	reply, err := p.Ask(ctx, Request{Op: Stop})
	if frozen, ok := errors.AsType[*FrozenError](err); ok && frozen.Process.PID != 0 {
		tell(fmt.Sprintf("The shared host (process %d) does not answer; waking it.", frozen.Process.PID))
		reply.Host.Process = frozen.Process
		frozen.Process.Signal(proc.Continue)
		if _, err = p.Ask(ctx, Request{Op: Stop}); errors.Is(err, ErrNoHost) {
			err = nil // It has acted on the first request.
		}
	}
	process := reply.Host.Process
	if err == nil {
		err = p.awaitExit(ctx, process, tell)
	}
	if frozen, ok := errors.AsType[*FrozenError](err); ok && frozen.Process.PID != 0 && frozen.Process == process {
		tell("It does not answer; killing it.")
		process.Signal(proc.Kill)
		process.Wait(ctx)
		return ctx.Err()
	}
	return err
}

func (p Place) awaitExit(ctx context.Context, process proc.ID, tell func(string)) error {
	alive, gone := context.WithCancel(ctx)
	defer gone()
	go func() {
		process.Wait(alive)
		gone()
	}()
	if sleepAwake(alive, PingPause) {
		tell("Waiting for the shared host to finish its calls and stop its servers.")
	}
	if frozen := p.awaitFreeze(alive); frozen != nil {
		return frozen
	}
	return ctx.Err()
}
