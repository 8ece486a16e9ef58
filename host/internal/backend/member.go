package backend

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Client is who a backend serves. Messages are only lent to its methods, which do
// not wait for the client unless they say so.
type Client interface {
	// ID is 0 if it stands for any number of clients, one to a call.
	ID() uint64
	Hello() mcp.Client
	// Ask and Notify send a message outside any call.
	Ask(Question) (Withdraw, error)
	Notify(jsonrpc.Message)
	Updated(mcp.Topic, jsonrpc.Message)
	// FetchRoots waits until the client has given its roots, through the call.
	FetchRoots(context.Context, Caller)
	// Refit has its servers resolved again, as more is known of one.
	Refit()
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
	// untold is the reason for a restart that its model has yet to hear of.
	untold atomic.Pointer[string]
	// part moves it to a process apart from the other members, if it can.
	part func(from *Backend) bool
	// refit says that its next call is to find its backend anew.
	refit atomic.Bool
	left  atomic.Bool

	mu sync.Mutex
	// watched counts the subscribers of each topic.
	watched map[mcp.Topic]int
	// former are the backends that it has left, and may still have tasks on.
	former []*Backend
	// heardFrom is the backend that last answered it, in that generation.
	heardFrom  *Backend
	generation int
	// joinedIn is its backend's generation when it joined.
	joinedIn int
	used     bool
	// moved is why it last moved.
	moved string
}

// NewMember returns a member of no backend yet. lost, if set, is why the server
// that the client had before is gone.
func NewMember(client Client, lost string, part func(from *Backend) bool) *Member {
	return &Member{Client: client, part: part, watched: map[mcp.Topic]int{}, moved: lost, used: lost != ""}
}

// Backend returns the one that it is a member of, or last was.
func (m *Member) Backend() *Backend { return m.backend.Load() }

// MoveTo makes it a member of b, and of no other.
func (m *Member) MoveTo(b *Backend, reason string) {
	b.mu.Lock()
	b.members[m] = struct{}{}
	b.mu.Unlock()
	generation := b.Instance.Generation()

	m.mu.Lock()
	old := m.backend.Swap(b)
	m.joinedIn = generation
	if old != nil {
		m.former = append(slices.DeleteFunc(m.former, func(f *Backend) bool { return f.running() == nil }), old)
		if m.heardFrom != nil {
			m.moved = reason
		}
	}
	m.mu.Unlock()
	if old != nil {
		old.remove(m)
		b.renewLater(m.topics())
	}
}

// Leave releases all that the client holds.
func (m *Member) Leave() {
	m.left.Store(true)
	m.Backend().remove(m)
	for _, c := range m.connections() {
		c.tasks.disown(m, c.backend.Instance)
	}
}

func (b *Backend) remove(m *Member) {
	b.mu.Lock()
	delete(b.members, m)
	b.mu.Unlock()
	b.renewLater(m.topics())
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

func (m *Member) topics() []mcp.Topic {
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
	since, hadState := m.generation, m.used
	if m.heardFrom != l.conn.backend {
		since, reason = m.joinedIn, m.moved
	}
	if l.held.Generation > since {
		reason = l.held.Recycled
	}
	m.heardFrom, m.generation, m.used = l.conn.backend, max(since, l.held.Generation), true
	return reason, hadState
}

func (m *Member) hasUsed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heardFrom == m.Backend()
}
