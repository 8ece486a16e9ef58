// Package http reaches remote MCP servers over Streamable HTTP, in every
// revision from 2025-03-26 on, and over the HTTP+SSE of 2024-11-05.
//
// Each message is one POST, answered with JSON or with an event stream. Legacy
// revisions add a session, a standalone GET stream for the server's own
// messages, and the resumption of broken streams. No POST that may have run is
// ever repeated, and no message goes to any origin but the configured one.
//
// OAuth tokens come from the state folder, where "mcpherd login" puts them.
package http

import (
	"cmp"
	"context"
	"io"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/remote"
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
	server, err := remote.Parse(req.Settings, log)
	if err != nil {
		return nil, err
	}
	return newConn(&endpoint{Server: server, login: newLogin(server, req), jar: newJar()}, cmp.Or(req.MaxMessageSize, defaultMaxMessageSize), log), nil
}
