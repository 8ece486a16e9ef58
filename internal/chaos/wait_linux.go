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
	for deadline := time.Now().Add(patience); !condition(); {
		if time.Now().After(deadline) {
			return errImpatient
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
