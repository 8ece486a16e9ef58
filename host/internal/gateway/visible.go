package gateway

import "path/filepath"

// Names lists the servers that a client in this directory sees.
func (g *Gateway) Names(dir string) []string {
	var names []string
	for _, server := range g.visibleTo(Client{Dir: dir}) {
		names = append(names, server.Name)
	}
	return names
}

// visibleTo picks a client's servers. Of two with one name, the one whose
// workspace is nearer to the client's directory wins.
func (g *Gateway) visibleTo(client Client) []*Server {
	var visible []*Server
	at := map[string]int{}
	for _, server := range g.servers() {
		nearness := server.nearness(client.Dir)
		if nearness < 0 || client.Server != "" && client.Server != server.Name {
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
