package gateway

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// ErrUnknownServer is returned for a name that the client has no server by.
var ErrUnknownServer = errors.New("no such server")

// A Client is what a listener knows of a client before it has said anything.
type Client struct {
	// Server is the one server that it sees; it sees all as one if this is empty.
	Server string
	// Dir and Env are its directory and environment, if it has any.
	Dir string
	Env environ.Env
	// Outlet takes the messages that belong to no request, and reports whether
	// there was a way to send them. It must not wait, nor keep the bytes. With
	// none, there is never a way.
	Outlet func(msg []byte) bool
	// Duplex says that the outlet is always open.
	Duplex bool
	// Stateless says that the session stands for any number of modern clients,
	// with nothing in common between one request and the next.
	Stateless bool
	// Resumed says that it had a session with a host that is gone.
	Resumed bool
}

// A Session is one client's conversation with the gateway.
type Session struct {
	Client
	gateway *Gateway
	life    context.Context
	end     context.CancelCauseFunc

	// binding is held while the session is bound to its shares, or unbound.
	binding sync.Mutex
	view    atomic.Pointer[view]
	// version counts the changes that put the view's table out of date.
	version atomic.Uint64

	mu sync.Mutex
	// hello is how the client introduced itself; Revision is empty until it has.
	hello mcp.Client
	// initialized says that a legacy client is ready for our notifications.
	initialized bool
	// listed says that it has seen a list, and so can miss a latecomer.
	listed    bool
	requests  set[*request]
	listeners map[*listener]struct{}
	asks      map[int64]*ask
	lastAsk   int64

	roots         jsonrpc.Message
	rootsFresh    bool
	fetchingRoots chan struct{}
	// rootsChanges counts the times that the client has said its roots changed.
	rootsChanges int
}

// Open begins a session. It starts no server.
func (g *Gateway) Open(client Client) (*Session, error) {
	s := &Session{
		Client: client, gateway: g,
		listeners: map[*listener]struct{}{}, asks: map[int64]*ask{},
	}
	s.view.Store(&view{})
	if s.Outlet == nil {
		s.Outlet = func([]byte) bool { return false }
	}
	if client.Resumed {
		// A late answer to the last host's request must not pass for one to ours.
		s.lastAsk = 1<<20 + rand.Int64N(1<<30)
	}
	if client.Server != "" && len(g.visibleTo(client)) == 0 {
		return nil, fmt.Errorf("%w: %q; there are %q", ErrUnknownServer, client.Server, g.Names(client.Dir))
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return nil, ErrClosed
	}
	s.life, s.end = context.WithCancelCause(g.life)
	g.sessions[s] = struct{}{}
	return s, nil
}

// Close cancels the session's calls, and stops the servers that were its alone.
// It does not wait for them.
func (s *Session) Close() {
	s.end(errors.New("the client has gone"))
	for _, r := range s.currentRequests() {
		r.cancel(nil)
	}
	s.failAsks()
	s.gateway.cancelParked(s)
	s.unbind()
	s.gateway.mu.Lock()
	defer s.gateway.mu.Unlock()
	delete(s.gateway.sessions, s)
}

// Context ends when the session is closed, or the gateway begins to close.
func (s *Session) Context() context.Context { return s.life }

// InFlight counts the requests that are unanswered, subscriptions aside.
func (s *Session) InFlight() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.requests) - len(s.listeners)
}

// Busy reports whether any request is [Session.InFlight].
func (s *Session) Busy() bool { return s.InFlight() > 0 }

// Handle takes one message from the client, which is only lent. It never waits
// for a server. A request is answered through responder.
func (s *Session) Handle(msg jsonrpc.Message, responder Responder) {
	switch {
	case msg.IsResponse():
		s.answered(msg)
	case msg.IsRequest():
		s.begin(msg, responder, nil)
	default:
		s.notification(msg)
	}
}

// HandlePosted is [Session.Handle] for a modern HTTP request, which comes with
// headers to check, and is cancelled when its client hangs up.
func (s *Session) HandlePosted(msg jsonrpc.Message, responder Responder, header http.Header) (cancel func()) {
	r := s.begin(msg, responder, header)
	return func() { r.cancel(nil) }
}

func (s *Session) begin(msg jsonrpc.Message, responder Responder, header http.Header) *request {
	r := &request{Message: msg.Clone(), session: s, responder: responder, header: header}
	r.id = r.ID
	if s.gateway.Observer != nil {
		r.arrived = time.Now()
	}
	if err := s.accept(r); err != nil {
		r.fail(err)
	} else {
		s.serve(r)
	}
	return r
}

func (s *Session) serve(r *request) {
	if list, ok := mcp.ListFor(r.Method); ok {
		s.list(r, list)
		return
	}
	if !mcp.HasMethod(r.client.IsModern(), r.Method) {
		r.fail(errNoMethod(r.Method))
		return
	}
	switch r.Method {
	case mcp.Initialize, mcp.Discover:
		s.introduce(r)
	case mcp.Ping:
		r.reply(rawjson.Value("{}"))
	case mcp.SetLevel:
		s.setLevel(r)
	case mcp.Subscribe, mcp.Unsubscribe:
		s.subscribe(r)
	case mcp.Listen:
		s.listen(r)
	default:
		s.use(r)
	}
}

func errNoMethod(method string) error {
	return jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "Method not found: %.200s", method)
}

func (s *Session) notification(msg jsonrpc.Message) {
	switch msg.Method {
	case mcp.Initialized:
		s.mu.Lock()
		s.initialized = true
		s.mu.Unlock()
		s.prefetchRoots()
	case mcp.Cancelled:
		id := msg.Params.Get("requestId")
		for _, r := range s.currentRequests() {
			if !s.Stateless && sameID(r.id, id) && jsonrpc.Unambiguous(msg.Params, "requestId") == nil {
				r.cancel(msg.Params.Clone())
			}
		}
	case mcp.Progress:
		s.passProgress(msg)
	case mcp.RootsChanged:
		s.rootsChanged()
	default:
		// A request without its id must not slip past filters and accounting.
		if !strings.HasPrefix(msg.Method, "notifications/") {
			return
		}
		for _, b := range s.currentView().bindings {
			if l := b.share.Load().running(); l != nil {
				l.peer.Post(msg)
			}
		}
	}
}

func sameID(a, b rawjson.Value) bool {
	return string(a) == string(b) || a.IsString() && b.Is(a.Text())
}

func (s *Session) currentHello() mcp.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hello
}

func (s *Session) currentRequests() []*request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// push sends a message that belongs to no request, to a legacy client that is
// ready for it.
func (s *Session) push(msg []byte) bool {
	s.mu.Lock()
	ready := s.initialized
	s.mu.Unlock()
	return ready && s.Outlet(msg)
}
