package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/manage"
)

func (a *app) syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Bring the clients in step with the configuration",
		Long: `Give installed clients an entry for each server that they lack, and take out the
entries of servers that are gone or turned off. Run it after editing a file by hand.`,
		Args: cobra.NoArgs,
	}
	dryRun := dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.manage(*dryRun, func(m manage.Manager) error { return m.Sync(cmd.Context()) })
	}
	return cmd
}
