// Package stream serves one client over a pair of byte streams, as the stdio
// transport of MCP has it.
package stream

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/base/linger"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// A stream is both the outlet of its session and the responder of each request.
type stream struct {
	conn    shared.Conn
	session *gateway.Session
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
	s.session = session

	// A read from a terminal cannot be interrupted, so we do not wait for this.
	ended := make(chan error, 1)
	go func() { ended <- s.read(ctx) }()
	select {
	case <-ctx.Done():
		return fellBehind(context.Cause(ctx))
	case <-session.Context().Done():
	case err = <-ended:
	}
	linger.While(ctx, session.Busy)
	session.EndListeners()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) {
		return nil
	}
	return err
}

// fellBehind returns an error if we hung up on a client that was still there.
func fellBehind(cause error) error {
	if f, ok := errors.AsType[*shared.Failure](cause); ok && f.Kind != shared.Unreachable {
		return fmt.Errorf("the client was dropped, as it does not read: %w", f)
	}
	return nil
}

func (s *stream) read(ctx context.Context) error {
	for ctx.Err() == nil {
		in, err := s.conn.Receive()
		if err != nil {
			return err
		}
		if in.Failure != nil {
			s.refuse(jsonrpc.OutlineID(in.Data), &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: in.Failure.Message})
		} else {
			s.handle(in.Data)
		}
	}
	return nil
}

func (s *stream) handle(line []byte) {
	switch msg, err := jsonrpc.Read(line); {
	case err != nil:
		s.refuse(msg.ID, err)
	case msg.IsBatch():
		s.session.HandleBatch(msg.Raw, s)
	default:
		s.session.Handle(msg, s)
	}
}

func (s *stream) refuse(id rawjson.Value, err error) { s.Send(jsonrpc.ErrorResponse(id, err).Raw) }

// Send implements [gateway.Responder].
func (s *stream) Send(msg []byte) bool { return s.send(shared.Outgoing{Data: msg}) }

// Finish implements [gateway.Responder].
func (s *stream) Finish(answer []byte) {
	switch {
	case answer == nil:
	case s.session.InFlight() > 1:
		s.send(shared.Outgoing{Data: answer, Deferred: s.hangUp})
	default:
		s.Send(answer)
	}
}

// send takes a client that cannot be written to, or has fallen too far behind, for gone.
func (s *stream) send(msg shared.Outgoing) bool {
	err := s.conn.Send(msg)
	if err != nil {
		s.hangUp(err)
	}
	return err == nil
}
