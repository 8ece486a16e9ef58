package bypass

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// keptFor is how long a record outlasts the last start that used it.
const keptFor = 30 * 24 * time.Hour

// prune removes the records that no start has used for long, and the folder of a
// package that has no other. What it cannot remove is left to the next.
func prune(ctx context.Context, stateDir string) {
	for _, folder := range matching(filepath.Join(stateDir, packagesFolder), "*") {
		if ctx.Err() != nil {
			return
		}
		inUse := changedWithin(folder, keptFor)
		var stale []string
		for _, path := range matching(folder, "*"+recordSuffix) {
			if changedWithin(path, keptFor) {
				inUse = true
			} else {
				stale = append(stale, path)
			}
		}
		if !inUse {
			removeUnlessLocked(folder)
			continue
		}
		for _, path := range stale {
			_ = os.Remove(path)
		}
	}
}

// removeUnlessLocked spares a package that is being installed, or that a server runs from.
func removeUnlessLocked(folder string) {
	for _, path := range append(matching(folder, "*.lock"), matching(folder, sidePattern+"/"+runningLock)...) {
		lock := flock.New(path)
		defer lock.Close()
		if free, _ := lock.TryLock(); !free {
			return
		}
	}
	// A start that comes now must find no folder, and not half of one.
	if removed := folder + ".removed"; os.Rename(folder, removed) == nil {
		_ = os.RemoveAll(removed)
	}
}

// matching is [filepath.Glob] within a folder whose own name is no pattern.
func matching(folder, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are valid.
	for i, path := range paths {
		paths[i] = filepath.Join(folder, path)
	}
	return paths
}
