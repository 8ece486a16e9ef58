package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/manage"
)

func (a *app) removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a server from the configuration, and from every client",
		Long:  "Remove a server's block, every client's entry for it, and the secrets that were stored\nfor it alone.",
		Args:  cobra.ExactArgs(1),
	}
	dryRun := dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.manage(*dryRun, func(m manage.Manager) error { return m.Remove(cmd.Context(), args[0]) })
	}
	return cmd
}
