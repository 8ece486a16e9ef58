package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/daemon"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

func (a *app) serveCommand() *cobra.Command {
	options, stdio := daemon.Options{Drain: daemon.DefaultDrain}, false
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the shared host in the foreground, or serve one client on stdio",
		Long: `Run the shared host in the foreground. It serves mcpherd connect, and if there is a
listener, all servers as one at /mcp and each by itself at /mcp/<server>.

With --stdio, serve all servers as one to the client on stdin and stdout instead.
As one, tools and prompts are named <server>__<name>.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := configfile.Validate(&config.Config{Listener: &config.Listener{Address: options.Listen}}); err != nil {
				return usageError{err}
			}
			if !stdio {
				return a.serveShared(cmd.Context(), options)
			}
			return a.serveConfigured(cmd.Context(), localClient(""))
		},
	}
	cmd.Flags().BoolVar(&stdio, "stdio", false, "serve one client on stdin and stdout")
	cmd.Flags().StringVar(&options.Listen, "listen", "", "`address` for the HTTP listener, in place of the configuration's")
	durationFlag(cmd, &options.Drain, "drain-timeout", "on INT or TERM, give calls in flight this `duration` to finish (default 10s)")
	cmd.MarkFlagsMutuallyExclusive("stdio", "listen")
	cmd.MarkFlagsMutuallyExclusive("stdio", "drain-timeout")
	return cmd
}
