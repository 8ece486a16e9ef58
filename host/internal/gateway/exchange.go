package gateway

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// maxThrottles and maxThrottleWait bound the waiting for a server that asks us to.
	maxThrottles    = 2
	maxThrottleWait = 30 * time.Second
)

// An exchange is the work that a request causes at a server: it queues as a
// [supervise.Waiter], and then hears back as an [upstream.Receiver]. Between
// eras it may span several requests of the client's, or several calls of ours.
type exchange struct {
	session *Session
	binding *binding
	share   *share
	// original is the first request, with the server's own names in it.
	original *request
	params   []mcp.ParamHeader

	mu   sync.Mutex
	over bool
	// request is the one to answer; nil while a modern client gathers input.
	request *request
	ticket  *supervise.Ticket
	lease   *supervise.Lease
	call    *upstream.Call
	// reconnected and throttled count the retries of a call that did not run.
	reconnected bool
	throttled   int
	gathering   *gathering
	parking     *parking

	// These spare the first attempt, which is nearly always the last, two allocations.
	firstTicket supervise.Ticket
	firstCall   upstream.Call
}

func newExchange(r *request, b *binding, params []mcp.ParamHeader) *exchange {
	return &exchange{session: r.session, binding: b, share: b.share.Load(), original: r, params: params, request: r}
}

func (x *exchange) currentRequest() *request {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.request
}

func (x *exchange) submit() {
	if !x.currentRequest().onCancel(x.cancel) {
		return
	}
	aboutTask := strings.HasPrefix(x.original.Method, "tasks/")
	x.enqueue(aboutTask || x.original.client.IsModern() && x.share.continuesInput(x.original.Message))
}

func (x *exchange) enqueue(urgent bool) {
	x.mu.Lock()
	ticket := &x.firstTicket
	if x.ticket != nil {
		ticket = new(supervise.Ticket)
	}
	ticket.Waiter, ticket.Urgent = x, urgent
	x.ticket = ticket
	x.mu.Unlock()
	x.share.instance.Acquire(ticket)
}

// Admit implements [supervise.Waiter].
func (x *exchange) Admit(lease *supervise.Lease) {
	x.mu.Lock()
	over := x.over
	if !over {
		x.lease = lease
	}
	x.mu.Unlock()
	switch {
	case over:
		lease.Release(false)
	case x.original.client.Level != "" && x.share.levelTooQuiet(x.original.client.Level):
		go func() {
			x.share.raiseRunningLevel(x.original.client.Level)
			x.send(x.original.Message)
		}()
	default:
		x.send(x.original.Message)
	}
}

func (x *exchange) send(msg jsonrpc.Message) {
	x.mu.Lock()
	if x.over {
		x.mu.Unlock()
		return
	}
	peer := x.lease.Peer
	call := &x.firstCall
	if used := call.Receiver != nil; used {
		call = new(upstream.Call)
	}
	call.Request = translateRequest(msg, x.original.client, peer.IsModern())
	call.Params, call.Receiver = x.params, x
	call.Tokenless, call.Deferrable = !x.original.wantsProgress, !x.lease.Alone
	x.call = call
	x.mu.Unlock()
	peer.Send(call)
}

// Refuse implements [supervise.Waiter].
func (x *exchange) Refuse(err error) {
	if errors.Is(err, supervise.ErrClosed) && x.session.gateway.stopping.Load() {
		x.conclude(jsonrpc.ErrorResponse(x.original.ID, mcp.NotRunError()), false)
		return
	}
	x.conclude(jsonrpc.ErrorResponse(x.original.ID, errors.New(x.share.blame(err).Error())), false)
}

// Progress implements [upstream.Receiver].
func (x *exchange) Progress(msg jsonrpc.Message) {
	r, asked := x.currentRequest(), x.original.Params
	if r != nil {
		asked = r.Params
	}
	token := asked.Get(mcp.Meta, mcp.ProgressToken)
	if !token.Exists() {
		return
	}
	progress := msg.Raw.AppendReplaced(nil, msg.Params.Get(mcp.ProgressToken), token)
	if r != nil {
		r.send(progress)
	} else if x.original.wantsTask {
		x.session.push(progress)
	}
}

