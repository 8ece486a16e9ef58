package host

import (
	"path/filepath"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
)

// A Client describes who is at the other end of a connection. The zero value has
// no workspace, and sees as one all servers that need none.
type Client struct {
	// Server names the one server that the client sees, under its own identity.
	// If it is empty, the client sees all servers as one.
	Server string
	// Profile names the [config.Profile] that the client is held to, if any.
	Profile string
	// Identity is who the program knows the client to be. The host passes it on to
	// [Options.AroundCall] and [Options.Observer]. It has no say in who shares a process.
	Identity string
	// Dir is the client's workspace, where its servers run. It may be empty. A relative
	// one starts from the program's working directory.
	Dir string
	// Env is the client's environment, as NAME=value. It goes before [Options.Env].
	Env []string
	// PID is the client's process, if known. It only tells clients apart in status and events.
	PID int
	// Resumed says that the client had a session with a host that is gone. Its
	// first result from each server then tells it of the restart.
	Resumed bool
}

func (c Client) internal() gateway.Client {
	return gateway.Client{Server: c.Server, Profile: c.Profile, Identity: c.Identity, Dir: realPath(c.Dir), Env: slices.Clone(c.Env), PID: c.PID, Resumed: c.Resumed}
}

// Servers returns the names of the servers that a client in dir sees.
func (h *Host) Servers(dir string) []string {
	names, _ := h.ServersFor(Client{Dir: dir}) // It names no server and no profile.
	return names
}

// ServersFor returns the names of the servers that a client could ask for, or the error
// with which [Host.Serve] would refuse it.
func (h *Host) ServersFor(client Client) ([]string, error) { return h.gateway.Names(client.internal()) }

// realPath lets two ways to one folder count as one workspace.
func realPath(dir string) string {
	if dir == "" {
		return ""
	}
	if absolute, err := filepath.Abs(dir); err == nil && !filepath.IsAbs(dir) {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}
