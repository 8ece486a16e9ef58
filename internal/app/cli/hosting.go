package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/footprint"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// newHost starts a host in this process, which thereby inherits the orphans of
// any plugin that dies.
func newHost(cfg *config.Config, options host.Options) (*host.Host, error) {
	if err := proc.Adopt(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		options.Logger.Debug("orphans will be found by their marker alone", "error", err)
	}
	return host.New(cfg, options)
}

// localClient describes this process as a client.
func localClient(server string) host.Client {
	return host.Client{Server: server, Dir: workingDir(), Env: os.Environ()}
}

func workingDir() string {
	dir, _ := os.Getwd() // A folder that was deleted is no workspace.
	return dir
}

// serveStdio runs a host for the one client that started us.
func (a *app) serveStdio(ctx context.Context, cfg *config.Config, server string) error {
	footprint.SingleThread()
	options := host.Options{Logger: a.logger(hclog.Info), Stderr: a.textLog(hclog.Info)}
	h, err := newHost(cfg, options)
	if err != nil {
		return err
	}
	ctx, stop := untilClientLeaves(ctx)
	defer stop()
	stdin, stdout := protocolStreams()
	err = h.Serve(ctx, stdin, stdout, localClient(server))
	return errors.Join(err, h.Close())
}

// untilClientLeaves ends with a hang-up or the death of our parent. The end of
// stdin is not enough: another of the client's children may hold it open.
func untilClientLeaves(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // It stays caught after stop.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	if parent, ok := proc.Lookup(os.Getppid()); ok && parent.PID > 1 {
		go func() {
			parent.Wait(ctx)
			stop()
		}()
	}
	return ctx, stop
}
