package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/control"
	"github.com/mcpherd/mcpherd/internal/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/mcp"
	"github.com/mcpherd/mcpherd/internal/rawjson"
	"github.com/mcpherd/mcpherd/internal/version"
	"github.com/mcpherd/mcpherd/shared"
)

// A backend is a host that a shell command can use.
type backend interface {
	// servers lists those that this directory sees.
	servers() ([]string, error)
	// dial opens an MCP connection to one of them.
	dial(ctx context.Context, server string) (net.Conn, error)
	Close() error
}

// openBackend uses the shared host if one is running, and otherwise makes its own.
func (a *app) openBackend(ctx context.Context) (backend, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	reply, err := place.Ask(ctx, control.Request{Op: control.Servers, Dir: localClient("").Dir})
	if !errors.Is(err, control.ErrNoHost) {
		return sharedHost{place: place, names: reply.Names}, err
	}

	options := host.Options{Logger: a.logger(hclog.Off)}
	cfg, err := a.loadConfig(options)
	if err != nil {
		return nil, err
	}
	h, err := newHost(cfg, options)
	return privateHost{h}, err
}

type sharedHost struct {
	place control.Place
	names []string
}

func (h sharedHost) servers() ([]string, error) { return h.names, nil }
func (h sharedHost) Close() error               { return nil }

func (h sharedHost) dial(ctx context.Context, server string) (net.Conn, error) {
	conn, _, err := h.place.Open(ctx, connectRequest(localClient(server)))
	return conn, err
}

// A privateHost lives in this process, for one command.
type privateHost struct{ *host.Host }

func (h privateHost) servers() ([]string, error) { return h.Servers(localClient("").Dir), nil }

func (h privateHost) dial(ctx context.Context, server string) (net.Conn, error) {
	if names, _ := h.servers(); !slices.Contains(names, server) {
		return nil, fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, server, names)
	}
	ours, theirs := net.Pipe()
	go func() { _ = h.Serve(ctx, theirs, theirs, localClient(server)) }() // Its end shows as ours.
	return ours, nil
}

// ask makes one request of one server, in a session of its own.
func ask(ctx context.Context, b backend, server, method string, params rawjson.Value) (rawjson.Value, error) {
	socket, err := b.dial(ctx, server)
	if err != nil {
		return nil, err
	}
	conn := shared.NewStreamConn(socket, socket, math.MaxInt32/2)
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	info := rawjson.Object("name", rawjson.String("mcpherd")).With("version", rawjson.String(version.String()))
	hello := rawjson.Object("protocolVersion", rawjson.String(mcp.LatestLegacy)).With("capabilities", rawjson.Value("{}")).With("clientInfo", info)
	result, err := roundTrip(conn, jsonrpc.Request(rawjson.Int(1), mcp.Initialize, hello))
	if err == nil {
		err = conn.Send(shared.Outgoing{Data: jsonrpc.Notification(mcp.Initialized, nil).Raw})
	}
	if err == nil {
		result, err = roundTrip(conn, jsonrpc.Request(rawjson.Int(2), method, params))
	}
	if _, private := b.(privateHost); private && err == nil && method == mcp.CallTool {
		// The host corrects its catalogue just after a call, and is about to be closed.
		_, _ = roundTrip(conn, jsonrpc.Request(rawjson.Int(3), mcp.Tools.Method(), nil))
	}
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	return result, err
}

func roundTrip(conn shared.Conn, request jsonrpc.Message) (rawjson.Value, error) {
	for err := conn.Send(shared.Outgoing{Data: request.Raw}); ; {
		var in shared.Incoming
		if err == nil {
			in, err = conn.Receive()
		}
		if err != nil {
			return nil, fmt.Errorf("the connection to the host ended: %w", err)
		}
		switch msg := jsonrpc.Split(in.Data); {
		case msg.IsRequest():
			refusal := jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "a shell command cannot answer %s", msg.Method)
			err = conn.Send(shared.Outgoing{Data: jsonrpc.ErrorResponse(msg.ID, refusal).Raw})
		case msg.IsResponse():
			return msg.Result.Clone(), msg.Err()
		}
	}
}
