package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
)

// Claim makes this process the place's host. With linger 0 it is one in the
// foreground, to which a host on demand gives way.
func Claim(ctx context.Context, p Place, linger time.Duration) (*Server, error) {
	s := &Server{linger: linger, place: p, build: thisBuild(), lock: flock.New(p.hostLock()), started: time.Now()}
	s.done, s.finish = context.WithCancelCause(context.Background())
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, errors.New("another host for this configuration does not exit"))
	defer cancel()
	// A host on demand is started by a command that holds the start lock for it.
	if linger == 0 {
		lock, err := p.lockStart(ctx)
		if err != nil {
			return nil, err
		}
		defer lock.Close()
	}
	if err := s.lockPlace(ctx); err != nil {
		return nil, err
	}
	listener, err := p.listen()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the host's socket: %w", err), s.lock.Close())
	}
	s.socket = newSocket(p, listener)
	return s, nil
}

// lockPlace waits only for a host that is going. There can be a rival that is not,
// if the command that started it was killed and so let go of the start lock.
func (s *Server) lockPlace(ctx context.Context) error {
	request := Request{Op: Yield}
	if s.linger > 0 {
		request.Op = Servers
	}
	for ; ctx.Err() == nil; time.Sleep(pollPause) {
		if locked, err := s.lock.TryLock(); locked || err != nil {
			return err
		}
		switch reply, err := s.place.Ask(ctx, request); {
		case errors.Is(err, ErrNoHost):
		case err != nil:
			return err
		case request.Op != Yield:
			return fmt.Errorf("process %d has become the host first", reply.Host.Process.PID)
		}
	}
	return context.Cause(ctx)
}
