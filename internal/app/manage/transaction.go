package manage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

// A transaction is writes that can be taken back.
type transaction struct{ undos []func() error }

func (t *transaction) rollBack() (err error) {
	for _, undo := range slices.Backward(t.undos) {
		err = errors.Join(err, undo())
	}
	return err
}

// writeState replaces a file in the state folder, or deletes it if data is nil.
func (t *transaction) writeState(path string, data []byte) error {
	put := func(data []byte) error {
		if data == nil {
			return os.RemoveAll(path)
		}
		return state.WriteFile(path, data)
	}
	before, _ := os.ReadFile(path) // It is nil for a new file.
	err := put(data)
	if err == nil {
		t.undos = append(t.undos, func() error { return put(before) })
	}
	return err
}

// writeText replaces a user's file.
func (t *transaction) writeText(before, after textfile.File) error {
	path := after.Path
	existed, hadFolder := exists(path), exists(filepath.Dir(path))
	if err := after.Save(); err != nil {
		return err
	}
	t.undos = append(t.undos, func() error {
		now, err := textfile.Load(path, int64(len(after.Bytes())))
		switch {
		case err != nil || !bytes.Equal(now.Bytes(), after.Bytes()):
			return fmt.Errorf("%s %w", path, textfile.ErrChanged)
		case existed:
			return now.WithSource(before.Source()).Save()
		}
		return removeFile(path, !hadFolder)
	})
	return nil
}

func removeFile(path string, withFolder bool) error {
	err := os.Remove(path)
	if withFolder {
		_ = os.Remove(filepath.Dir(path)) // It stays if anything else is in it.
	}
	return err
}
