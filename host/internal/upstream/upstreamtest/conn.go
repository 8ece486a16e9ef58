// Package upstreamtest plays a server in memory, for tests on a fake clock.
package upstreamtest

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/shared"
)

// A Script is told of each request. It may answer through c, and must not wait.
type Script func(c *Conn, request jsonrpc.Message)

// A Conn is a [shared.Conn] whose far end is the test.
type Conn struct {
	script Script
	inbox  chan shared.Incoming
	ended  chan struct{}

	mu        sync.Mutex
	cause     error
	sent      []shared.Outgoing
	abandoned []uint64
}

// NewConn returns a connection to a server that follows script, or that is
// silent if script is nil.
func NewConn(script Script) *Conn {
	return &Conn{script: script, inbox: make(chan shared.Incoming, 256), ended: make(chan struct{})}
}

// Send implements [shared.Conn].
func (c *Conn) Send(out shared.Outgoing) error {
	out.Data = slices.Clone(out.Data)
	c.mu.Lock()
	cause := c.cause
	if cause == nil {
		c.sent = append(c.sent, out)
	}
	c.mu.Unlock()
	if cause != nil {
		return &shared.Failure{Kind: shared.Unreachable, Message: cause.Error(), NotRun: true}
	}
	if msg := jsonrpc.Split(out.Data); msg.IsRequest() && c.script != nil {
		c.script(c, msg)
	}
	return nil
}

// Receive implements [shared.Conn].
func (c *Conn) Receive() (shared.Incoming, error) {
	select {
	case in := <-c.inbox:
		return in, nil
	case <-c.ended:
		return shared.Incoming{}, c.cause
	}
}

// Close implements [shared.Conn].
func (c *Conn) Close() error {
	c.End(shared.ErrClosed)
	return nil
}

// Abandon implements [shared.Abandoner].
func (c *Conn) Abandon(seq uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandoned = append(c.abandoned, seq)
}

// End is the server's death.
func (c *Conn) End(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = cause
		close(c.ended)
	}
}

// Deliver hands in to the host.
func (c *Conn) Deliver(in shared.Incoming) { c.inbox <- in }

// Sayf sends a line from the server.
func (c *Conn) Sayf(format string, args ...any) {
	c.Deliver(shared.Incoming{Data: fmt.Appendf(nil, format, args...)})
}

// Answer sends the result of a request.
func (c *Conn) Answer(request jsonrpc.Message, result string) {
	c.Sayf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
}

// Refuse sends an error in answer to a request.
func (c *Conn) Refuse(request jsonrpc.Message, code int) {
	c.Sayf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no"}}`, request.ID, code)
}

// Fail reports that the transport could not carry a request.
func (c *Conn) Fail(request jsonrpc.Message, kind shared.FailureKind) {
	seq, _ := request.ID.Int()
	c.Deliver(shared.Incoming{Seq: uint64(seq), Failure: &shared.Failure{Kind: kind, Message: "the transport failed"}})
}

// Sent returns what the host has sent.
func (c *Conn) Sent() []shared.Outgoing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.sent)
}

// Methods returns the method of each message that the host has sent.
func (c *Conn) Methods() []string {
	var methods []string
	for _, out := range c.Sent() {
		methods = append(methods, jsonrpc.Split(out.Data).Method)
	}
	return methods
}

// Abandoned returns the messages that the host has stopped waiting for.
func (c *Conn) Abandoned() []uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.abandoned)
}
