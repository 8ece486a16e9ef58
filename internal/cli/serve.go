package cli

import (
	"context"
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
)

type serveFlags struct {
	stdio  bool
	listen string
	drain  time.Duration
}

func (a *app) serveCommand() *cobra.Command {
	f := serveFlags{drain: 10 * time.Second}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all configured servers, over HTTP or to one client on stdio",
		Long: `Run the host in the foreground. Its listener serves all servers as one at /mcp,
and each by itself at /mcp/<server>.

With --stdio, serve all servers as one to the client on stdin and stdout instead.
As one, tools and prompts are named <server>__<name>.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadConfig(host.Options{})
			if err != nil {
				return err
			}
			if f.stdio {
				return a.serveStdio(cmd.Context(), cfg, "")
			}
			return a.serve(cmd.Context(), cfg, f)
		},
	}
	cmd.Flags().BoolVar(&f.stdio, "stdio", false, "serve one client on stdin and stdout")
	cmd.Flags().StringVar(&f.listen, "listen", "", "`address` for the HTTP listener, in place of the configuration's")
	durationFlag(cmd, &f.drain, "drain-timeout", "on INT or TERM, give calls in flight this `duration` to finish (default 10s)")
	cmd.MarkFlagsMutuallyExclusive("stdio", "listen")
	return cmd
}

func (a *app) serve(ctx context.Context, cfg *config.Config, f serveFlags) (err error) {
	if f.listen != "" {
		if cfg.Listener == nil {
			cfg.Listener = &config.Listener{}
		}
		cfg.Listener.Address = f.listen
	}
	if cfg.Listener == nil {
		return usagef("there is nothing to serve on: add a listener block, or give --listen or --stdio")
	}
	logger := a.logger(hclog.Info)
	h, err := newHost(cfg, host.Options{Logger: logger})
	if err != nil {
		return err
	}
	web, err := listen(h, *cfg.Listener, logger)
	if err != nil {
		return errors.Join(err, h.Close())
	}
	h.StartEager()

	select {
	case <-ctx.Done():
	case err = <-web.failed:
	}
	logger.Info("shutting down")
	// A second signal cuts the drain short.
	drain, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	drain, cancel := context.WithTimeout(drain, f.drain)
	defer cancel()
	h.Drain(drain)
	return errors.Join(err, h.Close(), web.close())
}
