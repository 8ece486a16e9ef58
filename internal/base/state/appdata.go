package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Below a packaged Windows app, such as Claude Desktop, what a process writes to
// AppData goes to a folder of the package's, which no other program sees. So the
// state folder is not in AppData, where earlier versions had it.

func appDataDirIn(home string) string { return filepath.Join(home, "AppData", "Local", "mcpherd") }

// leaveAppData returns the state folder, which at first is a copy of any in
// AppData. That one stays as it is, since older hosts may be using it, and stays
// in use for as long as it cannot be copied.
func leaveAppData(home string) string {
	dir, former := dirIn(home), appDataDirIn(home)
	// The copy also fails if another process has just made one.
	if !exists(dir) && exists(former) && copyState(former, dir) != nil && !exists(dir) {
		return former
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// copyState makes the copy appear in one step. It leaves out what belongs to
// running hosts: in a copy their locks would be free, so they would seem dead.
func copyState(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(to), ".mcpherd-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, strings.HasSuffix(name, ".lock"):
			return err
		case name == "ledger", name == "hosts":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(draft, name), 0o700)
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		return WriteFile(filepath.Join(draft, name), data)
	})
	if err != nil {
		return err
	}
	return os.Rename(draft, to)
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
