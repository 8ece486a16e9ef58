// Package host runs MCP servers on demand and serves them to clients, leaving no
// process behind. It is the mcpherd binary as a library.
//
// A host has no globals and installs no signal handlers, so a program may run
// several. Its transports are plugin processes: either call
// [github.com/mcpherd/mcpherd/transports/builtin.ServeIfPlugin] at the top of
// main, or name an mcpherd binary in [Options.Binary].
package host

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/budget"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/listener"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/stream"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
)

var (
	// ErrClosed is returned by a host that has been closed.
	ErrClosed = gateway.ErrClosed
	// ErrClientGone is why a session ended whose client has closed either stream.
	ErrClientGone = stream.ErrClientGone
	// ErrUnknownServer is returned for a name that a client has no server by.
	ErrUnknownServer = gateway.ErrUnknownServer
	// ErrUnknownProfile is returned for a profile that the configuration lacks.
	ErrUnknownProfile = gateway.ErrUnknownProfile
)

// A Host runs the servers of one configuration.
type Host struct {
	launcher *launch.Launcher
	gateway  *gateway.Gateway
	streams  *stream.Server
	budget   *budget.Keeper

	listenerSettings config.Listener
	metrics          http.Handler
	identify         func(*http.Request) (Client, error)
	mu               sync.Mutex
	// listener is made by the first call of Handler.
	listener *listener.Handler
}

// New returns a host with its own copy of cfg, or all that is wrong with that. It starts no
// server until a client needs one, but does begin to clear whatever dead hosts have left behind.
func New(cfg *config.Config, options Options) (*Host, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	launcher, err := options.newLauncher()
	if err != nil {
		return nil, err
	}
	cfg = clone(cfg)
	servers, memory, err := prepare(cfg, launcher)
	if err != nil {
		return nil, errors.Join(err, launcher.Close())
	}
	keeper := budget.New(options.BudgetPolicy, options.Logger)
	base := resolve.Servers{Dir: options.Dir, Env: options.Env, StateDir: options.StateDir, Catalog: catalog.Open(options.StateDir), Secrets: secret.Source{Store: options.Secrets}}
	g := gateway.New(base.With(servers, cfg), backend.Options{
		Starter: func(spec launch.Spec) backend.Process { return launcher.New(spec) },
		Logger:  options.Logger, Observer: keeper.Observe(options.Observer),
		Policies: supervise.Policies{Idle: options.IdlePolicy, Lifecycle: options.LifecyclePolicy, Restart: options.RestartPolicy},
	})
	g.Hook = options.AroundCall
	keeper.Set(memory)
	keeper.Start(budget.ServersOf(g.Pool))
	return &Host{
		launcher: launcher, gateway: g, streams: stream.NewServer(g), budget: keeper,
		listenerSettings: listenerSettings(cfg), metrics: options.Metrics, identify: options.Identify,
	}, nil
}

// StartEager starts the eager servers now, for clients that have no workspace.
// Without it, an eager server starts when a client that sees it arrives.
func (h *Host) StartEager() { h.gateway.StartEager() }

// Drain prepares for [Host.Close]. New calls are refused, and the handler reports itself
// unhealthy, while calls in flight get until ctx ends to finish.
func (h *Host) Drain(ctx context.Context) { _ = h.drain(ctx) }

func (h *Host) drain(ctx context.Context) error {
	h.gateway.StopAdmitting()
	err := h.gateway.AwaitCalls(ctx)
	h.mu.Lock()
	l := h.listener
	h.mu.Unlock()
	if l != nil {
		l.EndStreams()
	}
	return err
}

// Shutdown is [Host.Drain] and then [Host.Close]. If ctx ends while calls are in flight,
// they are failed, and its cause is returned. Even then Shutdown waits until every
// process is gone, which takes up to a server's stop grace.
func (h *Host) Shutdown(ctx context.Context) error { return errors.Join(h.drain(ctx), h.Close()) }

// Close fails the calls in flight, stops all servers and ends all sessions. It
// returns once every process is gone, and every [shared.CallHook] has returned.
func (h *Host) Close() error {
	h.budget.Close()
	h.gateway.Close()
	return h.launcher.Close()
}
