package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/manage"
)

const shareUsage = "share every server but browsers between the clients in one folder, not just those known to be safe"

func (a *app) importCommand() *cobra.Command {
	var choice manage.Selection
	var write, share bool
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Turn the servers in other clients' files into HCL",
		Long: `Print the servers in clients' configuration files as HCL, and name on stderr what
could not be carried over. Without a FILE, the files that your clients use for all
projects are read. A project's file is read only if you name it.

No server is started, and no client's file is changed.`,
		Example: "  mcpherd import\n  mcpherd import --write .mcp.json",
		RunE: func(cmd *cobra.Command, files []string) error {
			choice.Files = files
			return a.manage(false, func(m manage.Manager) error {
				if write {
					return m.Import(cmd.Context(), choice, share)
				}
				text, err := m.Translate(choice, share)
				_, failure := io.WriteString(a.stdout, text)
				return errors.Join(err, failure)
			})
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "add the servers to the configuration instead of printing them")
	cmd.Flags().BoolVar(&share, "share", false, shareUsage)
	clientFlag(cmd, "`name` of the client whose files these are (default from each file)", func(client dialect.Client) { choice.Client = client })
	return cmd
}
