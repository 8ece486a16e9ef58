package cli

import (
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/lookup"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

func (a *app) configFile() (string, error) {
	if a.configPath != "" {
		return a.configPath, nil
	}
	return configfile.DefaultPath()
}

// loadConfig reads the configuration, and prints whatever is wrong with it.
func (a *app) loadConfig(options host.Options) (*config.Config, error) {
	path, err := a.configFile()
	if err != nil {
		return nil, err
	}
	cfg, diagnostics := host.LoadConfig(path, options)
	if err := host.WriteDiagnostics(a.textLog(hclog.Warn), diagnostics); err != nil || diagnostics.HasErrors() {
		return nil, errReported
	}
	return cfg, nil
}

// place is where the shared host of that configuration is to be found.
func (a *app) place() (control.Place, error) {
	path, err := a.configFile()
	if err != nil {
		return control.Place{}, err
	}
	return control.Locate(path)
}

// serverCalled takes a name that several servers have for a mistake in the command line.
func serverCalled(cfg *config.Config, name string) (config.Server, error) {
	server, err := lookup.Server(cfg.Servers, name)
	if errors.Is(err, lookup.ErrAmbiguous) {
		err = usageError{err}
	}
	return server, err
}
