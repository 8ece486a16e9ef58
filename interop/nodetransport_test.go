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

	"github.com/mcpherd/mcpherd/internal/testkit"
	"github.com/mcpherd/mcpherd/plugin/plugintest"
)

const nodeExample = "../examples/node-transport/"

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
			return map[string]any{"command": echo.Command, "args": echo.Args}
		},
	})
}

// The configuration is the manual's, with real paths.
func TestNodeTransportRunsARealServer(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/transports.md")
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
