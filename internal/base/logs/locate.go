package logs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// Locate returns the path of a log and the sieve for it, given a server's label, an
// instance's id, or one of [Names].
func Locate(stateDir, name string) (string, *Sieve) {
	if slices.Contains(Names(stateDir), name) {
		return filepath.Join(stateDir, "logs", name+".log"), &Sieve{}
	}
	path := state.LogPath(stateDir, name)
	if label, isID := state.LabelOf(name); isID {
		if _, err := os.Stat(path); err != nil {
			return state.LogPath(stateDir, label), &Sieve{Instance: name}
		}
	}
	return path, &Sieve{}
}

// Names lists the servers' logs. A name is the label, unless that is unfit for a file.
func Names(stateDir string) []string {
	names := []string{}
	files, _ := os.ReadDir(filepath.Join(stateDir, "logs")) // With no folder, there are none.
	for _, file := range files {
		if name, isLog := strings.CutSuffix(file.Name(), ".log"); isLog {
			names = append(names, name)
		}
	}
	return names
}
