// Package daemon runs a host as a process: it listens, follows the configuration
// file, and drains before it exits.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/metrics"
)

// DefaultDrain is how long calls in flight get to finish when the host stops.
const DefaultDrain = 10 * time.Second

// Options say how the shared host runs.
type Options struct {
	// Load reads the configuration for the first time, and prints what is wrong with it.
	Load   func() (*config.Config, error)
	Logger hclog.Logger
	// Listen, if set, replaces the address of the configuration's listener.
	Listen string
	// Drain is how long calls in flight get to finish when the host stops.
	Drain time.Duration
	// Linger, if set, makes this a host on demand, which exits once it has had no
	// client for that long.
	Linger time.Duration
	// Ready, if set, is called once the host serves.
	Ready func()
}

// Run is the shared host of a place, until ctx ends or a command stops it.
func Run(ctx context.Context, place control.Place, o Options) error {
	content, _ := os.ReadFile(place.Config) // Loading reports what is wrong.
	cfg, err := o.Load()
	if err != nil {
		return err
	}
	live := &liveConfig{path: place.Config, listener: cfg.Listener, onDemand: o.Linger > 0, logger: o.Logger}
	options := host.Options{Logger: live.logger}
	switch {
	case live.onDemand:
		// One client's environment must not reach another's servers, and HTTP
		// clients cannot count on a host that comes and goes.
		options.Env, cfg.Listener = []string{}, nil
	case o.Listen != "":
		cfg.Listener = listeningAt(o.Listen, cfg.Listener)
	}
	var measures *metrics.Metrics
	if cfg.Listener != nil {
		measures = metrics.New()
		options.Observer, options.Metrics = measures.Observe, measures.Handler()
	}

	if live.host, live.recorder, err = NewRecordedHost(cfg, options); err != nil {
		return err
	}
	socket, err := control.Claim(ctx, place, o.Linger, o.Logger)
	if err != nil {
		return errors.Join(err, live.close())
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
		if o.Ready != nil {
			o.Ready()
		}
		if !live.onDemand {
			live.host.StartEager()
		}
		err = awaitEnd(ctx, socket, web, live.logger)
		stopFollowing()
		drain(live.host, socket, o.Drain)
	}
	return errors.Join(err, live.close(), web.close(), socket.Close())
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
	select {
	case <-ctx.Done():
	case <-socket.Done():
	case err = <-web.failed:
	}
	socket.Finish(cmp.Or(err, context.Cause(ctx)))
	logger.Info("shutting down", "reason", socket.Reason())
	return err
}

// drain is cut short by a further signal.
func drain(h *host.Host, socket *control.Server, limit time.Duration) {
	ctx, cutShort := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer cutShort()
	countDown := func() { time.AfterFunc(limit, cutShort) }
	if errors.Is(socket.Reason(), control.ErrUpgrade) {
		// A call may have begun just as the host was found idle, and nobody is in a hurry.
		defer context.AfterFunc(socket.Stopped(), countDown)()
	} else {
		countDown()
	}
	h.Drain(ctx)
}
