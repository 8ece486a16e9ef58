package cli

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/daemon"
	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
)

// reachHost uses each server as its installed entry does.
func (a *app) reachHost(ctx context.Context, profile string) (*mcpclient.Host, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	client := localClient("")
	client.Profile = profile
	h, err := a.sharedOrPrivate(ctx, place, client)
	if err == nil {
		h.Adapt = a.asInstalled()
	}
	return h, err
}

// asInstalled gives a client of one server what that server's entry would.
func (a *app) asInstalled() func(host.Client) host.Client {
	path, _ := a.configFile() // The caller has loaded it.
	return manage.Manager{ConfigPath: path, Dir: workingDir()}.AsInstalled()
}

// sharedOrPrivate uses the shared host if one is running, and otherwise makes its own.
func (a *app) sharedOrPrivate(ctx context.Context, place control.Place, client host.Client) (*mcpclient.Host, error) {
	if h, err := mcpclient.Shared(ctx, place, client); !errors.Is(err, control.ErrNoHost) {
		return h, err
	}

	options := host.Options{Logger: a.logger(hclog.Off)}
	cfg, err := a.loadConfig(options)
	if err != nil {
		return nil, err
	}
	h, recorder, err := daemon.NewRecordedHost(cfg, options)
	if err != nil {
		return nil, err
	}
	private, err := mcpclient.Private(h, client)
	if err != nil {
		recorder.Close()
		return nil, err
	}
	private.Closed = recorder.Close
	return private, nil
}
