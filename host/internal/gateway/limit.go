package gateway

import "cmp"

// RequestLimit is the largest message that a client of one server, or with no
// name of all servers, could have passed on.
func (g *Gateway) RequestLimit(name string) int {
	limit := 0
	for _, server := range g.servers() {
		if name == "" || server.Name == name {
			limit = max(limit, server.MaxMessageSize)
		}
	}
	return cmp.Or(limit, g.MaxMessageSize())
}
