package host

import (
	"context"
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
// its plugin's schema and own check. Warnings may come with a good configuration;
// print the diagnostics with [WriteDiagnostics].
//
// A transport with no plugin block is looked for in $MCPHERD_PLUGIN_DIR, and then
// in the folder "plugins" beside the file.
func LoadConfig(path string, options Options) (*config.Config, hcl.Diagnostics) {
	return LoadConfigContext(context.Background(), path, options)
}

// LoadConfigContext is [LoadConfig] with a context. Its end fails the load, and stops
// any plugin that is being asked.
func LoadConfigContext(ctx context.Context, path string, options Options) (*config.Config, hcl.Diagnostics) {
	return options.load(ctx, filepath.Dir(path), func(o configfile.Options) (*config.Config, hcl.Diagnostics) {
		return configfile.Load(path, o)
	})
}

// DecodeConfig is [LoadConfig] for a body inside the program's own HCL file.
// Relative paths in it start from baseDir, which unless empty also holds "plugins".
func DecodeConfig(body hcl.Body, baseDir string, options Options) (*config.Config, hcl.Diagnostics) {
	return DecodeConfigContext(context.Background(), body, baseDir, options)
}

// DecodeConfigContext is [DecodeConfig] with a context, as in [LoadConfigContext].
func DecodeConfigContext(ctx context.Context, body hcl.Body, baseDir string, options Options) (*config.Config, hcl.Diagnostics) {
	return options.load(ctx, baseDir, func(o configfile.Options) (*config.Config, hcl.Diagnostics) {
		return configfile.Decode(body, baseDir, o)
	})
}

// WriteDiagnostics prints each diagnostic with its place, its remedy and, if it
// came from [LoadConfig], its source line. Unlike HCL's own writer, it prints no
// evaluated values, which may be secrets, and passes on no control characters.
func WriteDiagnostics(w io.Writer, diagnostics hcl.Diagnostics) error {
	return configfile.WriteDiagnostics(w, diagnostics)
}

func (o Options) load(ctx context.Context, baseDir string, read func(configfile.Options) (*config.Config, hcl.Diagnostics)) (*config.Config, hcl.Diagnostics) {
	o, invalid := o.withDefaults()
	env := environ.Env(o.Env)
	// Only a third-party plugin needs a launcher, and with it the state folder.
	var launcher *launch.Launcher
	inquiry := launch.Inquiry{Launcher: func() (_ *launch.Launcher, err error) {
		if err = invalid; err == nil && launcher == nil {
			launcher, err = o.newLauncher()
		}
		return launcher, err
	}}
	cfg, diagnostics := read(configfile.Options{
		EvalContext: o.EvalContext,
		LookupEnv:   env.Lookup,
		Discover:    launch.Folders{Env: env, ConfigDir: baseDir}.Discover,
		Schema: func(p config.Plugin) (shared.Schema, error) {
			described, err := inquiry.Describe(ctx, p)
			return described.Schema, err
		},
		Check: func(p config.Plugin, req shared.CheckRequest) ([]shared.Problem, error) {
			return inquiry.Check(ctx, p, req)
		},
	})
	if launcher != nil {
		_ = launcher.Close() // A plugin that would not stop has been reported.
	}
	if ctx.Err() != nil {
		return nil, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Loading was cut short", Detail: context.Cause(ctx).Error() + "."}}
	}
	return cfg, diagnostics
}
