package environ

import (
	"os/exec"
	"path/filepath"
)

// Path lists the folders of PATH.
func (e Env) Path() []string { return filepath.SplitList(e.Get("PATH")) }

// LookIn returns the first program of that name in the folders, or "". It skips a
// relative one, which would let a cloned repository supply the program.
func LookIn(folders []string, name string) string {
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			return path
		}
	}
	return ""
}
