package control

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	protocolVersion = 1
	// maxLine bounds a request, which is mostly an environment, and a reply.
	maxLine = 64 << 20
)

// An Op is what a request asks for.
type Op string

// The operations.
const (
	// Ping asks for nothing but an answer. To an older host it is unknown, which is answered too.
	Ping    Op = "ping"
	Connect Op = "connect"
	Servers Op = "servers"
	Status  Op = "status"
	Inspect Op = "inspect"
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
	Profile string `json:"profile,omitempty"`
	// Dir and Env are bytes, since neither need be UTF-8.
	Dir []byte   `json:"dir,omitempty"`
	Env [][]byte `json:"env,omitempty"`
	// PID is the client's.
	PID int `json:"pid,omitempty"`
	// Resumed says that the client had a session with an earlier host.
	Resumed bool `json:"resumed,omitempty"`
	// Upgrade says that the command will replace a host that its build supersedes.
	Upgrade bool `json:"upgrade,omitempty"`
	// Farewell says that the client understands a [Farewell].
	Farewell bool `json:"farewell,omitempty"`
	// Needs are the features without which the host must refuse.
	Needs []Feature `json:"needs,omitempty"`

	// Successor, if set, is the binary that [Place.Open] should start a host from.
	Successor string `json:"-"`
}

// takesWork reports whether a host that is well may still be long in answering.
func (r Request) takesWork() bool {
	return r.Op == Restart || r.Op == Reload || r.Op == Stop && r.Server != ""
}

func (r Request) concernsAStoppingHost() bool {
	return r.Op == Ping || r.Op == Status || r.Op == Stop && r.Server == ""
}

// ConnectRequest asks for an MCP connection for a client.
func ConnectRequest(client host.Client) Request {
	req := Request{Op: Connect, Server: client.Server, Profile: client.Profile, Dir: []byte(client.Dir), PID: client.PID, Resumed: client.Resumed}
	if client.Profile != "" {
		req.Needs = []Feature{featureProfile}
	}
	for _, entry := range client.Env {
		req.Env = append(req.Env, []byte(entry))
	}
	return req
}

func (r Request) client() host.Client {
	client := host.Client{Server: r.Server, Profile: r.Profile, Dir: string(r.Dir), PID: r.PID, Resumed: r.Resumed}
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
	Features       []Feature           `json:"features,omitempty"`
	MaxMessageSize int                 `json:"max_message_size,omitempty"`
	Names          []string            `json:"names,omitempty"`
	Status         []host.ServerStatus `json:"status,omitempty"`
	Inspection     host.Inspection     `json:"inspection,omitzero"`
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
	// Budget is zero if there is none.
	Budget host.BudgetStatus `json:"budget,omitzero"`
	// ConfigError is why the file, as it now stands, is not the one in force.
	ConfigError string `json:"config_error,omitempty"`
	// PendingUpgrade is the version that takes over once the host is idle.
	PendingUpgrade string `json:"pending_upgrade,omitempty"`
	// Stopping says that it is finishing its last calls, and admits no others.
	Stopping bool `json:"stopping,omitempty"`
}

func writeLine[T Request | Reply](w io.Writer, value T) error {
	return json.NewEncoder(w).Encode(value)
}

// readLine also returns the connection as it goes on after that line.
func readLine[T Request | Reply](conn net.Conn) (value T, rest net.Conn, err error) {
	r := bufio.NewReader(io.LimitReader(conn, maxLine))
	line, err := r.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &value)
	}
	if err != nil {
		return value, conn, fmt.Errorf("reading from the host's socket: %w", err)
	}
	if ahead, _ := r.Peek(r.Buffered()); len(ahead) > 0 {
		conn = readAhead{conn, io.MultiReader(bytes.NewReader(ahead), conn)}
	}
	return value, conn, nil
}

// A readAhead is a connection of which some has been read already.
type readAhead struct {
	net.Conn
	all io.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.all.Read(p) }
