package cli

import (
	"context"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/daemon"
)

// localClient describes this process as a client.
func localClient(server string) host.Client {
	return host.Client{Server: server, Dir: workingDir(), Env: os.Environ(), PID: os.Getppid()}
}

func workingDir() string {
	dir, _ := os.Getwd() // A folder that was deleted is no workspace.
	return dir
}

// serveStdio runs a host for the one client that started us.
func (a *app) serveStdio(ctx context.Context, cfg *config.Config, client host.Client) error {
	options := host.Options{Logger: a.logger(hclog.Info), Stderr: a.textLog(hclog.Info)}
	return daemon.ServeParent(ctx, cfg, options, client)
}

// serveConfigured is serveStdio for the servers of the configuration file.
func (a *app) serveConfigured(ctx context.Context, client host.Client) error {
	cfg, err := a.loadConfig(host.Options{})
	if err != nil {
		return err
	}
	return a.serveStdio(ctx, cfg, client)
}

// serveShared runs the shared host.
func (a *app) serveShared(ctx context.Context, options daemon.Options) error {
	place, err := a.place()
	if err != nil {
		return err
	}
	options.Logger = a.logger(hclog.Info)
	options.Load = func() (*config.Config, error) { return a.loadConfig(host.Options{}) }
	return daemon.Run(ctx, place, options)
}
