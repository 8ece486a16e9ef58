package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/proxy"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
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
func (s *Session) callThroughHook(r *request, t turns, c *proxy.Call, o *outcome) {
	call, unreachable := s.describe(r, t)
	if errors.Is(unreachable, errAskForRoots) {
		o.err = unreachable // The hook sees the retry.
		return
	}
	r.permit = &permit{call.Server, call.Name}

	var once sync.Once
	told := shared.Outcome{Reason: shared.OutcomeFailed, Err: errTooLate}
	// A hook may run next on another goroutine, and refuse the call without waiting for it.
	wanted, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	refusal := s.gateway.askHook(r.ctx, call, func(ctx context.Context) shared.Outcome {
		once.Do(func() {
			defer context.AfterFunc(wanted, func() { r.cancel(errGivenUp) })()
			defer context.AfterFunc(ctx, func() { r.cancel(context.Cause(ctx)) })()
			if o.err = cmp.Or(context.Cause(r.ctx), context.Cause(ctx), unreachable); o.err == nil {
				s.forward(r, t, c, o)
			}
			// The hook may take its time from here on, so nothing is to wait for it.
			o.answer = o.answer.Clone()
			c.Release()
			t.keep(nil)
			told = shared.Outcome{Reason: proxy.Reason(r.ctx, r.msg, o.answer, o.err), Result: json.RawMessage(o.answer.Result), Err: cmp.Or(o.err, o.answer.Err())}
		})
		return told
	})
	if refusal != nil {
		giveUp()
	}
	once.Do(func() {
		if cause := context.Cause(r.ctx); cause != nil && (errors.Is(refusal, r.ctx.Err()) || errors.Is(refusal, cause)) {
			refusal, o.err = nil, cause // The hook was interrupted, and has decided nothing.
		} else {
			refusal = cmp.Or(refusal, errNotRun)
		}
	})
	if refusal != nil && !errors.Is(told.Err, refusal) {
		o.err = proxy.Refusal{Cause: refusal}
	}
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
	to, err := s.find(r)
	if err != nil {
		return call, err
	}
	h := to.handle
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
