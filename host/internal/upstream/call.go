package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// maxAbandoned is how many late answers are looked out for.
const maxAbandoned = 10_000

// ErrTimeout is wrapped by the error of a call that got no answer in time.
var ErrTimeout = errors.New("timeout")

// A Cancellation is the cause of a context that its client cancelled.
type Cancellation struct {
	// Params are those of the client's notification, if it sent one.
	Params rawjson.Value
}

func (*Cancellation) Error() string { return "the call was cancelled" }

// A Watcher follows the server's work on a call. It must not wait.
type Watcher interface {
	// Progress is lent a notification, which still bears the server's token.
	Progress(jsonrpc.Message)
	// Abandoned says that nobody waits any more, though the server may work on.
	Abandoned()
	// Ended says that the server does not, or no longer does. It comes last, but
	// may never come after Abandoned.
	Ended()
}

type unwatched struct{}

func (unwatched) Progress(jsonrpc.Message) {}
func (unwatched) Abandoned()               {}
func (unwatched) Ended()                   {}

// CallOptions go with a request.
type CallOptions struct {
	Params []mcp.ParamHeader
	// Timeout bounds the time without progress; zero is no bound.
	Timeout time.Duration
	// Watcher may be nil.
	Watcher Watcher
}

// A Call is one request to a server. Whoever takes it out of Peer.pending settles it.
type Call struct {
	peer    *Peer
	seq     uint64
	method  string
	watcher Watcher
	timer   *awake.Timer
	outcome chan outcome
	// returned is closed once the caller has done with the answer.
	returned chan struct{}
	closing  sync.Once
}

type outcome struct {
	answer jsonrpc.Message
	err    error
}

// Send sends a request under a new id and progress token. After an error there is
// no call; otherwise [Call.Close] is due.
func (p *Peer) Send(msg jsonrpc.Message, options CallOptions) (*Call, error) {
	c := &Call{
		peer: p, seq: p.seq.Add(1), method: msg.Method, watcher: options.Watcher,
		outcome: make(chan outcome, 1), returned: make(chan struct{}),
	}
	if c.watcher == nil {
		c.watcher = unwatched{}
	}
	id := rawjson.Int(int64(c.seq))
	if token := msg.Params.Get(mcp.Meta, mcp.ProgressToken); token.Exists() {
		msg = jsonrpc.Split(msg.Raw.AppendReplaced(nil, token, id))
	}
	if !p.register(c, options.Timeout) {
		c.watcher.Ended()
		return nil, &shared.Failure{Kind: shared.Unreachable, Message: context.Cause(p.life).Error(), NotRun: true}
	}
	out := p.frame(c.seq, msg, options.Params)
	var err error
	msg.LendWithID(id, func(data []byte) {
		out.Data = data
		err = p.conn.Send(out)
	})
	if err != nil {
		p.fail(c.seq, err)
		c.Close()
		return nil, err
	}
	return c, nil
}

func (p *Peer) register(c *Call, timeout time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return false
	}
	p.pending[c.seq] = c
	if timeout > 0 {
		c.timer = awake.AfterFunc(timeout, func() {
			if c.abandon(rawjson.Object("reason", rawjson.String("timed out"))) {
				c.outcome <- outcome{err: fmt.Errorf("no answer within %s (%w); the call was cancelled, and its outcome is unknown", timeout, ErrTimeout)}
			}
		})
	}
	return true
}

// Wait returns the answer, which is lent until [Call.Close]. Until then nothing
// more is read from the server, so what it sent later stays later. The end of ctx
// cancels the call.
func (c *Call) Wait(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case o := <-c.outcome:
		return o.answer, o.err
	case <-ctx.Done():
		var params rawjson.Value
		if cancellation, ok := errors.AsType[*Cancellation](context.Cause(ctx)); ok {
			params = cancellation.Params
		}
		c.abandon(params)
		return jsonrpc.Message{}, context.Cause(ctx)
	}
}

// Close gives the answer back, or cancels a call that has none. c may be nil.
func (c *Call) Close() {
	if c != nil {
		c.closing.Do(func() {
			close(c.returned)
			c.abandon(nil)
		})
	}
}

// Follow keeps the progress of an answered call coming, as a task needs, until
// the returned function is called.
func (c *Call) Follow(progress func(jsonrpc.Message)) (stop func()) {
	p := c.peer
	p.mu.Lock()
	defer p.mu.Unlock()
	p.followed[c.seq] = progress
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.followed, c.seq)
	}
}

// abandon tells the server to stop, and reports whether the call was still open.
func (c *Call) abandon(params rawjson.Value) bool {
	p := c.peer
	p.mu.Lock()
	_, open := p.pending[c.seq]
	delete(p.pending, c.seq)
	if open && len(p.abandoned) < maxAbandoned {
		p.abandoned[c.seq] = c.watcher
	}
	p.mu.Unlock()
	if !open {
		return false
	}
	c.timer.Stop()
	c.watcher.Abandoned()
	if c.method != mcp.Initialize {
		p.Post(jsonrpc.Notification(mcp.Cancelled, params.Set(rawjson.Int(int64(c.seq)), "requestId")))
	}
	if abandoner, ok := p.conn.(shared.Abandoner); ok {
		abandoner.Abandon(c.seq)
	}
	return true
}

// end notes that the server has done with a call, and returns that if it is open.
func (p *Peer) end(seq uint64) *Call {
	p.mu.Lock()
	c, watcher := p.pending[seq], p.abandoned[seq]
	delete(p.pending, seq)
	delete(p.abandoned, seq)
	if c != nil || watcher != nil {
		p.acquit(seq)
	}
	p.mu.Unlock()
	if c != nil {
		c.timer.Stop()
		watcher = c.watcher
	}
	if watcher != nil {
		watcher.Ended()
	}
	return c
}

// fail reports whether there was such a call to fail.
func (p *Peer) fail(seq uint64, err error) bool {
	c := p.end(seq)
	if c != nil {
		c.outcome <- outcome{err: err}
	}
	return c != nil
}
