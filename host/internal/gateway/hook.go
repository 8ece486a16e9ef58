package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/proxy"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/shared"
)

var (
	errNotRun   = errors.New("the call was refused")
	errTooLate  = errors.New("the hook had returned, and the call was not sent")
	errGivenUp  = errors.New("the hook gave up on it")
	errPanicked = errors.New("the host's program panicked over this call")
	errRerouted = errors.New("the name came to mean something else while the call was being checked, and it was not sent")
)

// A permit is what the hook was told that a call is for.
type permit struct{ server, name string }

// callThroughHook is [Session.forward] inside the program's hook.
func (s *Session) callThroughHook(r *request, t turns, c *proxy.Call) (b *backend.Backend, answer jsonrpc.Message, err error) {
	call, unreachable := s.describe(r, t)
	if errors.Is(unreachable, errAskForRoots) {
		return nil, answer, unreachable // The hook sees the retry.
	}
	r.permit = &permit{call.Server, call.Name}

	var once sync.Once
	outcome := shared.Outcome{Reason: shared.OutcomeFailed, Err: errTooLate}
	// A hook may run next on another goroutine, and refuse the call without waiting for it.
	wanted, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	refusal := s.gateway.askHook(r.ctx, call, func(ctx context.Context) shared.Outcome {
		once.Do(func() {
			defer context.AfterFunc(wanted, func() { r.cancel(errGivenUp) })()
			defer context.AfterFunc(ctx, func() { r.cancel(context.Cause(ctx)) })()
			if err = cmp.Or(context.Cause(r.ctx), context.Cause(ctx), unreachable); err == nil {
				b, answer, err = s.forward(r, t, c)
			}
			// The hook may take its time from here on, so nothing is to wait for it.
			answer = answer.Clone()
			c.Release()
			t.keep(nil)
			outcome = shared.Outcome{Reason: proxy.Reason(r.ctx, r.msg, answer, err), Result: json.RawMessage(answer.Result), Err: cmp.Or(err, answer.Err())}
		})
		return outcome
	})
	if refusal != nil {
		giveUp()
	}
	once.Do(func() {
		if cause := context.Cause(r.ctx); cause != nil && (errors.Is(refusal, r.ctx.Err()) || errors.Is(refusal, cause)) {
			refusal, err = nil, cause // The hook was interrupted, and has decided nothing.
		} else {
			refusal = cmp.Or(refusal, errNotRun)
		}
	})
	if refusal != nil && !errors.Is(outcome.Err, refusal) {
		return b, jsonrpc.Message{}, proxy.Refusal{Cause: refusal}
	}
	return b, answer, err
}

// askHook turns a panic into a refusal. The hook reads what clients send, on a goroutine
// that its program cannot guard, so one odd call would otherwise end that program.
func (g *Gateway) askHook(ctx context.Context, call shared.Call, next func(context.Context) shared.Outcome) (refusal error) {
	defer func() {
		if cause := recover(); cause != nil {
			g.logger.Error("the call hook panicked", "server", call.Server, "panic", cause, "stack", string(debug.Stack()))
			refusal = errPanicked
		}
	}()
	return g.Hook(ctx, call, next)
}

// describe waits for the lists that decide what a call is for. Its error is why no
// server can be reached.
func (s *Session) describe(r *request, t turns) (shared.Call, error) {
	call := shared.Call{
		Identity: s.client.Identity, Profile: s.client.Profile, Workspace: s.client.Dir, Client: r.hello.Info.Get("name").Text(),
		Method: r.msg.Method, Name: routing.SubjectOf(r.msg).Name.Text(),
		Params: json.RawMessage(r.Params()), Arguments: json.RawMessage(r.Params().Get("arguments")),
	}
	h, err := s.find(r)
	if err != nil {
		return call, err
	}
	t.keep(h)
	if err = h.Backend().Fill().Wait(r.ctx, true); errors.Is(err, supervise.ErrReplaced) {
		err = s.catchUp()
	}
	if err == nil && r.hello.IsModern() {
		err = s.awaitRoots(r.ctx, r, h)
	}
	h, route, unrouted := s.route(r)
	if unrouted == nil {
		call.Server, call.Name = h.Backend().Server().Label, route.Name
	}
	return call, cmp.Or(err, unrouted)
}
