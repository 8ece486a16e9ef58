// Package stream serves clients over pairs of byte streams, as the stdio transport
// of MCP has it.
package stream

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/batch"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/lines"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

const (
	// pushBack is the backlog beyond which a client's requests wait until it has read.
	pushBack = 16 << 20
	// stallPatience tells a client that has stalled from one that is slow.
	stallPatience = 3 * time.Second
	// lastAnswers lets a script pipe a few requests in, and is well short of any
	// client's patience.
	lastAnswers = 2 * time.Second
	// lastReading is how long a slow client may go on reading once its session is over.
	lastReading = 10 * time.Second
)

// ErrClientGone ends a session whose client has closed either stream.
var ErrClientGone = errors.New("the client has gone")

// A Failure is why a session could not be opened, or its client not be read.
type Failure struct{ error }

func (f Failure) Unwrap() error { return f.error }

// A Server serves a gateway to any number of clients, and bounds what they leave unread.
type Server struct {
	gateway *gateway.Gateway
	unread  *backlog.Budget
}

// NewServer returns a server.
func NewServer(g *gateway.Gateway) *Server {
	return &Server{gateway: g, unread: backlog.NewBudget(func() int { return 2 * g.MaxMessageSize() }, stallPatience)}
}

// Serve runs a session, closes r and w, and returns why it ended: [ErrClientGone], the
// cause of ctx, [gateway.ErrClosed], or a [Failure].
func (s *Server) Serve(ctx context.Context, client gateway.Client, r io.ReadCloser, w io.WriteCloser) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	unread := s.unread.Open()
	conn := lines.New(r, w, func(int) int { return s.gateway.MaxMessageSize() }, unread)
	defer conn.Close()
	out := &outlet{ctx: ctx, conn: conn, unread: unread, hangUp: hangUp}
	client.Outlet, client.Duplex = out.Send, true
	session, err := s.gateway.Open(client)
	if err != nil {
		return Failure{err}
	}
	defer session.Close()

	ended := make(chan struct{})
	var readErr error
	go func() {
		defer close(ended)
		readErr = s.read(ctx, session, out)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-session.Context().Done():
		err = gateway.ErrClosed
		stopReading(r, ended)
	case <-ended:
		switch {
		case readErr == nil:
			err = context.Cause(ctx)
		case errors.Is(readErr, io.EOF), errors.Is(readErr, io.ErrClosedPipe):
			err = ErrClientGone
		default:
			err = Failure{readErr}
		}
	}
	for until := time.Now().Add(lastAnswers); session.Busy() && ctx.Err() == nil && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
	session.EndListeners()
	session.Close()
	flushing, cancel := context.WithTimeout(ctx, lastReading)
	defer cancel()
	unread.Flush(flushing)
	return err
}

// stopReading sees that all that has been read is answered too. A read from a
// terminal cannot be interrupted, and is left behind.
func stopReading(r io.Reader, ended <-chan struct{}) {
	if d, ok := r.(interface{ SetReadDeadline(time.Time) error }); ok && d.SetReadDeadline(time.Now()) == nil {
		select {
		case <-ended:
		case <-time.After(lastAnswers):
		}
	}
}

func (s *Server) read(ctx context.Context, session *gateway.Session, out *outlet) error {
	for ctx.Err() == nil {
		out.unread.AwaitAtMost(session.Context(), pushBack)
		in, err := out.conn.Read()
		if err != nil {
			return err
		}
		if in.TooLarge != nil {
			out.Finish(jsonrpc.ErrorResponse(jsonrpc.OutlineID(in.Data), jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%v", in.TooLarge)).Raw)
			continue
		}
		switch msg, err := jsonrpc.Read(in.Data); {
		case err != nil:
			out.Finish(jsonrpc.ErrorResponse(msg.ID, err).Raw)
		case msg.IsBatch():
			batch.Handle(s.gateway, session, msg.Raw, out)
		default:
			session.Handle(msg, out)
		}
	}
	return nil
}
