package resolve

import (
	"maps"
	"slices"
	"sync"
	"weak"

	"github.com/mcpherd/mcpherd/host/config"
)

// Resolve returns a client's spec for one of the servers. It may read the disk.
//
// HTTP clients come by the thousand, and bring no folder or environment. Those who
// introduce themselves alike share a spec, for as long as any of them holds it.
func (s *Servers) Resolve(server *Server, client Client) *Spec {
	if client.Dir != "" || len(client.Env) > 0 || client.PID != 0 || server.Scope == config.ScopeSession {
		return s.newSpec(server, client)
	}
	hello, roots := client.Hello, client.Roots
	key := likeness{client.Session != 0, hello.Revision, string(hello.Info), string(hello.Capabilities), string(roots.Raw)}
	spec := server.alike.get(key)
	if spec == nil || spec.Err != nil || spec.Outdated() || spec.predatesTraits() {
		spec = s.newSpec(server, client)
		server.alike.put(key, spec)
	}
	return spec
}

// predatesTraits reports whether the server has since shown more of what its offer depends on.
func (s *Spec) predatesTraits() bool {
	now := s.Record.Traits()
	return now.Uses != s.traits.Uses || !slices.Equal(now.Extensions, s.traits.Extensions)
}

// A likeness is all that a spec takes from such a client.
type likeness struct {
	hasSession                          bool
	revision, info, capabilities, roots string
}

// alike are the shared specs of one server.
type alike struct {
	mu    sync.Mutex
	specs map[likeness]weak.Pointer[Spec]
}

// Clients beyond these limits get specs of their own.
const (
	maxLikenesses   = 32
	maxLikenessSize = 4 << 10
)

func (a *alike) get(key likeness) *Spec {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.specs[key].Value()
}

func (a *alike) put(key likeness, spec *Spec) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.specs == nil {
		a.specs = map[likeness]weak.Pointer[Spec]{}
	}
	maps.DeleteFunc(a.specs, func(k likeness, p weak.Pointer[Spec]) bool { return k == key || p.Value() == nil })
	if len(a.specs) < maxLikenesses && len(key.info)+len(key.capabilities)+len(key.roots) <= maxLikenessSize {
		a.specs[key] = weak.Make(spec)
	}
}
