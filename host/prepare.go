package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/budget"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/shared"
)

// prepare checks a configuration, and returns its servers and its budget in bytes.
func prepare(cfg *config.Config, launcher *launch.Launcher) (servers []*resolve.Server, memory uint64, err error) {
	if err := configfile.Validate(cfg); err != nil {
		return nil, 0, err
	}
	if memory, err = budget.Bytes(cfg.Budget); err != nil {
		return nil, 0, err
	}
	servers, err = enabledServers(cfg, launcher)
	return servers, memory, err
}

func enabledServers(cfg *config.Config, launcher *launch.Launcher) ([]*resolve.Server, error) {
	var servers []*resolve.Server
	schemas := map[string]shared.Schema{}
	for _, declared := range cfg.Servers {
		if declared.Disabled {
			continue
		}
		server := &resolve.Server{Server: declared.WithDefaults(), Plugin: config.Plugin{Name: declared.Transport.Plugin()}}
		name := server.Plugin.Name
		if i := slices.IndexFunc(cfg.Plugins, func(p config.Plugin) bool { return p.Name == name }); i >= 0 {
			server.Plugin = cfg.Plugins[i]
		}
		if _, known := schemas[name]; !known {
			schema, err := launcher.Schema(context.Background(), server.Plugin)
			if err != nil {
				return nil, fmt.Errorf("server %q: %w", server.Label, err)
			}
			schemas[name] = schema
		}
		server.Schema = schemas[name]
		servers = append(servers, server)
	}
	return servers, nil
}
