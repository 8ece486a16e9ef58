// Package mcpclient is the MCP client of the commands: `tools` and `call`, the
// trial that `install` makes, and the probe that `login` sends.
package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// noCapabilities is what a client declares that can answer no request.
const noCapabilities = "{}"

// A session makes one request at a time, and refuses whatever it is asked.
type session struct {
	conn     shared.Conn
	revision string // empty until it is known
	sent     uint64 // the last message's Seq, which is a request's id too
}

// converse runs talk in a legacy session with a host, and closes the socket.
func converse(ctx context.Context, socket net.Conn, capabilities string, talk func(*session) error) error {
	// The host has applied the server's size limit already.
	s := &session{conn: shared.NewStreamConn(socket, socket, math.MaxInt32/2)}
	defer s.close()
	defer context.AfterFunc(ctx, s.close)()

	err := s.initialize(capabilities)
	if err == nil {
		err = talk(s)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (s *session) close() { _ = s.conn.Close() }

func (s *session) initialize(capabilities string) error {
	s.revision = ""
	hello := mcp.Client{Revision: mcp.LatestLegacy, Info: mcp.OwnInfo(), Capabilities: rawjson.Value(capabilities)}
	identity, err := s.request(mcp.Initialize, hello.InitializeParams())
	if err != nil {
		return err
	}
	s.revision = identity.Get("protocolVersion").Text()
	return s.send(jsonrpc.Notification(mcp.Initialized, nil))
}

// listTools returns nil for a server that offers no tools at all.
func (s *session) listTools(params rawjson.Value) (rawjson.Value, error) {
	result, err := s.request(mcp.Tools.Method(), params)
	if jsonrpc.Code(err) == jsonrpc.CodeMethodNotFound {
		return nil, nil
	}
	return result.Get("tools"), err
}

func (s *session) request(method string, params rawjson.Value) (rawjson.Value, error) {
	seq := s.sent + 1
	if err := s.send(jsonrpc.Request(rawjson.Int(int64(seq)), method, params)); err != nil {
		return nil, err
	}
	for {
		in, err := s.conn.Receive()
		if err != nil {
			return nil, ended(err)
		}
		switch msg := jsonrpc.Split(in.Data); {
		case in.Failure != nil:
			return nil, in.Failure
		case msg.IsRequest():
			refusal := jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "a shell command cannot answer %s", msg.Method)
			if err := s.send(jsonrpc.ErrorResponse(msg.ID, refusal)); err != nil {
				return nil, err
			}
		case msg.IsResponse() && (in.Seq == seq || in.Seq == 0): // A byte stream gives no Seq.
			return msg.Result.Clone(), msg.Err()
		}
	}
}

func (s *session) send(msg jsonrpc.Message) error {
	s.sent++
	out := shared.Outgoing{Seq: s.sent, Data: msg.Raw, Revision: s.revision}
	if msg.Method != "" {
		out.Metadata = map[string]string{"Mcp-Method": msg.Method}
	}
	if err := s.conn.Send(out); err != nil {
		return ended(err)
	}
	return nil
}

func ended(cause error) error { return fmt.Errorf("the connection ended: %w", cause) }
