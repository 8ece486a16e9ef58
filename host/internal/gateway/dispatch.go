package gateway

import (
	"net/http"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Handle takes one message from the client, which is only lent. It never waits for
// a server, but slows a client that sends more than they take. A request is
// answered through responder.
func (s *Session) Handle(msg jsonrpc.Message, responder Responder) {
	switch {
	case msg.IsResponse():
		s.questions.Answer(msg)
	case msg.IsRequest():
		s.HandlePosted(msg, responder, nil)
	default:
		s.notification(msg)
	}
}

// HandlePosted is [Session.Handle] for a modern HTTP request, which comes with
// headers to check, and is cancelled when its client hangs up.
func (s *Session) HandlePosted(msg jsonrpc.Message, responder Responder, header http.Header) (cancel func()) {
	r, err := s.accept(msg, responder, header)
	kind, isList := mcp.ListFor(r.msg.Method)
	switch method := r.msg.Method; {
	case err != nil && !answersItself(method):
		s.conclude(r, &outcome{err: err}, r.Answer)
	case err != nil:
		r.fail(err)
	case isList:
		s.list(r, kind)
	case !mcp.HasMethod(r.hello.IsModern(), method):
		r.fail(errNoMethod(method))
	case method == mcp.Initialize, method == mcp.Discover:
		s.introduce(r)
	case method == mcp.Ping:
		r.reply(rawjson.Value("{}"))
	case method == mcp.SetLevel:
		s.setLevel(r)
	case method == mcp.Listen:
		s.listen(r)
	case method == mcp.Subscribe, method == mcp.Unsubscribe:
		go s.subscribe(r, s.takeTurns(r))
	case s.resume(r):
	default:
		s.gateway.calls.Add(1)
		go s.call(r, s.takeTurns(r))
	}
	return func() { r.drop(nil) }
}

// answersItself reports whether a request is one that never becomes a call.
func answersItself(method string) bool {
	_, isList := mcp.ListFor(method)
	return isList || !mcp.HasMethod(true, method) || !mcp.HasMethod(false, method)
}

func errNoMethod(method string) error {
	return jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "Method not found: %.200s", method)
}

func (s *Session) notification(msg jsonrpc.Message) {
	switch msg.Method {
	case mcp.Initialized:
		s.initialized.Store(true)
		s.prefetchRoots()
	case mcp.Cancelled:
		if r := s.requests.find(msg.Params.Get("requestId")); r != nil && jsonrpc.Unambiguous(msg.Params, "requestId") == nil {
			r.drop(msg.Params.Clone())
		}
	case mcp.Progress:
		s.questions.Progress(msg)
	case mcp.RootsChanged:
		s.roots.Withdraw(s.prefetchRoots)
		// One that has asked before hears once the new roots are in.
		s.post(msg, func(b *backend.Backend) bool { return b.Spec().Key.Session != 0 && !b.Spec().AsksForRoots() })
	default:
		// A request without its id must not slip past filters and accounting.
		if strings.HasPrefix(msg.Method, "notifications/") {
			s.post(msg, func(*backend.Backend) bool { return true })
		}
	}
}

// post passes a notification to the servers that run, after the requests before it.
func (s *Session) post(msg jsonrpc.Message, to func(*backend.Backend) bool) {
	for _, h := range s.currentView().handles {
		if !to(h.Backend()) || h.Backend().Instance.Running() == nil || !s.held.Reserve(len(msg.Raw)) {
			continue
		}
		turn, kept := h.TakeTurn(), msg.Clone()
		go func() {
			defer s.held.Release(len(kept.Raw))
			defer turn.Done()
			if turn.Wait(s.life) == nil {
				h.Backend().Post(kept)
			}
		}()
	}
}

// setLevel starts no server.
func (s *Session) setLevel(r *request) {
	level := mcp.Level(r.Params().Get("level").Text())
	if !level.Valid() {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%.50q is not a log level", level))
		return
	}
	s.mu.Lock()
	s.hello.Level = level
	s.mu.Unlock()
	for _, h := range s.currentView().handles {
		go func() { h.Backend().RaiseLevel(s.Hello().Level) }()
	}
	r.reply(rawjson.Value("{}"))
}
