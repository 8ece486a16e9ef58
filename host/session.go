package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/internal/wire/talk"
)

// ListTools returns the tools that a client sees. It starts only the servers that the
// catalogue does not have. Among all servers, one that fails is left out; name it in
// [Client.Server] to get its error.
func (h *Host) ListTools(ctx context.Context, client Client) ([]Tool, error) {
	s, err := h.session(ctx, client)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.ListTools(ctx)
}

// CallTool is [Session.CallTool] in a session of its own. The server stays for the next
// call, as it does after any client: up to five minutes, unless its scope is one session.
func (h *Host) CallTool(ctx context.Context, client Client, tool string, arguments any) (Result, error) {
	s, err := h.session(ctx, client)
	if err != nil {
		return Result{}, err
	}
	defer s.Close()
	return s.CallTool(ctx, tool, arguments)
}

func (h *Host) session(ctx context.Context, client Client) (*Session, error) {
	conn, err := h.Dial(client)
	if err != nil {
		return nil, err
	}
	return NewSession(ctx, conn)
}

// A Session is a small MCP client, safe for concurrent use. It offers servers nothing:
// for sampling, elicitation, roots or notifications, give [Host.Dial] to an SDK instead.
type Session struct {
	client *talk.Client
	// hostErr is [ErrClosed] once the host is known to have closed.
	hostErr func() error
}

// NewSession makes the handshake on a connection to a host, such as [Host.Dial] returns.
// ctx bounds only that. An error, or [Session.Close], closes the connection.
func NewSession(ctx context.Context, conn io.ReadWriteCloser) (*Session, error) {
	s := &Session{client: talk.OverStream(conn), hostErr: func() error { return nil }}
	if d, ok := conn.(dialed); ok {
		s.hostErr = d.hostErr
	}
	if err := s.client.Initialize(ctx, talk.NoCapabilities); err != nil {
		return nil, errors.Join(cmp.Or(s.hostErr(), public(err)), s.Close())
	}
	return s, nil
}

// ListTools returns the tools that the session sees now.
func (s *Session) ListTools(ctx context.Context) ([]Tool, error) {
	if err := s.hostErr(); err != nil {
		return nil, err
	}
	list, err := s.client.ListTools(ctx, nil)
	var tools []Tool
	for tool := range list.Elements() {
		tools = append(tools, Tool{
			Name: tool.Get("name").Text(), Description: tool.Get("description").Text(),
			InputSchema: json.RawMessage(tool.Get("inputSchema")), JSON: json.RawMessage(tool),
		})
	}
	return tools, public(err)
}

// CallTool calls a tool by the name that it is listed under. The arguments are nil, or
// whatever [json.Marshal] makes an object of. A tool that ran and reports a failure is no
// error: see [Result.IsError]. When ctx ends, the server is told to cancel.
func (s *Session) CallTool(ctx context.Context, tool string, arguments any) (Result, error) {
	object, err := encodeObject(arguments)
	if err != nil {
		return Result{}, fmt.Errorf("the arguments of %q: %w", tool, err)
	}
	result, err := s.request(ctx, mcp.CallTool, rawjson.Object("name", rawjson.String(tool)).With("arguments", object))
	return resultOf(result), err
}

// Request sends any other request, such as "resources/read", and returns its result.
// The params are as the arguments of [Session.CallTool] are.
func (s *Session) Request(ctx context.Context, method string, params any) (json.RawMessage, error) {
	object, err := encodeObject(params)
	if err != nil {
		return nil, fmt.Errorf("the params of %q: %w", method, err)
	}
	result, err := s.request(ctx, method, object)
	return json.RawMessage(result), err
}

// request asks for the host's state first: afterwards, [ErrClosed] could not promise
// that nothing was sent.
func (s *Session) request(ctx context.Context, method string, params rawjson.Value) (rawjson.Value, error) {
	if err := s.hostErr(); err != nil {
		return nil, err
	}
	result, err := s.client.Request(ctx, method, params)
	return result, public(err)
}

// Close ends the session, and cancels its calls. They, and later ones, fail with
// [github.com/mcpherd/mcpherd/shared.ErrClosed].
func (s *Session) Close() error { return s.client.Close() }

func encodeObject(value any) (rawjson.Value, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	switch object := rawjson.Value(bytes.TrimSpace(text.Bytes())); {
	case object.IsObject():
		return object, nil
	case string(object) == "null":
		return rawjson.Value("{}"), nil
	}
	return nil, fmt.Errorf("this %T is not a JSON object; give JSON text as a json.RawMessage", value)
}

// A RequestError is the JSON-RPC error with which a request was answered, by the host
// or by a server.
type RequestError struct {
	Code    int64
	Message string
	Data    json.RawMessage
}

func (e *RequestError) Error() string { return e.Message }

// Is lets the refusal of a host that is shutting down match [ErrClosed].
func (e *RequestError) Is(target error) bool {
	return target == ErrClosed && rawjson.Value(e.Data).Get(mcp.DataNotRun).IsTrue()
}

func public(err error) error {
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return &RequestError{Code: e.Code, Message: e.Message, Data: json.RawMessage(e.Data)}
	}
	return err
}
