package gateway

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/host/internal/proxy"
	"github.com/mcpherd/mcpherd/host/internal/questions"
	"github.com/mcpherd/mcpherd/host/internal/roots"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// A Client is what a listener knows of a client before it has said anything.
type Client struct {
	// Server is the one server that it sees; it sees all as one if this is empty.
	Server string
	// Profile, if set, narrows what it sees.
	Profile string
	// Identity is only passed on, to the hook and the observer.
	Identity string
	// Dir and Env are its directory and environment, if it has any.
	Dir string
	Env environ.Env
	PID int
	// Outlet takes the messages that belong to no request, and reports whether
	// there was a way to send them. It must not keep the bytes. With none, there is
	// never a way.
	Outlet func(msg []byte) bool
	// Duplex says that the outlet is always open.
	Duplex bool
	// Stateless says that the session stands for any number of modern clients,
	// with nothing in common between one request and the next.
	Stateless bool
	// Resumed says that it had a session with a host that is gone.
	Resumed bool
}

// A Session is one client's conversation with the gateway. It is a [backend.Client].
type Session struct {
	client  Client
	id      uint64
	gateway *Gateway
	life    context.Context
	end     context.CancelCauseFunc

	requests  requests
	held      *backlog.Account
	suspended proxy.Suspended
	questions questions.Table
	roots     roots.Tracker
	// links and lastApp are what tells apart servers that are offered as one.
	links   routing.Links
	lastApp atomic.Pointer[string]

	// binding is held while the view is replaced by one with other handles.
	binding sync.Mutex
	view    atomic.Pointer[view]
	// initialized says that a legacy client is ready for our notifications.
	initialized atomic.Bool
	// listed says that it has seen a list, and so can miss a latecomer.
	listed atomic.Bool
	// listedTools is the table from which it last listed its tools.
	listedTools atomic.Pointer[routing.Table]

	mu sync.Mutex
	// hello is how the client introduced itself; Revision is empty until it has.
	hello mcp.Client
}

// Open begins a session. It starts no server.
func (g *Gateway) Open(client Client) (*Session, error) {
	if _, err := g.Names(client); err != nil {
		return nil, err
	}
	g.renew(g.Pool.Outdated)
	if client.Outlet == nil {
		client.Outlet = func([]byte) bool { return false }
	}
	s := &Session{client: client, gateway: g, held: g.held.Open()}
	s.view.Store(&view{})
	if client.Resumed {
		s.questions.SkipIDs()
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return nil, ErrClosed
	}
	if !client.Stateless {
		g.lastSession++
		s.id = g.lastSession
	}
	s.life, s.end = context.WithCancelCause(g.life)
	g.sessions[s] = struct{}{}
	return s, nil
}

// Close cancels the session's calls, and releases all that it holds. It does not
// wait for servers to stop.
func (s *Session) Close() {
	s.end(errors.New("the client has gone"))
	for _, r := range s.requests.all() {
		r.drop(nil)
	}
	s.suspended.CancelAll()
	s.questions.FailAll()
	s.unbind()
	s.gateway.mu.Lock()
	defer s.gateway.mu.Unlock()
	delete(s.gateway.sessions, s)
}

// Held returns the account of the memory that its requests hold.
func (s *Session) Held() *backlog.Account { return s.held }

// Client returns what it was opened with.
func (s *Session) Client() Client { return s.client }

// Context ends when the session is closed, or the gateway begins to close.
func (s *Session) Context() context.Context { return s.life }

// InFlight counts the requests that are unanswered, subscriptions aside.
func (s *Session) InFlight() int { return s.requests.inFlight() }

// Busy reports whether any request is [Session.InFlight].
func (s *Session) Busy() bool { return s.InFlight() > 0 }

// HasCalls is [Session.Busy], but also counts the calls that are suspended.
func (s *Session) HasCalls() bool { return s.Busy() || s.suspended.Len() > 0 }

// ID implements [backend.Client].
func (s *Session) ID() uint64 { return s.id }

// Hello implements [backend.Client].
func (s *Session) Hello() mcp.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hello
}

// Notify implements [backend.Client]. Only a legacy client has a stream for it.
func (s *Session) Notify(msg jsonrpc.Message) {
	if s.initialized.Load() && s.Hello().Wants(msg.Method, msg.Params) {
		s.client.Outlet(msg.Raw)
	}
}
