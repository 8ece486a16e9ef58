package gateway

import (
	"context"
	"errors"
	"slices"
	"sync"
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

// roots is a client's answer to roots/list.
type roots struct {
	mu     sync.Mutex
	answer jsonrpc.Message
	// fresh says that the answer is in force, and has not been withdrawn.
	fresh bool
	// asking is the latest request for it; nil if there has been none since a change.
	asking *rootsRequest
}

type rootsRequest struct {
	// settled ends once an answer is in force, or the request is overtaken.
	settled context.Context
	settle  context.CancelFunc
	// heard is guarded by roots.mu.
	heard bool
}

func (r *roots) current() jsonrpc.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.answer
}

func (s *Session) needsRoots(h *pool.Handle) bool {
	takes := h.Backend().TakesRoots(s.Hello())
	s.roots.mu.Lock()
	defer s.roots.mu.Unlock()
	return takes && !s.roots.fresh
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

// beginAsking returns the request under way, and whether it is a new one.
func (r *roots) beginAsking() (asking *rootsRequest, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isNew = r.asking == nil; isNew {
		r.asking = &rootsRequest{}
		r.asking.settled, r.asking.settle = context.WithCancel(context.Background())
	}
	return r.asking, isNew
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
	asking, isNew := s.roots.beginAsking()
	if !isNew {
		return asking.settled
	}
	// A client that is slow to answer holds its calls up only once.
	timeout := time.AfterFunc(rootsPatience, func() {
		s.setRoots(asking, jsonrpc.ErrorResponse(nil, errors.New("the client did not answer roots/list")), false)
	})
	reply := func(answer jsonrpc.Message) {
		timeout.Stop()
		s.setRoots(asking, answer, true)
	}
	if _, err := ask(backend.Question{Message: jsonrpc.Request(rawjson.Int(0), mcp.ListRoots, nil), Reply: reply}); err != nil && s.Hello().IsModern() {
		s.rootsChanged() // Its next call can be asked.
	} else if err != nil {
		reply(jsonrpc.ErrorResponse(nil, err))
	}
	return asking.settled
}

// setRoots puts an answer in force, unless it was overtaken: roots that were
// withdrawn must not come back.
func (s *Session) setRoots(asking *rootsRequest, answer jsonrpc.Message, heard bool) {
	r := &s.roots
	r.mu.Lock()
	if r.asking != asking || asking.heard && !heard {
		r.mu.Unlock()
		return
	}
	r.answer, asking.heard = jsonrpc.Split(answer.WithID(rawjson.Int(0))), heard
	r.mu.Unlock()
	s.rebind()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.fresh = r.fresh || r.asking == asking
	asking.settle()
}

// rootsChanged notes a client's word that its roots are no longer what they were.
func (s *Session) rootsChanged() {
	s.roots.mu.Lock()
	overtaken := s.roots.asking
	s.roots.answer, s.roots.fresh, s.roots.asking = jsonrpc.Message{}, false, nil
	s.roots.mu.Unlock()
	s.prefetchRoots()
	if overtaken != nil {
		overtaken.settle()
	}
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
	asking, _ := r.session.roots.beginAsking()
	r.session.setRoots(asking, answer, true)
	r.dropInput()
}
