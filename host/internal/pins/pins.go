// Package pins holds a server to the tools that its user has trusted: those of its
// first list, and those approved since. They are kept by the server's label, so a
// new command or release is held to them too. Whatever goes wrong withholds tools.
package pins

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// watchEvery is how often an approval is looked for, while one is awaited.
const watchEvery = time.Second

// A Set is a server's trusted tools at one moment. It is never changed. Nil trusts all.
type Set struct {
	label   string
	digests map[[sha256.Size]byte]bool
	names   map[string]bool
	// err is why the pins could not be read, or a list not be noted in them.
	err error
	// waiting says that the file may change through no doing of this host's.
	waiting bool
	// file is nil if there was none.
	file fs.FileInfo
}

// Check returns why a tool is withheld, if it is.
func (s *Set) Check(tool rawjson.Value) error {
	switch {
	case s == nil || s.digests[sha256.Sum256(canonical(tool))]:
		return nil
	case s.err != nil:
		return fmt.Errorf("the server's pins cannot be used: %w", s.err)
	case s.names[nameOf(tool)]:
		return fmt.Errorf("it has changed since it was pinned, and the user must review it with `mcpherd approve %s`", s.label)
	}
	return fmt.Errorf("it is new since the tools were pinned, and the user must review it with `mcpherd approve %s`", s.label)
}

// A Store is one host's view of the pins in a state folder.
type Store struct {
	life     context.Context
	stateDir string
	changed  func(label string, approved bool)

	mu   sync.Mutex
	sets map[string]*Set
	// watching says that a goroutine looks for approvals.
	watching bool
}

// NewStore returns a store that calls changed, on a goroutine of its own and until life
// ends, whenever a server's pins change while tools wait. The lists in use are then to be
// reviewed again. approved says that more tools have come to be trusted.
func NewStore(life context.Context, stateDir string, changed func(label string, approved bool)) *Store {
	return &Store{life: life, stateDir: stateDir, changed: changed, sets: map[string]*Set{}}
}

// Set returns nil for a server that is not pinned. It returns the same Set for as
// long as that holds, and looks at the disk only while a tool waits for approval.
func (s *Store) Set(server *config.Server) *Set {
	if !server.Tools.Pin {
		return nil
	}
	return s.current(server.Label)
}

func (s *Store) current(label string) *Set {
	s.mu.Lock()
	set := s.sets[label]
	s.mu.Unlock()
	if set != nil && (!set.waiting || s.isCurrent(set)) {
		return set
	}
	return s.load(label, nil)
}

func (s *Store) isCurrent(set *Set) bool {
	info, err := os.Stat(pathOf(s.stateDir, set.label))
	if err != nil || set.file == nil {
		return err != nil && set.file == nil
	}
	return os.SameFile(info, set.file) && info.ModTime().Equal(set.file.ModTime()) && info.Size() == set.file.Size()
}

// Review notes a pinned server's list before any client sees it, and returns the Set to
// hold it to. view tells apart the lists that one server gives to different clients.
// again says that the list was reviewed before, and so is no news that a tool has gone:
// another instance may well have it.
func (s *Store) Review(server *config.Server, view string, entry *catalog.Entry, again bool) *Set {
	if !server.Tools.Pin || !entry.Listed() {
		return s.Set(server)
	}
	list, known := entry.Lists[mcp.Tools]
	if !known {
		return s.Set(server)
	}
	tools := make([]rawjson.Value, len(list.Items))
	for i, tool := range list.Items {
		tools[i] = canonical(tool)
	}
	err := update(pathOf(s.stateDir, server.Label), func(f *file) bool { return f.note(view, again, tools, server.Tools.Allows) })
	if set := s.current(server.Label); s.isCurrent(set) && (err == nil) == (set.err == nil) {
		return set
	}
	return s.load(server.Label, err)
}

// load reads a server's pins. failure is why they could not be written, if so.
func (s *Store) load(label string, failure error) *Set {
	path := pathOf(s.stateDir, label)
	set := &Set{label: label, digests: map[[sha256.Size]byte]bool{}, names: map[string]bool{}, err: failure}
	set.file, _ = os.Stat(path) // It comes first, so that a change in between is seen later.
	if f, err := read(path); err != nil {
		set.err = err
	} else {
		for name, variants := range f.Trusted {
			set.names[name] = true
			for _, tool := range variants {
				set.digests[sha256.Sum256(tool)] = true
			}
		}
		set.waiting = len(f.Withheld) > 0
	}
	set.waiting = set.waiting || set.err != nil

	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.sets[label]; old != nil && old.waiting {
		// A failure that lasts must not set off one review after another.
		if approved := !maps.Equal(old.digests, set.digests); approved || old.err == nil && set.err == nil {
			go s.changed(label, approved)
		}
	}
	s.sets[label] = set
	if set.waiting && !s.watching {
		s.watching = true
		go s.watch()
	}
	return set
}

func (s *Store) watch() {
	for labels := s.awaited(); len(labels) > 0; labels = s.awaited() {
		select {
		case <-s.life.Done():
			return
		case <-time.After(watchEvery):
		}
		for _, label := range labels {
			s.current(label)
		}
	}
}

// awaited lists the servers with tools that wait. If there are none, the watch is over.
func (s *Store) awaited() (labels []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for label, set := range s.sets {
		if set.waiting {
			labels = append(labels, label)
		}
	}
	s.watching = len(labels) > 0
	return labels
}
