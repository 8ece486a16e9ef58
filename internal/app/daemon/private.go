package daemon

import (
	"context"
	"errors"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/footprint"
	"github.com/mcpherd/mcpherd/internal/app/parent"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// NewHost starts a host in this process, which thereby inherits the orphans of
// any plugin that dies. It has the user's secrets, unless options name others.
func NewHost(cfg *config.Config, options host.Options) (*host.Host, error) {
	if err := proc.Adopt(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		options.Logger.Debug("orphans will be found by their marker alone", "error", err)
	}
	if dir, err := state.DefaultDir(); err == nil && options.Secrets == nil {
		options.Secrets = secrets.New(dir)
	}
	return host.New(cfg, options)
}

// ServeParent runs a host for the one client that started us.
func ServeParent(ctx context.Context, cfg *config.Config, options host.Options, client host.Client) error {
	footprint.SingleThread()
	h, recorder, err := NewRecordedHost(cfg, options)
	if err != nil {
		return err
	}
	defer recorder.Close()
	if stop, err := control.ServePrivate(h); err == nil {
		defer stop()
	} else {
		options.Logger.Warn("`mcpherd status` will not show this host", "error", err)
	}
	ctx, stop := parent.UntilGone(ctx)
	defer stop()
	stdin, stdout := parent.Streams()
	err = h.Serve(ctx, stdin, stdout, client)
	return errors.Join(err, h.Close())
}
