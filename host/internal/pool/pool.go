// Package pool decides which clients share which backend, and when a backend goes.
package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// keepUnused is how long a backend waits for a client to come back, if its
	// idle timeout does not stop it first.
	keepUnused = 5 * time.Minute
	// overlapAfter is the longest that a start waits for the calls of the server
	// that it replaces. Two at once are a risk, but to go on waiting fails calls.
	overlapAfter = 20 * time.Second
	// maxApart is how many more processes a server gets to keep questions apart.
	maxApart = 16
)

// A Pool holds the backends of one host.
type Pool struct {
	options backend.Options
	// leaving counts the retired backends that are not gone yet.
	leaving sync.WaitGroup

	// mu guards all slots too. A backend may be called under it, never the reverse.
	mu      sync.Mutex
	closed  bool
	made    int
	slots   map[resolve.Key]*slot
	retired map[*slot]struct{}
}

// A slot is a backend's place in the pool.
type slot struct {
	backend *backend.Backend
	// number orders the slots by age.
	number  int
	key     resolve.Key
	handles map[*Handle]struct{}
	// pinned keeps an eager server that has no clients.
	pinned bool
	// crowded says that a client has moved out of the way of work there.
	crowded bool
	// linger retires it at lingerEnds, unless it has a client by then.
	linger     *time.Timer
	lingerEnds time.Time
	// reason is why it was retired, and gone is closed once it has no process.
	reason string
	gone   chan struct{}
	// learning says that it was retired during a first start, which may finish.
	learning bool
}

// New returns an empty pool.
func New(options backend.Options) *Pool {
	p := &Pool{options: options, slots: map[resolve.Key]*slot{}, retired: map[*slot]struct{}{}}
	p.options.Learnt = p.refitKin
	return p
}

// refitKin has the clients of a server's other processes part too, before those ask.
func (p *Pool) refitKin(asker *backend.Backend) {
	for _, b := range p.Backends() {
		if b != asker && b.Spec().Record == asker.Spec().Record {
			b.RefitMembers()
		}
	}
}

// slotFor finds or makes the slot for a spec.
func (p *Pool) slotFor(spec *resolve.Spec) *slot {
	if s := p.slots[spec.Key]; s != nil {
		if old := s.backend.Spec(); old.Server != spec.Server || old.AsksForRoots() != spec.AsksForRoots() {
			s.backend.Configure(spec)
		}
		return s
	}
	p.made++
	s := &slot{number: p.made, key: spec.Key, handles: map[*Handle]struct{}{}, gone: make(chan struct{})}
	s.backend = backend.New(spec, p.options, func(ctx context.Context) { p.awaitPredecessors(ctx, s) })
	if p.closed {
		s.backend.Instance.Close(shared.ReasonShutdown)
		return s
	}
	p.slots[s.key] = s
	if spec.Server.Eager && spec.Err == nil {
		s.backend.Instance.Start()
	}
	return s
}

// Pin starts an eager server, and keeps it until the next reload without any client.
func (p *Pool) Pin(spec *resolve.Spec) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slotFor(spec).pinned = true
}

// vacate is the one rule for a backend without clients: it stays a while, if one
// could come back to it.
func (p *Pool) vacate(s *slot, reason string) {
	if len(s.handles) > 0 || s.pinned || p.slots[s.key] != s {
		return
	}
	spec := s.backend.Spec()
	awaitsRoots := spec.OffersRoots() && spec.AsksForRoots() && s.key.Roots == "" && s.backend.Instance.Status().Calls == 0
	if s.key.Session != 0 || spec.Err != nil || awaitsRoots || s.crowded {
		p.retire(s, reason)
		return
	}
	if s.linger == nil {
		s.linger = time.AfterFunc(keepUnused, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if len(s.handles) == 0 && !s.pinned && p.slots[s.key] == s {
				p.retire(s, shared.ReasonUnused)
			}
		})
	}
	s.linger.Reset(keepUnused)
	s.lingerEnds = time.Now().Add(keepUnused)
}

// retire has a backend go once its calls have ended. One that was left during its
// first start gets to finish that, or a slow download would never be done.
func (p *Pool) retire(s *slot, reason string) {
	delete(p.slots, s.key)
	if s.linger != nil {
		s.linger.Stop()
	}
	fill := s.backend.Filling()
	s.reason, s.learning = reason, fill != nil && reason == shared.ReasonUnused && !p.isLearning(s.key.Settings)
	if !s.learning {
		fill = nil
		s.backend.Instance.Finish(reason)
	}
	p.retired[s] = struct{}{}
	p.leaving.Go(func() {
		_ = fill.Wait(context.Background(), true) // Nobody is left to hear how it went.
		s.backend.Instance.Finish(reason)
		s.backend.Instance.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.retired, s)
		close(s.gone)
	})
}

func (p *Pool) isLearning(settings string) bool {
	for s := range p.retired {
		if s.learning && s.key.Settings == settings {
			return true
		}
	}
	return false
}

// awaitPredecessors holds a start back until the backends that it replaces are gone.
func (p *Pool) awaitPredecessors(ctx context.Context, s *slot) {
	server := s.backend.Server()
	patient, cancel := context.WithTimeout(ctx, min(overlapAfter, server.Timeout))
	defer cancel()
	waits := map[chan struct{}]context.Context{}
	p.mu.Lock()
	for old := range p.retired {
		samePlace := old.key.Session == s.key.Session && old.key.Dir == s.key.Dir || old.backend.Server().Scope != server.Scope
		switch {
		case old == s, old.crowded:
		case old.learning && old.key.Settings == s.key.Settings:
			waits[old.gone] = ctx
		case old.number < s.number && old.backend.Server().Label == server.Label && samePlace && !old.learning:
			waits[old.gone] = patient
		}
	}
	p.mu.Unlock()
	for gone, limit := range waits {
		select {
		case <-gone:
		case <-limit.Done():
		}
	}
}

// all returns every slot, retired or not, oldest first.
func (p *Pool) all() []*slot {
	slots := slices.AppendSeq(slices.Collect(maps.Values(p.slots)), maps.Keys(p.retired))
	slices.SortFunc(slots, func(a, b *slot) int { return cmp.Compare(a.number, b.number) })
	return slots
}

// Backends returns every backend that has or could have a process, oldest first.
func (p *Pool) Backends() (backends []*backend.Backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.all() {
		backends = append(backends, s.backend)
	}
	return backends
}

// Reload gives each backend its new limits, or retires it if its server's own
// settings have changed. Handles are to be updated next.
func (p *Pool) Reload(servers *resolve.Servers) {
	specs := map[*backend.Backend]*resolve.Spec{}
	for _, b := range p.Backends() {
		old := b.Spec()
		if i := slices.IndexFunc(servers.All, func(s *resolve.Server) bool { return s.Label == old.Server.Label }); i >= 0 {
			specs[b] = servers.Resolve(servers.All[i], old.Client)
		} else {
			specs[b] = nil
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		switch spec, known := specs[s.backend]; {
		case !known:
		case spec == nil || spec.Key.Settings != s.key.Settings:
			p.retire(s, shared.ReasonReload)
		default:
			s.backend.Configure(spec.For(s.key))
			s.pinned = false
			p.vacate(s, shared.ReasonReload)
		}
	}
}

// Close stops all servers at once, and refuses all calls from now on.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, s := range p.all() {
		s.backend.Instance.Close(shared.ReasonShutdown)
		if s.reason == "" {
			p.retire(s, shared.ReasonShutdown)
		}
	}
}

// Wait follows [Pool.Close], and returns once every process is gone.
func (p *Pool) Wait() { p.leaving.Wait() }
