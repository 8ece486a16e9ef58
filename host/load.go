package host

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/internal/environ"
	"github.com/mcpherd/mcpherd/shared"
)

// LoadConfig reads a configuration file, checking each transport block against
// its plugin's schema. Warnings may come with a good configuration; print the
// diagnostics with [config.WriteDiagnostics].
func LoadConfig(path string, options Options) (*config.Config, hcl.Diagnostics) {
	return config.Load(path, options.forConfig())
}

// DecodeConfig is [LoadConfig] for a body inside the program's own HCL file.
// Relative paths in it start from baseDir.
func DecodeConfig(body hcl.Body, baseDir string, options Options) (*config.Config, hcl.Diagnostics) {
	return config.Decode(body, baseDir, options.forConfig())
}

func (o Options) forConfig() config.Options {
	o, invalid := o.withDefaults()
	return config.Options{LookupEnv: environ.Env(o.Env).Lookup, Schema: func(p config.Plugin) (shared.Schema, error) {
		if p.Command == "" {
			return launch.BuiltinSchema(p.Name)
		}
		if invalid != nil {
			return shared.Schema{}, invalid
		}
		launcher, err := o.newLauncher()
		if err != nil {
			return shared.Schema{}, err
		}
		defer launcher.Close()
		return launcher.Schema(p)
	}}
}
