package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"
	"weak"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	formatVersion = 1
	// unusedLimit is how long an entry that nobody asks for stays on disk.
	unusedLimit = 90 * 24 * time.Hour
)

// A Key names an entry.
type Key struct {
	// Hash covers all that decides what the server offers.
	Hash string
	// Stamp covers the server's own files. An entry with another is out of date.
	Stamp string
}

// A Store is the catalogue: one file for each entry. A file that is damaged, or
// of another version, counts as missing and is written again.
type Store struct {
	dir    string
	pruned sync.Once

	mu sync.Mutex
	// loaded lets all users of an entry share one copy of it.
	loaded  map[Key]weak.Pointer[Entry]
	records map[string]weak.Pointer[Record]
}

type file struct {
	Version int    `json:"version"`
	Stamp   string `json:"stamp"`
	Entry
}

// Open returns the catalogue in a state folder.
func Open(stateDir string) *Store {
	return &Store{dir: filepath.Join(stateDir, "catalog"), loaded: map[Key]weak.Pointer[Entry]{}, records: map[string]weak.Pointer[Record]{}}
}

func (s *Store) path(key Key) string { return filepath.Join(s.dir, key.Hash+".json") }

// Load returns an entry, or nil.
func (s *Store) Load(key Key) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry := s.loaded[key].Value(); entry != nil {
		return entry
	}
	var f file
	data, err := os.ReadFile(s.path(key))
	if err != nil || json.Unmarshal(data, &f) != nil || f.Version != formatVersion || f.Stamp != key.Stamp {
		return nil
	}
	entry := f.Entry
	if !entry.sound() {
		return nil
	}
	_ = os.Chtimes(s.path(key), time.Time{}, time.Now()) // It is in use.
	s.remember(key, &entry)
	return &entry
}

// sound reports whether an entry from disk has the shape that its users rely on.
func (e *Entry) sound() bool {
	for kind, list := range e.Lists {
		if list.Rest != nil && !list.Rest.IsObject() || list.Rest.Get(string(kind)) != nil {
			return false
		}
	}
	return e.Revision != "" && e.Listed() && e.Identity.IsObject()
}

func (s *Store) remember(key Key, entry *Entry) {
	maps.DeleteFunc(s.loaded, func(_ Key, p weak.Pointer[Entry]) bool { return p.Value() == nil })
	s.loaded[key] = weak.Make(entry)
}

// Save stores an entry.
func (s *Store) Save(key Key, entry *Entry) error {
	s.mu.Lock()
	s.remember(key, entry)
	s.mu.Unlock()

	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(file{formatVersion, key.Stamp, *entry}), state.MakeDir(s.dir)); err != nil {
		return err
	}
	old, err := os.ReadFile(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		s.pruned.Do(s.prune)
	}
	if bytes.Equal(old, data.Bytes()) {
		return nil
	}
	return state.WriteDisposable(s.path(key), data.Bytes())
}

func (s *Store) prune() {
	for _, dir := range []string{s.dir, s.traitsDir()} {
		files, _ := os.ReadDir(dir)
		for _, f := range files {
			if info, err := f.Info(); err == nil && time.Since(info.ModTime()) > unusedLimit {
				_ = os.Remove(filepath.Join(dir, f.Name()))
			}
		}
	}
}
