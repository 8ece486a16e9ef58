// Package stream serves one client over a pair of byte streams, as the stdio
// transport of MCP has it.
package stream

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// linger is how long requests in flight get once the client has sent its last.
// It lets a script pipe a few in, and is well short of any client's patience.
const linger = 2 * time.Second

// A stream is both the outlet of its session and the responder of each request.
type stream struct {
	conn shared.Conn
	// hangUp ends the session.
	hangUp context.CancelCauseFunc
}

// Serve runs a session until the client is done, ctx ends or the gateway closes.
// It closes conn.
func Serve(ctx context.Context, g *gateway.Gateway, client gateway.Client, conn shared.Conn) error {
	defer conn.Close()
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	s := &stream{conn: conn, hangUp: hangUp}
	client.Outlet, client.Duplex = s.Send, true
	session, err := g.Open(client)
	if err != nil {
		return err
	}
	defer session.Close()

	// A read from a terminal cannot be interrupted, so we do not wait for this.
	ended := make(chan error, 1)
	go func() { ended <- s.read(ctx, session) }()
	select {
	case <-ctx.Done():
		return nil
	case <-session.Context().Done():
	case err = <-ended:
	}
	for until := time.Now().Add(linger); session.Busy() && ctx.Err() == nil && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
	session.EndListeners()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) {
		return nil
	}
	return err
}

func (s *stream) read(ctx context.Context, session *gateway.Session) error {
	for ctx.Err() == nil {
		in, err := s.conn.Receive()
		if err != nil {
			return err
		}
		if in.Failure != nil {
			s.refuse(jsonrpc.OutlineID(in.Data), &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: in.Failure.Message})
		} else {
			s.handle(session, in.Data)
		}
	}
	return nil
}

func (s *stream) handle(session *gateway.Session, line []byte) {
	value, err := jsonrpc.Read(line)
	if err != nil {
		s.refuse(jsonrpc.SalvageID(line), err)
		return
	}
	if value.IsArray() {
		session.HandleBatch(value, s)
		return
	}
	msg, err := jsonrpc.ParseStrict(value)
	if err != nil {
		s.refuse(msg.ID, err)
		return
	}
	session.Handle(msg, s, nil)
}

func (s *stream) refuse(id rawjson.Value, err error) { s.Send(jsonrpc.ErrorResponse(id, err).Raw) }

// Send implements [gateway.Responder]. A client that cannot be written to, or
// has fallen too far behind, is gone.
func (s *stream) Send(msg []byte) bool {
	err := s.conn.Send(shared.Outgoing{Data: msg})
	if err != nil {
		s.hangUp(err)
	}
	return err == nil
}

// Finish implements [gateway.Responder].
func (s *stream) Finish(answer []byte) {
	if answer != nil {
		s.Send(answer)
	}
}
