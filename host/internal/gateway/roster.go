package gateway

import (
	"cmp"
	"path/filepath"
	"sync"

	"github.com/mcpherd/mcpherd/host/config"
)

// A roster is the servers of one configuration, with what each request or client
// would otherwise work out from them again. A reload replaces it.
type roster struct {
	servers []*Server
	// everyones are what a client with no directory sees.
	everyones []*Server
	// requestLimits holds the largest max_message_size by name, and under "" of all.
	requestLimits map[string]int
	// targets holds a *target for each targetKey.
	targets sync.Map
}

func newRoster(servers []*Server) *roster {
	r := &roster{servers: servers, everyones: pickVisible(servers, Client{}), requestLimits: map[string]int{}}
	for _, server := range servers {
		for _, name := range []string{server.Name, ""} {
			r.requestLimits[name] = max(r.requestLimits[name], server.MaxMessageSize)
		}
	}
	return r
}

func (g *Gateway) servers() []*Server { return g.roster.Load().servers }

// MaxMessageSize is the largest message that a client may send.
func (g *Gateway) MaxMessageSize() int {
	return max(config.DefaultMaxMessageSize, g.roster.Load().requestLimits[""])
}

// RequestLimit is the largest message that a client of one server, or with no
// name of all servers, could have passed on.
func (g *Gateway) RequestLimit(name string) int {
	return cmp.Or(g.roster.Load().requestLimits[name], g.MaxMessageSize())
}

// Names lists the servers that a client in this directory sees.
func (g *Gateway) Names(dir string) []string {
	var names []string
	for _, server := range g.visibleTo(Client{Dir: dir}) {
		names = append(names, server.Name)
	}
	return names
}

// visibleTo returns a client's servers, which the caller must not change.
func (g *Gateway) visibleTo(client Client) []*Server {
	if client.Dir == "" && client.Server == "" {
		return g.roster.Load().everyones
	}
	return pickVisible(g.servers(), client)
}

// pickVisible picks a client's servers. Of two with one name, the one whose
// workspace is nearer to the client's directory wins.
func pickVisible(servers []*Server, client Client) []*Server {
	var visible []*Server
	at := map[string]int{}
	for _, server := range servers {
		if client.Server != "" && client.Server != server.Name {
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
