package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Below a packaged Windows app, such as Claude Desktop, what a process writes to
// AppData goes to a folder of the package's, which no other program sees. So the
// state folder is not in AppData, where earlier versions had it.

func appDataDirIn(home string) string { return filepath.Join(home, "AppData", "Local", "mcpherd") }

// leaveAppData returns the state folder, which at first is a copy of those in
// AppData. They stay as they are, since older hosts may be using them, and stay
// in use for as long as they cannot be copied.
func leaveAppData(home string) string {
	dir := dirIn(home)
	if exists(dir) {
		return dir
	}
	former := slices.DeleteFunc(appDataDirsIn(home), func(dir string) bool { return !exists(dir) })
	// The copy also fails if another process has just made one.
	if len(former) > 0 && copyState(former, dir) != nil && !exists(dir) {
		return appDataDirIn(home)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// copyState makes the copy appear in one step.
func copyState(from []string, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(to), ".mcpherd-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	for _, dir := range from {
		if err := mergeState(dir, draft); err != nil {
			return err
		}
	}
	return os.Rename(draft, to)
}

// mergeState leaves out what belongs to running hosts: in a copy their locks would
// be free, so they would seem dead.
func mergeState(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, strings.HasSuffix(name, ".lock"):
		case name == "ledger", name == "hosts":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		default:
			err = copyIfNewer(filepath.Join(from, name), filepath.Join(to, name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A running host has just renamed or removed it.
		}
		return err
	})
}

// copyIfNewer keeps the later of two logins, whose refresh has voided the earlier.
func copyIfNewer(from, to string) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	if rival, err := os.Stat(to); err == nil && !source.ModTime().After(rival.ModTime()) {
		return nil
	}
	data, err := os.ReadFile(from)
	if err == nil {
		err = WriteFile(to, data)
	}
	if err != nil {
		return err
	}
	return os.Chtimes(to, source.ModTime(), source.ModTime())
}

// FormerDirs lists the folders that earlier versions used in place of dir, and in
// which their hosts may have left ledger entries.
func FormerDirs(dir string) []string {
	if home, err := os.UserHomeDir(); err == nil && runtime.GOOS == "windows" && dir == dirIn(home) {
		return appDataDirsIn(home)
	}
	return nil
}

func appDataDirsIn(home string) []string {
	dirs := []string{appDataDirIn(home)}
	packaged, _ := fs.Glob(os.DirFS(home), "AppData/Local/Packages/*/LocalCache/Local/mcpherd") // The pattern is valid.
	for _, name := range packaged {
		dirs = append(dirs, filepath.Join(home, name))
	}
	return dirs
}
