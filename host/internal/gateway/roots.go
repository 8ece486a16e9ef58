package gateway

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Servers use roots as permissions, ask for them just after the handshake or a
// change, and apply them a moment after the answer. A call that came sooner
// would be denied, so calls are paused through each of these steps.
const (
	// rootsRequestPatience is how long a server gets to ask.
	rootsRequestPatience = 50 * time.Millisecond
	// rootsSettle is how long it gets to apply them, once it has read them.
	rootsSettle = 75 * time.Millisecond
	// rootsHold is how long its request waits for roots that we do not know yet.
	rootsHold = 2 * time.Second
	// clientRootsPatience is how long a first call waits for its client's roots.
	clientRootsPatience = 5 * time.Second
)

// rootsState marks the round trip in which a modern client is asked for roots.
const rootsState = statePrefix + "roots"

func (l *link) expectRootsRequest() {
	if l.offersRoots && !l.peer.IsModern() {
		l.instance.Pause(rootsRequestPatience)
	}
}

func (l *link) answerRoots(p *upstream.Peer, id rawjson.Value) {
	// A server that asks in the middle of a call waits for the answer itself.
	settling := len(unanswered(p)) == 0
	resume := func() {}
	if settling {
		resume = l.instance.Pause(2 * rootsHold)
	}
	go func() {
		defer resume()
		ctx, cancel := context.WithTimeout(p.Context(), rootsHold)
		defer cancel()
		_ = l.await(ctx, func() bool { return l.roots.Raw != nil })
		l.mu.Lock()
		roots := l.roots
		l.deniedRoots = l.deniedRoots || roots.Raw == nil
		l.mu.Unlock()
		if roots.Raw == nil {
			p.Post(jsonrpc.ErrorResponse(id, errors.New("the client has not given its roots yet")))
			return
		}
		p.Post(jsonrpc.Split(roots.WithID(id)))
		if settling {
			// Its answer to a ping shows that it has read ours, however busy the machine.
			read, cancel := context.WithTimeout(p.Context(), 4*rootsSettle)
			defer cancel()
			_, _ = p.Request(read, mcp.Ping, nil)
			time.Sleep(rootsSettle)
		}
	}()
}

// setRoots gives the share its members' roots. Only a session's own server sees
// them change; a client of any other moves to another share.
func (sh *share) setRoots(roots jsonrpc.Message) {
	if roots.Raw == nil || !sh.offersRoots {
		return
	}
	sh.mu.Lock()
	old := sh.roots
	sh.roots = roots
	denied := sh.link != nil && sh.link.deniedRoots
	sh.announce()
	sh.mu.Unlock()

	switch l := sh.running(); {
	case old.Raw == nil && denied:
		// Not every server would ask again, and this one has served no call yet.
		sh.instance.Recycle("")
	case old.Raw != nil && !bytes.Equal(old.Raw, roots.Raw) && l != nil && !l.peer.IsModern():
		sh.instance.Pause(4 * rootsRequestPatience)
		l.peer.Post(jsonrpc.Notification(mcp.RootsChanged, nil))
	}
}

// needsRoots reports whether the client's roots must be fetched before it may
// use the server. A modern server asks for them call by call.
func (b *binding) needsRoots() bool {
	sh := b.share.Load()
	if !sh.offersRoots || sh.currentEntry().IsModern() {
		return false
	}
	b.session.mu.Lock()
	defer b.session.mu.Unlock()
	return !b.session.rootsFresh
}

// fetchRoots asks a legacy client for its roots, on via's stream if there is
// one. The channel is closed once they are in force.
func (s *Session) fetchRoots(via *request) <-chan struct{} {
	s.mu.Lock()
	if fetching := s.fetchingRoots; fetching != nil {
		s.mu.Unlock()
		return fetching
	}
	fetched, changes, heard := make(chan struct{}), s.rootsChanges, false
	s.fetchingRoots = fetched
	s.mu.Unlock()

	// A client that is slow to answer holds its calls up only once.
	timeout := time.AfterFunc(clientRootsPatience, func() {
		silence := jsonrpc.ErrorResponse(nil, errors.New("the client did not answer roots/list"))
		s.setRoots(silence, func() bool { return s.fetchingRoots == fetched && !heard })
	})
	answered := func(answer jsonrpc.Message) {
		timeout.Stop()
		s.setRoots(answer, func() bool {
			heard = true
			return s.rootsChanges == changes
		})
	}
	if err := s.ask(&ask{original: jsonrpc.Request(rawjson.Int(0), mcp.ListRoots, nil), answered: answered}, via); err != nil {
		answered(jsonrpc.ErrorResponse(nil, err))
	}
	return fetched
}

// rootsChanged notes a client's word that its roots are no longer what they were.
func (s *Session) rootsChanged() {
	s.mu.Lock()
	s.rootsFresh = false
	s.rootsChanges++
	superseded := s.fetchingRoots
	s.fetchingRoots = nil
	s.mu.Unlock()
	s.prefetchRoots()
	if superseded != nil {
		close(superseded)
	}
}

// prefetchRoots asks ahead of the first call, where there is a stream to ask on.
func (s *Session) prefetchRoots() {
	if s.Duplex && !s.currentHello().IsModern() && slices.ContainsFunc(s.currentView().bindings, (*binding).needsRoots) {
		s.fetchRoots(nil)
	}
}

// setRoots puts an answer to roots/list in force, unless current, which is called
// under s.mu, finds it overtaken: roots that were withdrawn must not come back.
func (s *Session) setRoots(answer jsonrpc.Message, current func() bool) {
	s.mu.Lock()
	if !current() {
		s.mu.Unlock()
		return
	}
	s.roots = jsonrpc.Split(answer.WithID(rawjson.Int(0)))
	fetched, changes := s.fetchingRoots, s.rootsChanges
	s.mu.Unlock()
	s.bind()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetchingRoots == fetched && s.rootsChanges == changes {
		s.rootsFresh, s.fetchingRoots = true, nil
		if fetched != nil {
			close(fetched)
		}
	}
}

// requireRoots asks a modern client for its roots, in the only way there is.
func (r *request) requireRoots() {
	r.requireInput(rawjson.Object("roots", inputRequest(mcp.ListRoots, nil)), rootsState)
}

// takeRoots reads a modern client's roots from its retry, which thereby becomes
// the request that it was at first.
func (r *request) takeRoots() {
	answer := jsonrpc.ErrorResponse(nil, errors.New("the client gave no roots"))
	if roots := r.Params.Get("inputResponses", "roots"); roots.IsObject() {
		answer = jsonrpc.Response(r.ID, roots)
	}
	r.session.setRoots(answer, func() bool { return true })
	r.Message = r.WithParams(r.Params.Delete("inputResponses").Delete("requestState"))
}
