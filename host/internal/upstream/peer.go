// Package upstream is the host's side of one MCP connection to a server. It
// owns the ids, matches answers to calls, times calls out, and makes the
// handshake.
package upstream

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// A Handler takes what a server sends of its own accord. It is called by the
// goroutine that reads the server, so it must not wait, and the message is only
// lent. related is the call on whose stream the message came, if that is known.
type Handler interface {
	ServerRequest(p *Peer, msg jsonrpc.Message, related Receiver)
	ServerNotification(p *Peer, msg jsonrpc.Message, related Receiver)
}

// Options configure a [Peer].
type Options struct {
	// Remote is [shared.Schema.Remote].
	Remote bool
	// Timeout bounds a call that makes no progress.
	Timeout time.Duration
	Handler Handler
	// Log takes what the server printed that is no message.
	Log io.Writer
	// Explain adds what is known to the error that ends the connection.
	Explain func(error) error
}

// A Peer is a connected server.
type Peer struct {
	Options
	conn shared.Conn
	// life ends, with the cause, when the connection does.
	life context.Context
	end  context.CancelCauseFunc

	seq atomic.Uint64
	// self is how we presented ourselves, with the revision now in force.
	self atomic.Pointer[mcp.Client]
	// heard counts the messages received.
	heard atomic.Uint64

	mu      sync.Mutex
	pending map[uint64]*Call
	timer   *time.Timer
	// due is when timer fires; zero if it is not set.
	due time.Time
}

// New starts to read from conn, until that fails. The caller closes conn.
func New(conn shared.Conn, options Options) *Peer {
	p := &Peer{Options: options, conn: conn, pending: map[uint64]*Call{}}
	p.self.Store(&mcp.Client{})
	p.life, p.end = context.WithCancelCause(context.Background())
	go p.read()
	return p
}

// Revision returns the MCP revision in force.
func (p *Peer) Revision() string { return p.self.Load().Revision }

// IsModern reports whether the server speaks the modern revision.
func (p *Peer) IsModern() bool { return p.Revision() == mcp.Modern }

// Context ends with the connection. Its cause says why.
func (p *Peer) Context() context.Context { return p.life }

// Heard counts the messages that the server has sent.
func (p *Peer) Heard() uint64 { return p.heard.Load() }

// Close fails the calls in flight, and all later ones, with cause.
func (p *Peer) Close(cause error) {
	p.mu.Lock()
	p.end(cause)
	pending := p.pending
	p.pending = nil
	if p.timer != nil {
		p.timer.Stop()
	}
	p.mu.Unlock()
	for _, call := range pending {
		call.fail(fmt.Errorf("the call was cut off, and its outcome is unknown: %w", cause))
	}
}

// Post sends a notification or a response.
func (p *Peer) Post(msg jsonrpc.Message) {
	// A connection that fails is noticed by its reader.
	_ = p.conn.Send(p.frame(p.seq.Add(1), msg, nil))
}

func (p *Peer) frame(seq uint64, msg jsonrpc.Message, params []mcp.ParamHeader) shared.Outgoing {
	out := shared.Outgoing{Seq: seq, Data: msg.Raw, Revision: p.Revision()}
	if p.Remote && out.Revision == mcp.Modern && msg.Method != "" {
		out.Metadata = mcp.Headers(msg, params)
	}
	return out
}