// Reply implements [upstream.Receiver].
func (x *exchange) Reply(msg jsonrpc.Message) {
	x.mu.Lock()
	lease := x.lease
	x.mu.Unlock()
	if lease == nil {
		return
	}
	if lease.Peer.IsModern() && !x.original.client.IsModern() && msg.Result.Get("resultType").Is(inputRequired) {
		x.gatherInput(msg.Result.Clone())
		return
	}
	if lease.Peer.IsModern() && len(msg.Raw) < jsonrpc.Large && msg.Result.Get("resultType").Is(inputRequired) {
		x.share.holdForInput()
	}
	if lease.Peer.Remote && mcp.IsModernError(jsonrpc.Code(msg.Err())) {
		// Its tools' header annotations may have changed.
		if l := x.share.running(); l != nil {
			l.markStale(mcp.Tools)
		}
	}
	x.conclude(x.translateResponse(x.trackTask(msg), lease), true)
}

// Fail implements [upstream.Receiver]. It retries only what provably did not run.
func (x *exchange) Fail(err error) {
	failure, ok := errors.AsType[*shared.Failure](err)
	if !ok || !x.retry(failure) {
		x.Refuse(err)
	}
}

func (x *exchange) retry(f *shared.Failure) bool {
	x.mu.Lock()
	lease, request := x.lease, x.call.Request
	broken := f.Kind == shared.SessionExpired || f.Kind == shared.Unreachable && f.NotRun
	reconnect := lease != nil && broken && f.NotRun && !x.reconnected && x.gathering == nil
	wait := lease != nil && f.Kind == shared.Throttled && f.NotRun && x.throttled < maxThrottles && f.RetryAfter <= maxThrottleWait
	if reconnect {
		x.reconnected, x.lease, x.call = true, nil, nil
	} else if wait {
		x.throttled++
	}
	x.mu.Unlock()

	switch {
	case reconnect:
		reason := supervise.ReasonCrash
		if f.Kind == shared.SessionExpired {
			reason = supervise.ReasonSessionExpired
		}
		lease.Retire(reason)
		x.enqueue(false)
	case wait:
		time.AfterFunc(max(f.RetryAfter, time.Second), func() { x.send(request) })
	}
	return reconnect || wait
}

// end closes the exchange, and returns what its caller must now let go of.
func (x *exchange) end(outcome string) (r *request, lease *supervise.Lease, call *upstream.Call) {
	x.mu.Lock()
	r, lease, call = x.request, x.lease, x.call
	gathering, first := x.gathering, !x.over
	x.over, x.request, x.lease, x.gathering = true, nil, nil, nil
	x.mu.Unlock()
	gathering.abandon(x)
	if observe := x.session.gateway.Observer; observe != nil && first {
		observe(shared.Event{
			Kind: shared.EventCall, Server: x.share.server.Label, Method: x.original.Method, Reason: outcome, Duration: time.Since(x.original.arrived),
		})
	}
	return r, lease, call
}

func (x *exchange) conclude(response jsonrpc.Message, served bool) {
	x.keepIfParked(response)
	outcome := "ok"
	if !served {
		outcome = "failed"
	} else if response.Error != nil {
		outcome = "error"
	}
	r, lease, _ := x.end(outcome)
	if r != nil {
		x.unpark()
		r.relay(response)
	}
	if lease != nil {
		lease.Release(served)
	}
}

func (x *exchange) cancel(params rawjson.Value) {
	_, lease, call := x.end("cancelled")
	x.mu.Lock()
	ticket := x.ticket
	x.mu.Unlock()
	x.unpark()
	if lease == nil {
		x.share.instance.Withdraw(ticket)
		return
	}
	if call != nil {
		lease.Peer.Cancel(call, params)
	}
	lease.Release(false)
}
