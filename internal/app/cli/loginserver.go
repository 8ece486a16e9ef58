package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func isURL(name string) bool { return strings.Contains(name, "://") }

func urlIn(settings json.RawMessage) string { return rawjson.Value(settings).Get("url").Text() }

func isRemote(server config.Server) bool {
	return server.Transport != nil && server.Transport.Plugin() == config.RemoteHTTP
}

// remoteNamed returns the settings of the server with that label, or else name.
func (a *app) remoteNamed(name string) (json.RawMessage, error) {
	cfg, err := a.loadConfig(host.Options{})
	if err != nil {
		return nil, err
	}
	var labels []string
	var found []config.Server
	for _, server := range cfg.Servers {
		labels = append(labels, server.Label)
		if server.Label == name {
			found = []config.Server{server}
			break
		} else if server.Name == name {
			found = append(found, server)
		}
	}
	switch {
	case len(found) != 1:
		return nil, fmt.Errorf("%w: %q; give a URL, or one of %q", host.ErrUnknownServer, name, labels)
	case !isRemote(found[0]):
		return nil, fmt.Errorf("%s does not use the http transport, so it has no login", name)
	}
	return found[0].Transport.Settings(os.LookupEnv)
}

// remoteAt returns the settings of a configured server at that URL, or nil. A
// URL needs no configuration, so a missing or broken one is no error.
func (a *app) remoteAt(address string) json.RawMessage {
	path, err := a.configFile()
	if err != nil {
		return nil
	}
	cfg, diagnostics := host.LoadConfig(path, host.Options{})
	if diagnostics.HasErrors() {
		return nil
	}
	var matches []json.RawMessage
	for _, server := range cfg.Servers {
		if !isRemote(server) {
			continue
		}
		if settings, err := server.Transport.Settings(os.LookupEnv); err == nil && logins.Covers(address, urlIn(settings)) {
			matches = append(matches, settings)
		}
	}
	if len(matches) == 0 {
		return nil
	}
	exact := slices.IndexFunc(matches, func(settings json.RawMessage) bool { return logins.Covers(urlIn(settings), address) })
	return matches[max(exact, 0)]
}
