// Package environ handles environments, in the NAME=value form of os.Environ.
package environ

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/glob"
)

// An Env is an environment. Of two entries with one name, the later counts.
type Env []string

// safeNames are the variables that any program may need, and that are not as a
// rule secrets.
const safeNames = `PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* TMPDIR TMP TEMP XDG_*
	DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME USERDOMAIN USERPROFILE HOMEDRIVE HOMEPATH
	APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES* PROGRAMW6432 COMMONPROGRAMFILES* PROCESSOR_* NUMBER_OF_PROCESSORS`

// Safe returns the part of e that every server gets.
func (e Env) Safe() Env { return e.Matching(strings.Fields(safeNames)) }

// Matching returns the entries whose names match one of the globs.
func (e Env) Matching(globs []string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return !matches(globs, entry) })
}

// Without returns the entries whose names match none of the globs.
func (e Env) Without(globs ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return matches(globs, entry) })
}

// With returns a copy in which the variable has this value.
func (e Env) With(name, value string) Env {
	others := slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		n, _, _ := strings.Cut(entry, "=")
		return fold(n) == fold(name)
	})
	return append(others, name+"="+value)
}

// Lookup reads a variable.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if n, value, _ := strings.Cut(entry, "="); fold(n) == fold(name) {
			return value, true
		}
	}
	return "", false
}

// Get reads a variable, which is "" if unset.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

func matches(globs []string, entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(fold(pattern), fold(name)) })
}

func fold(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// Sorted returns e in order, with only the entry that counts for each name.
func (e Env) Sorted() Env {
	last := map[string]string{}
	for _, entry := range e {
		name, _, _ := strings.Cut(entry, "=")
		last[fold(name)] = entry
	}
	return slices.Sorted(maps.Values(last))
}
