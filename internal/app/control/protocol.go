package control

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	protocolVersion = 1
	// maxLine bounds a request, which is mostly an environment, and a reply.
	maxLine = 64 << 20
)

// Goodbye is the last line on an MCP connection to a host that was told to stop.
// It asks the other end not to start another until it has something to send.
const Goodbye = `{"jsonrpc":"2.0","method":"mcpherd/stopped"}`

// An Op is what a request asks for.
type Op string

// The operations.
const (
	Connect Op = "connect"
	Servers Op = "servers"
	Status  Op = "status"
	Reload  Op = "reload"
	Restart Op = "restart"
	// Stop is for one server, or with none named, for the host.
	Stop Op = "stop"
	// Yield asks a host that was started on demand to make way for another.
	Yield Op = "yield"
)

// A Request is the first line from a command.
type Request struct {
	Version int    `json:"version"`
	Op      Op     `json:"op"`
	Build   Build  `json:"build"`
	Server  string `json:"server,omitempty"`
	// Dir and Env are bytes, since neither need be UTF-8.
	Dir []byte   `json:"dir,omitempty"`
	Env [][]byte `json:"env,omitempty"`
	// Resumed says that the client had a session with an earlier host.
	Resumed bool `json:"resumed,omitempty"`
	// Upgrade says that the command will replace a host that its build supersedes.
	Upgrade bool `json:"upgrade,omitempty"`
}

// ConnectRequest asks for an MCP connection for a client.
func ConnectRequest(client host.Client) Request {
	req := Request{Op: Connect, Server: client.Server, Dir: []byte(client.Dir), Resumed: client.Resumed}
	for _, entry := range client.Env {
		req.Env = append(req.Env, []byte(entry))
	}
	return req
}

func (r Request) client() host.Client {
	client := host.Client{Server: r.Server, Dir: string(r.Dir), Resumed: r.Resumed}
	for _, entry := range r.Env {
		client.Env = append(client.Env, string(entry))
	}
	return client
}

// A Reply is the first line from the host.
type Reply struct {
	Error string `json:"error,omitempty"`
	// Outdated says that the host is older than the command, and will yield to it.
	Outdated bool `json:"outdated,omitempty"`

	Host           HostInfo            `json:"host"`
	MaxMessageSize int                 `json:"max_message_size,omitempty"`
	Names          []string            `json:"names,omitempty"`
	Status         []host.ServerStatus `json:"status,omitempty"`
	// Notes are the warnings about a configuration that was loaded.
	Notes string `json:"notes,omitempty"`
}

// HostInfo describes the shared host itself.
type HostInfo struct {
	Process  proc.ID   `json:"process"`
	Version  string    `json:"version"`
	Config   string    `json:"config"`
	OnDemand bool      `json:"on_demand"`
	Started  time.Time `json:"started"`
	Clients  int       `json:"clients"`
	// ConfigError is why the file, as it now stands, is not the one in force.
	ConfigError string `json:"config_error,omitempty"`
}

func writeLine[T Request | Reply](w io.Writer, value T) error {
	return json.NewEncoder(w).Encode(value)
}

// readLine may buffer, since neither side says more until it has been answered.
func readLine[T Request | Reply](r io.Reader) (T, error) {
	var value T
	line, err := bufio.NewReader(io.LimitReader(r, maxLine)).ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &value)
	}
	if err != nil {
		return value, fmt.Errorf("reading from the host's socket: %w", err)
	}
	return value, nil
}
