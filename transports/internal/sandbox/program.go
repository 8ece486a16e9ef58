package sandbox

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const (
	// runtimeParts are what a runtime needs of its prefix. Its etc and share, as
	// ~/.local/share, may hold secrets.
	runtimeParts     = "bin lib lib64 libexec ssl pyvenv.cfg"
	scriptExtensions = ".js .mjs .cjs .ts .mts .py .rb .php .jar .sh"
	// maxInterpreters bounds a chain of "#!" lines.
	maxInterpreters = 4
	maxFirstLine    = 256
)

// addProgram allows a command's own files: its program, the interpreters that run
// that, their libraries, and its script.
func (l *layout) addProgram(cmd *exec.Cmd) {
	env := environ.Env(cmd.Env)
	l.addChain(cmd.Path, env)
	for _, helper := range map[string][]string{"npm": {"node"}, "uv": {"uv", "python3"}}[toolOf(cmd.Path)] {
		l.addChain(environ.LookIn(env.Path(), helper), env)
	}
	// Only the first: any later one is the server's data.
	if i := slices.IndexFunc(cmd.Args[1:], isScript); i >= 0 {
		script := absolute(cmd.Args[1+i], l.dir)
		l.addImplied(env, append(packageOf(script, l.dir), script)...)
	}
}

// addChain allows a program, and each that a "#!" line leads on to. From a link or a
// file that the server could have written, the way may lead only to a runtime, as
// that of a project's virtual environment does.
func (l *layout) addChain(program string, env environ.Env) {
	doubted := false
	for range maxInterpreters {
		t, err := follow(program)
		if program == "" || err != nil || !isExecutable(t.info) {
			return
		}
		_, planted := l.plantable(t)
		runtime := runtimeOf(t.real, env)
		if doubted = doubted || planted; !doubted || runtime != nil {
			l.read, l.links = append(l.read, t.real), append(l.links, t.links...)
			l.addImplied(env, runtime...)
		}
		if !doubted {
			l.addImplied(env, slices.Concat(runtimeOf(program, env), packageOf(t.real, l.dir))...)
		}
		doubted = doubted || withinAny(t.real, l.write)
		program = interpreterOf(t.real, env)
	}
}

func isExecutable(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

func isScript(path string) bool {
	return slices.Contains(strings.Fields(scriptExtensions), filepath.Ext(path))
}

// interpreterOf returns the program on a script's first line, or "".
func interpreterOf(path string, env environ.Env) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, maxFirstLine))
	line, _, _ := strings.Cut(string(head), "\n")
	line, hasInterpreter := strings.CutPrefix(line, "#!")
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word[0] == '-' || strings.Contains(word, "=") })
	switch {
	case !hasInterpreter || len(words) == 0 || !filepath.IsAbs(words[0]):
		return ""
	case filepath.Base(words[0]) == "env" && len(words) > 1:
		return environ.LookIn(env.Path(), words[1])
	}
	return words[0]
}

// runtimeOf returns the parts of PREFIX, for a program in PREFIX/bin whose
// PREFIX/lib holds the libraries of Node, Python, Ruby or Java.
func runtimeOf(program string, env environ.Env) []string {
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) != "bin" || prefix == filepath.Clean(env.Get("HOME")) {
		return nil
	}
	libraries, _ := os.ReadDir(filepath.Join(prefix, "lib"))
	isRuntime := slices.ContainsFunc(libraries, func(entry fs.DirEntry) bool {
		return slices.ContainsFunc([]string{"node", "libnode", "python", "ruby", "jvm.cfg"}, func(name string) bool { return strings.HasPrefix(entry.Name(), name) })
	})
	if !isRuntime {
		return nil
	}
	return in(prefix, runtimeParts)
}

// packageOf returns the code that a script may load. Of the project in which the
// server works, that is only the dependencies: the rest is the user's to allow.
func packageOf(script, dir string) (paths []string) {
	if before, _, installed := strings.Cut(script, "/node_modules/"); installed {
		return []string{before + "/node_modules"}
	}
	if !isScript(script) {
		return nil
	}
	folder := filepath.Dir(script)
	for root := folder; root != filepath.Dir(root); root = filepath.Dir(root) {
		paths = append(paths, filepath.Join(root, "node_modules"))
		if !slices.ContainsFunc(in(root, "package.json pyproject.toml"), exists) {
			continue
		}
		if paths = append(paths, filepath.Join(root, "package.json")); !within(dir, folder) {
			paths = append(paths, folder)
		}
		break
	}
	return paths
}
