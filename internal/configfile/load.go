// Package configfile reads a configuration from HCL, and holds one that is written
// in Go to the same rules.
package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/shared"
)

// Options supplies what a configuration refers to but does not hold.
type Options struct {
	// Schema, if set, returns a third-party transport's schema. It is called once
	// for each one in use, and never for a plugin block that has a mistake.
	Schema func(config.Plugin) (shared.Schema, error)
	// Check, if set, is any transport's own check of its settings.
	Check func(config.Plugin, shared.CheckRequest) ([]shared.Problem, error)
	// Discover, if set, looks for the program of a transport that is not built in
	// and has no plugin block. If there is none it returns "", and the paths that
	// it tried. What it finds is added to [config.Config.Plugins].
	Discover func(name string) (command string, tried []string, err error)
	// LookupEnv serves env() outside transport blocks; os.LookupEnv if nil.
	LookupEnv config.LookupEnv
	// EvalContext, if set, has the variables and functions of an embedding program.
	EvalContext *hcl.EvalContext
}

// Load reads a configuration file. The Config is nil if there are errors, and
// may come with warnings. Print both with [WriteDiagnostics].
func Load(path string, opts Options) (*config.Config, hcl.Diagnostics) {
	text, err := textfile.Read(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure("No configuration file", fmt.Sprintf(
			"There is no file at %s. Create it, or name another with --config or MCPHERD_CONFIG.", path))
	}
	if err != nil {
		return nil, failure("Unreadable configuration file", err.Error()+".")
	}
	return Parse(text, path, opts)
}

// Parse is [Load] for the text that the file at path has, or is about to have.
func Parse(text []byte, path string, opts Options) (*config.Config, hcl.Diagnostics) {
	body, diags := parse(text, path)
	if diags.HasErrors() {
		return nil, withSource(diags, text)
	}
	cfg, diags, hidden := decode(body, filepath.Dir(path), opts)
	if cfg != nil && len(cfg.Servers) == 0 {
		diags = append(diags, &hcl.Diagnostic{
			Severity: hcl.DiagWarning,
			Summary:  "No servers",
			Detail:   path + " has no server block, so there is nothing to serve. Add one.",
		})
	}
	return cfg, withSource(diags, text, hidden...)
}

// Decode is [Load] for a body that has been parsed already. Relative paths
// start from baseDir.
func Decode(body hcl.Body, baseDir string, opts Options) (*config.Config, hcl.Diagnostics) {
	if body == nil {
		return nil, failure("No configuration", "The body is nil. For a host with no servers, give hcl.EmptyBody().")
	}
	cfg, diags, _ := decode(body, baseDir, opts)
	return cfg, diags
}

func decode(body hcl.Body, baseDir string, opts Options) (_ *config.Config, _ hcl.Diagnostics, hidden []hcl.Range) {
	baseDir, err := filepath.Abs(baseDir)
	if err != nil {
		return nil, failure("Unknown configuration folder", err.Error()+"."), nil
	}
	if opts.LookupEnv == nil {
		opts.LookupEnv = os.LookupEnv
	}
	d := &decoder{
		evaluator: evaluator{baseDir: baseDir, env: opts.LookupEnv, lent: snapshot(opts.EvalContext)},
		options:   opts,
		plugins:   map[string]*config.Plugin{},
		schemas:   map[string]schemaResult{},
	}
	cfg := d.file(body)

	slices.SortStableFunc(d.diags, func(a, b *hcl.Diagnostic) int {
		return cmp.Compare(offset(a), offset(b))
	})
	if d.diags.HasErrors() {
		return nil, d.diags, d.hidden
	}
	return cfg, d.diags, d.hidden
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
