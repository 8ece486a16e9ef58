package backend

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/workload"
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
	conn     *connection
	member   *Member
	caller   Caller
	held     *supervise.Lease
	revision string
	// next is the work of the first request, until that is sent.
	next    *work
	subject string

	request jsonrpc.Message
	call    *upstream.Call
	// heard is how much the server had said when the request was sent.
	heard  uint64
	served bool
	// bequeathed says that a task has taken held over.
	bequeathed bool
}

// Acquire waits until the server may be sent the request. [Lease.Release] is then
// due. After [supervise.ErrReplaced], the client's calls belong elsewhere.
func (b *Backend) Acquire(ctx context.Context, m *Member, caller Caller, request jsonrpc.Message, claim supervise.Claim) (*Lease, error) {
	spec := b.Spec()
	if spec.Err != nil {
		return nil, spec.Err
	}
	if !claim.Urgent && m.refit.Swap(false) {
		return nil, supervise.ErrReplaced
	}
	held, err := b.Instance.Acquire(ctx, claim)
	if err != nil {
		return nil, err
	}
	c, hello := held.Server.(*connection), caller.Hello()
	l := &Lease{conn: c, member: m, caller: caller, held: held, subject: request.Method}
	if request.Method != mcp.ReadResource {
		l.subject = fmt.Sprintf("%.100s %.200s", request.Method, mcp.Subject(request).Text())
	}
	if l.revision = l.revisionFor(hello); l.revision != mcp.Modern && hello.Level != "" {
		if b.soleMember() == m && c.workload.Idle() {
			c.peer.SetLevel(c.peer.Context(), hello.Level)
		} else {
			c.peer.RaiseLevel(c.peer.Context(), hello.Level) // Others may want more.
		}
	}

	options := l.workOptions()
	options.Since = claim.Since
	options.MayAsk = l.revision != mcp.Modern && !claim.Urgent && mcp.TakesInput(request.Method) && c.mayAsk(l.subject, hello, m)
	if l.next = c.workload.Enter(ctx, m, caller, options); l.next == nil && ctx.Err() == nil && !m.part(b) {
		options.Regardless = true
		l.next = c.workload.Enter(ctx, m, caller, options)
	}
	if err = context.Cause(ctx); err == nil && (l.next == nil || !claim.Urgent && (m.Backend() != b || b.Spec().AsksForRoots() != spec.AsksForRoots())) {
		err = supervise.ErrReplaced
	}
	if err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

func (l *Lease) workOptions() workload.Options {
	return workload.Options{Subject: l.subject, Timeout: l.conn.backend.Server().Timeout, KeepsQuestions: l.conn.spec.Key.Session != 0}
}

// Revision returns the one in which the server is to be called.
func (l *Lease) Revision() string { return l.revision }

// Send sends a request in the server's revision.
func (l *Lease) Send(request jsonrpc.Message, params []mcp.ParamHeader) (err error) {
	c := l.conn
	l.call.Close()
	l.request, l.heard = request, c.peer.Heard()
	w := l.next
	if l.next = nil; w == nil {
		w = c.workload.Enter(c.peer.Context(), l.member, l.caller, l.workOptions())
	}
	l.call, err = c.peer.Send(request, upstream.CallOptions{Params: params, Timeout: c.backend.Server().Timeout, Watcher: w})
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
	c.backend.noteServed(l.subject)
	return l.trackTasks(answer), nil
}

// retireIfBroken has a connection replaced that can carry no more calls.
func (l *Lease) retireIfBroken(err error) {
	switch f, ok := errors.AsType[*shared.Failure](err); {
	case !ok || !f.NotRun:
	case f.Kind == shared.SessionExpired:
		l.held.Retire(shared.ReasonSessionExpired)
	case f.Kind == shared.Unreachable:
		l.held.Retire(shared.ReasonCrash)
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
	if l.next != nil {
		l.next.Ended()
		l.next = nil
	}
	if !l.bequeathed {
		l.held.Release(l.served)
	}
}
