package resolve

import (
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Key is equal for the clients that may use one process.
type Key struct {
	// Settings covers the server's own. Limits, timeouts, names and filters are
	// left out, and so change without a restart.
	Settings string
	Session  uint64 // for session scope
	Dir      string // for workspace scope
	Offer    string
	// Roots is what a workspace's clients answer to roots/list, and empty while
	// they have not.
	Roots string
}

func (s *Spec) key() Key {
	server := s.Server
	key := Key{
		Settings: state.Hash(s.identity, s.revision, fmt.Sprintf("%q %q %q %q %t", server.Label, server.Plugin, server.Scope, server.Protocol, server.InheritEnv)),
		Offer:    s.Offer.Revision + string(s.Offer.Capabilities),
	}
	switch server.Scope {
	case config.ScopeSession:
		key.Session = s.Client.Session
	case config.ScopeWorkspace:
		key.Dir = s.Client.Dir
		if s.OffersRoots() {
			key.Roots = string(s.Client.Roots.Result) + string(s.Client.Roots.Error)
		}
	case config.ScopeGlobal:
	}
	return key
}

// OffersRoots reports whether the server is told that it may ask for roots.
func (s *Spec) OffersRoots() bool { return s.Offer.Can("roots") }

// Difference says why two instances of one server are not one.
func (k Key) Difference(other Key) string {
	if k.Session != 0 {
		return "scope is session"
	}
	var reasons []string
	if k.Settings != other.Settings {
		reasons = append(reasons, "command or variables")
	}
	if k.Dir != other.Dir {
		reasons = append(reasons, "directory")
	}
	if k.Roots != other.Roots || k.Offer != other.Offer {
		reasons = append(reasons, "roots")
	}
	return "other " + strings.Join(reasons, ", ")
}

// offerFor returns the client itself for a server of its own. A shared server is
// offered a fixed set, since its next client may be another.
func offerFor(scope config.Scope, hello mcp.Client) mcp.Client {
	offer := mcp.Client{Revision: mcp.LatestLegacy, Info: mcp.OwnInfo(), Capabilities: rawjson.Value(`{"sampling":{},"elicitation":{}}`)}
	switch {
	case scope == config.ScopeSession:
		offer.Capabilities = hello.Capabilities
		if hello.Info.IsObject() {
			offer.Info = hello.Info
		}
		if mcp.IsLegacy(hello.Revision) {
			offer.Revision = hello.Revision
		}
	case scope == config.ScopeWorkspace && hello.Can("roots"):
		offer.Capabilities = offer.Capabilities.With("roots", rawjson.Value(`{"listChanged":true}`))
	}
	return offer
}
