package pool

import (
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/backend"
)

// Outdated reports whether a secret or env_file of any backend has changed, which a
// reload would put right.
func (p *Pool) Outdated() bool {
	var backends []*backend.Backend
	p.mu.Lock()
	for _, s := range p.slots {
		backends = append(backends, s.backend)
	}
	p.mu.Unlock()
	return slices.ContainsFunc(backends, func(b *backend.Backend) bool { return b.Spec().Outdated() })
}

// Outdated is [Pool.Outdated] for the handle's backend alone.
func (h *Handle) Outdated() bool { return h.Backend().Spec().Outdated() }
