package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/internal/textfile"
	"github.com/mcpherd/mcpherd/shared"
)

// ErrUnknownTransport is wrapped by [Options.Schema] for a name it does not know.
var ErrUnknownTransport = errors.New("unknown transport")

// Options supplies what a configuration refers to but does not hold.
type Options struct {
	// Schema is required, and returns a transport's schema. For a name with no
	// program it gets a Plugin with no Command, and returns an error wrapping
	// [ErrUnknownTransport] if it knows none. It is called once for each
	// transport in use, and never for a plugin block that has a mistake.
	Schema func(Plugin) (shared.Schema, error)
	// Discover, if set, looks for the program of a transport that is not built in
	// and has no plugin block. If there is none it returns "", and the paths that
	// it tried. What it finds is added to [Config.Plugins].
	Discover func(name string) (command string, tried []string, err error)
	// LookupEnv serves env() outside transport blocks; os.LookupEnv if nil.
	LookupEnv LookupEnv
}

// DefaultPath returns $MCPHERD_CONFIG, else mcpherd/config.hcl in the user's
// configuration folder. It never looks in the working directory, because a
// cloned repository must not supply commands to run.
func DefaultPath() (string, error) {
	if path := os.Getenv("MCPHERD_CONFIG"); path != "" {
		return path, nil
	}
	dir, err := os.UserConfigDir()
	if err == nil && !filepath.IsAbs(dir) {
		err = fmt.Errorf("%q is a relative path", dir)
	}
	if err != nil {
		return "", fmt.Errorf("find the configuration folder (or set MCPHERD_CONFIG): %w", err)
	}
	return filepath.Join(dir, "mcpherd", "config.hcl"), nil
}

// Load reads a configuration file. The Config is nil if there are errors, and
// may come with warnings. Print both with [WriteDiagnostics].
//
// Most programs want host.LoadConfig, which supplies the options.
func Load(path string, opts Options) (*Config, hcl.Diagnostics) {
	text, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure("No configuration file", fmt.Sprintf(
			"There is no file at %s. Create it, or name another with --config or MCPHERD_CONFIG.", path))
	}
	if err != nil {
		return nil, failure("Unreadable configuration file", err.Error()+".")
	}
	return loadText(text, path, opts)
}

func loadText(text []byte, path string, opts Options) (*Config, hcl.Diagnostics) {
	body, diags := parse(text, path)
	if diags.HasErrors() {
		return nil, withSource(diags, text)
	}
	config, diags := Decode(body, filepath.Dir(path), opts)
	if config != nil && len(config.Servers) == 0 {
		diags = append(diags, &hcl.Diagnostic{
			Severity: hcl.DiagWarning,
			Summary:  "No servers",
			Detail:   path + " has no server block, so there is nothing to serve. Add one.",
		})
	}
	return config, withSource(diags, text)
}

// Decode is [Load] for a body inside an embedder's own file. Relative paths
// start from baseDir. Most programs want host.DecodeConfig.
func Decode(body hcl.Body, baseDir string, opts Options) (*Config, hcl.Diagnostics) {
	baseDir, err := filepath.Abs(baseDir)
	if err != nil {
		return nil, failure("Unknown configuration folder", err.Error()+".")
	}
	if opts.LookupEnv == nil {
		opts.LookupEnv = os.LookupEnv
	}
	d := &decoder{
		evaluator: evaluator{baseDir: baseDir, env: opts.LookupEnv},
		schemaOf:  opts.Schema,
		discover:  opts.Discover,
		plugins:   map[string]*Plugin{},
		schemas:   map[string]schemaResult{},
	}
	config := d.config(body)

	slices.SortStableFunc(d.diags, func(a, b *hcl.Diagnostic) int {
		return cmp.Compare(offset(a), offset(b))
	})
	if d.diags.HasErrors() {
		return nil, d.diags
	}
	return config, d.diags
}

func offset(diag *hcl.Diagnostic) int {
	if diag.Subject == nil {
		return -1
	}
	return diag.Subject.Start.Byte
}

func failure(summary, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail}}
}
