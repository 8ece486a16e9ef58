// Package talk is mcpherd's own MCP client, for programs and commands that only ask.
package talk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// NoCapabilities is what a client declares that can answer no request.
const NoCapabilities = "{}"

// A Client makes any number of requests at once, and refuses whatever it is asked.
type Client struct {
	conn shared.Conn
	// life ends, with the cause, when the connection does.
	life context.Context
	end  context.CancelCauseFunc

	mu       sync.Mutex
	revision string // empty until it is known
	sent     uint64 // the last message's Seq, which is a request's id too
	waiting  map[uint64]chan<- reply
}

type reply struct {
	result rawjson.Value
	err    error
}

// New returns a client, which [Client.Close] closes together with conn.
func New(conn shared.Conn) *Client {
	c := &Client{conn: conn, waiting: map[uint64]chan<- reply{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	go c.read()
	return c
}

// OverStream is [New] for a connection to a host, which has applied its size limits already.
func OverStream(conn io.ReadWriteCloser) *Client {
	return New(shared.NewStreamConn(conn, conn, math.MaxInt32/2))
}

// Close fails the requests that wait.
func (c *Client) Close() error {
	c.end(shared.ErrClosed)
	return c.conn.Close()
}

// SetRevision names the one that later messages are in.
func (c *Client) SetRevision(revision string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.revision = revision
}

// Initialize makes a legacy handshake.
func (c *Client) Initialize(ctx context.Context, capabilities string) error {
	c.SetRevision("")
	hello := mcp.Client{Revision: mcp.LatestLegacy, Info: mcp.OwnInfo(), Capabilities: rawjson.Value(capabilities)}
	identity, err := c.Request(ctx, mcp.Initialize, hello.InitializeParams())
	if err != nil {
		return err
	}
	c.SetRevision(identity.Get("protocolVersion").Text())
	return c.send(c.nextSeq(), jsonrpc.Notification(mcp.Initialized, nil))
}

// ListTools returns the first page, which from a host is all. It is nil for a server
// that offers no tools at all.
func (c *Client) ListTools(ctx context.Context, params rawjson.Value) (rawjson.Value, error) {
	result, err := c.Request(ctx, mcp.Tools.Method(), params)
	if jsonrpc.Code(err) == jsonrpc.CodeMethodNotFound {
		return nil, nil
	}
	return result.Get("tools"), err
}

// Request returns the result, or cancels the request when ctx ends.
func (c *Client) Request(ctx context.Context, method string, params rawjson.Value) (rawjson.Value, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.life)); err != nil {
		return nil, err
	}
	seq, replies := c.nextSeq(), make(chan reply, 1)
	id := rawjson.Int(int64(seq))
	c.mu.Lock()
	c.waiting[seq] = replies
	c.mu.Unlock()
	defer c.settle(seq, reply{})
	if err := c.send(seq, jsonrpc.Request(id, method, params)); err != nil {
		return nil, err
	}

	select {
	case r := <-replies:
		return r.result, r.err
	case <-ctx.Done():
		if method != mcp.Initialize {
			_ = c.send(c.nextSeq(), jsonrpc.Notification(mcp.Cancelled, rawjson.Object("requestId", id)))
		}
		return nil, context.Cause(ctx)
	case <-c.life.Done():
		c.settle(seq, reply{err: context.Cause(c.life)}) // Unless its answer came first.
		r := <-replies
		return r.result, r.err
	}
}

func (c *Client) nextSeq() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent++
	return c.sent
}

func (c *Client) send(seq uint64, msg jsonrpc.Message) error {
	c.mu.Lock()
	out := shared.Outgoing{Seq: seq, Data: msg.Raw, Revision: c.revision}
	c.mu.Unlock()
	if msg.Method != "" {
		out.Metadata = map[string]string{mcp.HeaderMethod: msg.Method}
	}
	if err := c.conn.Send(out); err != nil {
		return fmt.Errorf("the request was not sent: %w", err)
	}
	return nil
}

// settle gives a request its reply, unless it has had one.
func (c *Client) settle(seq uint64, r reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if replies := c.waiting[seq]; replies != nil {
		replies <- r
		delete(c.waiting, seq)
	}
}

func (c *Client) read() {
	for {
		in, err := c.conn.Receive()
		if err != nil {
			c.end(fmt.Errorf("the connection ended: %w", err))
			return
		}
		switch msg := jsonrpc.Split(in.Data); {
		case in.Failure != nil && in.Seq == 0:
			c.end(in.Failure)
			return
		case in.Failure != nil:
			c.settle(in.Seq, reply{err: in.Failure})
		case msg.IsRequest():
			refusal := jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "this client cannot answer %s", msg.Method)
			_ = c.send(c.nextSeq(), jsonrpc.ErrorResponse(msg.ID, refusal)) // Receive will tell of an end.
		case msg.IsResponse():
			id, _ := msg.ID.Int() // A byte stream gives no Seq.
			c.settle(cmp.Or(in.Seq, uint64(id)), reply{msg.Result.Clone(), msg.Err()})
		}
	}
}
