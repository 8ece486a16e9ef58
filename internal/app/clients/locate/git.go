package locate

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// Tracked reports whether git tracks the file, or the one that it is a link to.
// Where there is a repository and git gives no answer, it is taken to.
func Tracked(ctx context.Context, path string) bool {
	path = RealPath(path)
	if Repository(filepath.Dir(path)) == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// A repository's own configuration can name a monitor to run.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--", filepath.Base(path))
	git.Dir, git.Env = filepath.Dir(path), environ.Env(os.Environ()).Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
	listed, err := git.Output()
	return err != nil || len(listed) > 0
}

// Repository returns the top folder of the git repository that holds dir, or "".
func Repository(dir string) string {
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}
