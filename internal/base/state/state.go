// Package state locates the user's private state folder and writes files in it.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// DirVariable moves the state folder.
const DirVariable = "MCPHERD_STATE_DIR"

// DefaultDir returns the state folder. It ignores XDG_STATE_HOME, because some
// clients withhold that variable and all must find the same folder.
func DefaultDir() (string, error) {
	if dir := os.Getenv(DirVariable); dir != "" {
		return filepath.Abs(dir)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no state folder: %w; set %s", err, DirVariable)
	}
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(home, "Library", "Application Support", "mcpherd", "state"), nil
	case "windows":
		return leaveAppData(home), nil
	}
	return dirIn(home), nil
}

func dirIn(home string) string { return filepath.Join(home, ".local", "state", "mcpherd") }

// MakeDir creates a folder that only this user can enter. It refuses one that
// is another user's, who could then tell us whom to kill.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("the state folder cannot be used (set %s to move it): %w", DirVariable, err)
	}
	return makePrivate(dir)
}

// WriteFile replaces a private file in one step, so that a reader, a crash or a
// power cut meets either the old content or the new.
func WriteFile(path string, data []byte) error {
	if err := replace(path, data, (*os.File).Sync); err != nil {
		return err
	}
	// This keeps the rename itself. Windows and some file systems refuse it.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		defer dir.Close()
		_ = dir.Sync()
	}
	return nil
}

// WriteDisposable is [WriteFile] without the wait for the disk, for a file that
// a power cut may leave empty: a cache, or the record of a running process.
func WriteDisposable(path string, data []byte) error {
	return replace(path, data, func(*os.File) error { return nil })
}

func replace(path string, data []byte, sync func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".tmp-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, sync(f), f.Close()); err == nil {
		err = rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Hash returns a short digest of the parts, fit for a file name.
func Hash(parts ...string) string {
	digest := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]+`)

// LogPath returns the file that holds a server's stderr.
func LogPath(dir, label string) string { return filepath.Join(dir, "logs", FileName(label)+".log") }

// FileName returns a name that is safe on any system, and is the label's alone.
func FileName(label string) string {
	name := unsafeInName().ReplaceAllString(label, "_")
	if name != label || len(name) > 64 {
		name = name[:min(len(name), 64)] + "-" + Hash(label)[:8]
	}
	return name
}

// TokenPath returns the file that holds the listener's generated token.
func TokenPath(dir string) string { return filepath.Join(dir, "listener-token") }
