// Package mcpclient is how commands reach servers: `tools` and `call`, the trial that
// `install` makes, and the probe that `login` sends.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/internal/wire/talk"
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
			lists[i] = ToolList{Server: server, Tools: []rawjson.Value{}}
			err := h.converse(ctx, server, func(s *host.Session) error {
				tools, err := s.ListTools(ctx)
				for _, tool := range tools {
					lists[i].Tools = append(lists[i].Tools, rawjson.Value(tool.JSON))
				}
				return err
			})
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
func (h *Host) CallTool(ctx context.Context, server, tool string, arguments json.RawMessage) (result host.Result, err error) {
	err = h.converse(ctx, server, func(s *host.Session) (err error) {
		result, err = s.CallTool(ctx, tool, arguments)
		if err == nil && h.private != nil {
			// The host corrects its catalogue just after a call, and is about to be closed.
			_, _ = s.ListTools(ctx)
		}
		return err
	})
	return result, err
}

func (h *Host) converse(ctx context.Context, server string, use func(*host.Session) error) error {
	conn, err := h.dial(ctx, h.clientOf(server))
	if err != nil {
		return err
	}
	s, err := host.NewSession(ctx, conn)
	if err == nil {
		defer s.Close()
		err = use(s)
	}
	return orInterrupted(ctx, err)
}

func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (h *Host) clientOf(server string) host.Client {
	client := h.client
	if client.Server = server; h.Adapt != nil {
		client = h.Adapt(client)
	}
	return client
}

func (h *Host) dial(ctx context.Context, client host.Client) (net.Conn, error) {
	if h.private != nil {
		return h.private.Dial(client)
	}
	socket, _, err := h.place.Open(ctx, control.ConnectRequest(client))
	return socket, err
}

// Visit lists a server's tools as a client with these capabilities would, which
// shows that it starts and fills the catalogue for such clients.
func Visit(ctx context.Context, h *host.Host, as host.Client, capabilities string) error {
	conn, err := h.Dial(as)
	if err != nil {
		return err
	}
	client := talk.OverStream(conn)
	defer client.Close()
	return orInterrupted(ctx, listAsLegacy(ctx, client, capabilities))
}

func listAsLegacy(ctx context.Context, client *talk.Client, capabilities string) error {
	if err := client.Initialize(ctx, capabilities); err != nil {
		return err
	}
	_, err := client.ListTools(ctx, nil)
	return err
}
