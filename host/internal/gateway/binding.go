package gateway

import (
	"sync"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// A binding is a session's use of one server.
type binding struct {
	session *Session
	// place is among the share's members.
	place
	// server changes with a reload, and share with that or the client's roots.
	server atomic.Pointer[Server]
	share  atomic.Pointer[share]
	// lane holds the requests that wait for lists or roots.
	lane        lane
	subscribing lane

	mu sync.Mutex
	// subscriptions counts the subscribers of each resource.
	subscriptions map[string]int
	// generation is that of the server that the client last heard from.
	generation int
	used       bool
	// restarted is why the client's server was replaced by another, until it is told.
	restarted string
}

// A view is what a session sees. It is never changed once stored.
type view struct {
	bindings []*binding
	// table is up to date if version is the session's.
	table   *table
	version uint64
}

// currentView returns the view with its table up to date.
func (s *Session) currentView() *view {
	version, old := s.version.Load(), s.view.Load()
	if old.table != nil && old.version == version {
		return old
	}
	fresh := &view{bindings: old.bindings, version: version, table: s.gateway.tableFor(old.bindings, s.Server == "")}
	s.view.CompareAndSwap(old, fresh)
	return fresh
}

// bind puts each of the session's bindings in the share where it now belongs.
func (s *Session) bind() {
	s.binding.Lock()
	defer s.binding.Unlock()
	if hello := s.currentHello(); hello.Revision != "" {
		s.listsChanged(s.bindAs(hello), nil, false)
	}
}

// bindAs does the work of bind, and returns the lists that differ where the
// bindings have moved to. The caller holds s.binding.
func (s *Session) bindAs(hello mcp.Client) (changes []mcp.List) {
	if s.life.Err() != nil {
		return nil
	}
	s.mu.Lock()
	roots := s.roots
	s.mu.Unlock()
	unused := map[string]*binding{}
	for _, b := range s.view.Load().bindings {
		unused[b.server.Load().Label] = b
	}

	servers := s.gateway.visibleTo(s.Client)
	bindings := make([]*binding, 0, len(servers))
	for _, server := range servers {
		b := unused[server.Label]
		delete(unused, server.Label)
		if b == nil {
			b = &binding{session: s}
			if s.Resumed && s.currentHello().Revision == "" {
				b.restarted, b.used = reasonHostRestart, true
			}
		}
		b.server.Store(server)
		t, old := s.gateway.resolve(server, s.Client, hello), b.share.Load()
		sh := s.gateway.join(b, t, keyFor(t, s, roots))
		sh.setRoots(roots)
		if sh != old {
			changes = append(changes, b.moved(old, sh)...)
		}
		bindings = append(bindings, b)
	}
	s.view.Store(&view{bindings: bindings})
	s.version.Add(1)
	for _, b := range unused {
		b.release(reasonReload)
	}
	return changes
}

// moved carries the binding's state to a new share, and returns the lists that
// differ there.
func (b *binding) moved(old, sh *share) []mcp.List {
	generation := sh.instance.Generation()
	b.mu.Lock()
	b.generation = generation
	subscribed := len(b.subscriptions) > 0
	if old != nil && b.used && !old.sameServer(sh.target) {
		b.restarted = reasonReload
	}
	b.mu.Unlock()
	if old == nil {
		return nil
	}
	if subscribed {
		go old.renewSubscriptions()
		go sh.renewSubscriptions()
	}
	if entry := sh.currentEntry(); entry.Listed() && old.currentEntry().Listed() {
		return entry.Changes(old.currentEntry())
	}
	return nil
}

// release ends the binding. A reason says that its session goes on without it.
func (b *binding) release(reason string) {
	b.session.gateway.leave(b, reason)
	if len(b.subscribedURIs()) > 0 {
		go b.share.Load().renewSubscriptions()
	}
}

func (s *Session) unbind() {
	s.binding.Lock()
	defer s.binding.Unlock()
	for _, b := range s.view.Swap(&view{}).bindings {
		b.release("")
	}
}
