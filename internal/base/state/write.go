package state

import (
	"errors"
	"os"
	"path/filepath"
)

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
