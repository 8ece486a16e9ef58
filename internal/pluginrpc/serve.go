package pluginrpc

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/tripwire"
	"github.com/mcpherd/mcpherd/shared"
)

// Serve is plugin.Serve, which documents it.
func Serve(transport shared.Transport) {
	if !IsPlugin() {
		fmt.Fprintln(os.Stderr, "This program is a transport plugin for mcpherd. Put it in the plugins folder, or name it in a plugin block of the configuration.")
		os.Exit(1)
	}
	stderr := os.Stderr // go-plugin is about to swap it.

	// Once the host is gone any log line would be fatal. Catching the signal,
	// unlike ignoring it, is not inherited by servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// The signals stay caught to the end: a second one must not cut the stop short.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, stop := context.WithCancel(ctx)
	var tripwires tripwire.Keeper
	go func() {
		readLifeline(&tripwires)
		stop()
	}()

	server := newServer(ctx, transport, stderr)
	go func() {
		goplugin.Serve(&goplugin.ServeConfig{
			HandshakeConfig: handshake(),
			Plugins:         goplugin.PluginSet{pluginName: &grpcPlugin{server: server}},
			GRPCServer:      goplugin.DefaultGRPCServer,
			Logger:          hclog.New(&hclog.LoggerOptions{Output: stderr, Level: hclog.Error, DisableTime: true}),
		})
		stop()
	}()

	<-ctx.Done()
	err := server.shutdown()
	if err == nil {
		tripwires.Cleared()
	}
	// A host that died during our start did not get to remove this.
	removeSocketDir(os.Getenv(goplugin.EnvUnixSocketDir))
	proc.KillOwnGroup()
	if err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func removeSocketDir(dir string) {
	// The name is checked, in case the variable was set by hand.
	if strings.HasPrefix(filepath.Base(dir), "plugin-dir") {
		_ = os.RemoveAll(dir)
	}
}
