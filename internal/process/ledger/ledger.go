// Package ledger records each running server on disk, so that a later start can
// clear what outlived both its host and its plugin.
//
// Each start has a folder, <state>/ledger/<key>-<marker>, that holds:
//
//	owner.lock   locked by the host for as long as it lives
//	record.json  a [Record], first written before anything is spawned
//	notes.json   the transport's [Notes], if it has any
//	stopping     present once the host has begun to stop the server
//	sweep.lock   locked by whoever clears the entry of a dead host
//
// Files are replaced in one step and no two hosts write to one folder, so the
// ledger needs no lock of its own and survives a crash at any moment.
package ledger

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/reserve"
)

const (
	formatVersion = 1

	ownerLock    = "owner.lock"
	recordFile   = "record.json"
	stoppingFile = "stopping"
)

// A Record is what the host knows of one start.
type Record struct {
	Version   int           `json:"version"`
	Server    string        `json:"server"`
	Boot      string        `json:"boot"`
	Namespace string        `json:"namespace"`
	StopGrace time.Duration `json:"stop_grace_ns"`
	// Plugin leads the start's session. For a secret's command, it is that command.
	Plugin proc.ID `json:"plugin"`
	// Main is the process that the transport started.
	Main proc.ID `json:"main"`
	// Seen are the descendants found at the last look.
	Seen []proc.ID `json:"seen"`
	// SessionOnly says that what has left the session of Plugin is meant to stay.
	SessionOnly bool `json:"session_only,omitempty"`
}

// A Ledger is one host's view of the ledger.
type Ledger struct {
	dir string
	// former are the ledgers of earlier versions, which are only swept.
	former []string
	// own holds the names of this host's entries, which a sweep can skip.
	own sync.Map
}

// Open opens the ledger in a state folder.
func Open(stateDir string) (*Ledger, error) {
	l := &Ledger{dir: filepath.Join(stateDir, "ledger")}
	for _, dir := range state.FormerDirs(stateDir) {
		l.former = append(l.former, filepath.Join(dir, "ledger"))
	}
	return l, state.MakeDir(l.dir)
}

// An Entry is the ledger's folder for one start.
type Entry struct {
	Record
	Dir    string
	Marker string

	ledger *Ledger
	lock   *flock.Flock
	// lastNotes stand in for a file that was deleted with the state folder.
	lastNotes atomic.Pointer[Notes]
}

// Begin records a start that is about to happen. Starts with the same key are
// of the same server, and so might contend for the same files or ports.
func (l *Ledger) Begin(key, server string, stopGrace time.Duration) (*Entry, error) {
	e := &Entry{Record: Record{Version: formatVersion, Server: server, StopGrace: stopGrace}, Marker: rand.Text(), ledger: l}
	var err error
	if e.Boot, e.Namespace, err = proc.Realm(); err != nil {
		return nil, err
	}
	e.Dir = filepath.Join(l.dir, key+"-"+e.Marker)
	e.lock = flock.New(filepath.Join(e.Dir, ownerLock))
	l.own.Store(filepath.Base(e.Dir), true)

	if err := e.create(); err != nil {
		e.End()
		return nil, fmt.Errorf("writing the ledger: %w", err)
	}
	return e, nil
}

func (e *Entry) create() error {
	err := os.MkdirAll(e.Dir, 0o700)
	if err == nil {
		err = e.lock.Lock()
	}
	if err == nil {
		// Made now, since a sweep may meet a disk that is too full for it.
		err = os.WriteFile(filepath.Join(e.Dir, sweepLock), nil, 0o600)
	}
	if notes := e.lastNotes.Load(); err == nil && notes != nil {
		err = notes.Write(e.Dir)
	}
	if err == nil {
		err = e.Save()
	}
	return err
}

// Restore makes the entry again, if its folder has been deleted.
func (e *Entry) Restore() error {
	if _, err := os.Stat(e.Dir); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_ = e.lock.Unlock() // Its file is gone.
	return e.create()
}

// Save writes the record.
func (e *Entry) Save() error {
	data, err := json.Marshal(e.Record)
	if err != nil {
		return err
	}
	return reserve.Do(func() error { return state.WriteDisposable(filepath.Join(e.Dir, recordFile), data) })
}

// Spares reports whether the start may have helpers that outlive it. Unlike the
// other methods, it is safe for concurrent use.
func (e *Entry) Spares() bool {
	notes, err := e.notes()
	return len(notes.Spare) > 0 || err != nil
}

// Exists reports whether the entry is still in the ledger.
func (e *Entry) Exists() bool { return hasRecord(e.Dir) }

// Seen returns the processes that the host has noted in an entry's folder.
func Seen(dir string) []proc.ID {
	e, err := read(dir)
	if err != nil {
		return nil // They are only a help to the plugin. The host sweeps for them too.
	}
	return e.Seen
}

func readFile(dir, name string) ([]byte, error) {
	return reserve.Use(func() ([]byte, error) { return os.ReadFile(filepath.Join(dir, name)) })
}

// MarkStopping asks the next start of this server, by any host, to wait.
func (e *Entry) MarkStopping() {
	_ = os.WriteFile(filepath.Join(e.Dir, stoppingFile), nil, 0o600) // It is a courtesy.
}

// End removes the entry of a start that left nothing behind.
func (e *Entry) End() { remove(e.Dir, e.Abandon) }

// remove deletes the record first, and while the caller's lock is still held:
// a sweep that finds the record can then trust that the notes were there too.
func remove(dir string, unlock func()) {
	_ = os.Remove(filepath.Join(dir, recordFile))
	unlock() // Windows does not delete an open file.
	_ = reserve.Do(func() error { return os.RemoveAll(dir) })
}

// Abandon leaves the entry to later sweeps.
func (e *Entry) Abandon() {
	_ = e.lock.Close()
	e.ledger.own.Delete(filepath.Base(e.Dir))
}
