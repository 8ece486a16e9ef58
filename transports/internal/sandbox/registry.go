package sandbox

import (
	"cmp"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const maxNpmrc = 1 << 20

// registryLine matches where an .npmrc says that all packages, or a scope's, come from.
var registryLine = lazy.Regexp(`(?m)^[ \t]*((?:@[\w.~-]+:)?registry)[ \t]*=[ \t]*["']?([^\s"']+)`)

// registries are where a launcher installs from.
type registries struct {
	// hosts are HOST:PORT.
	hosts []string
	// variables tell the launcher what it would have read in the user's home.
	variables environ.Env
}

// toolOf returns "npm" or "uv" for a launcher, by the registry that it uses, and else "".
func toolOf(program string) string {
	return map[string]string{"npx": "npm", "npm": "npm", "pnpm": "npm", "uvx": "uv", "uv": "uv"}[cmdline.Program(program)]
}

// registriesOf reads only what is the user's: the command, its variables, and the
// .npmrc of the real home. A project's or the private home's may be the server's work.
func registriesOf(cmd *exec.Cmd) (r registries) {
	env := environ.Env(cmd.Env)
	var addresses []string
	switch toolOf(cmd.Path) {
	case "npm":
		npmrc, _ := textfile.Read(filepath.Join(env.Get("HOME"), ".npmrc"), maxNpmrc) // Most users have none.
		for _, match := range registryLine().FindAllStringSubmatch(string(npmrc), -1) {
			name := "npm_config_" + match[1]
			if u, err := url.Parse(match[2]); err == nil && env.Get(name)+env.Get(strings.ToUpper(name)) == "" {
				u.User = nil
				r.variables = r.variables.With(name, u.String())
			}
		}
		env = slices.Concat(r.variables, env)
		addresses = values(env.Matching([]string{"npm_config_@*:registry"}))
		addresses = append(addresses, cmp.Or(slices.Concat(flagValues(cmd.Args, "--registry"),
			[]string{env.Get("npm_config_registry"), env.Get("NPM_CONFIG_REGISTRY"), "https://registry.npmjs.org"})...))
	case "uv":
		addresses = slices.Concat([]string{"https://pypi.org", "https://files.pythonhosted.org"},
			flagValues(cmd.Args, "--index", "--default-index", "-i", "--index-url"),
			values(env.Matching([]string{"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"})))
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil {
			r.hosts = append(r.hosts, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
		}
	}
	return r
}

func values(env environ.Env) (words []string) {
	for _, entry := range env {
		_, value, _ := strings.Cut(entry, "=")
		words = append(words, strings.Fields(value)...)
	}
	return words
}

func flagValues(args []string, names ...string) (found []string) {
	for i, arg := range args {
		switch name, value, attached := strings.Cut(arg, "="); {
		case !slices.Contains(names, name):
		case attached:
			found = append(found, value)
		case i+1 < len(args):
			found = append(found, args[i+1])
		}
	}
	return found
}
