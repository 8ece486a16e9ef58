package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const (
	pluginDirVariable = "MCPHERD_PLUGIN_DIR"
	programPrefix     = "mcpherd-transport-"
)

// Folders says where plugins are found that have no plugin block. The working
// directory and PATH are never searched: a cloned repository must not supply
// programs to run.
type Folders struct {
	Env environ.Env
	// ConfigDir holds the folder "plugins"; there is none if it is empty.
	ConfigDir string
}

// Discover returns a transport's program, or else "" and the paths that it tried.
func (f Folders) Discover(name string) (command string, tried []string, err error) {
	dirs, err := f.list()
	if err != nil {
		return "", nil, err
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, programPrefix+name+programSuffix)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			tried = append(tried, path)
			continue
		}
		if err := checkProgram(path); err != nil {
			return "", nil, fmt.Errorf("refusing the plugin %s: %w", path, err)
		}
		return path, nil, nil
	}
	return "", tried, nil
}

func (f Folders) list() (dirs []string, err error) {
	if dir := f.Env.Get(pluginDirVariable); filepath.IsAbs(dir) {
		dirs = append(dirs, dir)
	} else if dir != "" {
		return nil, fmt.Errorf("%s must be an absolute path, and is %q", pluginDirVariable, dir)
	}
	if f.ConfigDir == "" {
		return dirs, nil
	}
	dir, err := filepath.Abs(filepath.Join(f.ConfigDir, "plugins"))
	return append(dirs, dir), err
}

// checkProgram refuses a program that another user could change or replace.
func checkProgram(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	for _, part := range []string{target, filepath.Dir(target), filepath.Dir(path)} {
		if err := checkWriters(part); err != nil {
			return err
		}
	}
	return nil
}
