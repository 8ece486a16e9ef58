// Package proxy carries one call to a server and its answer back, across
// revisions. Between eras that may take several requests on either side.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/translate"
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

// A Request is a client's request that has yet to be answered. Its methods do not
// wait for the client.
type Request interface {
	// Context ends if the request is cancelled, but not when it is answered.
	Context() context.Context
	Cancel(cause error)
	// Params are those that it came with.
	Params() rawjson.Value
	// Send and Ask put a message on its stream, ahead of the answer.
	Send(msg []byte) bool
	Ask(backend.Question) (backend.Withdraw, error)
	// Answer and RequireInput end it.
	Answer(jsonrpc.Message)
	RequireInput(requests rawjson.Value, state string)
}

// A Target is where a call is to go.
type Target struct {
	Member  *backend.Member
	Backend *backend.Backend
	Claim   supervise.Claim
	// Permit, if set, has the last word once the server runs.
	Permit func() error
	// Message has the server's own names in it.
	Message jsonrpc.Message
	Params  []mcp.ParamHeader
	// Output is the outputSchema that the client knows the tool by.
	Output rawjson.Value
	// ServerInfo is what the client knows the server by.
	ServerInfo func() rawjson.Value
	// Sent is called once the request is on its way, and may be called again.
	Sent func()
}

// A Call is the work that a request causes at a server. It is a [backend.Caller].
type Call struct {
	hello     mcp.Client
	first     Request
	suspended *Suspended

	// These are set by Do, before the server can know of the call.
	target *Target
	lease  *backend.Lease

	mu sync.Mutex
	// request is the one to answer; nil while a modern client gathers input.
	request Request
	away    *absence
	over    bool
}

// New returns a call, which needs [Call.Do] and then [Call.Finish].
func New(request Request, hello mcp.Client, suspended *Suspended) *Call {
	return &Call{hello: hello, first: request, request: request, suspended: suspended}
}

// Do returns the answer for the client, which is lent until [Call.Finish]. waiting
// bounds the wait for the server. After an error that is [supervise.ErrReplaced] or
// [supervise.ErrClosed] nothing was sent, and Do may be called again.
func (c *Call) Do(waiting context.Context, target *Target) (jsonrpc.Message, error) {
	c.target = target
	ctx := c.first.Context()
	for reconnected := false; ; reconnected = true {
		var err error
		if c.lease, err = target.Backend.Acquire(waiting, target.Member, c, target.Message, target.Claim); err != nil {
			return jsonrpc.Message{}, err
		}
		if target.Permit != nil {
			if err = target.Permit(); err != nil {
				return jsonrpc.Message{}, err
			}
		}
		began := time.Now()
		answer, err := c.exchange(ctx, target.Message)
		if f := notRun(err); f == nil || reconnected || f.Kind != shared.Unreachable && f.Kind != shared.SessionExpired {
			if err == nil && c.lease.Revision() == mcp.Modern && !c.hello.IsModern() {
				answer, err = c.gatherInput(ctx, answer)
			}
			if answer, err = c.explain(began, answer, err); err != nil {
				return answer, err
			}
			return c.translate(answer)
		}
		c.lease.Release()
		target.Claim.Since = time.Now()
	}
}

// notRun returns the failure of a request that provably did not run. No other is
// ever sent again.
func notRun(err error) *shared.Failure {
	if f, ok := errors.AsType[*shared.Failure](err); ok && f.NotRun {
		return f
	}
	return nil
}

// exchange sends one request, and waits for the answer.
func (c *Call) exchange(ctx context.Context, msg jsonrpc.Message) (answer jsonrpc.Message, err error) {
	msg = translate.Request(msg, c.hello, c.lease.Revision() == mcp.Modern)
	for throttled := 0; ; throttled++ {
		if err = c.lease.Send(msg, c.target.Params); err == nil {
			c.target.Sent()
			if answer, err = c.lease.Wait(ctx); err != nil && ctx.Err() != nil && notRun(err) == nil {
				return answer, fmt.Errorf("the call was cut off, and its outcome is unknown: %v", context.Cause(ctx)) //nolint:errorlint // It must not pass for one that was not sent.
			}
		}
		f := notRun(err)
		if f == nil || f.Kind != shared.Throttled || throttled == maxThrottles || f.RetryAfter > maxThrottleWait || !awake.Sleep(ctx, max(f.RetryAfter, time.Second)) {
			return answer, err
		}
	}
}

