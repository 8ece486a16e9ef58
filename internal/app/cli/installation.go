package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// An installation is one run of install or uninstall.
type installation struct {
	*app
	client                 dialect.Client
	dryRun, project, share bool

	stateDir string
	store    install.Store
	// outcome is errReported once something has failed.
	outcome error
}

// command makes what install and uninstall have in common.
func (in *installation) command(name string, work func(ctx context.Context, files []string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:  name + " CLIENT [FILE...]",
		Args: cobra.MinimumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return clientNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if in.client, err = clientNamed(args[0]); err != nil {
				return err
			}
			if in.stateDir, err = state.DefaultDir(); err != nil {
				return err
			}
			in.store = install.NewStore(in.stateDir)
			if !in.dryRun {
				unlock, err := in.store.Lock(cmd.Context())
				if err != nil {
					return err
				}
				defer unlock()
			}
			if err := work(cmd.Context(), args[1:]); err != nil {
				return err
			}
			return in.outcome
		},
	}
	cmd.Flags().BoolVar(&in.dryRun, "dry-run", false, "show the change, without secrets, and do nothing")
	return cmd
}

func (in *installation) fail(err error) {
	if err != nil {
		in.report(err)
		in.outcome = errReported
	}
}

func (in *installation) showChange(file, name string, removed, added []string) {
	in.sayf("%s: %q", file, name)
	for _, line := range removed {
		in.sayf("  - %s", line)
	}
	for _, line := range added {
		in.sayf("%s", strings.TrimRight("  + "+line, " "))
	}
}
