package cli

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

// ask makes one request of one server, in a session of its own.
func ask(ctx context.Context, b backend, server, method string, params rawjson.Value) (rawjson.Value, error) {
	socket, err := b.dial(ctx, server)
	if err != nil {
		return nil, err
	}
	client := newShellClient(socket)
	defer client.close()
	defer context.AfterFunc(ctx, client.close)()

	var result rawjson.Value
	if err = client.initialize(noCapabilities); err == nil {
		result, err = client.request(method, params)
	}
	if _, private := b.(privateHost); private && err == nil && method == mcp.CallTool {
		// The host corrects its catalogue just after a call, and is about to be closed.
		_, _ = client.request(mcp.Tools.Method(), nil)
	}
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	return result, err
}

// A shellClient is a command's session with a host, one request at a time.
type shellClient struct {
	conn   shared.Conn
	lastID int64
}

func newShellClient(socket net.Conn) *shellClient {
	// The host has applied the server's size limit already.
	return &shellClient{conn: shared.NewStreamConn(socket, socket, math.MaxInt32/2)}
}

func (c *shellClient) close() { _ = c.conn.Close() }

func (c *shellClient) initialize(capabilities string) error {
	if _, err := c.request(mcp.Initialize, legacyHello(capabilities)); err != nil {
		return err
	}
	return c.send(jsonrpc.Notification(mcp.Initialized, nil))
}

func legacyHello(capabilities string) rawjson.Value {
	return mcp.Client{Revision: mcp.LatestLegacy, Info: mcp.OwnInfo(), Capabilities: rawjson.Value(capabilities)}.InitializeParams()
}

func (c *shellClient) send(msg jsonrpc.Message) error {
	return c.conn.Send(shared.Outgoing{Data: msg.Raw})
}

func (c *shellClient) request(method string, params rawjson.Value) (rawjson.Value, error) {
	c.lastID++
	response, err := c.roundTrip(jsonrpc.Request(rawjson.Int(c.lastID), method, params))
	if err != nil {
		return nil, fmt.Errorf("the connection to the host ended: %w", err)
	}
	return response.Result.Clone(), response.Err()
}

// roundTrip refuses whatever the server asks before it answers.
func (c *shellClient) roundTrip(request jsonrpc.Message) (jsonrpc.Message, error) {
	if err := c.send(request); err != nil {
		return jsonrpc.Message{}, err
	}
	for {
		in, err := c.conn.Receive()
		if err != nil {
			return jsonrpc.Message{}, err
		}
		switch msg := jsonrpc.Split(in.Data); {
		case msg.IsRequest():
			refusal := jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "a shell command cannot answer %s", msg.Method)
			if err := c.send(jsonrpc.ErrorResponse(msg.ID, refusal)); err != nil {
				return jsonrpc.Message{}, err
			}
		case msg.IsResponse():
			return msg, nil
		}
	}
}
