package cli

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/daemon"
	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
)

// reachHost uses the shared host if one is running, and otherwise makes its own.
func (a *app) reachHost(ctx context.Context) (*mcpclient.Host, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	if h, err := mcpclient.Shared(ctx, place, localClient("")); !errors.Is(err, control.ErrNoHost) {
		return h, err
	}

	options := host.Options{Logger: a.logger(hclog.Off)}
	cfg, err := a.loadConfig(options)
	if err != nil {
		return nil, err
	}
	h, err := daemon.NewHost(cfg, options)
	if err != nil {
		return nil, err
	}
	return mcpclient.Private(h, localClient("")), nil
}
