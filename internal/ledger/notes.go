package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/internal/container"
	"github.com/mcpherd/mcpherd/internal/state"
)

const notesFile = "notes.json"

// Notes are what a built-in transport tells whoever may have to sweep for it.
type Notes struct {
	// Spare is [proc.Tree.Spare].
	Spare []string `json:"spare,omitempty"`
	// Container is set for as long as the start may have one.
	Container *container.Container `json:"container,omitempty"`
}

// Write saves the notes in an entry's folder, before the server is spawned.
func (n Notes) Write(dir string) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return state.WriteFile(filepath.Join(dir, notesFile), data)
}

// RemoveContainer removes the container, if there is one, and then strikes it
// from the notes in an entry's folder, so that no sweep asks the engine again.
func (n Notes) RemoveContainer(ctx context.Context, dir, server, reason string) ([]container.ID, error) {
	if n.Container == nil {
		return nil, nil
	}
	ids, err := n.Container.Remove(ctx)
	for _, id := range ids {
		logRemoval(dir, server, id, reason)
	}
	if err == nil {
		n.Container = nil
		_ = n.Write(dir) // At worst a sweep looks once more.
	}
	return ids, err
}

// logRemoval writes to the server's log itself, since there may be no host to do it.
func logRemoval(dir, server string, id container.ID, reason string) {
	stateDir := filepath.Dir(filepath.Dir(dir))
	if f, err := os.OpenFile(state.LogPath(stateDir, server), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintf(f, "mcpherd: %s removed container %s: %s\n", time.Now().Format(time.RFC3339), id, reason)
		_ = f.Close()
	}
}

func readNotes(dir string) Notes {
	var n Notes
	if data, err := os.ReadFile(filepath.Join(dir, notesFile)); err == nil {
		_ = json.Unmarshal(data, &n) // Only a power cut damages it, and then there is nothing to go by.
	}
	return n
}
