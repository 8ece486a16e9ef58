// Command socket is an mcpherd transport for servers that take one JSON-RPC message
// a line over TCP. Install it as mcpherd-transport-socket.
package main

import (
	"context"
	"encoding/json"
	"net"
	"time"

	"github.com/mcpherd/mcpherd/plugin"
	"github.com/mcpherd/mcpherd/shared"
)

func main() { plugin.Serve(transport{}) }

type transport struct{}

type settings struct {
	Address     string        `json:"address"`
	DialTimeout time.Duration `json:"dial_timeout"`
}

func (transport) Schema() shared.Schema {
	return shared.Schema{Remote: true, Fields: []shared.Field{
		{Name: "address", Type: shared.TypeString, Required: true, Description: "the server's host and port"},
		{Name: "dial_timeout", Type: shared.TypeDuration, Description: "how long to wait for it"},
	}}
}

// CheckSettings is optional. It adds the rules that the schema cannot state.
func (transport) CheckSettings(req shared.CheckRequest) []shared.Problem {
	var s settings
	if err := json.Unmarshal(req.Settings, &s); err != nil {
		return []shared.Problem{{Message: err.Error()}}
	}
	if _, _, err := net.SplitHostPort(s.Address); err != nil {
		return []shared.Problem{{Field: "address", Message: `must be a host and a port, such as "localhost:7000"`}}
	}
	return nil
}

func (transport) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	var s settings
	if err := json.Unmarshal(req.Settings, &s); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: s.DialTimeout}
	socket, err := dialer.DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return nil, &shared.Failure{Kind: shared.Unreachable, Message: err.Error(), NotRun: true}
	}
	return shared.NewStreamConn(socket, socket, req.MaxMessageSize), nil
}
