package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/lookup"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// WithSecrets returns the servers, with transports that fetch their secrets when they
// are asked for their settings. Each has the variables and folder of its client.
func WithSecrets(ctx context.Context, cfg *config.Config, clientOf func(server string) host.Client) []config.Server {
	source, servers := secret.Source{Commands: cfg.Secrets}, slices.Clone(cfg.Servers)
	if dir, err := state.DefaultDir(); err == nil {
		source.Store, source.StateDir = secrets.New(dir), dir
	}
	for i, server := range servers {
		client := clientOf(server.WithDefaults().Name)
		servers[i].Transport = secret.Revealed{Transport: server.Transport, Source: source, Context: ctx, Env: client.Env, Workspace: client.Dir}
	}
	return servers
}

// Named returns the settings of the server with that label, or else name.
func Named(servers []config.Server, name string) (json.RawMessage, error) {
	server, err := lookup.Server(servers, name)
	switch {
	case errors.Is(err, host.ErrUnknownServer):
		return nil, fmt.Errorf("%w: %q; give a URL, or one of %q", host.ErrUnknownServer, name, lookup.Labels(servers))
	case err != nil:
		return nil, err
	case !isRemote(server):
		return nil, fmt.Errorf("%s does not use the http transport, so it has no login", name)
	}
	return server.Transport.Settings(os.LookupEnv)
}

// At returns the settings of the server with that URL and account, or nil.
func At(servers []config.Server, address, account string) (settings json.RawMessage) {
	for _, server := range remotesAmong(servers) {
		switch {
		case server.account != account:
		case server.url == logins.Canonical(address):
			return server.settings
		case settings == nil && covers(address, server.url):
			settings = server.settings
		}
	}
	return settings
}

// A configured is a remote server whose settings could be worked out.
type configured struct {
	label, url, account string
	settings            json.RawMessage
}

func remotesAmong(servers []config.Server) (remotes []configured) {
	for _, server := range servers {
		if !isRemote(server) {
			continue
		}
		if settings, err := server.Transport.Settings(os.LookupEnv); err == nil {
			address, account := logins.KeyIn(settings)
			remotes = append(remotes, configured{server.Label, logins.Canonical(address), account, settings})
		}
	}
	return remotes
}

func isRemote(server config.Server) bool {
	return server.Transport != nil && server.Transport.Plugin() == config.RemoteHTTP
}

// LastRefused restores what a message left out of a URL, from the refusal that it
// was about.
func LastRefused(stateDir, address, account string) (string, error) {
	refused := slices.DeleteFunc(recordsFor(stateDir, address, account), func(r logins.Record) bool { return r.Challenge == nil })
	if len(refused) == 0 {
		return Unmask(stateDir, address, account)
	}
	if _, err := solePath(address, refused); err != nil {
		return "", err
	}
	return slices.MaxFunc(refused, func(a, b logins.Record) int { return a.Challenge.Time.Compare(b.Challenge.Time) }).URL, nil
}

// Unmask restores what a message left out of a URL's path.
func Unmask(stateDir, address, account string) (string, error) {
	if !remote.IsRedacted(address) {
		return address, nil
	}
	return solePath(address, recordsFor(stateDir, address, account))
}

// solePath never guesses, as that could take a client's secret to another server.
func solePath(address string, records []logins.Record) (string, error) {
	paths := map[string]bool{}
	for _, record := range records {
		paths[withoutQuery(record.URL)] = true
	}
	if len(paths) != 1 {
		return "", fmt.Errorf("%s stands for %d known servers; give the whole URL", shown(address), len(paths))
	}
	return withoutQuery(records[0].URL), nil
}

func recordsFor(stateDir, address, account string) []logins.Record {
	records, _ := logins.All(stateDir) // One that cannot be read is found by its whole URL.
	return slices.DeleteFunc(records, func(r logins.Record) bool { return r.Account != account || !covers(address, r.URL) })
}

// covers reports whether an address is a canonical URL, or what a message shows of it.
func covers(address, canonical string) bool {
	return slices.Contains([]string{canonical, withoutQuery(canonical), shown(canonical)}, logins.Canonical(address))
}

func withoutQuery(address string) string {
	bare, _, _ := strings.Cut(address, "?")
	return bare
}

func shown(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return "an invalid URL"
	}
	return remote.Redact(u)
}
