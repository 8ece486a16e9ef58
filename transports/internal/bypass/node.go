package bypass

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

const (
	npmRegistry = "npm"
	// nodeVariables are those that npm and pnpm heed, or replace.
	nodeVariables = "npm_* NPM_* pnpm_* PNPM_* COREPACK_* NODE NODE_* HOME XDG_*_HOME PREFIX DESTDIR INIT_CWD EDITOR VISUAL"
)

var (
	// nodeSpec matches a name in the registry with any tag or range, but no path, URL or alias.
	nodeSpec    = lazy.Regexp(`^((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@([^/\\:.][^/\\:]*))?$`)
	nodeArchive = lazy.Regexp(`(?i)\.(?:tgz|tar|tar\.gz)$`)
	nodeVersion = lazy.Regexp(`^\d+\.\d+\.\d+(?:-[\w.-]+)?(?:\+[\w.-]+)?$`)
)

// readNodeSpec sets the name, if the package is one of a registry.
func (c *invocation) readNodeSpec() bool {
	match := nodeSpec().FindStringSubmatch(c.spec)
	if match == nil || nodeArchive().MatchString(c.spec) {
		return false
	}
	c.name = match[1]
	return true
}

func (c *invocation) pinsNodeVersion() bool {
	return nodeVersion().MatchString(strings.TrimPrefix(c.spec, c.name+"@"))
}

// readNodeRelease reads a package.json. It is zero if there is none.
func readNodeRelease(path string) Release {
	var manifest struct{ Name, Version string }
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &manifest) != nil || !nodeVersion().MatchString(manifest.Version) {
		return Release{}
	}
	return Release{Registry: npmRegistry, Name: manifest.Name, Version: manifest.Version}
}
