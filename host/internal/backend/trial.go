package backend

import (
	"context"
	"errors"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/process/trial"
)

// conclude takes the outcome of a start. It logs a failure, and has another start
// follow at once if this one was the transport's [trial].
func (c *connection) conclude(ctx context.Context, err error) error {
	if errors.Is(err, supervise.ErrStartAgain) {
		// The next start leaves out server/discover, and must differ in nothing else.
		c.process.EndTrial(trial.Void)
	}
	if errors.Is(errors.Join(err, context.Cause(ctx)), supervise.ErrStopped) {
		return err
	}
	// Only one in a row is forgiven: the transport may be unable to keep the verdict.
	afterTrial := c.backend.failedTrial.Swap(false)
	switch {
	case err == nil:
		c.process.EndTrial(trial.Passed)
	case c.process.EndTrial(trial.Failed) && !afterTrial:
		c.backend.failedTrial.Store(true)
		c.process.Log().NoteFailure("failed to start without its launcher, which now takes over", err)
		return supervise.ErrStartAgain
	default:
		c.process.Log().NoteFailure("failed to start", err)
	}
	return err
}
