package stdio

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// lookUp finds the command as the server's own shell would, and failing that in
// the folders that a GUI client's bare PATH lacks. If the command's folder is not
// on the PATH it is put first, since npx and its like need their neighbours.
func lookUp(command, dir string, env environ.Env) (string, environ.Env, error) {
	onPath := env.Path()
	path, err := find(command, dir, slices.Concat(onPath, toolFolders(env)))
	if err != nil {
		return "", nil, err
	}
	folder := filepath.Dir(path)
	if !slices.ContainsFunc(onPath, func(entry string) bool { return filepath.Clean(entry) == folder }) {
		env = env.With("PATH", strings.Join(append([]string{folder}, onPath...), string(os.PathListSeparator)))
	}
	return path, env, nil
}

func find(command, dir string, folders []string) (string, error) {
	if command == "" {
		return "", errors.New("the command is empty")
	}
	if filepath.Base(command) != command {
		return checkPath(command, dir)
	}
	if path := environ.LookIn(folders, command); path != "" {
		return path, nil
	}
	var searched []string
	for _, folder := range folders {
		if filepath.IsAbs(folder) && !slices.Contains(searched, folder) {
			searched = append(searched, folder)
		}
	}
	return "", fmt.Errorf("command %q was not found%s; looked in %s", command, spaceHint(command), strings.Join(searched, ", "))
}

func checkPath(command, dir string) (string, error) {
	if !filepath.IsAbs(command) {
		command, _ = filepath.Abs(filepath.Join(dir, command))
	}
	path, err := exec.LookPath(command)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("command %q was not found%s", command, spaceHint(command))
	case err != nil:
		return "", fmt.Errorf("command %q is not an executable file", command)
	}
	return path, nil
}

func spaceHint(command string) string {
	if strings.Contains(command, " ") {
		return " (no shell splits it: arguments go in args)"
	}
	return ""
}

// toolFolders lists where version managers and installers put their programs.
func toolFolders(env environ.Env) []string {
	home := cmp.Or(env.Get("HOME"), env.Get("USERPROFILE"))
	var folders []string
	for _, folder := range []string{
		".local/bin", ".volta/bin", ".bun/bin", ".deno/bin", ".cargo/bin", "go/bin", ".npm-global/bin",
		".asdf/shims", ".local/share/mise/shims", ".pyenv/shims", ".local/share/fnm/aliases/default/bin",
	} {
		folders = append(folders, filepath.Join(home, folder))
	}
	if runtime.GOOS == "windows" {
		return append(folders, filepath.Join(env.Get("APPDATA"), "npm"), filepath.Join(env.Get("ProgramFiles"), "nodejs"))
	}
	if versions, _ := filepath.Glob(filepath.Join(home, ".nvm/versions/node/v*/bin")); len(versions) > 0 {
		folders = append(folders, slices.MaxFunc(versions, compareNodeVersions))
	}
	return append(folders, "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/usr/bin", "/bin")
}

func compareNodeVersions(a, b string) int {
	version := func(bin string) []int {
		v := make([]int, 3)
		_, _ = fmt.Sscanf(filepath.Base(filepath.Dir(bin)), "v%d.%d.%d", &v[0], &v[1], &v[2])
		return v
	}
	return slices.Compare(version(a), version(b))
}
