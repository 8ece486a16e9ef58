package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/container"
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
// It writes to the server's log itself, since there may be no host to do it.
func (n Notes) RemoveContainer(ctx context.Context, dir, logPath, reason string) ([]container.ID, error) {
	if n.Container == nil {
		return nil, nil
	}
	ids, err := n.Container.Remove(ctx)
	for _, id := range ids {
		logs.Open(logPath, nil).Note(fmt.Sprintf("removed container %s: %s", id, reason))
	}
	if err == nil {
		n.Container = nil
		_ = n.Write(dir) // At worst a sweep looks once more.
	}
	return ids, err
}

func (e *Entry) notes() (n Notes, _ error) {
	data, err := readFile(e.Dir, notesFile)
	switch last := e.lastNotes.Load(); {
	case err == nil:
		_ = json.Unmarshal(data, &n) // Only a power cut damages it, and then there is nothing to go by.
		e.lastNotes.Store(new(n))
	case !errors.Is(err, fs.ErrNotExist):
		return n, fmt.Errorf("%w: %w", ErrUnreadable, err)
	case last != nil:
		n = *last
	}
	return n, nil
}
