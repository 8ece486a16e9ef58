package osv

import (
	"regexp"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// OSV's names for the registries.
const (
	npm  = "npm"
	pypi = "PyPI"
)

// A release is a package of a registry. Its version is empty unless the command
// pins one: what a tag or a range means, only the registry knows.
type release struct{ ecosystem, name, version string }

func (r release) String() string {
	return strings.TrimSpace(r.ecosystem + " package " + r.name + " " + r.version)
}

var (
	archive = lazy.Regexp(`(?i)\.(tgz|tar|tar\.gz|zip|whl)$`)

	// Paths, URLs and GitHub's user/repo have a slash or colon where this has none.
	npmSpec    = lazy.Regexp(`^((?:@[\w.~-]+/)?[\w~-][\w.~-]*)(?:@((?:[^/\\:.][^/\\:]*)?))?$`)
	npmAlias   = lazy.Regexp(`^(?:(?:@[\w.~-]+/)?[\w.~-]+@)?npm:`)
	npmVersion = lazy.Regexp(`^=?v?(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+[\w.-]+)?$`)

	// A name, extras, versions (which uv lets follow an @) and markers.
	pythonSpec    = lazy.Regexp(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[\w\s.,-]*\])?\s*([@(<>=!~][^/\\:;]*)?(?:;.*)?$`)
	pythonVersion = lazy.Regexp(`^(?:@|\(?\s*===?)\s*v?(\d[\w.!+-]*)\s*\)?\s*$`)
	separators    = lazy.Regexp(`[-_.]+`)
	// requirement matches an item of a list. A comma also separates extras, and
	// the bounds of a version.
	requirement = lazy.Regexp(`(?:\[[^\]]*\]|,\s*[<>=!~]|[^,])+`)
)

func npmReleases(specs ...string) []release {
	var releases []release
	for _, spec := range specs {
		match := npmSpec().FindStringSubmatch(npmAlias().ReplaceAllString(spec, ""))
		if match != nil && !archive().MatchString(spec) {
			releases = append(releases, release{npm, match[1], firstGroup(npmVersion(), match[2])})
		}
	}
	return releases
}

func pythonReleases(lists ...string) []release {
	var releases []release
	for _, list := range lists {
		for _, spec := range requirement().FindAllString(list, -1) {
			match := pythonSpec().FindStringSubmatch(strings.TrimSpace(spec))
			if match != nil && !archive().MatchString(spec) {
				releases = append(releases, release{pypi, normalizePython(match[1]), firstGroup(pythonVersion(), match[2])})
			}
		}
	}
	return releases
}

// normalizePython spells a name as PEP 503 does.
func normalizePython(name string) string {
	return separators().ReplaceAllString(strings.ToLower(name), "-")
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
