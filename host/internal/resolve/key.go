package resolve

import (
	"fmt"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// A Key is equal for the clients that may use one process.
type Key struct {
	// Settings covers the server's own. Limits, timeouts, names and filters are
	// left out, and so change without a restart.
	Settings string
	Session  uint64 // for session scope
	Dir      string // for workspace scope
	// Offer is all that a session's server is offered, or a shared one's extensions.
	Offer string
	// Lacks are the features that a shared one is not offered.
	Lacks mcp.Features
	// Roots is what a workspace's clients answer to roots/list, and empty while
	// they have not, or the server has never asked.
	Roots string
	// Apart counts the times that its clients have moved out of others' way.
	Apart int
}

func (s *Spec) completeKey() {
	server, key := s.Server, &s.Key
	key.Settings = state.Hash(s.identity, s.revision, fmt.Sprintf("%q %q %q %q %t", server.Label, server.Plugin, server.Scope, server.Protocol, server.InheritEnv))
	switch server.Scope {
	case config.ScopeSession:
		key.Session = s.Client.Session
	case config.ScopeWorkspace:
		key.Dir = s.Client.Dir
		if s.OffersRoots() && s.AsksForRoots() {
			key.Roots = string(s.Client.Roots.Result) + string(s.Client.Roots.Error)
		}
	case config.ScopeGlobal:
	}
}
