package gateway

import (
	"context"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// checkPin routes a call again once its pinned server runs, and has given its present tools.
func (s *Session) checkPin(waiting context.Context, r *request, b *backend.Backend) error {
	if r.msg.Method != mcp.CallTool || !b.Server().Tools.Pin {
		return nil
	}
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

// followPins reviews the lists of a server's clients again, which keeps each withheld tool
// on offer for approval. After an approval, it has the clients list their tools again.
func (g *Gateway) followPins(label string, approved bool) {
	for _, s := range g.currentSessions() {
		if !slices.ContainsFunc(s.view.Load().handles, func(h *pool.Handle) bool { return h.Backend().Server().Label == label }) {
			continue
		}
		s.currentView()
		if approved {
			s.ListsChanged([]mcp.List{mcp.Tools}, nil, false)
		}
	}
}
