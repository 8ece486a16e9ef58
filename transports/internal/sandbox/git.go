package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

const (
	// repositoryParts say what git is to run.
	repositoryParts = "hooks config config.worktree commondir"
	// maxNestedRepositories bounds the search for submodules and worktrees.
	maxNestedRepositories = 256
	maxGitFile            = 1 << 20
)

// hooksPathLine matches where a repository's config moves its hooks to.
var hooksPathLine = lazy.Regexp(`(?im)^[ \t]*hookspath[ \t]*=[ \t]*"?([^"#;\r\n]+)`)

// gitPaths lists what git would run for a folder's repository, wherever that is kept,
// and for its submodules and worktrees.
func gitPaths(folder string) (paths []string) {
	git := filepath.Join(folder, ".git")
	if info, err := os.Lstat(git); err == nil && !info.IsDir() {
		paths = append(paths, git) // It says where the repository is.
	}
	if target, ok := strings.CutPrefix(readGitFile(git), "gitdir: "); ok {
		git = absolute(target, folder)
		git = absolute(readGitFile(filepath.Join(git, "commondir")), git)
		paths = append(paths, in(git, repositoryParts)...)
	}
	for _, match := range hooksPathLine().FindAllStringSubmatch(readGitFile(filepath.Join(git, "config")), maxNestedRepositories) {
		paths = append(paths, absolute(strings.TrimSpace(match[1]), folder))
	}
	queue := in(git, "modules worktrees")
	for i := 0; i < len(queue) && i < maxNestedRepositories; i++ {
		if exists(filepath.Join(queue[i], "HEAD")) {
			paths = append(paths, in(queue[i], repositoryParts)...)
			queue = append(queue, filepath.Join(queue[i], "modules"))
			continue
		}
		entries, _ := os.ReadDir(queue[i])
		for _, entry := range entries {
			if entry.IsDir() {
				queue = append(queue, filepath.Join(queue[i], entry.Name()))
			}
		}
	}
	return paths
}

// readGitFile returns "" for all but a regular file: a server could have left a pipe there.
func readGitFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := textfile.Read(path, maxGitFile)
	return strings.TrimSpace(string(text))
}
