//go:build linux

package e2e

import (
	"testing"

	"github.com/mcpherd/mcpherd/internal/mcp"
)

func TestWordOfAReloadComesFromTheNewServer(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	client.CallTool("echo", "{}")
	call := client.BeginTool("wait", `{"file":"done"}`)
	s.AwaitReceived(mcp.CallTool, 2)
	s.serverHCL = `timeout = "1m"`
	d.configure(s)
	d.must("reload")

	d.Write("project/done", "")
	wantEqual(t, "the old server's word", restartReason(client.AwaitResponse(call).Result), "")
	wantEqual(t, "the new server's word", restartReason(client.CallTool("echo", "{}")), "reload")
}
