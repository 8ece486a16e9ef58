package routing

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"weak"
)

// A Cache lets the clients that see the same thing share one table, for as long
// as any of them holds it.
type Cache struct {
	seed maphash.Seed

	mu     sync.Mutex
	byHash map[uint64]weak.Pointer[Table]
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{seed: maphash.MakeSeed(), byHash: map[uint64]weak.Pointer[Table]{}}
}

// Table returns the table of all sources as one, or else of the only source.
func (c *Cache) Table(sources []Source, combined bool) *Table {
	var h maphash.Hash
	h.SetSeed(c.seed)
	maphash.WriteComparable(&h, combined)
	for _, source := range sources {
		maphash.WriteComparable(&h, source)
	}
	c.mu.Lock()
	t := c.byHash[h.Sum64()].Value()
	c.mu.Unlock()
	if t != nil && t.combined == combined && slices.Equal(t.sources, sources) {
		return t
	}

	t = build(sources, combined)
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byHash, func(_ uint64, t weak.Pointer[Table]) bool { return t.Value() == nil })
	c.byHash[h.Sum64()] = weak.Make(t)
	return t
}
