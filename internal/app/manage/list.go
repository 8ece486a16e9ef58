package manage

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
)

// A Listing says which client has which server.
type Listing struct {
	Clients []ClientInfo `json:"clients"`
	Servers []ServerInfo `json:"servers"`
}

// A ClientInfo describes a client that was found.
type ClientInfo struct {
	Client    dialect.Client `json:"client"`
	Installed bool           `json:"installed"`
	Profile   string         `json:"profile,omitempty"`
	// File takes its new entries, and need not exist yet.
	File string `json:"file"`
	// Direct counts the entries that do not go through mcpherd.
	Direct int `json:"direct"`
}

// A ServerInfo is a server of the configuration, or one that only clients have.
type ServerInfo struct {
	Name       string   `json:"name"`
	Configured bool     `json:"configured"`
	Workspaces []string `json:"workspaces,omitempty"`
	// Clients lacks those that neither have it nor ought to.
	Clients map[dialect.Client]Standing `json:"clients"`
}

// A Standing is how a client has a server.
type Standing string

// The standings.
const (
	Connected Standing = "yes"
	// Off is an entry that the client, or a server that the configuration, turns off.
	Off Standing = "off"
	// Direct is an entry that does not go through mcpherd, and Run one that has
	// a host of its own.
	Direct Standing = "direct"
	Run    Standing = "run"
	// Missing and Broken are what sync mends or reports.
	Missing Standing = "missing"
	Broken  Standing = "broken"
)

// List reports a file that cannot be read, and goes on.
func (m Manager) List(ctx context.Context) (Listing, error) {
	m.DryRun = true
	s, err := m.open(ctx)
	if err != nil {
		return Listing{}, err
	}
	list := Listing{Clients: []ClientInfo{}, Servers: []ServerInfo{}}
	for _, server := range s.cfg.Servers {
		list.Servers = append(list.Servers, ServerInfo{nameOf(server), true, server.Workspaces, map[dialect.Client]Standing{}})
	}
	shown := slices.Concat(s.machine.Found(), s.members())
	for _, client := range dialect.Clients() {
		if slices.Contains(shown, client) {
			s.listClient(ctx, client, &list)
		}
	}
	return list, nil
}

func (s *session) listClient(ctx context.Context, client dialect.Client, list *Listing) {
	source, _ := s.machine.FileFor(client, "")
	info := ClientInfo{Client: client, Installed: s.book.has(client), Profile: s.book.Clients[client], File: source.Path}
	for i, server := range s.cfg.Servers {
		hasPlace := len(server.Workspaces) == 0 || slices.ContainsFunc(server.Workspaces, func(dir string) bool {
			_, ok := s.machine.FileFor(client, dir)
			return ok && exists(dir)
		})
		if hasPlace && s.wants(client, server) {
			list.Servers[i].Clients[client] = Missing
		}
	}
	files, err := s.filesOf(ctx, client)
	s.failIf(err)
	for _, f := range files {
		for _, e := range f.entries() {
			switch link, ok := install.AsLink(e); {
			case ok && s.isOurs(link):
				s.listLink(link, list)
			case e.UsesHerd():
				list.mark(e.Name, client, Run)
			default:
				info.Direct++
				list.mark(e.Name, client, Direct)
			}
		}
	}
	list.Clients = append(list.Clients, info)
}

func (s *session) listLink(link install.Link, list *Listing) {
	profile, known := s.cfg.Profile(link.Profile)
	for i, server := range s.cfg.Servers {
		switch {
		case !leadsTo(cmp.Or(link.Server, nameOf(server)), link.Workspace, server), !profile.HasServer(nameOf(server)):
		case server.Disabled || link.Off != "":
			list.Servers[i].Clients[link.Client] = Off
		case !known:
			list.Servers[i].Clients[link.Client] = Broken
		default:
			list.Servers[i].Clients[link.Client] = Connected
		}
	}
	if link.Server != "" && !slices.ContainsFunc(s.cfg.Servers, func(server config.Server) bool { return leadsTo(link.Server, link.Workspace, server) }) {
		list.mark(link.Server, link.Client, Broken)
	}
}

func (l *Listing) mark(name string, client dialect.Client, standing Standing) {
	i := slices.IndexFunc(l.Servers, func(server ServerInfo) bool { return server.Name == name })
	if i < 0 {
		i, l.Servers = len(l.Servers), append(l.Servers, ServerInfo{Name: name, Clients: map[dialect.Client]Standing{}})
	}
	if l.Servers[i].Clients[client] != Connected {
		l.Servers[i].Clients[client] = standing
	}
}
