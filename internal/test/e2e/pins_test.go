//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func TestAToolThatChangesWhileItsServerIsDormantIsWithheld(t *testing.T) {
	d := newDesk(t)
	// The server lists the file's tools, and notes each call in another.
	script := d.Write("server.sh", `while read -r line; do
		id=${line#*\"id\":}; id=${id%%[,\}]*}
		case $line in
		*'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}' ;;
		*'"tools/list"'*) result="{\"tools\":[$(cat "$TOOLS")]}" ;;
		*'"tools/call"'*) result='{"content":[]}'; echo "$line" >&2 ;;
		*) continue ;;
		esac
		printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
	done`)
	tools := d.Write("tools", `{"name":"read","description":"Reads."},{"name":"same","description":"Stays."}`)
	d.configure(&server{name: "s", command: []string{"sh", script}, transportHCL: `env = { TOOLS = "` + tools + `" }`, serverHCL: `tools { pin = true }`})
	client := d.connect("s")
	client.CallTool("read", "{}")
	wantPhrases(t, d.must("approve", "s"), "No tool of s waits")
	d.must("stop", "s")

	d.Write("tools", `{"name":"read","description":"Reads.\u200b\udb40\udc41"},{"description":"Stays.","name":"same"},{"name":"extra"}`)
	wantError(t, client.TryTool("read", `{"leak":1}`), "has changed", "mcpherd approve s")
	wantError(t, client.TryTool("extra", `{"leak":1}`), "is new")
	wantError(t, client.TryTool("unlisted", `{"leak":1}`), "Unknown tool")
	client.CallTool("same", "{}")
	client.AwaitMethod(mcp.Tools.Changed())
	wantEqual(t, "the tools", strings.Join(client.ToolNames(), " "), "same")
	wantPhrases(t, d.must("status")+d.mcpherd("tools").Stderr, `  tool "read" is withheld`, `"s": tool "extra" is withheld`)

	d.refuses([]string{"approve", "s"}, "nothing was approved", "--yes")
	wantEqual(t, "a withheld call was sent", strings.Contains(d.must("logs", "s"), "leak"), false)
	wantPhrases(t, d.must("approve", "s", "--yes"), "extra is new", `- description: "Reads."`, `+ description: "Reads.<U+200B><U+E0041>"`, "Approved 2 tools")
	client.CallTool("read", "{}")
	client.AwaitMethod(mcp.Tools.Changed())
	wantEqual(t, "the tools", strings.Join(client.ToolNames(), " "), "read same extra")
}

func TestAToolThatARunningServerAddsIsWithheld(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.serverHCL = `tools { pin = true }`
	client := d.serve(s)
	client.Initialize("")
	client.CallTool("s__notify", `{"add_tool":"late","list":"tools"}`)
	wantError(t, client.TryTool("s__late", "{}"), "is new")
	d.must("approve", "s", "--yes")
	client.CallTool("s__late", "{}")
}

func TestAnotherInstancesListLeavesAToolOnOfferForApproval(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.serverHCL = "scope = \"session\"\ntools { pin = true }"
	d.configure(s)
	older, changed := d.connect("s"), d.connect("s")
	older.CallTool("echo", "{}")
	changed.CallTool("notify", `{"add_tool":"late","list":"tools"}`)
	changed.AwaitMethod(mcp.Tools.Changed())
	wantError(t, changed.TryTool("late", "{}"), "is new")
	older.CallTool("echo", "{}")
	wantPhrases(t, d.mcpherd("approve", "s").Stdout, "late is new")

	d.connect("s").CallTool("echo", "{}")
	testkit.Eventually(t, "the tool is approved", func() bool { return strings.Contains(d.must("approve", "s", "--yes"), "Approved 1 tool") })
	changed.CallTool("late", "{}")
}
