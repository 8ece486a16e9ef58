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
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// A Store keeps records and backups. Both hold secrets, so it is private, and a
// record of secrets that have left the client's file is encrypted.
type Store struct {
	dir     string
	secrets *secrets.Store
}

// NewStore returns the store in a state folder.
func NewStore(stateDir string, s *secrets.Store) Store {
	return Store{filepath.Join(stateDir, "installs"), s}
}

// Lock waits until no other command is changing files. It calls waiting if one is.
func (s Store) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	if err := errors.Join(state.MakeDir(filepath.Dir(s.dir)), state.MakeDir(s.dir)); err != nil {
		return nil, err
	}
	lock := flock.New(s.Path("lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		waiting()
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Path returns that of a file in the store.
func (s Store) Path(name string) string { return filepath.Join(s.dir, name) }

func stem(owner, file string) string { return owner + "-" + state.Hash(file)[:12] }

// RecordPath returns where a record is kept.
func (s Store) RecordPath(r *Record) string { return s.Path(stem(string(r.Client), r.File) + ".json") }

// An envelope is a record as it is stored. If Sealed holds it, only its version,
// client and paths are in the clear.
type envelope struct {
	Record
	Sealed []byte `json:"sealed,omitempty"`
}

func readEnvelope(path string) (e envelope, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	switch err := json.Unmarshal(data, &e); {
	case e.Version > recordVersion:
		return e, fmt.Errorf("%s was written by a newer mcpherd; use that one", path)
	case err != nil || e.Version < 1 || e.isDamaged():
		return e, fmt.Errorf("%s is damaged; restore the client's file from the backup beside it, and delete it", path)
	}
	return e, nil
}

// Load returns a file's record, which is empty if there is none. A record follows a
// file that has moved and left a link in its place.
func (s Store) Load(ctx context.Context, client dialect.Client, file string) (*Record, error) {
	r := &Record{Version: recordVersion, Client: client, File: locate.RealPath(file)}
	resolved := r.File
	e, err := readEnvelope(s.RecordPath(r))
	if errors.Is(err, fs.ErrNotExist) {
		moved, found := s.find(client, func(e envelope) bool { return locate.RealPath(e.File) == resolved })
		if e, err = moved, nil; !found {
			e.Record = *r
		}
	}
	if err == nil {
		r, err = s.open(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	if file != resolved && file != r.File {
		r.Link = file
	}
	return r, nil
}

// Inherit fills an empty record from that of the file which the path once linked to. A
// program that saves over a link leaves a copy of that file, with mcpherd's entries.
func (s Store) Inherit(ctx context.Context, r *Record, file string) error {
	if !r.isEmpty() {
		return nil
	}
	e, found := s.find(r.Client, func(e envelope) bool { return e.Link == file })
	if !found {
		return nil
	}
	former, err := s.open(ctx, e)
	if err == nil {
		former.File, former.Link = r.File, r.Link
		*r = *former
	}
	return err
}

func (s Store) find(client dialect.Client, fits func(envelope) bool) (envelope, bool) {
	envelopes, _ := s.envelopes(client) // A command that needs a damaged one says so.
	if i := slices.IndexFunc(envelopes, fits); i >= 0 {
		return envelopes[i], true
	}
	return envelope{}, false
}

func (s Store) open(ctx context.Context, e envelope) (*Record, error) {
	if e.Sealed != nil {
		if err := s.unseal(ctx, &e); err != nil {
			return nil, fmt.Errorf("%s, the record of %s, is encrypted: %w", s.RecordPath(&e.Record), e.File, err)
		}
	}
	e.Version = recordVersion
	return &e.Record, nil
}

func (s Store) unseal(ctx context.Context, e *envelope) error {
	key, err := s.secrets.Cipher(ctx)
	if err != nil {
		return err
	}
	data, err := key.Open(nil, nil, e.Sealed, []byte(e.File))
	if err != nil {
		return errors.New("its key has been replaced; delete it to go on without the way back")
	}
	return json.Unmarshal(data, &e.Record)
}

// Files returns the client's files that have a record or may inherit one, and an error
// for the records that cannot be read.
func (s Store) Files(client dialect.Client) (files []string, err error) {
	envelopes, err := s.envelopes(client)
	seen := map[string]bool{}
	for _, e := range envelopes {
		files, seen[locate.RealPath(e.File)] = append(files, e.File), true
	}
	for _, e := range envelopes {
		if _, err := os.Stat(e.Link); err == nil && !seen[locate.RealPath(e.Link)] {
			files, seen[locate.RealPath(e.Link)] = append(files, e.Link), true
		}
	}
	return files, err
}

func (s Store) envelopes(client dialect.Client) (envelopes []envelope, err error) {
	for _, path := range s.matching(string(client) + "-*.json") {
		e, failure := readEnvelope(path)
		if err = errors.Join(err, failure); failure == nil {
			envelopes = append(envelopes, e)
		}
	}
	return envelopes, err
}

func (s Store) matching(pattern string) (paths []string) {
	files, _ := os.ReadDir(s.dir) // It is absent before the first install.
	for _, file := range files {
		if matches, _ := filepath.Match(pattern, file.Name()); matches {
			paths = append(paths, s.Path(file.Name()))
		}
	}
	return paths
}

// Encode returns what belongs at [Store.RecordPath]: nil if nothing is left to note.
func (s Store) Encode(ctx context.Context, r *Record) ([]byte, error) {
	if r.isEmpty() {
		return nil, nil
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil || !r.holdsSecrets() {
		return data, err
	}
	key, err := s.secrets.Cipher(ctx)
	if err != nil {
		return nil, err
	}
	label := Record{Version: r.Version, Client: r.Client, File: r.File, Link: r.Link}
	return json.MarshalIndent(envelope{label, key.Seal(nil, nil, data, []byte(r.File))}, "", "  ")
}

// BackupPath returns where a copy of a file is kept. Copies are named by their
// content, so none replaces another.
func (s Store) BackupPath(owner, file string, content []byte) string {
	return s.Path(stem(owner, file) + "-" + state.Hash(string(content))[:8] + ".backup")
}

// Backups returns the copies of a file.
func (s Store) Backups(owner, file string) []string {
	return s.matching(stem(owner, file) + "-*.backup")
}
