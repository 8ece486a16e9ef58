package resolve

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// programFiles finds the files that make up the server: its command on this
// client's PATH, and any script among its arguments. They tell apart two
// projects' "node server.js", and show when a server has been rebuilt.
func programFiles(schema shared.Schema, settings []byte, dir string, env environ.Env) []string {
	dir = cmp.Or(rawjson.Value(settings).Get("cwd").Text(), dir)
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	var files []string
	for _, command := range settingsOfType(schema, settings, shared.TypeCommand) {
		if filepath.Base(command) != command {
			files = append(files, inDir(command))
			continue
		}
		for _, folder := range env.Path() {
			if path, err := exec.LookPath(filepath.Join(folder, command)); err == nil {
				// Some version managers give each shell its own link to one program.
				resolved, _ := filepath.EvalSymlinks(filepath.Dir(path))
				files = append(files, filepath.Join(resolved, filepath.Base(path)))
				break
			}
		}
	}
	scripts := []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".sh", ".jar", ".dll", ".go"}
	for _, arg := range settingsOfType(schema, settings, shared.TypeList) {
		if slices.Contains(scripts, filepath.Ext(arg)) {
			if _, err := os.Stat(inDir(arg)); err == nil {
				files = append(files, inDir(arg))
			}
		}
	}
	return files
}

func stamp(files []string) string {
	var parts []string
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			parts = append(parts, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
	}
	return state.Hash(parts...)
}
