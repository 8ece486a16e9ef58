package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
)

func (a *app) serveCommand() *cobra.Command {
	var stdio bool
	cmd := &cobra.Command{
		Use:   "serve --stdio",
		Short: "Serve all configured servers as one",
		Long:  "Serve all configured servers to the client on stdin and stdout. Tools and prompts are\nnamed <server>__<name>.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !stdio {
				return usagef("serve needs --stdio")
			}
			cfg, err := a.loadConfig(host.Options{})
			if err != nil {
				return err
			}
			return a.serveStdio(cmd.Context(), cfg, "")
		},
	}
	cmd.Flags().BoolVar(&stdio, "stdio", false, "serve one client on stdin and stdout")
	return cmd
}
