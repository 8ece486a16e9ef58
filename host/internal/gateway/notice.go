package gateway

import (
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// listedOutput returns the outputSchema that the client knows a tool by, which a
// reload may since have changed.
func (s *Session) listedOutput(r *request, route routing.Route) rawjson.Value {
	if table := s.listedTools.Load(); table != nil && r.msg.Method == mcp.CallTool {
		if listed, ok := table.Find(mcp.Tools, r.Params().Get("name").Text()); ok {
			return listed.Output
		}
	}
	return route.Output
}
