package pool

import (
	"container/list"
	"context"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
)

// A Handle is one client's hold on one server.
type Handle struct {
	Member *backend.Member
	pool   *Pool
	// slot is guarded by pool.mu.
	slot *slot

	mu sync.Mutex
	// turns holds a *Turn for each request that is on its way to the server.
	turns list.List
}

// Join gives a client the backend for its spec. [Handle.Close] is then due.
func (p *Pool) Join(member *backend.Member, spec *resolve.Spec) *Handle {
	h := &Handle{Member: member, pool: p}
	h.Update(spec)
	return h
}

// Backend returns the one that the client's next call goes to.
func (h *Handle) Backend() *backend.Backend { return h.Member.Backend() }

// Update moves the client to the backend for a newer spec, if that is another.
func (h *Handle) Update(spec *resolve.Spec) {
	h.pool.mu.Lock()
	h.pool.place(h, spec)
	h.pool.mu.Unlock()
	h.Backend().SetRoots(spec.Client.Roots)
}

func (p *Pool) place(h *Handle, spec *resolve.Spec) {
	old, rootless := h.slot, spec.Key
	rootless.Roots = ""
	if old != nil && p.slots[rootless] == old && p.slots[spec.Key] == nil {
		// It was started for its lists, and is the first comer's to keep. The
		// other clients will move out if their roots turn out to differ.
		delete(p.slots, rootless)
		old.key, p.slots[spec.Key] = spec.Key, old
		old.backend.Configure(spec)
	}
	s := p.slotFor(spec)
	if s == old {
		return
	}
	h.slot, s.handles[h] = s, struct{}{}
	if old == nil || old.key.Settings == s.key.Settings {
		h.Member.MoveTo(s.backend, "")
		p.leave(h, old, reasonClientChanged)
	} else {
		h.Member.MoveTo(s.backend, ReasonReload)
		p.leave(h, old, ReasonReload)
	}
}

func (p *Pool) leave(h *Handle, s *slot, reason string) {
	if s != nil {
		delete(s.handles, h)
		p.vacate(s, reason)
	}
}

// Close releases all that the client holds. Its calls in flight are left to finish.
func (h *Handle) Close(reason string) {
	h.Member.Leave()
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	h.pool.leave(h, h.slot, reason)
}

// A Turn keeps a client's request from reaching the server before its earlier ones.
type Turn struct {
	handle *Handle
	place  *list.Element
	// first is closed once no turn is ahead.
	first chan struct{}
}

// TakeTurn puts a request in line. [Turn.Done] is then due.
func (h *Handle) TakeTurn() *Turn {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := &Turn{handle: h, first: make(chan struct{})}
	if t.place = h.turns.PushBack(t); h.turns.Len() == 1 {
		close(t.first)
	}
	return t
}

// Wait waits until the earlier requests are on their way, or have given up.
func (t *Turn) Wait(ctx context.Context) error {
	select {
	case <-t.first:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Done lets the next request go. It may be called more than once.
func (t *Turn) Done() {
	h := t.handle
	h.mu.Lock()
	defer h.mu.Unlock()
	wasFirst := h.turns.Front() == t.place
	if h.turns.Remove(t.place); wasFirst && h.turns.Len() > 0 {
		close(h.turns.Front().Value.(*Turn).first)
	}
}
