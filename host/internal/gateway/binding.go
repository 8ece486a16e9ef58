package gateway

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/mcp"
)

// A binding is a session's use of one server.
type binding struct {
	session *Session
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
	table   *routing.Table
	version uint64
}

// Names lists the servers that a client in this directory sees.
func (g *Gateway) Names(dir string) []string {
	var names []string
	for _, server := range g.visibleTo(Client{Dir: dir}) {
		names = append(names, server.Name)
	}
	return names
}

// visibleTo picks a client's servers. Of two with one name, the one whose
// workspace is nearer to the client's directory wins.
func (g *Gateway) visibleTo(client Client) []*Server {
	var visible []*Server
	at := map[string]int{}
	for _, server := range g.servers() {
		nearness := server.nearness(client.Dir)
		if nearness < 0 || client.Server != "" && client.Server != server.Name {
			continue
		}
		if i, seen := at[server.Name]; !seen {
			at[server.Name], visible = len(visible), append(visible, server)
		} else if nearness > visible[i].nearness(client.Dir) {
			visible[i] = server
		}
	}
	return visible
}

// nearness is the length of the longest workspace that holds dir: 0 for a server
// that is everyone's, and -1 for one that is not for dir.
func (s *Server) nearness(dir string) int {
	if len(s.Workspaces) == 0 {
		return 0
	}
	nearest := -1
	for _, workspace := range s.Workspaces {
		if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
			workspace = resolved
		}
		if below, err := filepath.Rel(workspace, dir); err == nil && dir != "" && filepath.IsLocal(below) {
			nearest = max(nearest, len(workspace))
		}
	}
	return nearest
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
	if s.Resumed && s.lastAsk == 0 {
		// The client may yet answer an earlier host, and that must fit no id of ours.
		s.lastAsk = 1<<29 + rand.Int64N(1<<29)
	}
	s.mu.Unlock()
	unused := map[string]*binding{}
	for _, b := range s.view.Load().bindings {
		unused[b.server.Load().Label] = b
	}

	var bindings []*binding
	for _, server := range s.gateway.visibleTo(s.Client) {
		b := unused[server.Label]
		if delete(unused, server.Label); b == nil {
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

// currentView returns the view with its table up to date.
func (s *Session) currentView() *view {
	version, old := s.version.Load(), s.view.Load()
	if old.table != nil && old.version == version {
		return old
	}
	fresh := &view{bindings: old.bindings, version: version, table: s.gateway.table(old.bindings, s.Server == "")}
	s.view.CompareAndSwap(old, fresh)
	return fresh
}

func (g *Gateway) table(bindings []*binding, combined bool) *routing.Table {
	sources := make([]routing.Source, len(bindings))
	var key strings.Builder
	fmt.Fprint(&key, combined)
	for i, b := range bindings {
		server, entry := b.server.Load(), b.share.Load().currentEntry()
		sources[i] = routing.Source{Name: server.Name, Tools: server.Tools, Entry: entry, Remote: server.Schema.Remote}
		// A table keeps its entries alive, so this address is not reused before it goes.
		fmt.Fprintf(&key, " %q %t %q %p", server.Name, server.Tools.Include == nil, server.Tools, entry)
	}
	g.mu.Lock()
	table := g.tables[key.String()].Value()
	g.mu.Unlock()
	if table != nil {
		return table
	}

	if combined || len(sources) == 0 {
		table = routing.Combined(sources)
	} else {
		table = routing.Single(sources[0])
	}
	for _, problem := range table.Problems {
		bindings[problem.Source].share.Load().noteProblem(problem.Text)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.tables, func(_ string, t weak.Pointer[routing.Table]) bool { return t.Value() == nil })
	g.tables[key.String()] = weak.Make(table)
	return table
}

// noteProblem logs something about the server's lists, once.
func (sh *share) noteProblem(text string) {
	const maxProblems = 100
	sh.mu.Lock()
	known := slices.Contains(sh.problems, text) || len(sh.problems) >= maxProblems
	if !known {
		sh.problems = append(sh.problems, text)
	}
	sh.mu.Unlock()
	if !known {
		sh.logger.Warn("problem in its lists", "problem", text)
	}
}
