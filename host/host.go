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
	"io"
	"net/http"
	"path/filepath"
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
	mu               sync.Mutex
	// listener is made by the first call of Handler.
	listener *listener.Handler
}

// New returns a host, or all that is wrong with cfg. It starts no server until a
// client needs one, but does begin to clear whatever dead hosts have left behind.
func New(cfg *config.Config, options Options) (*Host, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	launcher, err := options.newLauncher()
	if err != nil {
		return nil, err
	}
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
	keeper.Set(memory)
	keeper.Start(budget.ServersOf(g.Pool))
	return &Host{
		launcher: launcher, gateway: g, streams: stream.NewServer(g), budget: keeper,
		listenerSettings: listenerSettings(cfg), metrics: options.Metrics,
	}, nil
}

// A Client describes who is at the other end of a connection. The zero value has
// no workspace, and sees as one all servers that need none.
type Client struct {
	// Server names the one server that the client sees, under its own identity.
	// If it is empty, the client sees all servers as one.
	Server string
	// Profile names the [config.Profile] that the client is held to, if any.
	Profile string
	// Dir is the client's workspace, where its servers run. It may be empty.
	Dir string
	// Env is the client's environment, as NAME=value. It goes before [Options.Env].
	Env []string
	// PID is the client's process, if known. It only tells clients apart in status and events.
	PID int
	// Resumed says that the client had a session with a host that is gone. Its
	// first result from each server then tells it of the restart.
	Resumed bool
}

func (c Client) internal() gateway.Client {
	return gateway.Client{Server: c.Server, Profile: c.Profile, Dir: realPath(c.Dir), Env: c.Env, PID: c.PID, Resumed: c.Resumed}
}

// Serve speaks MCP to one client, one message a line, until r ends, ctx ends or
// the host is closed. It then closes r and w.
func (h *Host) Serve(ctx context.Context, r io.ReadCloser, w io.WriteCloser, client Client) error {
	return h.streams.Serve(ctx, client.internal(), r, w)
}

// MaxMessageSize is the largest message that a client may send, in bytes. It is
// for a program that relays clients to [Host.Serve], and must bound what it reads.
func (h *Host) MaxMessageSize() int { return h.gateway.MaxMessageSize() }

// StartEager starts the eager servers now, for clients that have no workspace.
// Without it, an eager server starts when a client that sees it arrives.
func (h *Host) StartEager() { h.gateway.StartEager() }

// Servers returns the names of the servers that a client in dir sees.
func (h *Host) Servers(dir string) []string {
	names, _ := h.ServersFor(Client{Dir: dir}) // It names no server and no profile.
	return names
}

// ServersFor returns the names of the servers that a client could ask for, or the error
// with which [Host.Serve] would refuse it.
func (h *Host) ServersFor(client Client) ([]string, error) { return h.gateway.Names(client.internal()) }

// realPath lets two ways to one folder count as one workspace.
func realPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		return resolved
	}
	return dir
}

// Close fails the calls in flight, stops all servers and ends all sessions. It
// returns once every process is gone.
func (h *Host) Close() error {
	h.budget.Close()
	h.gateway.Close()
	return h.launcher.Close()
}
