package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gofrs/flock"
)

const (
	// startPatience covers an old host's last calls and stop, and the new one's start.
	startPatience = time.Minute
	pollPause     = 5 * time.Millisecond
)

// Open is [Place.Ask] for a request that keeps its connection. It starts the
// host if none runs, or if the one that does is of an older binary and is idle.
func (p Place) Open(ctx context.Context, req Request) (net.Conn, Reply, error) {
	// A session that has been running for a while is no news of what is installed.
	req.Upgrade = !req.Resumed
	conn, reply, err := p.open(ctx, req)
	if !errors.Is(err, ErrNoHost) && !reply.Outdated {
		return conn, reply, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, fmt.Errorf("the shared host did not start within %s; see %s", startPatience, p.LogPath()))
	defer cancel()
	// Of many that come here at once, one starts the host and the rest find it.
	lock, err := p.lockStart(ctx)
	if err != nil {
		return nil, Reply{}, err
	}
	defer lock.Close()

	var started *startedHost
	for ; ctx.Err() == nil; time.Sleep(pollPause) {
		conn, reply, err = p.open(ctx, req)
		switch {
		case reply.Outdated && reply.Host.Stopping:
		case reply.Outdated && p.isBusy(ctx):
			req.Upgrade = false
		case reply.Outdated:
			_, _ = p.Ask(ctx, Request{Op: Yield}) // If it will not, we run out of time.
		case !errors.Is(err, ErrNoHost):
			return conn, reply, err
		case started != nil && !started.Alive():
			return nil, Reply{}, fmt.Errorf("the shared host could not start:\n%s", started.log())
		case started == nil && !p.hostLives():
			req.Upgrade = false // What we start is what is installed, even if we are not.
			if started, err = p.startHost(ctx, req.Successor); err != nil {
				return nil, Reply{}, err
			}
		}
	}
	return nil, Reply{}, context.Cause(ctx)
}

func (p Place) lockStart(ctx context.Context) (*flock.Flock, error) {
	// It may have been deleted since the place was located.
	if err := p.makeDirs(); err != nil {
		return nil, err
	}
	lock := flock.New(p.startLock())
	if _, err := lock.TryLockContext(ctx, pollPause); err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the state folder cannot be used: %w", err))
	}
	return lock, nil
}

// hostLives is true also of a host that is stopping its servers. Only a holder of
// the start lock may ask, or it could get in the way of a host that is starting.
func (p Place) hostLives() bool {
	lock := flock.New(p.hostLock())
	defer lock.Close()
	free, err := lock.TryLock()
	return !free && err == nil // A host that we start will say what is wrong.
}
