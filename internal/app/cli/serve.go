package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/metrics"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

const defaultDrain = 10 * time.Second

type serveFlags struct {
	listen string
	drain  time.Duration
	// linger is set for a host on demand.
	linger time.Duration
}

func (a *app) serveCommand() *cobra.Command {
	f, stdio := serveFlags{drain: defaultDrain}, false
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the shared host in the foreground, or serve one client on stdio",
		Long: `Run the shared host in the foreground. It serves mcpherd connect, and if there is a
listener, all servers as one at /mcp and each by itself at /mcp/<server>.

With --stdio, serve all servers as one to the client on stdin and stdout instead.
As one, tools and prompts are named <server>__<name>.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := configfile.Validate(&config.Config{Listener: &config.Listener{Address: f.listen}}); err != nil {
				return usageError{err}
			}
			if !stdio {
				return a.serve(cmd.Context(), f)
			}
			cfg, err := a.loadConfig(host.Options{})
			if err != nil {
				return err
			}
			return a.serveStdio(cmd.Context(), cfg, "")
		},
	}
	cmd.Flags().BoolVar(&stdio, "stdio", false, "serve one client on stdin and stdout")
	cmd.Flags().StringVar(&f.listen, "listen", "", "`address` for the HTTP listener, in place of the configuration's")
	durationFlag(cmd, &f.drain, "drain-timeout", "on INT or TERM, give calls in flight this `duration` to finish (default 10s)")
	cmd.MarkFlagsMutuallyExclusive("stdio", "listen")
	cmd.MarkFlagsMutuallyExclusive("stdio", "drain-timeout")
	return cmd
}

func (a *app) serve(ctx context.Context, f serveFlags) (err error) {
	place, err := a.place()
	if err != nil {
		return err
	}
	content, _ := os.ReadFile(place.Config) // Loading reports what is wrong.
	cfg, err := a.loadConfig(host.Options{})
	if err != nil {
		return err
	}
	live := &liveConfig{path: place.Config, listener: cfg.Listener, onDemand: f.linger > 0, logger: a.logger(hclog.Info)}
	options := host.Options{Logger: live.logger}
	switch {
	case live.onDemand:
		// One client's environment must not reach another's servers, and HTTP
		// clients cannot count on a host that comes and goes.
		options.Env, cfg.Listener = []string{}, nil
	case f.listen != "":
		cfg.Listener = listeningAt(f.listen, cfg.Listener)
	}
	var measures *metrics.Metrics
	if cfg.Listener != nil {
		measures = metrics.New()
		options.Observer, options.Metrics = measures.Observe, measures.Handler()
	}

	if live.host, err = newHost(cfg, options); err != nil {
		return err
	}
	socket, err := control.Claim(ctx, place, f.linger)
	if err != nil {
		return errors.Join(err, live.host.Close())
	}
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	live.follow(following, content)
	web := &webServer{}
	if cfg.Listener != nil {
		measures.Watch(live.host.Status)
		web, err = listen(live.host, *cfg.Listener, live.logger)
	}
	if err == nil {
		socket.Serve(live.host, live)
		live.logger.Info("serving", "config", place.Config, "pid", os.Getpid())
		if !live.onDemand {
			live.host.StartEager()
		}
		err = awaitEnd(ctx, socket, web, live.logger)
		stopFollowing()
		drain(live.host, f.drain)
	}
	return errors.Join(err, live.host.Close(), web.close(), socket.Close())
}

// listeningAt returns a copy of the listener block, which may be nil, with another address.
func listeningAt(address string, block *config.Listener) *config.Listener {
	var settings config.Listener
	if block != nil {
		settings = *block
	}
	settings.Address = address
	return &settings
}

func awaitEnd(ctx context.Context, socket *control.Server, web *webServer, logger hclog.Logger) (err error) {
	defer socket.StopAccepting()
	select {
	case <-ctx.Done():
	case <-socket.Done():
	case err = <-web.failed:
	}
	logger.Info("shutting down", "reason", cmp.Or(err, socket.Reason(), context.Cause(ctx)))
	return err
}

// drain is cut short by a further signal.
func drain(h *host.Host, limit time.Duration) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	h.Drain(ctx)
}
