// Package upstream is the host's side of one MCP connection to a server. It
// owns the ids, matches answers to calls, times calls out, makes the handshake,
// and keeps what the server has been asked to list and report.
package upstream

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// A Handler takes what a server sends of its own accord. It is called by the
// goroutine that reads the server, so it must not wait, and the message is only
// lent. related is the call on whose stream the message came, if that is known.
type Handler interface {
	ServerRequest(q *Question, related Watcher)
	ServerNotification(msg jsonrpc.Message, related Watcher)
	// ListsChanged says that the server reported that, or else that it may have
	// while we could not hear.
	ListsChanged(lists []mcp.List, reported bool)
}

// Options configure a [Peer].
type Options struct {
	// Remote is [shared.Schema.Remote].
	Remote  bool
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
	stop context.CancelCauseFunc

	seq atomic.Uint64
	// self is how we presented ourselves, with the revision now in force.
	self atomic.Pointer[mcp.Client]
	// server is what it said of itself in the handshake.
	server   atomic.Pointer[catalog.Entry]
	settings settings
	// heard counts the messages received.
	heard atomic.Uint64
	// indented belongs to the goroutine that reads.
	indented indented

	mu      sync.Mutex
	pending map[uint64]*Call
	// abandoned are the calls that were cancelled, and may still be answered.
	abandoned map[uint64]Watcher
	followed  map[uint64]func(jsonrpc.Message)
	questions map[string]*Question
	strays    strays
}

// New returns a peer, which needs [Peer.Read] to run. The caller closes conn.
func New(conn shared.Conn, options Options) *Peer {
	p := &Peer{
		Options: options, conn: conn,
		pending: map[uint64]*Call{}, abandoned: map[uint64]Watcher{}, followed: map[uint64]func(jsonrpc.Message){},
		questions: map[string]*Question{},
	}
	p.self.Store(&mcp.Client{})
	p.server.Store(&catalog.Entry{})
	p.life, p.stop = context.WithCancelCause(context.Background())
	return p
}

// Revision returns the MCP revision in force.
func (p *Peer) Revision() string { return p.self.Load().Revision }

// IsModern reports whether the server speaks the modern revision.
func (p *Peer) IsModern() bool { return p.Revision() == mcp.Modern }

func (p *Peer) identity() *catalog.Entry { return p.server.Load() }

// Context ends with the connection. Its cause says why.
func (p *Peer) Context() context.Context { return p.life }

// Heard counts the messages that the server has sent.
func (p *Peer) Heard() uint64 { return p.heard.Load() }

// Close fails the calls in flight, and all later ones, with cause.
func (p *Peer) Close(cause error) {
	p.mu.Lock()
	p.stop(cause)
	open, questions := slices.Collect(maps.Keys(p.pending)), slices.Collect(maps.Values(p.questions))
	p.mu.Unlock()
	for _, q := range questions {
		q.end(nil)
	}
	for _, seq := range open {
		p.fail(seq, fmt.Errorf("the call was cut off, and its outcome is unknown: %w", cause))
	}
}

// Post sends a notification or a response.
func (p *Peer) Post(msg jsonrpc.Message) {
	seq := p.seq.Add(1)
	p.notePost(seq)
	// A connection that fails is noticed by its reader.
	_ = p.conn.Send(p.frame(seq, msg, nil))
}

func (p *Peer) frame(seq uint64, msg jsonrpc.Message, params []mcp.ParamHeader) shared.Outgoing {
	out := shared.Outgoing{Seq: seq, Data: msg.Raw, Revision: p.Revision()}
	if p.Remote && out.Revision == mcp.Modern && msg.Method != "" {
		out.Metadata = mcp.Headers(msg, params)
	}
	return out
}
