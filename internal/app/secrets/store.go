// Package secrets keeps the user's secrets in one encrypted file, whose key is in
// the system's keyring.
//
// Each value is sealed by itself with AES-256-GCM and bound to its name. Names and
// dates are in the clear, so that listing them, or noticing a change, needs no key.
package secrets

import (
	"context"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

const (
	fileVersion = 1
	maxFileSize = 16 << 20
)

// ErrNotSet reports a name that the store lacks.
var ErrNotSet = errors.New("is not set")

// A Store is the secrets of one state folder. Many processes may use it at once.
type Store struct {
	dir string

	mu sync.Mutex // guards the rest
	// content was read from the file that stamp describes.
	content content
	stamp   fs.FileInfo
	// keys are by id. They are kept so that a host goes on when the keyring is locked.
	keys map[string]cipher.AEAD
}

type content struct {
	Version int               `json:"version"`
	Key     keyReference      `json:"key"`
	Secrets map[string]sealed `json:"secrets"`
}

type sealed struct {
	Changed time.Time `json:"changed"`
	Value   []byte    `json:"value"`
}

// New returns the store in a state folder. Nothing is read or made until it is used.
func New(stateDir string) *Store {
	return &Store{dir: filepath.Join(stateDir, "secrets"), keys: map[string]cipher.AEAD{}}
}

func (s *Store) path() string { return filepath.Join(s.dir, "store.json") }

// read returns the file's content, which the caller must not change.
func (s *Store) read() (content, error) {
	stamp, err := os.Stat(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return content{}, nil
	} else if err != nil {
		return content{}, err
	}
	s.mu.Lock()
	known, before := s.content, s.stamp
	s.mu.Unlock()
	if before != nil && os.SameFile(before, stamp) && before.ModTime().Equal(stamp.ModTime()) && before.Size() == stamp.Size() {
		return known, nil
	}

	c, err := s.parse()
	if err == nil {
		s.mu.Lock()
		s.content, s.stamp = c, stamp
		s.mu.Unlock()
	}
	return c, err
}

func (s *Store) parse() (c content, err error) {
	data, err := textfile.ReadBytes(s.path(), maxFileSize)
	if err != nil {
		return c, err
	}
	switch err := json.Unmarshal(data, &c); {
	case c.Version > fileVersion:
		return c, fmt.Errorf("%s was written by a newer mcpherd; use that one", s.path())
	case err != nil || c.Version != fileVersion || c.Key.ID == "":
		return c, fmt.Errorf("%s is damaged; restore it, or delete it and set the secrets again", s.path())
	}
	return c, nil
}

// Get returns a secret's value.
func (s *Store) Get(ctx context.Context, name string) (string, error) {
	c, err := s.read()
	if err != nil {
		return "", err
	}
	secret, ok := c.Secrets[name]
	if !ok {
		return "", fmt.Errorf("secret %q %w; run `mcpherd secret set %s`", name, ErrNotSet, name)
	}
	key, err := s.key(ctx, c.Key)
	if err != nil {
		return "", err
	}
	value, err := key.Open(nil, nil, secret.Value, []byte(name))
	if err != nil {
		return "", fmt.Errorf("secret %q is damaged, or was stored under another key; set it again", name)
	}
	return string(value), nil
}

// Version changes whenever the secret does, and tells nothing of its value. It is
// empty for one that is not set.
func (s *Store) Version(name string) string {
	c, _ := s.read() // Get reports why.
	if secret, ok := c.Secrets[name]; ok {
		return state.Hash(string(secret.Value))
	}
	return ""
}

// An Info describes a secret.
type Info struct {
	Name    string
	Changed time.Time
}

// List returns the secrets in order of name.
func (s *Store) List() (list []Info, err error) {
	c, err := s.read()
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		list = append(list, Info{name, c.Secrets[name].Changed})
	}
	return list, err
}

// Set stores values by name, all or none. It returns a way to take that back.
func (s *Store) Set(ctx context.Context, values map[string]string) (undo func() error, err error) {
	for name, value := range values {
		if err := Check(name, value); err != nil {
			return nil, err
		}
	}
	before := map[string]sealed{}
	err = s.update(ctx, func(c *content) error {
		key, err := s.keyOrNew(ctx, &c.Key)
		if err != nil {
			return err
		}
		for name, value := range values {
			// The same value again must not restart its servers.
			if old, err := key.Open(nil, nil, c.Secrets[name].Value, []byte(name)); err != nil || string(old) != value {
				before[name] = c.Secrets[name]
				c.Secrets[name] = sealed{time.Now().UTC().Truncate(time.Second), key.Seal(nil, nil, []byte(value), []byte(name))}
			}
		}
		return nil
	})
	return func() error {
		return s.update(context.WithoutCancel(ctx), func(c *content) error {
			maps.Copy(c.Secrets, before)
			maps.DeleteFunc(c.Secrets, func(_ string, secret sealed) bool { return secret.Value == nil })
			return nil
		})
	}, err
}

// Remove deletes secrets, all or none. It needs no key.
func (s *Store) Remove(ctx context.Context, names ...string) error {
	return s.update(ctx, func(c *content) error {
		for _, name := range names {
			if _, ok := c.Secrets[name]; !ok {
				return fmt.Errorf("secret %q %w", name, ErrNotSet)
			}
			delete(c.Secrets, name)
		}
		return nil
	})
}

func (s *Store) update(ctx context.Context, change func(*content) error) error {
	if err := errors.Join(state.MakeDir(filepath.Dir(s.dir)), state.MakeDir(s.dir)); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	c, err := s.parse()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.Version = fileVersion
	if c.Secrets == nil {
		c.Secrets = map[string]sealed{}
	}
	if err := change(&c); err != nil {
		return err
	}
	data, err := json.MarshalIndent(c, "", "  ")
	if err == nil && len(data) > maxFileSize {
		err = fmt.Errorf("%s would be larger than its limit of %d bytes", s.path(), maxFileSize)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.stamp = nil
	s.mu.Unlock()
	return state.WriteFile(s.path(), data)
}

// Cipher returns the key of a store that has had a secret, for other files that
// must hold none in the clear.
func (s *Store) Cipher(ctx context.Context) (cipher.AEAD, error) {
	c, err := s.read()
	if err == nil && c.Key.ID == "" {
		err = fmt.Errorf("there is no %s", s.path())
	}
	if err != nil {
		return nil, err
	}
	return s.key(ctx, c.Key)
}
