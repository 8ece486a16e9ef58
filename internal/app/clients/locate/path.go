package locate

import "path/filepath"

// RealPath resolves the links in a path, whose last parts need not exist.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(RealPath(dir), filepath.Base(path))
	}
	return path
}

// IsWithin reports whether path is dir or lies below it, by whatever links.
func IsWithin(dir, path string) bool {
	below, err := filepath.Rel(RealPath(dir), RealPath(path))
	return err == nil && filepath.IsLocal(below)
}
