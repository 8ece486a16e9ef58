// Package resolve works out, from a configuration and a client, which servers
// that client sees, how each would be started, and who could share its process.
package resolve

import (
	"path/filepath"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// A Server is an enabled server, with its defaults filled in and its transport found.
type Server struct {
	config.Server
	Plugin config.Plugin
	pluginrpc.Description

	alike alike
}

// Servers are those of one configuration. A reload replaces them.
type Servers struct {
	All []*Server
	// Dir is where servers run that belong to no client's directory.
	Dir string
	// Env supplies the variables that a client's environment lacks.
	Env      environ.Env
	StateDir string
	Catalog  *catalog.Store
	Secrets  secret.Source
	// Profiles are by name. A client whose profile is not among them sees no servers.
	Profiles map[string]*config.Profile
}

// With returns the servers of another configuration, for the same host.
func (s Servers) With(all []*Server, cfg *config.Config) *Servers {
	s.All, s.Profiles = all, map[string]*config.Profile{}
	s.Secrets.Commands, s.Secrets.StateDir = cfg.Secrets, s.StateDir
	for _, declared := range append([]config.Profile{{Name: config.ReadOnly}}, cfg.Profiles...) {
		profile, _ := cfg.Profile(declared.Name)
		s.Profiles[profile.Name] = &profile
	}
	return &s
}

// MaxMessageSize is the largest limit of the servers with this name, or with no
// name of all servers. It is 0 if there are none.
func (s *Servers) MaxMessageSize(name string) (limit int) {
	for _, server := range s.All {
		if name == "" || name == server.Name {
			limit = max(limit, server.MaxMessageSize)
		}
	}
	return limit
}

// VisibleTo returns a client's servers. Of two with one name, the one whose
// workspace is nearer to the client's directory wins.
func (s *Servers) VisibleTo(client Client) []*Server {
	var visible []*Server
	profile := s.Profiles[client.Profile]
	at := map[string]int{}
	for _, server := range s.All {
		if client.Server != "" && client.Server != server.Name || client.Profile != "" && (profile == nil || !profile.HasServer(server.Name)) {
			continue
		}
		nearness := server.nearness(client.Dir)
		if nearness < 0 {
			continue
		}
		if i, seen := at[server.Name]; !seen {
			at[server.Name], visible = len(visible), append(visible, server)
		} else if nearness > visible[i].nearness(client.Dir) {
			visible[i] = server
		}
	}
	return visible
}

// WorkspacesOf returns those of the servers with a name, if the profile, or none, has it.
func (s *Servers) WorkspacesOf(name, profile string) (workspaces []string) {
	for _, server := range s.All {
		if p := s.Profiles[profile]; server.Name == name && (p == nil || p.HasServer(name)) {
			workspaces = append(workspaces, server.Workspaces...)
		}
	}
	return workspaces
}

// nearness is the length of the longest workspace that holds dir: 0 for a server
// that is everyone's, and -1 for one that is not for dir.
func (s *Server) nearness(dir string) int {
	if len(s.Workspaces) == 0 {
		return 0
	}
	nearest := -1
	for _, workspace := range s.Workspaces {
		if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
			workspace = resolved
		}
		if below, err := filepath.Rel(workspace, dir); err == nil && dir != "" && filepath.IsLocal(below) {
			nearest = max(nearest, len(workspace))
		}
	}
	return nearest
}
