package doctor

import "testing"

func TestServerIsNamedWithoutItsSecrets(t *testing.T) {
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"npx", "-y", "@playwright/mcp"}, "@playwright/mcp"},
		{[]string{"python", "-m", "mcp_server_git"}, "mcp_server_git"},
		{[]string{"npm exec @modelcontextprotocol/server-memory"}, "@modelcontextprotocol/server-memory"},
		{[]string{"uvx", "mcp-server-git==1.2"}, "mcp-server-git"},
		{[]string{"sh", "-c", "MCP_TOKEN=hunter2 tracker-mcp"}, "MCP_TOKEN"},
		{[]string{"sh", "-c", "TOKEN=mcp_hunter2 tracker-mcp"}, "tracker-mcp"},

		{[]string{"node", "server.js", "--token", "mcp_hunter2"}, ""},
		{[]string{"curl", "https://me:hunter2@example.com/mcp"}, ""},
		{[]string{"/usr/bin/mcpherd", "connect", "tracker-mcp"}, ""},
		{[]string{"memcpy-bench"}, ""},
		{[]string{"a", "b", "c", "d", "e", "mcp"}, ""},
		{nil, ""},
	} {
		if got := nameOf(test.args); got != test.want {
			t.Errorf("%q: got %q, want %q", test.args, got, test.want)
		}
	}
}
