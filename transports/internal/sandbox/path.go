package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is how many the kernel follows in one path.
const maxLinks = 40

// A link is a symbolic link. No other is in its path.
type link struct{ path, target string }

// A trail is how a path leads to a file.
type trail struct {
	real  string
	links []link
	info  fs.FileInfo
}

// follow is [filepath.EvalSymlinks] for an absolute path, but also returns the links
// on the way. A sandbox must have them too, and must know who could have made them.
func follow(path string) (t trail, err error) {
	t.real = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(t.real, rest[0])
		rest = rest[1:]
		if t.info, err = os.Lstat(next); err != nil {
			return t, err
		}
		if t.info.Mode()&fs.ModeSymlink == 0 {
			t.real = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return t, err
		}
		if t.links = append(t.links, link{next, target}); len(t.links) > maxLinks {
			return t, &fs.PathError{Op: "follow", Path: path, Err: errors.New("too many links")}
		}
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			t.real = "/"
		}
	}
	return t, nil
}

// within reports whether path is the folder, or below it.
func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}

// outermost sorts the paths, and drops those that are within another, or within covered.
func outermost(paths, covered []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !withinAny(path, kept) && !withinAny(path, covered) {
			kept = append(kept, path)
		}
	}
	return kept
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func in(dir, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
