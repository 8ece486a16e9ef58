package main

import (
	"context"
	"errors"
	"time"
)

// patience bounds every wait. It is several times the longest that a correct
// host takes, since a loaded machine must not fail the run.
const patience = 20 * time.Second

var errImpatient = errors.New("not within " + patience.String())

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// await polls until the condition holds, or fails with errImpatient.
func await(ctx context.Context, condition func() bool) error {
	// A poll that is later than this was starved, and so were the hosts. The
	// excess does not count against them.
	const latePoll = 150 * time.Millisecond
	var waited time.Duration
	for last := time.Now(); !condition(); {
		waited, last = waited+min(time.Since(last), latePoll), time.Now()
		if waited > patience {
			return errImpatient
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// awaitExit waits for a channel from [census.start].
func awaitExit(ctx context.Context, what string, exited <-chan struct{}) error {
	err := await(ctx, func() bool {
		select {
		case <-exited:
			return true
		default:
			return false
		}
	})
	if errors.Is(err, errImpatient) {
		return hostsGoneAwry.brokenf("%s was to exit: %v", what, err)
	}
	return err
}
