package secrets

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	// KeyringVariable set to "off" keeps a new store's key out of the keyring.
	KeyringVariable = "MCPHERD_KEYRING"
	keyringService  = "mcpherd"
	// keyringLimit leaves time to answer the keyring's prompt.
	keyringLimit = 30 * time.Second
	keySize      = 32
)

// A keyReference says where a store's key is. That is settled once: a key that is
// out of reach is an error, since a new one would orphan every secret.
type keyReference struct {
	ID        string `json:"id"`
	InKeyring bool   `json:"in_keyring"`
}

func (s *Store) keyPath() string { return filepath.Join(s.dir, "key") }

// KeyFile returns the file that holds the key, or "" if the keyring does or there
// is no key yet.
func (s *Store) KeyFile() string {
	if c, _ := s.read(); c.Key.ID == "" || c.Key.InKeyring {
		return ""
	}
	return s.keyPath()
}

func (s *Store) key(ctx context.Context, reference keyReference) (cipher.AEAD, error) {
	s.mu.Lock()
	key, known := s.keys[reference.ID]
	s.mu.Unlock()
	if known {
		return key, nil
	}
	text, err := s.fetchKey(ctx, reference)
	if errors.Is(err, keyring.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the key of the secrets is gone (%w); restore it, or delete %s and set the secrets again", err, s.path())
	} else if err != nil {
		return nil, fmt.Errorf("the key of the secrets cannot be read: %w", err)
	}
	return s.keep(reference, text)
}

func (s *Store) fetchKey(ctx context.Context, reference keyReference) (string, error) {
	if reference.InKeyring {
		return askKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, reference.ID) })
	}
	text, err := os.ReadFile(s.keyPath())
	return string(text), err
}

func (s *Store) keep(reference keyReference, text string) (cipher.AEAD, error) {
	raw, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != keySize {
		return nil, fmt.Errorf("the key of the secrets is damaged; restore it, or delete %s and set the secrets again", s.path())
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	key, err := cipher.NewGCMWithRandomNonce(block)
	if err == nil {
		s.mu.Lock()
		s.keys[reference.ID] = key
		s.mu.Unlock()
	}
	return key, err
}

// keyOrNew makes a key, and fills in its reference, if the store has never had one.
func (s *Store) keyOrNew(ctx context.Context, reference *keyReference) (cipher.AEAD, error) {
	if reference.ID != "" {
		return s.key(ctx, *reference)
	}
	raw := make([]byte, keySize)
	_, _ = rand.Read(raw) // It cannot fail.
	id, text := rand.Text(), hex.EncodeToString(raw)

	err := errNoKeyring
	if os.Getenv(KeyringVariable) != "off" {
		_, err = askKeyring(ctx, func() (string, error) { return "", keyring.Set(keyringService, id, text) })
	}
	*reference = keyReference{ID: id, InKeyring: err == nil}
	switch {
	case errors.Is(err, errNoKeyring):
		err = state.WriteFile(s.keyPath(), []byte(text+"\n"))
	case err != nil:
		err = fmt.Errorf("no key could be stored: %w; or set %s=off to keep the key in a private file", err, KeyringVariable)
	}
	if err != nil {
		return nil, err
	}
	return s.keep(*reference, text)
}

var errNoKeyring = errors.New("no keyring can be reached")

// askKeyring bounds a call, which waits for ever on a prompt that nobody sees.
func askKeyring(ctx context.Context, call func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keyringLimit)
	defer cancel()
	type answer struct {
		text string
		err  error
	}
	answers := make(chan answer, 1)
	go func() {
		var a answer
		if a.err = findKeyring(ctx); a.err == nil {
			a.text, a.err = call()
		}
		answers <- a
	}()
	select {
	case <-ctx.Done():
	case a := <-answers:
		switch {
		case ctx.Err() != nil:
		case a.err == nil, errors.Is(a.err, keyring.ErrNotFound), errors.Is(a.err, errNoKeyring):
			return a.text, a.err
		default:
			return "", fmt.Errorf("the keyring is locked, or refused (%w); unlock it and try again", a.err)
		}
	}
	return "", errors.New("the keyring did not answer in time; if it is locked, unlock it and try again")
}
