package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
)

// A backend is a host that a shell command can use.
type backend interface {
	// servers lists those that this directory sees.
	servers() []string
	// dial opens an MCP connection to one of them.
	dial(ctx context.Context, server string) (net.Conn, error)
	Close() error
}

// openBackend uses the shared host if one is running, and otherwise makes its own.
func (a *app) openBackend(ctx context.Context) (backend, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	reply, err := place.Ask(ctx, control.Request{Op: control.Servers, Dir: []byte(workingDir())})
	if !errors.Is(err, control.ErrNoHost) {
		return sharedHost{place: place, names: reply.Names}, err
	}

	options := host.Options{Logger: a.logger(hclog.Off)}
	cfg, err := a.loadConfig(options)
	if err != nil {
		return nil, err
	}
	h, err := newHost(cfg, options)
	return privateHost{h}, err
}

type sharedHost struct {
	place control.Place
	names []string
}

func (h sharedHost) servers() []string { return h.names }

func (h sharedHost) Close() error { return nil }

func (h sharedHost) dial(ctx context.Context, server string) (net.Conn, error) {
	conn, _, err := h.place.Open(ctx, control.ConnectRequest(localClient(server)))
	return conn, err
}

// A privateHost lives in this process, for one command.
type privateHost struct{ *host.Host }

func (h privateHost) servers() []string { return h.Servers(workingDir()) }

func (h privateHost) dial(ctx context.Context, server string) (net.Conn, error) {
	if names := h.servers(); !slices.Contains(names, server) {
		return nil, fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, server, names)
	}
	return dialInProcess(ctx, h.Host, localClient(server)), nil
}

// dialInProcess opens an MCP connection to a host in this process.
func dialInProcess(ctx context.Context, h *host.Host, client host.Client) net.Conn {
	ours, theirs := net.Pipe()
	go func() { _ = h.Serve(ctx, theirs, theirs, client) }() // Its end shows as ours.
	return ours
}
