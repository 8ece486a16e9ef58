package host

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/mcpherd/mcpherd/host/internal/stream"
)

// Serve speaks MCP to one client, one message a line, until r ends, ctx ends or
// the host is closed. It then closes r and w. None of those ends is an error;
// [Host.ServeCause] tells them apart.
func (h *Host) Serve(ctx context.Context, r io.ReadCloser, w io.WriteCloser, client Client) error {
	failure, _ := errors.AsType[stream.Failure](h.ServeCause(ctx, r, w, client))
	return failure.Unwrap()
}

// ServeCause is [Host.Serve], but always says why the session ended: [ErrClientGone],
// [ErrClosed], the cause of ctx, or what Serve would have returned.
func (h *Host) ServeCause(ctx context.Context, r io.ReadCloser, w io.WriteCloser, client Client) error {
	return h.streams.Serve(ctx, client.internal(), r, w)
}

// MaxMessageSize is the largest message that a client may send, in bytes. It is
// for a program that relays clients to [Host.Serve], and must bound what it reads.
func (h *Host) MaxMessageSize() int { return h.gateway.MaxMessageSize() }

// Dial returns a connection on which the host serves the client, for a whole session.
// Give it to [NewSession], or to any MCP client in place of a server's stdin and stdout.
// Closing it ends the session, and cancels its calls.
func (h *Host) Dial(client Client) (net.Conn, error) {
	if !h.gateway.Admitting() {
		return nil, ErrClosed
	}
	who := client.internal()
	if _, err := h.gateway.Names(who); err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	ctx, hangUp := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		_ = h.streams.Serve(ctx, who, theirs, theirs) // Its end shows as the connection's.
	}()
	return dialed{ours, hangUp, h.gateway.Err}, nil
}

// dialed spares the host the wait for last answers, which nobody could read.
type dialed struct {
	net.Conn
	hangUp context.CancelFunc
	// hostErr tells a [Session] of a closed host, which to a reader is only an end of file.
	hostErr func() error
}

func (d dialed) Close() error {
	defer d.hangUp()
	return d.Conn.Close()
}
