package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

const recordVersion = 1

// A Record is what was done to one file, in order.
type Record struct {
	Version int            `json:"version"`
	Client  dialect.Client `json:"client"`
	// File has no links in it, so that each file has one record.
	File string `json:"file"`
	// Team is set if git tracked the file.
	Team    bool        `json:"team"`
	Entries []Installed `json:"entries"`
}

// Add notes an entry, in place of any earlier note of it.
func (r *Record) Add(entry Installed) {
	r.Entries = append(slices.DeleteFunc(r.Entries, func(old Installed) bool { return slices.Equal(old.Path, entry.Path) }), entry)
}

// A Store keeps records and backups. Both hold secrets, so it is private.
type Store struct{ dir string }

// NewStore returns the store in a state folder.
func NewStore(stateDir string) Store { return Store{filepath.Join(stateDir, "installs")} }

// Lock waits until no other command is changing files.
func (s Store) Lock(ctx context.Context) (unlock func(), err error) {
	if err := errors.Join(state.MakeDir(filepath.Dir(s.dir)), state.MakeDir(s.dir)); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (s Store) path(r *Record, suffix string) string {
	return filepath.Join(s.dir, string(r.Client)+"-"+state.Hash(r.File)[:12]+suffix)
}

// Load returns a file's record, which is empty if there is none.
func (s Store) Load(client dialect.Client, file string) (*Record, error) {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	empty := &Record{Version: recordVersion, Client: client, File: file}
	record, err := readRecord(s.path(empty, ".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return empty, nil
	}
	return record, err
}

// All returns the client's records, and an error for those that cannot be read.
func (s Store) All(client dialect.Client) (records []*Record, err error) {
	files, _ := os.ReadDir(s.dir) // It is absent before the first install.
	for _, file := range files {
		if mine, _ := filepath.Match(string(client)+"-*.json", file.Name()); mine {
			record, failure := readRecord(filepath.Join(s.dir, file.Name()))
			err = errors.Join(err, failure)
			if failure == nil {
				records = append(records, record)
			}
		}
	}
	return records, err
}

func readRecord(path string) (*Record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Record
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > recordVersion:
		return nil, fmt.Errorf("%s was written by a newer mcpherd; use that one", path)
	case err != nil || r.Version != recordVersion || slices.ContainsFunc(r.Entries, Installed.isDamaged):
		return nil, fmt.Errorf("%s is damaged; restore the client's file from the backup beside it, and delete it", path)
	}
	return &r, nil
}

func (i Installed) isDamaged() bool {
	return len(i.Path) == 0 || len(i.Launch) == 0 || len(i.Removed) == 0 ||
		slices.ContainsFunc(slices.Concat(i.Launch, i.Rest), func(c document.Change) bool { return len(c.Path) <= len(i.Path) }) ||
		slices.ContainsFunc(i.Moves, func(m Move) bool { return len(m.From) == 0 })
}

// Save writes a record, or deletes one that has no entries.
func (s Store) Save(r *Record) error {
	if len(r.Entries) == 0 {
		return os.RemoveAll(s.path(r, ".json"))
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return state.WriteFile(s.path(r, ".json"), data)
}

// Backup keeps a copy of the record's file, and returns where. Copies are named
// by their content, so none replaces another.
func (s Store) Backup(r *Record, content []byte) (string, error) {
	path := s.path(r, "-"+state.Hash(string(content))[:8]+".backup")
	return path, state.WriteFile(path, content)
}