// translate fits an answer to the client's revision, and adds word of a restart.
// If neither is needed, which is the rule, it reads nothing.
func (c *Call) translate(answer jsonrpc.Message) (jsonrpc.Message, error) {
	from, to, method := c.lease.Revision(), c.hello.Revision, c.target.Message.Method
	toModern := to == mcp.Modern && from != mcp.Modern
	if toModern && c.hello.Features()&mcp.URLs != 0 && mcp.TakesInput(method) {
		if required := translate.URLsRequired(answer, URLState); required != nil {
			return jsonrpc.Response(answer.ID, translate.ModernResult(required, method, c.target.ServerInfo())), nil
		}
	}
	if answer.Error.Exists() || !answer.Result.IsObject() {
		return translate.Error(answer, toModern), nil
	}
	restart, hadState := c.lease.CatchUp()
	member := c.target.Member
	if restart != "" && hadState && c.target.Backend.Server().Lifecycle.RestartNotice {
		member.OweNotice(restart)
	}
	mayTell := method == mcp.CallTool && member.OwesNotice()
	if restart == "" && !mayTell && !toModern && to >= from {
		return answer, nil
	}
	// A large result has only been routed so far, and editing takes a sound one.
	raw, err := rawjson.Validate(answer.Raw)
	if err != nil {
		return answer, fmt.Errorf("its answer is malformed: %w", err)
	}
	result := translate.Result(raw.Get("result"), method, from, to, c.target.ServerInfo())
	if restart != "" {
		result = translate.NoteRestart(result, restart)
	}
	if mayTell && translate.ReachesModel(result) {
		if reason, owed := member.TakeNotice(); owed {
			result = translate.TellModel(result, reason, c.target.Output)
		}
	}
	return jsonrpc.Split(raw.Set(result, "result")), nil
}

// Release lets the server go ahead of [Call.Finish]. The answer that was lent is then gone.
func (c *Call) Release() {
	c.lease.Release()
	c.lease = nil
}

// Finish answers the client, or keeps the answer until it is back, and lets the server go.
func (c *Call) Finish(answer jsonrpc.Message) {
	defer c.lease.Release()
	c.mu.Lock()
	request := c.request
	c.request, c.over = nil, true
	if request == nil && c.away != nil {
		c.away.answer = answer.Clone()
	}
	c.mu.Unlock()
	if request != nil || c.first.Context().Err() != nil {
		c.stopWaiting()
	}
	if request != nil {
		request.Answer(answer)
	}
}

func (c *Call) currentRequest() Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.request
}

// Hello implements [backend.Caller].
func (c *Call) Hello() mcp.Client { return c.hello }

// Notify implements [backend.Caller].
func (c *Call) Notify(msg jsonrpc.Message) bool {
	request := c.currentRequest()
	return request != nil && c.hello.Wants(msg.Method, msg.Params) && request.Send(msg.Raw)
}

// Progress implements [backend.Caller]. That of a task comes after the answer.
func (c *Call) Progress(msg jsonrpc.Message) {
	request, asked := c.requestOrKeep(msg), c.first
	if request != nil {
		asked = request
	}
	progress := underToken(msg, asked)
	if progress == nil {
		return
	}
	if request != nil {
		request.Send(progress)
	} else if asked.Params().Get("task").Exists() {
		c.target.Member.Client.Notify(jsonrpc.Split(progress))
	}
}

// underToken returns progress under the request's own token; nil if that has none.
func underToken(progress jsonrpc.Message, request Request) rawjson.Value {
	token := request.Params().Get(mcp.Meta, mcp.ProgressToken)
	if !token.Exists() {
		return nil
	}
	return progress.Raw.AppendReplaced(nil, progress.Params.Get(mcp.ProgressToken), token)
}
