package e2e

import "github.com/mcpherd/mcpherd/internal/test/testkit"

// http is stdio for the listener.
func (h *hub) http(server string) guest {
	client, leave := testkit.NewHTTPClient(h.t, h.url()+"/mcp/"+server)
	return guest{client, leave}
}
