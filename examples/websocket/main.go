// Command websocket is an mcpherd transport for servers that take one JSON-RPC
// message in each WebSocket message. Install it as mcpherd-transport-websocket.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/mcpherd/mcpherd/plugin"
	"github.com/mcpherd/mcpherd/shared"
)

func main() { plugin.Serve(transport{}) }

type transport struct{}

type settings struct {
	URL         string            `json:"url"`
	Headers     map[string]string `json:"headers"`
	DialTimeout time.Duration     `json:"dial_timeout"`
}

func (transport) Schema() shared.Schema {
	return shared.Schema{Remote: true, Fields: []shared.Field{
		{Name: "url", Type: shared.TypeString, Required: true, Description: "the server's ws:// or wss:// address"},
		{Name: "headers", Type: shared.TypeMap, Secret: true, Description: "headers to send with the opening request"},
		{Name: "dial_timeout", Type: shared.TypeDuration, Description: "how long the opening request may take"},
	}}
}

func (transport) CheckSettings(req shared.CheckRequest) []shared.Problem {
	var s settings
	if err := json.Unmarshal(req.Settings, &s); err != nil {
		return []shared.Problem{{Message: err.Error()}}
	}
	if address, err := url.Parse(s.URL); err != nil || address.Scheme != "ws" && address.Scheme != "wss" {
		return []shared.Problem{{Field: "url", Message: "must start with wss:// or ws://"}}
	}
	return nil
}

func (transport) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	var s settings
	if err := json.Unmarshal(req.Settings, &s); err != nil {
		return nil, err
	}
	if s.DialTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.DialTimeout)
		defer cancel()
	}
	options := &websocket.DialOptions{
		Subprotocols: []string{"mcp"},
		HTTPHeader:   http.Header{},
		// A redirect would take the headers to another server.
		HTTPClient: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	for name, value := range s.Headers {
		options.HTTPHeader.Set(name, value)
	}

	socket, _, err := websocket.Dial(ctx, s.URL, options) //nolint:bodyclose // Dial closes it.
	if err != nil {
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err // The URL may hold a secret.
		}
		return nil, &shared.Failure{Kind: shared.Unreachable, Message: err.Error(), NotRun: true}
	}
	socket.SetReadLimit(-1) // Receive has a limit that keeps the connection.
	return conn{socket: socket, limit: req.MaxMessageSize}, nil
}

type conn struct {
	socket *websocket.Conn
	limit  int
}

func (c conn) Send(msg shared.Outgoing) error {
	return c.socket.Write(context.Background(), websocket.MessageText, msg.Data)
}

func (c conn) Receive() (shared.Incoming, error) {
	_, message, err := c.socket.Reader(context.Background())
	if err != nil {
		return shared.Incoming{}, err
	}
	data, err := io.ReadAll(io.LimitReader(message, int64(c.limit)+1))
	if err != nil || len(data) <= c.limit {
		return shared.Incoming{Data: data}, err
	}
	data, err = headAndTail(io.MultiReader(bytes.NewReader(data), message))
	return shared.Incoming{Data: data, Failure: &shared.Failure{
		Kind: shared.TooLarge, Message: fmt.Sprintf("a message is over the limit of %d bytes", c.limit),
	}}, err
}

// headAndTail keeps both ends of a message. The host looks there for the id of
// the call to fail, which some servers put first and others last.
func headAndTail(message io.Reader) ([]byte, error) {
	const size = 512
	head, err := io.ReadAll(io.LimitReader(message, size))
	var tail []byte
	buffer := make([]byte, 32<<10)
	for err == nil {
		var n int
		n, err = message.Read(buffer)
		tail = append(tail, buffer[:n]...)
		tail = tail[max(0, len(tail)-size):]
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return append(head, tail...), nil
}

// Close gives the server a second to answer the goodbye. The process then exits,
// which ends the connection either way.
func (c conn) Close() error {
	done := make(chan error, 1)
	go func() { done <- c.socket.Close(websocket.StatusNormalClosure, "") }()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
	return nil
}
