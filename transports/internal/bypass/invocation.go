package bypass

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// An invocation is a launcher's command line, taken apart.
type invocation struct {
	Options
	program, dir string
	env          environ.Env
	// tool is npm, pnpm or uv.
	tool string

	// flags are the launcher's own, as written, but for the one that gives spec.
	flags []string
	// spec is the package as written, and name is spec without a version.
	spec, name string
	// command is the program to run. It is empty if the package is to say.
	command string
	args    []string
}

// A grammar lists the flags whose effect is understood. A flag that is not
// listed leaves the work to the launcher.
type grammar struct {
	switches, valued string
	// naming are the flags that name the package, if the first operand does not.
	naming string
}

// plainCommand is no path, and means nothing to a shell.
var plainCommand = lazy.Regexp(`^\w[\w.@+-]*$`)

// readFlags reads up to the first operand or "--".
func (c *invocation) readFlags(g grammar, args []string) (rest []string, ok bool) {
	for len(args) > 0 && args[0] != "--" && strings.HasPrefix(args[0], "-") {
		name, value, attached := strings.Cut(args[0], "=")
		listed := func(list string) bool { return slices.Contains(strings.Fields(list), name) }
		length := 1
		switch {
		case !attached && listed(g.switches):
		case !listed(g.valued) && !listed(g.naming):
			return nil, false
		case !attached && len(args) > 1 && !strings.HasPrefix(args[1], "-"):
			value, length = args[1], 2
		case !attached:
			return nil, false
		}
		switch {
		case !listed(g.naming):
			c.flags = append(c.flags, args[:length]...)
		case c.spec != "" || value == "":
			return nil, false
		default:
			c.spec = value
		}
		args = args[length:]
	}
	return args, true
}

// readOperands reads what follows the flags.
func (c *invocation) readOperands(args []string) (ok bool) {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return false
	}
	c.args = args[1:]
	if c.spec == "" {
		c.spec = args[0]
		return true
	}
	c.command = args[0]
	return plainCommand().MatchString(c.command)
}

// folder is shared by all starts that may use one copy of the package.
func (c *invocation) folder() string {
	return filepath.Join(c.StateDir, packagesFolder, state.Hash(c.tool, c.spec, c.env.Get("HOME"), c.env.Get("npm_config_cache")))
}

func (c *invocation) path(names ...string) string {
	return filepath.Join(c.folder(), filepath.Join(names...))
}

// settings lists the command line, and the variables that match the globs. PATH and
// the server's arguments are left out, so that they may differ.
func (c *invocation) settings(variables string) []string {
	return slices.Concat([]string{c.dir, c.command}, c.flags, c.env.Matching(strings.Fields(variables)).Sorted())
}

// onPath returns the file that a command stands for, or "".
func (c *invocation) onPath(command string) string {
	return resolved(environ.LookIn(c.env.Path(), command))
}

func (c *invocation) xdg(variable, inHome string) string {
	return cmp.Or(c.env.Get(variable), filepath.Join(c.env.Get("HOME"), inHome))
}

func resolved(path string) string {
	if path != "" {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}

// isGenuine tells a program from a version manager's shim, whose choice depends
// on files that are not known here.
func isGenuine(path, name string) bool {
	switch filepath.Base(path) {
	case name + ".js", name + ".cjs", name + ".mjs":
		return true
	case name:
		return !isScript(path)
	}
	return false
}

func isScript(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 2))
	return string(head) == "#!"
}
