package host

import (
	"io"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/shared"
)

// LoadConfig reads a configuration file, checking each transport block against
// its plugin's schema. Warnings may come with a good configuration; print the
// diagnostics with [WriteDiagnostics].
//
// A transport with no plugin block is looked for in $MCPHERD_PLUGIN_DIR, and then
// in the folder "plugins" beside the file.
func LoadConfig(path string, options Options) (*config.Config, hcl.Diagnostics) {
	return configfile.Load(path, options.forConfig(filepath.Dir(path)))
}

// DecodeConfig is [LoadConfig] for a body inside the program's own HCL file.
// Relative paths in it start from baseDir, which unless empty also holds "plugins".
func DecodeConfig(body hcl.Body, baseDir string, options Options) (*config.Config, hcl.Diagnostics) {
	return configfile.Decode(body, baseDir, options.forConfig(baseDir))
}

// WriteDiagnostics prints each diagnostic with its place, its remedy and, if it
// came from [LoadConfig], its source line. Unlike HCL's own writer, it prints no
// evaluated values, which may be secrets, and passes on no control characters.
func WriteDiagnostics(w io.Writer, diagnostics hcl.Diagnostics) error {
	return configfile.WriteDiagnostics(w, diagnostics)
}

func (o Options) forConfig(baseDir string) configfile.Options {
	o, invalid := o.withDefaults()
	env := environ.Env(o.Env)
	return configfile.Options{
		LookupEnv: env.Lookup,
		Discover:  launch.Folders{Env: env, ConfigDir: baseDir}.Discover,
		Schema: func(p config.Plugin) (shared.Schema, error) {
			if invalid != nil {
				return shared.Schema{}, invalid
			}
			launcher, err := o.newLauncher()
			if err != nil {
				return shared.Schema{}, err
			}
			defer launcher.Close()
			return launcher.Schema(p)
		},
	}
}
