package upstream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// StallThreshold is how late a timer must be for us to conclude that we were
// frozen, as in a laptop's sleep, and that the server was not given its time.
const StallThreshold = time.Second

// A Receiver learns what becomes of a call: any number of Progress, then one
// Reply or Fail, unless the call is cancelled first. It must not wait. Messages
// are only lent, and still bear the server's id and progress token.
type Receiver interface {
	Progress(jsonrpc.Message)
	Reply(jsonrpc.Message)
	Fail(error)
}

// A Call is one request to a server.
type Call struct {
	// Request gets a new id and progress token as it is sent.
	Request  jsonrpc.Message
	Params   []mcp.ParamHeader
	Receiver Receiver
	// Endless exempts the call from the timeout.
	Endless bool
	// Tokenless saves the search for a progress token that is known to be absent.
	Tokenless bool
	// Deferrable lets it wait an instant, to be written together with other calls.
	Deferrable bool

	// sending keeps a cancellation from overtaking its request.
	sending sync.Mutex
	seq     uint64
	// settled is set once the receiver is to hear no outcome, or no second one.
	settled atomic.Bool
	// These are guarded by Peer.mu.
	deadline time.Time
	followed bool
}

func (c *Call) fail(err error) {
	if !c.settled.Swap(true) {
		c.Receiver.Fail(err)
	}
}

// Send sends the call.
func (p *Peer) Send(call *Call) {
	if err := p.send(call); err != nil {
		p.notSent(call, err)
	}
}

func (p *Peer) notSent(call *Call, err error) {
	p.take(call.seq)
	call.fail(err)
}

func (p *Peer) send(call *Call) error {
	call.sending.Lock()
	defer call.sending.Unlock()
	if call.settled.Load() {
		return nil
	}
	call.seq = p.seq.Add(1)
	id, msg := strconv.AppendUint(make([]byte, 0, 20), call.seq, 10), call.Request
	if !call.Tokenless {
		if token := msg.Params.Get(mcp.Meta, mcp.ProgressToken); token.Exists() {
			msg = jsonrpc.Split(msg.Raw.AppendReplaced(nil, token, id))
		}
	}
	if !p.register(call) {
		return &shared.Failure{Kind: shared.Unreachable, Message: context.Cause(p.life).Error(), NotRun: true}
	}
	out := p.frame(call.seq, msg, call.Params)
	if call.Deferrable {
		out.Deferred = func(err error) { p.notSent(call, err) }
	}
	var err error
	msg.LendWithID(id, func(data []byte) {
		out.Data = data
		err = p.conn.Send(out)
	})
	return err
}

func (p *Peer) register(call *Call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending == nil {
		return false
	}
	p.pending[call.seq] = call
	if !call.Endless {
		call.deadline = time.Now().Add(p.Timeout)
		p.arm(call.deadline)
	}
	return true
}

func (p *Peer) take(seq uint64) *Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	call := p.pending[seq]
	delete(p.pending, seq)
	return call
}

// Cancel tells the server to stop, and the receiver nothing more. params are
// those of the client's own cancellation, or nil. A server that shares a stream
// may still answer, so there the call stays among the [Peer.Unanswered].
func (p *Peer) Cancel(call *Call, params rawjson.Value) {
	call.sending.Lock()
	defer call.sending.Unlock()
	if !call.settled.Swap(true) && call.seq != 0 {
		p.abandon(call, params)
	}
}

func (p *Peer) abandon(call *Call, params rawjson.Value) {
	if call.Request.Method != mcp.Initialize {
		p.Post(jsonrpc.Notification(mcp.Cancelled, params.Set(rawjson.Int(int64(call.seq)), "requestId")))
	}
	if abandoner, ok := p.conn.(shared.Abandoner); ok {
		abandoner.Abandon(call.seq)
	}
	if p.Remote || call.Endless {
		p.take(call.seq)
	}
}

// Follow keeps the progress of an answered call coming, as a task needs, until
// the returned function is called.
func (p *Peer) Follow(call *Call) (stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending != nil {
		call.followed, call.deadline, p.pending[call.seq] = true, time.Time{}, call
	}
	return func() { p.take(call.seq) }
}

// Unanswered returns the receivers of the calls that the server may still be
// working on, oldest first.
func (p *Peer) Unanswered() []Receiver {
	p.mu.Lock()
	calls := make([]*Call, 0, len(p.pending))
	for _, call := range p.pending {
		calls = append(calls, call)
	}
	p.mu.Unlock()
	slices.SortFunc(calls, func(a, b *Call) int { return cmp.Compare(a.seq, b.seq) })
	receivers := make([]Receiver, len(calls))
	for i, call := range calls {
		receivers[i] = call.Receiver
	}
	return receivers
}

// arm makes the one timer fire no later than deadline. Calls come with ever
// later deadlines, so it is rarely touched.
func (p *Peer) arm(deadline time.Time) {
	if !p.due.IsZero() && !deadline.Before(p.due) {
		return
	}
	p.due = deadline
	if p.timer == nil {
		p.timer = time.AfterFunc(time.Until(deadline), p.expire)
	} else {
		p.timer.Reset(time.Until(deadline))
	}
}

func (p *Peer) expire() {
	p.mu.Lock()
	now := time.Now()
	stalled := !p.due.IsZero() && now.Sub(p.due) > StallThreshold
	p.due = time.Time{}
	var expired []*Call
	for seq, call := range p.pending {
		switch {
		case call.deadline.IsZero():
		case call.deadline.After(now):
			p.arm(call.deadline)
		case call.settled.Load():
			delete(p.pending, seq)
		default:
			// One that timed out is as good as cancelled: it may yet be answered.
			call.deadline = now.Add(p.Timeout)
			p.arm(call.deadline)
			if !stalled {
				expired = append(expired, call)
			}
		}
	}
	p.mu.Unlock()

	for _, call := range expired {
		if !call.settled.Swap(true) {
			p.abandon(call, rawjson.Object("reason", rawjson.String("timed out")))
			call.Receiver.Fail(fmt.Errorf("no answer within %s (timeout); the call was cancelled, and its outcome is unknown", p.Timeout))
		}
	}
}
