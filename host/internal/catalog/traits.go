package catalog

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"time"
	"weak"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const traitsVersion = 1

// Traits are what a server has been seen to do, whoever its client was. They decide
// who may share it. Their slices are never changed in place.
type Traits struct {
	// Version is 0 until the server has been seen at all.
	Version int `json:"version"`
	// Uses are the features that it has asked a client for, and Asking the tools,
	// prompts and resources during which it did.
	Uses   mcp.Features `json:"uses,omitempty"`
	Asking []string     `json:"asking,omitempty"`
	// Extensions are those that it declares.
	Extensions []string `json:"extensions,omitempty"`
	// LegacyOnly is when it last did not take server/discover, and Stamp that of its
	// files then.
	LegacyOnly time.Time `json:"legacy_only,omitzero"`
	Stamp      string    `json:"stamp,omitempty"`
}

// A Record holds one server's traits.
type Record struct {
	path string

	// saving orders the writes to the file.
	saving sync.Mutex
	mu     sync.Mutex
	traits Traits
}

// Record returns the one for a server's identity. A file that is damaged, or of
// another version, counts as missing.
func (s *Store) Record(identity string) *Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.records[identity].Value(); r != nil {
		return r
	}
	r := &Record{path: filepath.Join(s.traitsDir(), identity+".json")}
	if data, err := os.ReadFile(r.path); err != nil || json.Unmarshal(data, &r.traits) != nil || r.traits.Version != traitsVersion {
		r.traits = Traits{}
	}
	_ = os.Chtimes(r.path, time.Time{}, time.Now()) // It is in use.
	maps.DeleteFunc(s.records, func(_ string, p weak.Pointer[Record]) bool { return p.Value() == nil })
	s.records[identity] = weak.Make(r)
	return r
}

func (s *Store) traitsDir() string { return filepath.Join(filepath.Dir(s.dir), "traits") }

// Traits returns what is known now.
func (r *Record) Traits() Traits {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.traits
}

// Learn changes the traits. After an error they are known to this host alone.
func (r *Record) Learn(change func(*Traits)) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	old := r.Traits()
	traits := old
	traits.Version = traitsVersion
	if change(&traits); reflect.DeepEqual(old, traits) {
		return nil
	}
	r.mu.Lock()
	r.traits = traits
	r.mu.Unlock()
	data, err := json.Marshal(traits)
	if err = errors.Join(err, state.MakeDir(filepath.Dir(r.path))); err != nil {
		return err
	}
	return state.WriteDisposable(r.path, data)
}
