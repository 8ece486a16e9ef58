package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// ErrNoHost means that no shared host runs.
var ErrNoHost = errors.New("no shared host is running")

// errHungUp means that the host went away as we asked, as one does that is exiting.
var errHungUp = fmt.Errorf("%w: it has just gone", ErrNoHost)

// Ask makes one request of a running host.
func (p Place) Ask(ctx context.Context, req Request) (Reply, error) {
	// An older host would do the rest of what is asked, so it must not be asked.
	if len(req.Needs) > 0 && req.Op != Servers {
		if reply, err := p.Ask(ctx, Request{Op: Servers, Needs: req.Needs}); err != nil {
			return reply, err
		}
	}
	conn, reply, err := p.open(ctx, req)
	if err == nil {
		_ = conn.Close() // All has been said.
	}
	return reply, err
}

// open makes a request, and returns the connection if the host accepted it.
func (p Place) open(ctx context.Context, req Request) (net.Conn, Reply, error) {
	dialing, cancel := context.WithTimeoutCause(ctx, answerPatience, &FrozenError{})
	defer cancel()
	conn, pid, err := p.dial(dialing)
	if err != nil && dialing.Err() != nil {
		return nil, Reply{}, context.Cause(dialing)
	} else if err != nil {
		return nil, Reply{}, err
	}

	req.Version, req.Build = protocolVersion, thisBuild()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	peer, _ := proc.Lookup(pid)
	go func() {
		if req.takesWork() && p.awaitFreeze(ctx) != nil || sleepAwake(ctx, answerPatience) {
			giveUp(&FrozenError{Process: peer.ID})
		}
	}()
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })

	var reply Reply
	if err = writeLine(conn, req); err == nil {
		reply, conn, err = readLine[Reply](conn)
	}
	switch {
	case !stopWatching():
		err = context.Cause(ctx)
	case err != nil:
		err = errHungUp
	case reply.Error != "":
		err = errors.New(reply.Error)
	default:
		err = reply.lacks(req.Needs)
	}
	if err != nil {
		_ = conn.Close()
		return nil, reply, err
	}
	return conn, reply, nil
}
