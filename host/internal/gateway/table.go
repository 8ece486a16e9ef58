package gateway

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"weak"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/routing"
)

// A table is a routing table, and what it was built from.
type table struct {
	*routing.Table
	combined bool
	origins  []origin
	// identity is that of all servers as one.
	identity *catalog.Entry
}

type origin struct {
	server *Server
	entry  *catalog.Entry
}

// tableFor returns one that other sessions use already, if they see the same thing.
func (g *Gateway) tableFor(bindings []*binding, combined bool) *table {
	t := &table{combined: combined, origins: make([]origin, len(bindings))}
	for i, b := range bindings {
		t.origins[i] = origin{b.server.Load(), b.share.Load().currentEntry()}
	}
	if known := g.tables.find(t); known != nil {
		return known
	}

	sources := make([]routing.Source, len(bindings))
	for i, o := range t.origins {
		sources[i] = routing.Source{Name: o.server.Name, Tools: o.server.Tools, Entry: o.entry, Remote: o.server.Schema.Remote}
	}
	if combined || len(sources) == 0 {
		t.Table, t.identity = routing.Combined(sources), combinedIdentity(t.origins)
	} else {
		t.Table = routing.Single(sources[0])
	}
	for _, problem := range t.Problems {
		bindings[problem.Source].share.Load().noteProblem(problem.Text)
	}
	g.tables.add(t)
	return t
}

// A tableCache holds each table for as long as a view does.
type tableCache struct {
	seed maphash.Seed

	mu     sync.Mutex
	byHash map[uint64]weak.Pointer[table]
}

func newTableCache() *tableCache {
	return &tableCache{seed: maphash.MakeSeed(), byHash: map[uint64]weak.Pointer[table]{}}
}

func (c *tableCache) hash(t *table) uint64 {
	var h maphash.Hash
	h.SetSeed(c.seed)
	maphash.WriteComparable(&h, t.combined)
	for _, o := range t.origins {
		maphash.WriteComparable(&h, o)
	}
	return h.Sum64()
}

func (c *tableCache) find(like *table) *table {
	hash := c.hash(like)
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.byHash[hash].Value(); t != nil && t.combined == like.combined && slices.Equal(t.origins, like.origins) {
		return t
	}
	return nil
}

func (c *tableCache) add(t *table) {
	hash := c.hash(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byHash, func(_ uint64, t weak.Pointer[table]) bool { return t.Value() == nil })
	c.byHash[hash] = weak.Make(t)
}
