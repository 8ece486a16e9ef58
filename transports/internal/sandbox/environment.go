package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const (
	// sessionVariables lead to the user's folders and sockets.
	sessionVariables = "XDG_* DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS TMPDIR TMP TEMP"
	proxyVariables   = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"
	noProxyVariables = "NO_PROXY no_proxy"
)

func privateEnvironment(server Server, home string, openNetwork bool) environ.Env {
	env := environ.Env(server.Command.Env).Without(strings.Fields(sessionVariables)...)
	for name, value := range server.Declared {
		env = slices.Concat(env, environ.Env{name + "=" + value}.Matching(strings.Fields(sessionVariables)))
	}
	if !openNetwork {
		env = env.Without(strings.Fields(proxyVariables + " " + noProxyVariables)...)
	}
	return slices.Concat(environ.Env{"NODE_COMPILE_CACHE=" + filepath.Join(home, ".cache", "node")}, env.With("HOME", home)).Sorted()
}

func withDefault(env environ.Env, name, value string) environ.Env {
	if _, set := env.Lookup(name); set {
		return env
	}
	return env.With(name, value)
}
