package cli

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
)

type validation struct {
	File        string       `json:"file"`
	Valid       bool         `json:"valid"`
	Servers     int          `json:"servers"`
	Diagnostics []diagnostic `json:"diagnostics"`
}

type diagnostic struct {
	Severity string `json:"severity"`
	Summary  string `json:"summary"`
	Detail   string `json:"detail"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Check a configuration file",
		Long:  "Check a configuration file, and report all of its mistakes at once. No server is started.",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			a.configPath = args[0]
		}
		path, err := a.configFile()
		if err != nil {
			return err
		}
		cfg, diagnostics := host.LoadConfig(path, host.Options{})
		configfile.Strict(diagnostics)
		outcome := validation{File: path, Valid: !diagnostics.HasErrors(), Diagnostics: []diagnostic{}}
		if outcome.Valid {
			outcome.Servers = len(cfg.Servers)
			diagnostics = append(diagnostics, unusableServers(cfg, a.asInstalled())...)
		}
		if *asJSON {
			err = printJSON(a, outcome.with(diagnostics))
		} else {
			err = a.printValidation(outcome, diagnostics)
		}
		if !outcome.Valid {
			return errReported
		}
		return err
	}
	return cmd
}

func (a *app) printValidation(outcome validation, diagnostics hcl.Diagnostics) error {
	if err := host.WriteDiagnostics(a.stderr, diagnostics); err != nil || !outcome.Valid {
		return err
	}
	_, err := fmt.Fprintf(a.stdout, "%s is valid: %s.\n", outcome.File, count(outcome.Servers, "server"))
	return err
}

// unusableServers only warns: a client may well have the variables that this shell lacks.
func unusableServers(cfg *config.Config, asInstalled func(host.Client) host.Client) (warnings hcl.Diagnostics) {
	for _, server := range cfg.Servers {
		client := asInstalled(localClient(server.WithDefaults().Name))
		_, _, err := secret.Refer(server.Transport, client.Env, client.Dir)
		if err = cmp.Or(server.Unusable, err); err != nil && !server.Disabled {
			warnings = append(warnings, &hcl.Diagnostic{
				Severity: hcl.DiagWarning, Summary: fmt.Sprintf("Server %q cannot start in this environment", server.Label), Detail: err.Error(),
			})
		}
	}
	return warnings
}

func (v validation) with(diagnostics hcl.Diagnostics) validation {
	for _, d := range diagnostics {
		entry := diagnostic{Severity: "warning", Summary: d.Summary, Detail: d.Detail}
		if d.Severity == hcl.DiagError {
			entry.Severity = "error"
		}
		if d.Subject != nil {
			entry.Line, entry.Column = d.Subject.Start.Line, d.Subject.Start.Column
		}
		v.Diagnostics = append(v.Diagnostics, entry)
	}
	return v
}
