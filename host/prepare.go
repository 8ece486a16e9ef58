package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/budget"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/shared"
)

// prepare checks a configuration, and returns its servers and its budget in bytes, or
// all that is wrong with it.
func prepare(cfg *config.Config, launcher *launch.Launcher) (servers []*resolve.Server, memory uint64, err error) {
	if cfg == nil {
		return nil, 0, errors.New("the configuration is nil; for a host with no servers, give &config.Config{}")
	}
	errs := []error{configfile.Validate(cfg)}
	inquiry := &launch.Inquiry{Launcher: func() (*launch.Launcher, error) { return launcher, nil }}
	for _, declared := range cfg.Servers {
		if declared.Disabled || !configfile.HasTransport(declared) {
			continue
		}
		server := &resolve.Server{Server: declared.WithDefaults(), Plugin: pluginOf(cfg, declared.Transport)}
		problems, err := examine(context.Background(), inquiry, server)
		for _, p := range problems {
			errs = append(errs, fmt.Errorf("server %q: transport %q: %s", server.Label, server.Plugin.Name, schema.Explain(p)))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("server %q: %w", server.Label, err))
		}
		servers = append(servers, server)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, 0, err
	}
	memory, err = budget.Bytes(cfg.Budget)
	return servers, memory, err
}

// pluginOf returns one with no command for a transport that has no plugin declared.
func pluginOf(cfg *config.Config, t config.Transport) config.Plugin {
	if i := slices.IndexFunc(cfg.Plugins, func(p config.Plugin) bool { return p.Name == t.Plugin() }); i >= 0 {
		return cfg.Plugins[i]
	}
	return config.Plugin{Name: t.Plugin()}
}

// examine fills in what the server's plugin says of itself, and checks its settings.
func examine(ctx context.Context, inquiry *launch.Inquiry, server *resolve.Server) ([]shared.Problem, error) {
	described, err := inquiry.Describe(ctx, server.Plugin)
	if err != nil {
		return nil, err
	}
	server.Description = described
	if settings, ok := configfile.UncheckedSettings(server.Transport); ok && server.Unusable == nil {
		return inquiry.Examine(ctx, server.Plugin, settings)
	}
	return nil, nil
}
