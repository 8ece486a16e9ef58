package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// manage runs work that changes the configuration or clients' files, and prints what it reports.
func (a *app) manage(dryRun bool, work func(manage.Manager) error) error {
	path, err := a.configFile()
	if err != nil {
		return err
	}
	report := &reporter{app: a}
	err = work(manage.Manager{ConfigPath: path, Dir: workingDir(), DryRun: dryRun, Report: report})
	if diagnostics, ok := errors.AsType[hcl.Diagnostics](err); ok {
		_ = host.WriteDiagnostics(a.stderr, diagnostics) // That writer cannot fail.
		return errReported
	}
	if err != nil {
		report.Fail(err)
	}
	return report.outcome
}

// A reporter prints texts that may be a stranger's.
type reporter struct {
	*app
	// outcome is errReported once something has failed.
	outcome error
}

func (r *reporter) Say(text string)  { fmt.Fprintln(r.stdout, printable.Text(text)) }
func (r *reporter) Note(text string) { fmt.Fprintln(r.stderr, printable.Text(text)) }

func (r *reporter) Fail(err error) {
	r.report(errors.New(printable.Text(err.Error())))
	r.outcome = errReported
}

func (r *reporter) Show(change manage.Change) {
	r.Say(fmt.Sprintf("%s: %q", change.File, change.Name))
	for _, line := range change.Removed {
		r.Say("  - " + line)
	}
	for _, line := range change.Added {
		r.Say(strings.TrimRight("  + "+line, " "))
	}
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "show the change, without secrets, and do nothing")
}

func clientNames() (names []string) {
	for _, client := range dialect.Clients() {
		names = append(names, string(client))
	}
	return names
}

func clientNamed(name string) (dialect.Client, error) {
	for _, client := range dialect.Clients() {
		if strings.EqualFold(name, string(client)) {
			return client, nil
		}
	}
	return "", usagef("%q is not one of %s", name, strings.Join(clientNames(), ", "))
}

func clientFlag(cmd *cobra.Command, usage string, take func(dialect.Client)) {
	cmd.Flags().Func("client", usage, func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			client, err := clientNamed(strings.TrimSpace(name))
			if err != nil {
				return err
			}
			take(client)
		}
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(clientNames(), cobra.ShellCompDirectiveNoFileComp))
}
