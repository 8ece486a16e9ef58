// Package catalog remembers what each server offers, so that clients can list
// it while it is not running.
package catalog

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// An Entry is a server's identity and lists. It is never changed once shared.
type Entry struct {
	// Revision is the one that was agreed with the server.
	Revision string `json:"revision"`
	// Identity is its result of initialize or server/discover.
	Identity rawjson.Value `json:"identity"`
	// Lists is nil until they have been fetched, and lacks any that has only ever failed.
	Lists map[mcp.List]List `json:"lists"`
}

// A List is all pages of a list as one.
type List struct {
	Items []rawjson.Value `json:"items"`
	// Rest is the first page without its items and cursor.
	Rest rawjson.Value `json:"rest,omitempty"`
}

// IsModern reports whether the server speaks the modern revision.
func (e *Entry) IsModern() bool { return e != nil && e.Revision == mcp.Modern }

// Listed reports whether the lists are known.
func (e *Entry) Listed() bool { return e != nil && e.Lists != nil }

// Complete reports whether no list is missing for having failed.
func (e *Entry) Complete() bool { return e != nil && len(e.Lists) == len(mcp.Lists()) }

// Capabilities returns the server's capabilities.
func (e *Entry) Capabilities() rawjson.Value { return e.Identity.Get("capabilities") }

// Can reports whether the server has declared a capability.
func (e *Entry) Can(capability string) bool { return e.Capabilities().Get(capability).Exists() }

// Offers reports whether the server is to be asked for the list. One that
// declares nothing at all is taken to have tools.
func (e *Entry) Offers(list mcp.List) bool {
	return e.Can(list.Capability()) || list == mcp.Tools && !e.Can("prompts") && !e.Can("resources")
}

// ServerInfo returns the server's name and version, or nil.
func (e *Entry) ServerInfo() rawjson.Value {
	if info := e.Identity.Get(mcp.Meta, mcp.MetaServerInfo); info != nil {
		return info
	}
	return e.Identity.Get("serverInfo")
}

// Instructions returns what the server would tell a model, if anything.
func (e *Entry) Instructions() string {
	if e == nil {
		return ""
	}
	return e.Identity.Get("instructions").Text()
}

// With returns a copy of e in which the given lists replace their namesakes.
func (e *Entry) With(lists map[mcp.List]List) *Entry {
	merged := map[mcp.List]List{}
	maps.Copy(merged, e.Lists)
	maps.Copy(merged, lists)
	return &Entry{Revision: e.Revision, Identity: e.Identity, Lists: merged}
}

// Changes returns the lists whose items differ from those in old, which may be nil.
func (e *Entry) Changes(old *Entry) []mcp.List {
	if old == nil {
		old = &Entry{}
	}
	return slices.DeleteFunc(mcp.Lists(), func(list mcp.List) bool {
		return slices.EqualFunc(e.Lists[list].Items, old.Lists[list].Items, sameItem)
	})
}

// sameItem ignores the white space that an item loses on its way to disk.
func sameItem(a, b rawjson.Value) bool {
	var x, y bytes.Buffer
	return bytes.Equal(a, b) || json.Compact(&x, a) == nil && json.Compact(&y, b) == nil && bytes.Equal(x.Bytes(), y.Bytes())
}

// Same reports whether the two entries say the same. Either may be nil.
func (e *Entry) Same(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Revision == other.Revision && sameItem(e.Identity, other.Identity) &&
		e.Listed() == other.Listed() && len(e.Changes(other)) == 0 &&
		maps.EqualFunc(e.Lists, other.Lists, func(a, b List) bool { return sameItem(a.Rest, b.Rest) })
}

// Expired reports whether the server gave the list a lifetime that is over.
func (l List) Expired(age time.Duration) bool {
	ttl, limited := l.Rest.Get("ttlMs").Int()
	return limited && age.Milliseconds() >= ttl
}
