//go:build unix

package sandbox

import (
	"path/filepath"
	"slices"
)

// pins lists the writable folders above the paths. They must not be renamed, which
// would make room for a copy that is not read-only.
func (l layout) pins(paths []string) (folders []string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); withinAny(dir, l.write) && !slices.Contains(l.write, dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// approaches lists the folders and links on the way to what the layout allows.
func (l layout) approaches() (paths []string) {
	ends := slices.Concat(l.read, l.write, []string{l.home, l.temp, l.handouts, l.dir})
	for _, each := range l.links {
		ends = append(ends, each.path)
	}
	for _, path := range ends {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
