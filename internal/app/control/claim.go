package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"
)

// Claim makes this process the place's host. With linger 0 it is one in the
// foreground, to which a host on demand gives way.
func Claim(ctx context.Context, p Place, linger time.Duration, logger hclog.Logger) (*Server, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, errRivalStays)
	defer cancel()
	// A host on demand is started by a command that holds the start lock for it.
	if linger == 0 {
		lock, err := p.lockStart(ctx)
		if err != nil {
			return nil, err
		}
		defer lock.Close()
	}
	s := newServer(p, linger, logger)
	var err error
	if s.socket, err = openSocket(ctx, p, linger == 0); err != nil {
		return nil, err
	}
	return s, nil
}

var errRivalStays = errors.New("another host for this configuration does not exit")

// lockHost waits only for a host that is going, or that gives way to one in the
// foreground. There can be a rival that does neither, if the command that started
// it was killed and so let go of the start lock.
func (p Place) lockHost(ctx context.Context, foreground bool) (*flock.Flock, error) {
	lock, request := flock.New(p.hostLock()), Request{Op: Servers}
	if foreground {
		request.Op = Yield
	}
	for ; ctx.Err() == nil; time.Sleep(pollPause) {
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		switch reply, err := p.Ask(ctx, request); {
		case errors.Is(err, ErrNoHost):
		case err != nil:
			return nil, rivalError{err}
		case !foreground:
			return nil, rivalError{fmt.Errorf("process %d has become the host first", reply.Host.Process.PID)}
		}
	}
	return nil, context.Cause(ctx)
}

// A rivalError says that another host holds the place, and keeps it.
type rivalError struct{ error }
