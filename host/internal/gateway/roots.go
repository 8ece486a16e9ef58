package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/proxy"
	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// rootsPatience is how long a first call waits for its client's roots.
	rootsPatience = 5 * time.Second
	// rootsState marks the round trip in which a modern client is asked for roots.
	rootsState = proxy.StatePrefix + "roots"
)

var errAskForRoots = errors.New("the client's roots are needed first")

func (s *Session) needsRoots(h *pool.Handle) bool {
	return h.Backend().TakesRoots(s.Hello()) && !s.roots.Fresh()
}

// awaitRoots returns once the server may be called.
func (s *Session) awaitRoots(ctx context.Context, r *request, h *pool.Handle) error {
	if r.hello.IsModern() {
		if s.needsRoots(h) && mcp.TakesInput(r.msg.Method) && r.hello.Can("roots") {
			return errAskForRoots
		}
		return nil
	}
	// A cancelled request has no stream to ask on, and failing to ask would stick.
	for s.needsRoots(h) && ctx.Err() == nil {
		select {
		case <-s.fetchRoots(r.Ask).Done():
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// prefetchRoots asks ahead of the first call, where there is a stream to ask on.
func (s *Session) prefetchRoots() {
	if s.client.Duplex && s.initialized.Load() && slices.ContainsFunc(s.currentView().handles, s.needsRoots) {
		s.fetchRoots(s.Ask)
	}
}

// FetchRoots implements [backend.Client].
func (s *Session) FetchRoots(ctx context.Context, caller backend.Caller) {
	if !s.client.Stateless && caller.Hello().Can("roots") {
		select {
		case <-s.fetchRoots(caller.Ask).Done():
		case <-ctx.Done():
		}
	}
}

// fetchRoots asks the client for its roots, unless that has been done.
func (s *Session) fetchRoots(ask func(backend.Question) (backend.Withdraw, error)) (settled context.Context) {
	asking, isNew := s.roots.Begin()
	if !isNew {
		return asking.Settled
	}
	// A client that is slow to answer holds its calls up only once.
	timeout := time.AfterFunc(rootsPatience, func() {
		s.roots.Set(asking, jsonrpc.ErrorResponse(nil, errors.New("the client did not answer roots/list")), false, s.rebind)
	})
	reply := func(answer jsonrpc.Message) {
		timeout.Stop()
		s.roots.Set(asking, answer, true, s.rebind)
	}
	if _, err := ask(backend.Question{Message: jsonrpc.Request(rawjson.Int(0), mcp.ListRoots, nil), Reply: reply}); err != nil && s.Hello().IsModern() {
		s.roots.Withdraw(s.prefetchRoots) // Its next call can be asked.
	} else if err != nil {
		reply(jsonrpc.ErrorResponse(nil, err))
	}
	return asking.Settled
}

// requireRoots asks a modern client for its roots, in the only way there is.
func (r *request) requireRoots() {
	r.RequireInput(rawjson.Object("roots", translate.InputRequest(mcp.ListRoots, nil)), rootsState)
}

// takeRoots reads a modern client's roots from its retry, which thereby becomes
// the request that it was at first.
func (r *request) takeRoots() {
	answer := jsonrpc.ErrorResponse(nil, errors.New("the client gave no roots"))
	if roots := r.Params().Get("inputResponses", "roots"); roots.IsObject() {
		answer = jsonrpc.Response(r.msg.ID, roots)
	}
	asking, _ := r.session.roots.Begin()
	r.session.roots.Set(asking, answer, true, r.session.rebind)
	r.dropInput()
}
