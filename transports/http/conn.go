package http

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// maxInFlight bounds the messages under way, each of which may hold a socket.
	maxInFlight = 4096
	// deleteTimeout is how long Close gives the server to end the session.
	deleteTimeout = time.Second
)

// A conn talks to one server. Each message in flight is an [exchange] with a
// goroutine of its own.
type conn struct {
	endpoint       *endpoint
	maxMessageSize int
	log            io.Writer

	// incoming is unbuffered, so a slow host slows the server down.
	incoming  chan shared.Incoming
	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once

	mu        sync.Mutex // guards what follows, and orders Send with Close
	inFlight  map[uint64]context.CancelFunc
	session   session
	handshake *handshake // nil until notifications/initialized is sent
	channel   *channel   // nil unless the server speaks HTTP+SSE
}

var _ shared.Abandoner = (*conn)(nil)

// A session is what a legacy server wants repeated on every request.
type session struct {
	id       string // empty if the server keeps none
	revision string
}

func (s session) header() http.Header {
	header := http.Header{}
	if s.id != "" {
		header.Set(mcp.HeaderSession, s.id)
	}
	if s.revision != "" {
		header.Set(mcp.HeaderRevision, s.revision)
	}
	return header
}

func newConn(endpoint *endpoint, maxMessageSize int, log io.Writer) *conn {
	ctx, cancel := context.WithCancel(context.Background())
	return &conn{
		endpoint:       endpoint,
		maxMessageSize: maxMessageSize,
		log:            log,
		incoming:       make(chan shared.Incoming),
		ctx:            ctx,
		cancel:         cancel,
		inFlight:       map[uint64]context.CancelFunc{},
	}
}

func (c *conn) Send(msg shared.Outgoing) error {
	x, err := newExchange(c, msg)
	if err != nil {
		return notRun(failf(shared.Other, "cannot send the message: %v", err))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
		return shared.ErrClosed
	case x.modern() && x.msg.Method == mcp.Cancelled:
		return nil // Abandon says it, by closing the request's stream.
	case len(c.inFlight) >= maxInFlight:
		return notRun(failf(shared.Other, "%d messages to %s are in flight already", maxInFlight, c.endpoint))
	}
	if !x.modern() && x.revision != "" {
		c.session.revision = x.revision
	}
	send := x.send
	if c.handshake != nil {
		send = c.handshake.after(x)
	} else if !x.modern() && x.msg.Method == mcp.Initialized {
		c.handshake = newHandshake()
		send = c.handshake.finishWith(x)
	}

	ctx, cancel := context.WithCancel(c.ctx)
	c.inFlight[x.seq] = cancel
	c.workers.Go(func() {
		defer c.Abandon(x.seq)
		if failure := send(ctx); failure != nil {
			c.deliver(ctx, shared.Incoming{Seq: x.seq, Failure: failure})
		}
	})
	return nil
}

func (c *conn) Receive() (shared.Incoming, error) {
	select {
	case in := <-c.incoming:
		return in, nil
	case <-c.ctx.Done():
		return shared.Incoming{}, shared.ErrClosed
	}
}

// Abandon closes the message's stream for good, or keeps it from being sent.
func (c *conn) Abandon(seq uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel, ok := c.inFlight[seq]; ok {
		delete(c.inFlight, seq)
		cancel()
	}
}

// Close never fails: a session that cannot be ended leaves nothing running here.
func (c *conn) Close() error {
	c.closeOnce.Do(func() {
		c.mu.Lock()
		c.cancel()
		c.mu.Unlock()
		c.workers.Wait()
		c.endSession()
		c.endpoint.Pool.CloseIdleConnections()
	})
	return nil
}

func (c *conn) endSession() {
	session := c.currentSession()
	if session.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), deleteTimeout)
	defer cancel()
	resp, failure := c.endpoint.do(ctx, request{method: http.MethodDelete, header: session.header()})
	if failure != nil {
		c.logf("could not end the session: %v", failure)
		return
	}
	_ = resp.Body.Close()
}

func (c *conn) currentSession() session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *conn) setSessionID(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session.id = id
}

// deliver hands in, with its data, to Receive, unless ctx ends first.
func (c *conn) deliver(ctx context.Context, in shared.Incoming) {
	if ctx.Err() != nil {
		return
	}
	select {
	case c.incoming <- in:
	case <-ctx.Done():
	}
}

func (c *conn) tooLarge() *shared.Failure {
	return failf(shared.TooLarge, "%s sent a message over the max_message_size of %d bytes", c.endpoint, c.maxMessageSize)
}

func (c *conn) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.log, format+"\n", args...)
}
