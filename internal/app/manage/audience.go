package manage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/base/glob"
)

// members are the clients that the configuration has a say in.
func (s *session) members() []dialect.Client {
	found := s.machine.Found()
	return slices.DeleteFunc(dialect.Clients(), func(client dialect.Client) bool {
		recorded, _ := s.store.Files(client)
		isMember := len(recorded) > 0 || s.book.has(client) || s.isNamed(client) && slices.Contains(found, client)
		return !isMember
	})
}

func nameOf(server config.Server) string { return cmp.Or(server.Name, server.Label) }

// leadsTo reports whether a link with this name and --workspace can reach the server.
func leadsTo(name, workspace string, server config.Server) bool {
	return name == nameOf(server) &&
		(workspace == "" || len(server.Workspaces) == 0 || slices.ContainsFunc(server.Workspaces, func(dir string) bool { return locate.IsWithin(dir, workspace) }))
}

// isNamed reports whether the client is among any server's clients.
func (s *session) isNamed(client dialect.Client) bool {
	return slices.ContainsFunc(s.cfg.Servers, func(server config.Server) bool { return glob.MatchAny(server.Clients, string(client)) })
}

// profileOf returns the one that the client was installed with. One that has been
// taken out of the configuration narrows nothing here: the host refuses it.
func (s *session) profileOf(client dialect.Client) config.Profile {
	profile, _ := s.cfg.Profile(s.book.Clients[client])
	return profile
}

// wants reports whether a client is to be given the server.
func (s *session) wants(client dialect.Client, server config.Server) bool {
	switch {
	case server.Disabled || s.book.hasLeft(client) || !s.profileOf(client).HasServer(nameOf(server)):
		return false
	case server.Clients != nil:
		return glob.MatchAny(server.Clients, string(client))
	}
	return s.book.has(client) && !s.book.provenanceOf(server).Converted
}

// objection says why a client cannot keep a link. One that the user made stays for as
// long as it works.
func (s *session) objection(client dialect.Client, name, workspace string, added bool) string {
	servers := slices.DeleteFunc(slices.Clone(s.cfg.Servers), func(server config.Server) bool { return !leadsTo(name, workspace, server) })
	switch profile := s.profileOf(client); {
	case len(servers) == 0:
		return "its server is not in the configuration"
	case !slices.ContainsFunc(servers, func(server config.Server) bool { return !server.Disabled }):
		return "its server is turned off"
	case !profile.HasServer(name):
		return fmt.Sprintf("its server is not in the profile %q", profile.Name)
	case added && !slices.ContainsFunc(servers, func(server config.Server) bool { return s.wants(client, server) }):
		return "its server is not meant for " + string(client)
	}
	return ""
}
