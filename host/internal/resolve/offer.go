package resolve

import (
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// offer works out what the server is told of its client. One of its own is told all.
// A shared one is offered every feature, since its next client may have that, until it
// has asked for one that this client lacks.
func (s *Spec) offer() {
	hello, uses := s.Client.Hello, s.traits.Uses
	s.Offer = mcp.Client{Revision: mcp.LatestLegacy, Info: mcp.OwnInfo(), Capabilities: hello.Capabilities}
	if s.Server.Scope == config.ScopeSession {
		if hello.Info.IsObject() {
			s.Offer.Info = hello.Info
		}
		if mcp.IsLegacy(hello.Revision) {
			s.Offer.Revision = hello.Revision
		}
		s.Key.Offer = s.Offer.Revision + string(s.Offer.Capabilities)
		return
	}

	has := hello.Features()
	if s.Client.Session == 0 {
		has = mcp.AllFeatures &^ mcp.Roots // Each of its calls says for itself.
	}
	if s.Server.Scope == config.ScopeGlobal {
		has, uses = has&^mcp.Roots, uses|mcp.Roots
	}
	s.lacks = mcp.AllFeatures &^ has
	s.mustLack = s.lacks & (uses | refinements(uses&s.lacks))
	s.Key.Offer, s.Key.Lacks = string(s.extensions(true)), s.mustLack|s.lacks&refinements(has)
	s.Offer.Capabilities = s.declare(s.Key.Lacks, false)
}

func refinements(features mcp.Features) mcp.Features {
	return (features & (mcp.Sampling | mcp.Forms)) << 1
}

func (s *Spec) declare(lacks mcp.Features, dividing bool) rawjson.Value {
	capabilities := (mcp.AllFeatures &^ lacks).Capabilities()
	for name, value := range s.extensions(dividing).Members() {
		capabilities = capabilities.With(name.Text(), value)
	}
	return capabilities
}

// extensions returns the client's, or only those that keep it from sharing with clients
// that lack them. A client's private one does not, unless the server declares it too.
func (s *Spec) extensions(dividing bool) (extensions rawjson.Value) {
	capabilities, declared := s.Client.Hello.Capabilities, s.Record.Traits().Extensions
	for _, path := range mcp.Extensions(capabilities, true) {
		name := path[len(path)-1]
		if !dividing || name != mcp.TasksExtension && (len(path) == 1 || mcp.IsPublished(name) || slices.Contains(declared, name)) {
			extensions = extensions.Set(capabilities.Get(path...), path...)
		}
	}
	return extensions
}

// OffersRoots reports whether the server is told that it may ask for roots.
func (s *Spec) OffersRoots() bool { return s.Offer.Can("roots") }

// AsksForRoots reports whether it was known to do so when the spec was resolved.
func (s *Spec) AsksForRoots() bool { return s.traits.Uses&mcp.Roots != 0 }

// Keys returns those of all the processes that the client could use, its own first.
func (s *Spec) Keys() []Key {
	keys := []Key{s.Key}
	for lacks := range mcp.AllFeatures + 1 {
		if lacks != s.Key.Lacks && lacks&^s.lacks == 0 && s.mustLack&^lacks == 0 && (lacks^s.Key.Lacks)&mcp.Roots == 0 {
			keys = append(keys, s.Key)
			keys[len(keys)-1].Lacks = lacks
		}
	}
	return keys
}

// For returns the spec as it applies to the process of another key.
func (s *Spec) For(key Key) *Spec {
	other := *s
	if other.Key = key; key.Lacks != s.Key.Lacks {
		other.Offer.Capabilities = s.declare(key.Lacks, false)
	}
	return &other
}

// Refines reports whether a process that was started as old is as good as one started
// as s, which differs only in what has since been learnt of roots or extensions.
func (s *Spec) Refines(old *Spec) bool {
	was, is := old.Key, s.Key
	if was.Roots != "" || was.Session != 0 {
		return false
	}
	was.Roots = is.Roots
	if !old.AsksForRoots() {
		was.Lacks |= is.Lacks & mcp.Roots
	}
	if string(old.extensions(false)) == string(s.extensions(false)) {
		was.Offer = is.Offer
	}
	return was == is
}
