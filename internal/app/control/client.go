package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

// answerPatience is how long a host gets to answer what takes no work.
const answerPatience = 10 * time.Second

// ErrNoHost means that no shared host runs.
var ErrNoHost = errors.New("no shared host is running")

// errHungUp means that the host went away as we asked, as one does that is exiting.
var errHungUp = fmt.Errorf("%w: it has just gone", ErrNoHost)

// Ask makes one request of a running host.
func (p Place) Ask(ctx context.Context, req Request) (Reply, error) {
	conn, reply, err := p.open(ctx, req)
	if err == nil {
		_ = conn.Close() // All has been said.
	}
	return reply, err
}

// open makes a request, and returns the connection if the host accepted it.
func (p Place) open(ctx context.Context, req Request) (net.Conn, Reply, error) {
	if req.Op != Restart && req.Op != Stop && req.Op != Reload {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, answerPatience, fmt.Errorf("the shared host did not answer within %s", answerPatience))
		defer cancel()
	}
	conn, err := p.dial(ctx)
	if err != nil {
		return nil, Reply{}, err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	req.Version, req.Build = protocolVersion, thisBuild()
	var reply Reply
	if err = writeLine(conn, req); err == nil {
		reply, err = readLine[Reply](conn)
	}
	switch {
	case !stopWatching():
		err = context.Cause(ctx)
	case err != nil:
		err = errHungUp
	case reply.Error != "":
		err = errors.New(reply.Error)
	default:
		return conn, reply, nil
	}
	_ = conn.Close()
	return nil, reply, err
}
