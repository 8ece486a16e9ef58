// Package state locates the user's private state folder and writes files in it.
package state

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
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

// LogPath returns the file that holds a server's stderr.
func LogPath(dir, label string) string { return filepath.Join(dir, "logs", FileName(label)+".log") }

// TokenPath returns the file that holds the listener's generated token.
func TokenPath(dir string) string { return filepath.Join(dir, "listener-token") }
