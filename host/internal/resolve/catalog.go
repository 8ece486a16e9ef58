package resolve

import (
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// legacyOnlyFor is how long a server is spared server/discover. A package may gain
// the modern revision without any file that we know of changing.
const legacyOnlyFor = 30 * 24 * time.Hour

// Stamp covers the server's own files as they are now.
func (s *Spec) Stamp() string { return stamp(s.files) }

// IsLegacyOnly reports whether the server is known not to take server/discover.
func (s *Spec) IsLegacyOnly() bool {
	traits := s.Record.Traits()
	return time.Since(traits.LegacyOnly) < legacyOnlyFor && traits.Stamp == s.Stamp()
}

// catalogKeys returns the key of the server's entry, and then those of entries that
// will do until it has been started. It reads the disk, as files and logins change.
func (s *Spec) catalogKeys() (keys []catalog.Key) {
	login, files := logins.CurrentID(s.servers.StateDir, s.settings), s.Stamp()
	add := func(capabilities string, era ...string) {
		parts := append([]string{s.identity, string(s.Server.Protocol), s.Offer.Revision, capabilities, login}, era...)
		keys = append(keys, catalog.Key{Hash: state.Hash(parts...), Stamp: files})
	}
	offered, shared := s.Offer.Capabilities, s.Server.Scope != config.ScopeSession
	if shared {
		offered = s.declare(s.Key.Lacks, true)
	}
	if s.Client.Hello.IsModern() && s.Server.Protocol == config.ProtocolAuto && !s.IsLegacyOnly() {
		add(string(offered), "modern")
	}
	add(string(offered))
	// The first release offered shared servers one of these.
	switch {
	case !shared || s.Key.Offer != "":
	case s.OffersRoots() && s.Client.Hello.Can("roots"):
		add(`{"sampling":{},"elicitation":{},"roots":{"listChanged":true}}`)
	default:
		add(`{"sampling":{},"elicitation":{}}`)
	}
	return keys
}

// Load returns what the catalogue has of the server, or nil.
func (s *Spec) Load() *catalog.Entry {
	if s.Err != nil {
		return nil
	}
	for _, key := range s.catalogKeys() {
		if entry := s.servers.Catalog.Load(key); entry != nil {
			return entry
		}
	}
	return nil
}

// Save puts what the server offers in the catalogue.
func (s *Spec) Save(entry *catalog.Entry) error {
	return s.servers.Catalog.Save(s.catalogKeys()[0], entry)
}
