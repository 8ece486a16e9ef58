// Package stdiodirect is the stdio-direct transport. The server runs in the
// plugin's own process group, so that one killpg ends the plugin, the server and
// its ordinary children. A helper that detaches itself is within its reach only
// if the host has seen it.
package stdiodirect

import (
	"context"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/internal/stdio"
)

// Transport implements [shared.Transport]. It must run in a plugin process.
type Transport struct{}

// Schema implements [shared.Transport].
func (Transport) Schema() shared.Schema { return builtin.DirectSchema() }

// Connect implements [shared.Transport].
func (Transport) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	server, err := stdio.Start(ctx, req, stdio.Containment{Placement: proc.SameGroup})
	if err != nil {
		return nil, err
	}
	return server, nil
}
