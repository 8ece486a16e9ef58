// Package container follows the container that a "docker run" or "podman run"
// command makes. It belongs to a daemon, so no signal to a process tree ends it.
package container

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

const (
	// patience bounds a whole listing or removal.
	patience   = 5 * time.Second
	retryPause = 100 * time.Millisecond
)

// ErrNotRemoved means that the container may still exist.
var ErrNotRemoved = errors.New("the container could not be removed")

// An ID is a container's full id.
type ID string

// An engine takes anything shorter for a prefix, or for a name.
var fullID = lazy.Regexp(`\A[0-9a-f]{64}\z`)

// String gives the id as the engines print it.
func (id ID) String() string { return fmt.Sprintf("%.12s", string(id)) }

// A Container is all that any process needs to find and remove the container of
// one start. It is known before the container exists, and stored as JSON.
type Container struct {
	Engine Engine `json:"engine"`
	// Refused says that the run command failed by itself, soon after its start.
	Refused bool `json:"refused,omitempty"`
	// Volumes says that anonymous volumes go too, as --rm asked.
	Volumes bool `json:"volumes,omitempty"`
}

// Find returns the container's id, or nothing if it does not exist.
func (c *Container) Find(ctx context.Context) ([]ID, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ids, err := c.Engine.list(ctx, "label="+c.Engine.label())
	if err != nil && ctx.Err() == nil && c.Refused {
		return nil, nil // The daemon is down, and so it was for the run.
	}
	return ids, err
}

// Remove kills and removes the container, and returns its id if there was one.
// It fails with [ErrNotRemoved].
func (c *Container) Remove(ctx context.Context) ([]ID, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ids, err := c.Find(ctx)
	for _, id := range ids {
		err = errors.Join(err, c.remove(ctx, id))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRemoved, err)
	}
	return ids, nil
}

func (c *Container) remove(ctx context.Context, id ID) error {
	// The grace is over, and Podman's rm would add 10 s of its own. This fails,
	// harmlessly, on a container that is not running.
	_, _ = c.Engine.run(ctx, "kill", string(id))

	args := []string{"rm", "--force"}
	if c.Volumes {
		args = append(args, "--volumes")
	}
	_, err := c.Engine.run(ctx, append(args, string(id))...)
	// rm also fails if --rm is removing the container at the same time.
	for ; err != nil && ctx.Err() == nil; time.Sleep(retryPause) {
		if left, listErr := c.Engine.list(ctx, "id="+string(id)); listErr == nil && len(left) == 0 {
			return nil
		}
	}
	return err
}

// list skips what is not an id, such as the remarks of a wrapper script.
func (e Engine) list(ctx context.Context, filter string) ([]ID, error) {
	out, err := e.run(ctx, "ps", "--all", "--quiet", "--no-trunc", "--filter", filter)
	var ids []ID
	for line := range strings.Lines(out) {
		if id := strings.TrimSpace(line); fullID().MatchString(id) && !slices.Contains(ids, ID(id)) {
			ids = append(ids, ID(id))
		}
	}
	return ids, err
}
