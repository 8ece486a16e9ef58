package host

import (
	"fmt"

	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// An Inspection is what can be said of a server without starting it.
type Inspection struct {
	// Variables are the names of those that it gets.
	Variables []string `json:"variables"`
	// Problems are as in [ServerStatus], for the lists that the catalogue has.
	Problems []string `json:"problems,omitempty"`
}

// Inspect describes client.Server as it would be started for that client. If that
// is the id of an instance, it describes the instance.
func (h *Host) Inspect(client Client) (Inspection, error) {
	spec, err := h.specFor(client)
	if err != nil {
		return Inspection{}, err
	} else if spec.Err != nil {
		return Inspection{}, fmt.Errorf("server %q: %w", spec.Server.Name, spec.Err)
	}
	server := &spec.Server.Server
	source := routing.Source{Server: server, Entry: spec.Load(), Remote: spec.Server.Schema.Remote, Pins: h.gateway.Pins.Set(server)}
	return Inspection{Variables: spec.Variables(), Problems: routing.NewCache().Table([]routing.Source{source}, false).Problems(0)}, nil
}

func (h *Host) specFor(client Client) (*resolve.Spec, error) {
	for _, b := range h.gateway.Pool.Backends() {
		if b.ID == client.Server {
			return b.Spec(), nil
		}
	}
	hello := mcp.Client{Revision: mcp.LatestLegacy, Capabilities: rawjson.Value("{}")}
	servers, as := h.gateway.Servers(), resolve.Client{Session: 1, Server: client.Server, Dir: realPath(client.Dir), Env: client.Env, Hello: hello}
	if visible := servers.VisibleTo(as); client.Server != "" && len(visible) > 0 {
		return servers.Resolve(visible[0], as), nil
	}
	return nil, fmt.Errorf("%w: %q; there are %q", ErrUnknownServer, client.Server, h.Servers(client.Dir))
}
