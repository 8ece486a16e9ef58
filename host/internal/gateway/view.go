package gateway

import (
	"bytes"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// reasonHostRestart is why a resumed client's servers have lost their state.
const reasonHostRestart = "host_restart"

// A view is what a session sees: a handle for each source of a table. It is never
// changed once stored.
type view struct {
	handles []*pool.Handle
	// profile is nil if the client has none.
	profile *config.Profile
	table   *routing.Table
}

func (s *Session) sourceOf(v *view, h *pool.Handle) routing.Source {
	b := h.Backend()
	server := b.Server()
	return routing.Source{Server: &server.Server, Entry: b.Entry(), Remote: server.Schema.Remote, Profile: v.profile, Pins: s.gateway.Pins.Set(&server.Server)}
}

// recentView is for what is checked again, or only a hint. Unlike currentView, it does
// not look at every server.
func (s *Session) recentView() *view {
	if v := s.view.Load(); v.table != nil {
		return v
	}
	return s.currentView()
}

// currentView returns the view with its table up to date.
func (s *Session) currentView() *view {
	old := s.view.Load()
	if old.table != nil && slices.EqualFunc(old.handles, old.table.Sources(), func(h *pool.Handle, source routing.Source) bool { return s.sourceOf(old, h) == source }) {
		return old
	}
	sources := make([]routing.Source, len(old.handles))
	for i, h := range old.handles {
		source, spec := s.sourceOf(old, h), h.Backend().Spec()
		again := old.table != nil && old.table.Sources()[i].Entry == source.Entry
		source.Pins = s.gateway.Pins.Review(source.Server, spec.Key.Dir+string(spec.Offer.Capabilities), source.Entry, again)
		sources[i] = source
	}
	combined := s.client.Server == "" || len(sources) == 0
	fresh := &view{handles: old.handles, profile: old.profile, table: s.gateway.tables.Table(sources, combined)}
	for i, h := range fresh.handles {
		h.Backend().SetProblems(combined, fresh.table.Problems(i))
	}
	s.view.CompareAndSwap(old, fresh)
	return fresh
}

// greet records the client and gives it its servers. Of two stateless requests that
// come first together, neither goes on before that is done.
func (s *Session) greet(hello mcp.Client) {
	s.binding.Lock()
	defer s.binding.Unlock()
	s.bind(hello)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hello = hello
}

// rebind follows a reload, or a change of roots, and tells the client what that
// has changed in its lists.
func (s *Session) rebind() {
	s.binding.Lock()
	hello, before := s.Hello(), s.view.Load().table
	if hello.Revision != "" {
		s.bind(hello)
	}
	after := s.currentView().table
	s.binding.Unlock()
	if before != nil && hello.Revision != "" {
		s.ListsChanged(slices.DeleteFunc(mcp.Lists(), func(list mcp.List) bool { return bytes.Equal(before.List(list), after.List(list)) }), nil, false)
	}
}

// Refit implements [backend.Client].
func (s *Session) Refit() {
	s.rebind()
	s.prefetchRoots()
}

// bind gives the session a handle on each server that it now sees. The caller
// holds s.binding.
func (s *Session) bind(hello mcp.Client) {
	if s.life.Err() != nil {
		return
	}
	unused := map[string]*pool.Handle{}
	for _, h := range s.view.Load().handles {
		unused[h.Backend().Server().Label] = h
	}
	lost := ""
	if s.client.Resumed && s.Hello().Revision == "" {
		lost = reasonHostRestart
	}

	servers := s.gateway.Servers()
	client := resolve.Client{Session: s.id, Server: s.client.Server, Profile: s.client.Profile, Dir: s.client.Dir, Env: s.client.Env, PID: s.client.PID, Hello: hello, Roots: s.roots.Current()}
	var handles []*pool.Handle
	for _, server := range servers.VisibleTo(client) {
		h, spec := unused[server.Label], servers.Resolve(server, client)
		if h == nil {
			h = s.gateway.Pool.Join(s, spec, lost)
		} else {
			h.Update(spec)
		}
		delete(unused, server.Label)
		handles = append(handles, h)
	}
	s.view.Store(&view{handles: handles, profile: servers.Profiles[client.Profile]})
	for _, h := range unused {
		h.Close(shared.ReasonReload)
	}
}

func (s *Session) unbind() {
	s.binding.Lock()
	defer s.binding.Unlock()
	for _, h := range s.view.Swap(&view{}).handles {
		h.Close(shared.ReasonUnused)
	}
}
