package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Host is a command's way to its servers. Each request has a session of its own.
type Host struct {
	// Adapt, if set, has the last word on how the client appears to each server.
	Adapt func(host.Client) host.Client
	// Closed, if set, is called once a private host has been closed.
	Closed func()

	client  host.Client
	servers []string
	// private lives in this process. If it is nil, the host is at place.
	private *host.Host
	place   control.Place
}

// Shared reaches a running shared host, or else returns [control.ErrNoHost].
func Shared(ctx context.Context, place control.Place, as host.Client) (*Host, error) {
	request := control.ConnectRequest(host.Client{Profile: as.Profile, Dir: as.Dir})
	request.Op = control.Servers
	reply, err := place.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Host{client: as, servers: reply.Names, place: place}, nil
}

// Private reaches a host in this process, which [Host.Close] or an error closes.
func Private(h *host.Host, as host.Client) (*Host, error) {
	servers, err := h.ServersFor(as)
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return &Host{client: as, servers: servers, private: h}, nil
}

// Servers lists those that the client's directory sees.
func (h *Host) Servers() []string { return h.servers }

// Close stops a private host. A shared one runs on.
func (h *Host) Close() error {
	if h.private == nil {
		return nil
	}
	if h.Closed != nil {
		defer h.Closed()
	}
	return h.private.Close()
}

// A ToolList is one server's tools, or why they could not be listed.
type ToolList struct {
	Server string          `json:"server"`
	Tools  []rawjson.Value `json:"tools"`
	Error  string          `json:"error,omitempty"`
}

// ListTools asks all the servers at once.
func (h *Host) ListTools(ctx context.Context, servers []string) []ToolList {
	lists := make([]ToolList, len(servers))
	var group sync.WaitGroup
	for i, server := range servers {
		group.Go(func() {
			var tools rawjson.Value
			err := h.converse(ctx, server, func(s *session) (err error) {
				tools, err = s.listTools(nil)
				return err
			})
			lists[i] = ToolList{Server: server, Tools: slices.AppendSeq([]rawjson.Value{}, tools.Elements())}
			if err != nil {
				lists[i].Error = err.Error()
			}
		})
	}
	group.Wait()
	return lists
}

// Inspect describes a server without starting it.
func (h *Host) Inspect(ctx context.Context, server string) (host.Inspection, error) {
	if h.private == nil {
		return h.place.Inspect(ctx, h.clientOf(server))
	}
	return h.private.Inspect(h.clientOf(server))
}

// CallTool returns the tool's result, which may itself report a failure.
func (h *Host) CallTool(ctx context.Context, server, tool string, arguments rawjson.Value) (result rawjson.Value, err error) {
	err = h.converse(ctx, server, func(s *session) (err error) {
		result, err = s.request(mcp.CallTool, rawjson.Object("name", rawjson.String(tool)).With("arguments", arguments))
		if err == nil && h.private != nil {
			// The host corrects its catalogue just after a call, and is about to be closed.
			_, _ = s.listTools(nil)
		}
		return err
	})
	return result, err
}

func (h *Host) converse(ctx context.Context, server string, talk func(*session) error) error {
	socket, err := h.dial(ctx, server)
	if err != nil {
		return err
	}
	return converse(ctx, socket, noCapabilities, talk)
}

func (h *Host) clientOf(server string) host.Client {
	client := h.client
	if client.Server = server; h.Adapt != nil {
		client = h.Adapt(client)
	}
	return client
}

func (h *Host) dial(ctx context.Context, server string) (net.Conn, error) {
	client := h.clientOf(server)
	if h.private == nil {
		socket, _, err := h.place.Open(ctx, control.ConnectRequest(client))
		return socket, err
	}
	if !slices.Contains(h.servers, server) {
		return nil, fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, server, h.servers)
	}
	return dialInProcess(ctx, h.private, client), nil
}

// Visit lists a server's tools as a client with these capabilities would, which
// shows that it starts and fills the catalogue for such clients.
func Visit(ctx context.Context, h *host.Host, as host.Client, capabilities string) error {
	return converse(ctx, dialInProcess(ctx, h, as), capabilities, func(s *session) error {
		_, err := s.listTools(nil)
		return err
	})
}

func dialInProcess(ctx context.Context, h *host.Host, client host.Client) net.Conn {
	ours, theirs := net.Pipe()
	go func() { _ = h.Serve(ctx, theirs, theirs, client) }() // Its end shows as ours.
	return ours
}
