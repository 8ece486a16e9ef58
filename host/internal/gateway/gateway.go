// Package gateway is the MCP server that clients see. It answers what the
// catalogue can answer, passes the rest to the right instance of the right
// server, and translates between revisions on the way.
//
// Its nouns, from the client's side to the server's:
//
//	Session   one client
//	binding   a session's use of one server
//	share     an instance of a server, and the bindings that share it
//	link      one start of that instance, and its connection
//
//	request   a client's request, until it is answered
//	exchange  the work that a request causes at a server
//
// No lock is held across a call from one of these into another, except where a
// comment says so. Messages from either side are lent: what is kept is cloned.
package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// ErrClosed is returned by a gateway that has been closed.
var ErrClosed = errors.New("the host is shutting down")

// A Server is an enabled server, with its defaults filled in and its transport found.
type Server struct {
	config.Server
	Plugin config.Plugin
	Schema shared.Schema
}

// Options configure a [Gateway].
type Options struct {
	Launcher *launch.Launcher
	Policies supervise.Policies
	Logger   hclog.Logger
	Observer shared.Observer
	// Dir is where servers run that belong to no client's directory.
	Dir string
	// Env supplies the variables that a client's environment lacks.
	Env environ.Env
}

// A Gateway serves any number of clients from one set of servers.
type Gateway struct {
	Options
	catalog *catalog.Store
	tables  *tableCache
	life    context.Context
	end     context.CancelCauseFunc
	// closing counts the shares that are being closed.
	closing sync.WaitGroup

	roster atomic.Pointer[roster]
	// reloading is held through a reload. It is taken before any other lock.
	reloading sync.Mutex
	// eager says that StartEager was called, and is due again after a reload.
	eager    atomic.Bool
	stopping atomic.Bool

	// mu may be held while a share's is taken.
	mu       sync.Mutex
	sessions map[*Session]struct{}
	shares   map[shareKey]*share
	// retiring are the shares that finish their last calls, each with its end.
	retiring map[*share]chan struct{}
	// parked holds the exchanges that wait for a modern client's input.
	parked map[string]*exchange
}

// New returns a gateway. It starts no server.
func New(servers []*Server, options Options) *Gateway {
	g := &Gateway{
		Options: options, catalog: catalog.Open(options.Launcher.StateDir),
		sessions: map[*Session]struct{}{}, shares: map[shareKey]*share{}, retiring: map[*share]chan struct{}{},
		tables: newTableCache(), parked: map[string]*exchange{},
	}
	g.roster.Store(newRoster(servers))
	g.life, g.end = context.WithCancelCause(context.Background())
	return g
}

// Close stops all servers, in parallel, and ends all sessions. It returns once
// every process is gone.
func (g *Gateway) Close() {
	g.StopAdmitting()
	g.mu.Lock()
	g.end(ErrClosed)
	for _, sh := range g.shares {
		g.discard(sh, reasonShutdown)
	}
	g.mu.Unlock()

	g.closing.Wait()
	for _, s := range g.currentSessions() {
		s.EndListeners()
		s.Close()
	}
}

func (g *Gateway) currentSessions() []*Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.sessions))
}

// AwaitCalls waits until no client has a call in flight, or ctx ends.
func (g *Gateway) AwaitCalls(ctx context.Context) {
	busy := func() bool {
		g.mu.Lock()
		parked := len(g.parked)
		g.mu.Unlock()
		return parked > 0 || slices.ContainsFunc(g.currentSessions(), (*Session).Busy)
	}
	for busy() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// StopAdmitting has each new request refused as one that was not run.
func (g *Gateway) StopAdmitting() { g.stopping.Store(true) }

// Admitting reports whether new requests are served.
func (g *Gateway) Admitting() bool { return !g.stopping.Load() }

// Busy reports whether a call is in flight, or a session's own server is running.
func (g *Gateway) Busy() bool {
	_, keys := g.sharesByLabel()
	for sh, key := range keys {
		if status := sh.instance.Status(); status.InFlight > 0 || key.session != nil && sh.running() != nil {
			return true
		}
	}
	return slices.ContainsFunc(g.currentSessions(), (*Session).Busy)
}

// EndListeners is [Session.EndListeners] for every session.
func (g *Gateway) EndListeners() {
	for _, s := range g.currentSessions() {
		s.EndListeners()
	}
}

// StartEager starts the eager servers that need no client to say where or how.
// The others start as their clients arrive.
func (g *Gateway) StartEager() {
	g.eager.Store(true)
	for _, server := range g.visibleTo(Client{}) {
		if !server.Eager || server.Scope == config.ScopeSession {
			continue
		}
		// Such a share stays when its last client has gone.
		if s, err := g.Open(Client{Server: server.Name, Stateless: true}); err == nil {
			s.greet(mcp.Client{Revision: mcp.Modern})
			s.Close()
		}
	}
}
