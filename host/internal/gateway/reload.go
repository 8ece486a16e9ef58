package gateway

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// fingerprint covers the settings that a running server depends on, apart from
// its transport's, which are resolved for each client. Names and filters can
// change without a restart.
func (s *Server) fingerprint() string {
	return state.Hash(fmt.Sprintf("%q %q %v", s.Label, s.Plugin, []any{
		s.Eager, s.Scope, s.Protocol, s.InheritEnv, s.ConnectTimeout, s.Timeout,
		s.KeepaliveInterval, s.MaxConcurrentCalls, s.MaxMessageSize, s.Lifecycle,
	}))
}

// Reload replaces the servers. Sessions move to the new ones, and an instance
// that no longer fits is stopped once its calls have finished.
func (g *Gateway) Reload(servers []*Server) {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	g.roster.Store(newRoster(servers))
	for _, s := range g.currentSessions() {
		s.reload()
	}
	_, keys := g.sharesByLabel()
	for sh := range keys {
		if !g.stillFits(sh) {
			g.mu.Lock()
			if g.shares[sh.key] == sh {
				g.retire(sh, reasonReload)
			}
			g.mu.Unlock()
		}
	}
	if g.eager.Load() {
		g.StartEager()
	}
}

func (s *Session) reload() {
	s.binding.Lock()
	defer s.binding.Unlock()
	hello := s.currentHello()
	if hello.Revision == "" {
		return
	}
	before := s.currentView().table
	s.bindAs(hello)
	after := s.currentView().table
	s.listsChanged(slices.DeleteFunc(mcp.Lists(), func(list mcp.List) bool {
		return bytes.Equal(before.List(list), after.List(list))
	}), nil, false)
}

// stillFits reports whether a share's clients, present or to come, would get the
// same server now.
func (g *Gateway) stillFits(sh *share) bool {
	if len(sh.currentMembers()) > 0 {
		return true
	}
	return slices.ContainsFunc(g.visibleTo(Client{Dir: sh.client.Dir}), func(server *Server) bool {
		return server.Label == sh.server.Label && g.resolve(server, sh.client, sh.offer).sameServer(sh.target)
	})
}

// retire is discard for a share whose calls are to finish first. The caller
// holds g.mu.
func (g *Gateway) retire(sh *share, reason string) {
	g.remove(sh)
	gone := make(chan struct{})
	g.retiring[sh] = gone
	g.closing.Go(func() {
		ctx, cancel := context.WithTimeout(g.life, sh.server.Timeout)
		defer cancel()
		sh.instance.Finish(ctx, reason)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.retiring, sh)
		close(gone)
	})
}

// awaitPredecessors holds a start back until the instances that it replaces are gone.
func (sh *share) awaitPredecessors(ctx context.Context) {
	g := sh.gateway
	var predecessors []chan struct{}
	// A reload moves the clients first, and only then knows what to retire.
	g.reloading.Lock()
	g.mu.Lock()
	for old, gone := range g.retiring {
		same := old.key.session == sh.key.session && old.key.dir == sh.key.dir || old.server.Scope != sh.server.Scope
		if old != sh && old.server.Label == sh.server.Label && same && old.created.Before(sh.created) {
			predecessors = append(predecessors, gone)
		}
	}
	g.mu.Unlock()
	g.reloading.Unlock()
	for _, gone := range predecessors {
		select {
		case <-gone:
		case <-ctx.Done():
		}
	}
}
