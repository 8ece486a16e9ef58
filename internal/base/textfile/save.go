package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrChanged reports that another program wrote the file after it was read.
var ErrChanged = errors.New("was changed by another program meanwhile; try again")

// Save replaces the file in one step, or the file that it is a link to. A new
// file is private to the user.
func (f File) Save() error {
	target, err := f.target()
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".mcpherd-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // It is gone if all went well.

	_, err = temp.Write(f.Bytes())
	if err = errors.Join(err, copyAttributes(temp, target), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// Running clients rewrite their files, so look as late as possible.
	now, err := ReadBytes(target, int64(len(f.onDisk)))
	if isNew := f.onDisk == nil && errors.Is(err, fs.ErrNotExist); !isNew && (err != nil || !bytes.Equal(now, f.onDisk)) {
		return fmt.Errorf("%s %w", f.Path, ErrChanged)
	}
	return os.Rename(temp.Name(), target)
}

func (f File) target() (string, error) {
	if _, err := os.Lstat(f.Path); errors.Is(err, fs.ErrNotExist) {
		return f.Path, os.MkdirAll(filepath.Dir(f.Path), 0o700)
	}
	if err := f.CheckWritable(); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(f.Path)
}

// CheckWritable refuses a read-only file, which a rename would replace anyway.
func (f File) CheckWritable() error {
	if info, err := os.Stat(f.Path); err == nil && info.Mode()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", f.Path)
	}
	return nil
}

func copyAttributes(to *os.File, from string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	copyOwner(to, info)
	return to.Chmod(info.Mode().Perm())
}
