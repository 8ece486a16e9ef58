package listener

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// tokenPrefix gives the format's version, and lets secret scanners know a token.
const tokenPrefix = "mcpherd1_"

// StoredToken returns the token in a state folder, which it makes at first need.
func StoredToken(stateDir string) (string, error) {
	path := state.TokenPath(stateDir)
	// Two hosts that start together must not each make their own.
	lock := flock.New(filepath.Join(stateDir, "listener-token.lock"))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("locking the listener's token: %w", err)
	}
	defer lock.Close()

	data, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(data)); token != "" {
		return token, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the listener's token: %w", err)
	}
	token := tokenPrefix + rand.Text()
	return token, state.WriteFile(path, []byte(token+"\n"))
}
