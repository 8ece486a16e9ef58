package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/login"
)

func isURL(name string) bool { return strings.Contains(name, "://") }

// settingsByName returns those of a configured server, which takes no flags.
func (a *app) settingsByName(ctx context.Context, name string, flags *remoteFlags) (json.RawMessage, error) {
	if given := flags.given(); len(given) > 0 {
		return nil, usagef("--%s goes with a URL; a configured server has its own settings", given[0].Name)
	}
	cfg, err := a.loadConfig(host.Options{})
	if err != nil {
		return nil, err
	}
	return login.Named(a.serversToLogInTo(ctx, cfg), name)
}

// settingsByURL describes the server by the flags if they say more than the account,
// and else by the configuration if that knows it.
func (a *app) settingsByURL(ctx context.Context, flags *remoteFlags) (json.RawMessage, error) {
	if given := flags.given(); len(given) == 0 || len(given) == 1 && given[0].Name == accountFlag {
		if settings := login.At(a.serversIfAny(ctx), flags.URL, flags.OAuth.Account); settings != nil {
			return settings, nil
		}
	}
	transport, err := flags.transport()
	if err != nil {
		return nil, err
	}
	return transport.Settings(os.LookupEnv)
}

// serversIfAny is for what needs no configuration, so a missing or broken one is no error.
func (a *app) serversIfAny(ctx context.Context) []config.Server {
	path, err := a.configFile()
	if err != nil {
		return nil
	}
	cfg, diagnostics := host.LoadConfig(path, host.Options{})
	if diagnostics.HasErrors() {
		return nil
	}
	return a.serversToLogInTo(ctx, cfg)
}

func (a *app) serversToLogInTo(ctx context.Context, cfg *config.Config) []config.Server {
	asInstalled := a.asInstalled()
	return login.WithSecrets(ctx, cfg, func(server string) host.Client { return asInstalled(localClient(server)) })
}
