package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// ErrGoRun reports a binary that the Go toolchain will delete.
var ErrGoRun = errors.New(`this is a temporary binary from "go run", which clients could not start later; install mcpherd first`)

// StablePath returns the path to a binary that is likeliest to outlast an upgrade.
// A package manager keeps each version in a folder of its own, and links to it.
func StablePath(executable, invokedAs string, env environ.Env) (string, error) {
	self, err := os.Stat(executable)
	if err != nil {
		return "", err
	}
	var candidates []string
	home := env.Get("HOME")
	for _, dir := range append(env.Path(),
		filepath.Join(home, ".local", "bin"), filepath.Join(home, ".nix-profile", "bin"), "/opt/homebrew/bin", "/usr/local/bin") {
		if path := environ.LookIn([]string{dir}, "mcpherd"); path != "" {
			candidates = append(candidates, path)
		}
	}
	if path, err := filepath.Abs(invokedAs); err == nil {
		candidates = append(candidates, path)
	}
	candidates = slices.DeleteFunc(append(candidates, executable), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !os.SameFile(info, self)
	})
	for _, path := range candidates {
		if !Fleeting(path) {
			return path, nil
		}
	}
	if strings.Contains(filepath.ToSlash(executable), "/go-build") {
		return "", ErrGoRun
	}
	return candidates[0], nil
}

// Fleeting reports whether a path is in a temporary folder, or one of a version.
func Fleeting(path string) bool {
	isVersion := func(folder string) bool {
		shape := strings.Map(func(r rune) rune {
			if '0' <= r && r <= '9' {
				return '0'
			}
			return r
		}, folder)
		return strings.Contains(shape, "0.0") || strings.HasPrefix(folder, "go-build") || strings.HasSuffix(folder, "_multishells")
	}
	inside := func(dir string) bool { return strings.HasPrefix(path, filepath.Clean(dir)+string(filepath.Separator)) }
	return slices.ContainsFunc([]string{os.TempDir(), "/tmp", "/nix/store"}, inside) ||
		slices.ContainsFunc(strings.Split(filepath.Dir(path), string(filepath.Separator)), isVersion)
}
