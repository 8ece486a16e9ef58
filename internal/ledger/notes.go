package ledger

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/mcpherd/mcpherd/internal/state"
)

const notesFile = "notes.json"

// Notes are what a built-in transport tells whoever may have to sweep for it.
type Notes struct {
	// Spare is [proc.Tree.Spare].
	Spare []string `json:"spare,omitempty"`
}

// Write saves the notes in an entry's folder, before the server is spawned.
func (n Notes) Write(dir string) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return state.WriteFile(filepath.Join(dir, notesFile), data)
}

func readNotes(dir string) Notes {
	var n Notes
	if data, err := os.ReadFile(filepath.Join(dir, notesFile)); err == nil {
		_ = json.Unmarshal(data, &n) // Only a power cut damages it, and that ends the processes too.
	}
	return n
}
