// Package logins keeps OAuth logins in the state folder, in one private file for
// each server's URL and account. Any number of processes may use a file at once.
package logins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	version = 1
	folder  = "logins"

	lockPatience  = 2 * time.Minute
	lockInterval  = 20 * time.Millisecond
	writeAttempts = 10
)

// A File holds the [Record] of one account at one server. It need not exist.
type File struct{ path, url, account string }

// For returns the file for a server's URL, and an account that may be "".
func For(stateDir, serverURL, account string) File {
	key := []string{Canonical(serverURL)}
	if account != "" {
		key = append(key, account)
	}
	return File{path: filepath.Join(stateDir, folder, state.Hash(key...)+".json"), url: key[0], account: account}
}

// KeyIn returns the URL and the account in a transport's settings.
func KeyIn(settings json.RawMessage) (serverURL, account string) {
	object := rawjson.Value(settings)
	return object.Get("url").Text(), object.Get("oauth", "account").Text()
}

// CurrentID names the present login of the server that has these transport
// settings, or is "" if there is none. A refresh keeps it; a login or a logout
// changes it.
func CurrentID(stateDir string, settings json.RawMessage) string {
	serverURL, account := KeyIn(settings)
	if serverURL == "" {
		return ""
	}
	return For(stateDir, serverURL, account).ID()
}

// ID is that of the present login, or "" if there is none.
func (f File) ID() string {
	if record, err := f.Read(); err == nil && record.Login != nil {
		return record.Login.ID
	}
	return ""
}

// All returns the records that can be read, and why the others cannot.
func All(stateDir string) (records []Record, err error) {
	entries, err := os.ReadDir(filepath.Join(stateDir, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		record, readErr := File{path: filepath.Join(stateDir, folder, entry.Name())}.Read()
		if err = errors.Join(err, readErr); record.URL != "" {
			records = append(records, record)
		}
	}
	return records, err
}

// Canonical gives all spellings of a URL one form.
func Canonical(serverURL string) string {
	u, err := url.Parse(strings.TrimSpace(serverURL))
	if err != nil {
		return serverURL
	}
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	u.User, u.Fragment = nil, ""
	if u.Path == "/" {
		u.Path = ""
	}
	return u.String()
}

// Read needs no lock. A missing or damaged file reads as an empty record, which
// the next login replaces.
func (f File) Read() (Record, error) {
	empty := Record{Version: version, URL: f.url, Account: f.account}
	data, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return empty, nil
	} else if err != nil {
		return empty, err
	}
	var record Record
	switch damaged := json.Unmarshal(data, &record) != nil; {
	case record.Version > version:
		return empty, fmt.Errorf("%s is from a newer mcpherd (format %d); upgrade, or log out", f.path, record.Version)
	case damaged || record.Version != version:
		return empty, nil
	}
	return record, nil
}

// Update changes the record under a lock that all processes respect. If change
// fails, the file stays as it was.
func (f File) Update(ctx context.Context, change func(*Record) error) error {
	return f.locked(ctx, func() error {
		record, err := f.Read()
		if err != nil {
			return err
		}
		if err := change(&record); err != nil {
			return err
		}
		data, err := json.MarshalIndent(record, "", "  ")
		if err != nil {
			return err
		}
		return f.write(append(data, '\n'))
	})
}

// write persists, since a refresh token that is not saved is lost, and Windows
// refuses to replace a file while another process reads it.
func (f File) write(data []byte) error {
	for attempt := 1; ; attempt++ {
		if err := state.WriteFile(f.path, data); err == nil || attempt == writeAttempts {
			return err
		}
		time.Sleep(lockInterval)
	}
}

// Remove waits for any refresh, which would otherwise bring the file back. It
// returns the login that is gone, which is empty if the file could not be read.
func (f File) Remove(ctx context.Context) (removed *Login, err error) {
	err = f.locked(ctx, func() error {
		record, err := f.Read()
		if removed = record.Login; err != nil {
			removed = &Login{}
		}
		if err := os.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return removed, err
}

func (f File) locked(ctx context.Context, work func() error) error {
	if err := state.MakeDir(filepath.Dir(f.path)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(strings.TrimSuffix(f.path, ".json") + ".lock")
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return work()
}
