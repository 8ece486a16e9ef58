package gateway

import (
	"context"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// checkPin routes a call again once its server runs, and has given its present tools.
func (s *Session) checkPin(waiting context.Context, r *request, b *backend.Backend) error {
	if fresh := b.Freshen(mcp.Tools); fresh != nil {
		select {
		case <-fresh:
		case <-waiting.Done():
			return context.Cause(waiting)
		}
	}
	_, _, err := s.route(r)
	return err
}

// tellOfApproval has a server's clients list its tools again.
func (g *Gateway) tellOfApproval(label string) {
	for _, s := range g.currentSessions() {
		if slices.ContainsFunc(s.view.Load().handles, func(h *pool.Handle) bool { return h.Backend().Server().Label == label }) {
			s.ListsChanged([]mcp.List{mcp.Tools}, nil, false)
		}
	}
}
