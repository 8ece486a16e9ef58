// Package stdiowatchdog is the stdio-watchdog transport. The server leads a
// process group of its own in the plugin's session. On Linux the plugin is its
// subreaper, so whatever calls setsid or forks twice stays below the plugin and
// is ended with the rest; that takes neither privileges nor a marker.
package stdiowatchdog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/internal/stdio"
)

// Transport implements [shared.Transport]. It must run in a plugin process.
type Transport struct{}

// Schema implements [shared.Transport].
func (Transport) Schema() shared.Schema { return builtin.WatchdogSchema() }

// Connect implements [shared.Transport].
func (Transport) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	err := proc.Adopt()
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		fmt.Fprintf(req.Log, "mcpherd: %v; detached helpers will be found by their marker\n", err)
	}
	server, err := stdio.Start(ctx, req, stdio.Containment{Placement: proc.OwnGroup, Subreaper: err == nil, SearchByMarker: err != nil})
	if err != nil {
		return nil, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		for s := range signals {
			if s == syscall.SIGINT {
				server.Forward(proc.Interrupt)
			} else {
				server.Forward(proc.Terminate)
			}
		}
	}()
	return server, nil
}
