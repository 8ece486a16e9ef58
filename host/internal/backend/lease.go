package backend

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// A Caller is the client's side of one call. Like a [Client], it does not wait.
type Caller interface {
	// Hello is the client as this call presents it.
	Hello() mcp.Client
	Progress(jsonrpc.Message)
	// Notify reports whether the call could carry the notification.
	Notify(jsonrpc.Message) bool
	Ask(Question) (Withdraw, error)
}

// A Lease keeps a server running for one call, which may send it several requests.
// One goroutine uses it.
type Lease struct {
	conn   *connection
	member *Member
	caller Caller
	held   *supervise.Lease

	request jsonrpc.Message
	call    *upstream.Call
	// heard is how much the server had said when the request was sent.
	heard  uint64
	served bool
	// bequeathed says that a task has taken held over.
	bequeathed bool
}

// Acquire waits until the server may be called. [Lease.Release] is then due.
func (b *Backend) Acquire(ctx context.Context, m *Member, caller Caller, claim supervise.Claim) (*Lease, error) {
	if err := b.Spec().Err; err != nil {
		return nil, err
	}
	held, err := b.Instance.Acquire(ctx, claim)
	if err != nil {
		return nil, err
	}
	if !claim.Urgent && m.Backend() != b {
		held.Release(false)
		return nil, supervise.ErrReplaced
	}
	l := &Lease{conn: held.Server.(*connection), member: m, caller: caller, held: held}
	l.conn.peer.RaiseLevel(l.conn.peer.Context(), caller.Hello().Level)
	return l, nil
}

// Revision returns the one that the server speaks.
func (l *Lease) Revision() string { return l.conn.peer.Revision() }

// Send sends a request in the server's revision.
func (l *Lease) Send(request jsonrpc.Message, params []mcp.ParamHeader) (err error) {
	c := l.conn
	l.call.Close()
	l.request, l.heard = request, c.peer.Heard()
	l.call, err = c.peer.Send(request, upstream.CallOptions{
		Params: params, Timeout: c.backend.Server().Timeout, Watcher: c.workload.begin(l.member, l.caller, c.backend.Server().Timeout),
	})
	if f, ok := errors.AsType[*shared.Failure](err); ok && f.Kind == shared.Other && f.NotRun && !c.peer.Remote {
		err = &shared.Failure{Kind: shared.Unreachable, Message: "it has stopped reading: " + f.Message, NotRun: true}
		l.held.Unresponsive(err)
	} else {
		l.retireIfBroken(err)
	}
	return err
}

// Wait returns the answer, which is lent until the next Send, Return or Release.
func (l *Lease) Wait(ctx context.Context) (jsonrpc.Message, error) {
	c := l.conn
	answer, err := l.call.Wait(ctx)
	if l.served = err == nil; !l.served {
		if errors.Is(err, upstream.ErrTimeout) && c.peer.Heard() == l.heard {
			l.held.Doubt()
		}
		l.retireIfBroken(err)
		return answer, err
	}
	if limit := c.backend.Server().MaxMessageSize; len(answer.Raw) > limit {
		return answer, fmt.Errorf("its answer is over the limit of %d bytes (max_message_size)", limit)
	}
	if c.peer.Remote && mcp.IsModernError(jsonrpc.Code(answer.Err())) {
		c.lister.MarkStale([]mcp.List{mcp.Tools}, false) // Their header annotations may have changed.
	}
	return l.trackTasks(answer), nil
}

// retireIfBroken has a connection replaced that can carry no more calls.
func (l *Lease) retireIfBroken(err error) {
	switch f, ok := errors.AsType[*shared.Failure](err); {
	case !ok || !f.NotRun:
	case f.Kind == shared.SessionExpired:
		l.held.Retire(supervise.ReasonSessionExpired)
	case f.Kind == shared.Unreachable:
		l.held.Retire(supervise.ReasonCrash)
	}
}

// Return gives the answer back, so that the server is read again.
func (l *Lease) Return() { l.call.Close() }

// Release ends the call. l may be nil.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	l.Return()
	if !l.bequeathed {
		l.held.Release(l.served)
	}
}
