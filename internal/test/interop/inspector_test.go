//go:build interop

package interop

import (
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestInspector(t *testing.T) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run("stdio/"+era, func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			command := viaRun(t, installed(t, "mcp-server-everything"))
			entry := object("command", quote(command[0]), "args", list(command[1:]),
				"env", object("MCPHERD_STATE_DIR", quote(env.StateDir)))
			config := env.Write("inspector.json", object("mcpServers", object("everything", entry)))
			checkInspector(t, env, "--protocol-era", era, "--config", config, "--server", "everything")
		})
		t.Run("http/"+era, func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			url := listen(t, env, stdioServer("everything", installed(t, "mcp-server-everything"), ""))
			checkInspector(t, env, "--protocol-era", era, "--transport", "http", "--server-url", url+"/everything",
				"--stored-auth-only", "--header", "Authorization: Bearer "+listenerToken(t, env))
		})
	}
}

func checkInspector(t *testing.T, env *testkit.Env, target ...string) {
	inspect := func(method string, args ...string) string {
		t.Helper()
		command := slices.Concat(installed(t, "mcp-inspector", "--cli"), target, []string{"--method", method}, args)
		outcome := env.Run(command[0], command[1:]...)
		if outcome.Status != 0 {
			t.Fatalf("%s: exit status %d\n%s%s", method, outcome.Status, outcome.Stdout, outcome.Stderr)
		}
		return outcome.Stdout
	}
	contains(t, inspect("tools/list"), `"get-sum"`)
	contains(t, inspect("tools/call", "--tool-name", "get-sum", "--tool-args-json", `{"a":40,"b":2}`), "is 42")
	contains(t, inspect("resources/read", "--uri", "demo://resource/dynamic/text/7"), "Resource 7")
}
