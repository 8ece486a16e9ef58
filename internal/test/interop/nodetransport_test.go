//go:build interop && unix

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/plugin/plugintest"
)

const nodeExample = "../../../examples/node-transport/"

// installNodeExample does nothing if the packages are newer than their lock file.
var installNodeExample = sync.OnceValue(func() error {
	lock, err := os.Stat(nodeExample + "package-lock.json")
	if err != nil {
		return err
	}
	if done, err := os.Stat(nodeExample + "node_modules/.package-lock.json"); err == nil && !done.ModTime().Before(lock.ModTime()) {
		return nil
	}
	npm := exec.Command("npm", "ci")
	npm.Dir = nodeExample
	if out, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("npm ci in %s: %w\n%s", nodeExample, err, out)
	}
	return nil
})

func nodeTransport(t *testing.T) string {
	t.Helper()
	need(t, installNodeExample())
	return local(t, nodeExample+"transport.js")
}

func TestNodeTransportConforms(t *testing.T) {
	t.Parallel()
	plugintest.Run(t, plugintest.Subject{
		Command: program(t, "node"),
		Args:    []string{nodeTransport(t)},
		Settings: func(echo plugintest.Echo) map[string]any {
			return map[string]any{"command": echo.Command, "args": echo.Args, "pause": 50 * time.Millisecond, "stop_signal": "SIGINT"}
		},
		Refused: map[string]map[string]any{"pause": {"command": "x", "pause": time.Minute}},
	})
}

// The configuration is the manual's, with real paths.
func TestNodeTransportRunsARealServer(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/transports.md")
	if err != nil {
		t.Fatal(err)
	}
	env := testkit.NewEnv(t)
	file := env.Write("files/note.txt", note)
	env.WriteConfig(strings.NewReplacer(
		`"/opt/mcpherd/examples/node-transport/transport.js"`, quote(nodeTransport(t)),
		`"mcp-server-filesystem"`, quote(local(t, "node_modules/.bin/mcp-server-filesystem")),
		`"/srv/files"`, quote(env.Path("files")),
	).Replace(regexp.MustCompile("plugin \"node\" {[^`]*").FindString(string(manual))))

	host := env.Start(testkit.Binary(t), "serve", "--stdio")
	host.Initialize("")
	contains(t, testkit.Text(host.CallTool("files__read_text_file", object("path", quote(file)))), note)
	host.Kill()
	env.AwaitNoProcesses()
}

// lateNewline answers every call with a megabyte, its id last, and the newline in a later write.
const lateNewline = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "late", version: "1" } },
    "tools/list": { tools: [{ name: "big", inputSchema: { type: "object" } }] },
  }[method] ?? { content: [{ type: "text", text: "a".repeat(1 << 20) }] };
  process.stdout.write(JSON.stringify({ result, jsonrpc: "2.0", id }), () => setTimeout(() => process.stdout.write("\n"), 50));
});`

func TestNodeTransportFailsTheCallWhoseAnswerIsTooLarge(t *testing.T) {
	t.Parallel()
	env, node := testkit.NewEnv(t), quote(program(t, "node"))
	env.WriteConfig(fmt.Sprintf(`
		plugin "node" {
		  command = %[2]s
		  args    = [%[1]s]
		}
		server "s" {
		  transport "node" {
		    command = %[2]s
		    args    = [%[3]s]
		  }
		  max_message_size = "64KiB"
		}`, quote(nodeTransport(t)), node, quote(env.Write("server.js", lateNewline))))
	host := env.Start(testkit.Binary(t), "serve", "--stdio")
	host.Initialize("")
	contains(t, string(host.AwaitResponse(host.BeginTool("s__big", "{}")).Error), "over the limit")
}
