package pool

import (
	"container/list"
	"context"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/shared"
)

// A Handle is one client's hold on one server.
type Handle struct {
	Member *backend.Member
	pool   *Pool
	// These are guarded by pool.mu. spec is nil once it is closed.
	spec  *resolve.Spec
	slot  *slot
	apart int

	mu sync.Mutex
	// turns holds a *Turn for each request that is on its way to the server.
	turns list.List
}

// Join gives a client the backend for its spec. [Handle.Close] is then due. lost, if
// set, is why the server that the client had before is gone.
func (p *Pool) Join(client backend.Client, spec *resolve.Spec, lost string) *Handle {
	h := &Handle{pool: p}
	h.Member = backend.NewMember(client, lost, h.part)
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

// part moves the client to another process than from, and reports whether it could.
func (h *Handle) part(from *backend.Backend) bool {
	p := h.pool
	p.mu.Lock()
	spec, s := h.spec, h.slot
	others := slices.DeleteFunc(p.all(), func(other *slot) bool {
		return other.key.Apart == 0 || other.key.Settings != s.key.Settings || other.key.Dir != s.key.Dir
	})
	able := spec != nil && len(others) < maxApart
	if able && s.backend == from {
		h.apart, s.crowded = h.apart+1, true
		p.place(h, spec)
	}
	p.mu.Unlock()
	if able {
		h.Backend().SetRoots(spec.Client.Roots)
	}
	return able
}

func (p *Pool) place(h *Handle, spec *resolve.Spec) {
	old, reason := h.slot, shared.ReasonClientChanged
	if old != nil && old.key.Settings != spec.Key.Settings {
		h.apart, reason = 0, shared.ReasonReload
	}
	h.spec = spec
	s := p.slotFor(p.choose(h))
	if s != old {
		h.slot, s.handles[h] = s, struct{}{}
		h.Member.MoveTo(s.backend, reason)
		p.leave(h, old, reason)
	}
}

// choose picks, of the processes that the client could use, the one that it has, or
// else one that there is.
func (p *Pool) choose(h *Handle) *resolve.Spec {
	keys, old := h.spec.Keys(), h.slot
	for i := range keys {
		keys[i].Apart = h.apart
	}
	held := old != nil && p.slots[old.key] == old
	if held && slices.Contains(keys, old.key) {
		return h.spec.For(old.key)
	}
	if i := slices.IndexFunc(keys, func(key resolve.Key) bool { return p.slots[key] != nil }); i >= 0 {
		return h.spec.For(keys[i])
	}
	for _, key := range keys {
		if spec := h.spec.For(key); held && spec.Refines(old.backend.Spec()) {
			// It is the first comer's to keep. The others will move out if they differ.
			delete(p.slots, old.key)
			old.key, p.slots[key] = key, old
			old.backend.Configure(spec)
			return spec
		}
	}
	return h.spec.For(keys[0])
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
	h.spec = nil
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
