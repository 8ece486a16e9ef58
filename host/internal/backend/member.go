package backend

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Client is who a backend serves. Its methods do not wait for the client, and
// messages are only lent to them.
type Client interface {
	// ID is 0 if it stands for any number of clients, one to a call.
	ID() uint64
	Hello() mcp.Client
	// Ask and Notify send a message outside any call.
	Ask(Question) (Withdraw, error)
	Notify(jsonrpc.Message)
	ResourceUpdated(jsonrpc.Message)
	// ListsChanged tells of the lists that differ, and of those that the server
	// reported. first says that none were known before.
	ListsChanged(changes, reported []mcp.List, first bool)
}

// A Question is a request to a client.
type Question struct {
	jsonrpc.Message
	// Reply is lent the client's progress, and then its answer.
	Reply func(jsonrpc.Message)
}

// Withdraw tells a client not to answer. params are those of the server's own
// cancellation, or nil.
type Withdraw func(params rawjson.Value)

// A Member is one client's use of a server.
type Member struct {
	Client  Client
	backend atomic.Pointer[Backend]

	mu sync.Mutex
	// watched counts the subscribers of each resource.
	watched map[string]int
	// former are the backends that it has left, and may still have tasks on.
	former []*Backend
	// generation is that of the server that it last heard from, if used.
	generation int
	used       bool
	// replaced is why its server was replaced by another, until it is told.
	replaced string
}

// NewMember returns a member of no backend yet. lost, if set, is why the server
// that the client had before is gone.
func NewMember(client Client, lost string) *Member {
	return &Member{Client: client, watched: map[string]int{}, replaced: lost, used: lost != ""}
}

// Backend returns the one that it is a member of, or last was.
func (m *Member) Backend() *Backend { return m.backend.Load() }

// MoveTo makes it a member of b, and of no other. lost, if set, is why the client
// has thereby lost the state of its server.
func (m *Member) MoveTo(b *Backend, lost string) {
	b.mu.Lock()
	b.members[m] = struct{}{}
	b.mu.Unlock()
	generation := b.Instance.Generation()

	m.mu.Lock()
	old := m.backend.Swap(b)
	m.generation = generation
	if old != nil {
		m.former = append(slices.DeleteFunc(m.former, func(f *Backend) bool { return f.running() == nil }), old)
		if m.used && lost != "" {
			m.replaced = lost
		}
	}
	m.mu.Unlock()
	if old != nil {
		old.remove(m)
		b.renewLater(m.watchedURIs())
	}
}

// Leave releases all that the client holds.
func (m *Member) Leave() {
	m.Backend().remove(m)
	for _, c := range m.connections() {
		c.tasks.disown(m)
	}
}

func (b *Backend) remove(m *Member) {
	b.mu.Lock()
	delete(b.members, m)
	b.mu.Unlock()
	b.renewLater(m.watchedURIs())
}

// connections are those of its running backends, present and former.
func (m *Member) connections() []*connection {
	m.mu.Lock()
	defer m.mu.Unlock()
	var running []*connection
	for _, b := range append([]*Backend{m.Backend()}, m.former...) {
		if c := b.running(); c != nil {
			running = append(running, c)
		}
	}
	return running
}

func (m *Member) watchedURIs() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.watched))
}

// CatchUp returns why the server has been restarted since the client last heard
// from it, if it has, and whether the client had used it by then.
func (l *Lease) CatchUp() (reason string, hadState bool) {
	m := l.member
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Backend() != l.conn.backend {
		return "", false // It is a late answer from a server that the client has left.
	}
	reason, hadState, m.replaced = m.replaced, m.used, ""
	if l.held.Generation > m.generation {
		reason = l.held.Recycled
	}
	m.generation, m.used = max(m.generation, l.held.Generation), true
	return reason, hadState
}
