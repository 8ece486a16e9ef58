// Package http reaches remote MCP servers over Streamable HTTP, in every
// revision from 2025-03-26 on.
//
// Each message is one POST, answered with JSON or with an event stream. Legacy
// revisions add a session, a standalone GET stream for the server's own
// messages, and the resumption of broken streams. No POST that may have run is
// ever repeated, and nothing is sent to any origin but the configured one.
package http

import (
	"cmp"
	"context"
	"io"

	"github.com/mcpherd/mcpherd/internal/builtin"
	"github.com/mcpherd/mcpherd/shared"
)

const defaultMaxMessageSize = 64 << 20

// Transport is the "http" transport. Its zero value is ready to use.
type Transport struct{}

var _ shared.Transport = Transport{}

// Schema implements [shared.Transport].
func (Transport) Schema() shared.Schema { return builtin.HTTPSchema() }

// Connect checks the settings. The server is first dialled by the first message.
func (Transport) Connect(_ context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	log := cmp.Or(req.Log, io.Discard)
	endpoint, err := parseSettings(req.Settings, log)
	if err != nil {
		return nil, err
	}
	return newConn(endpoint, cmp.Or(req.MaxMessageSize, defaultMaxMessageSize), log), nil
}
