//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// server-memory's results are structured, and its outputSchema admits no other member.
func TestTheModelHearsOfARestart(t *testing.T) {
	t.Parallel()
	for _, client := range []string{"claude-code", "codex"} {
		t.Run(client, func(t *testing.T) {
			env := testkit.NewEnv(t)
			s := &setup{project: &project{t: t, env: env, dir: env.Path("project")}}
			env.Write("project/README", "")
			server := viaRun(t, append([]string{"sh", "-c", `echo $$ > "$0"; exec "$@"`, env.Path("pid")}, installed(t, "mcp-server-memory")...),
				"--idle-timeout", "500ms", "--restart-notice")
			env.Write("home/.claude.json", object("mcpServers", object("notes", object("command", quote(server[0]), "args", list(server[1:])))))
			env.Write("home/.codex/config.toml", fmt.Sprintf(
				"[mcp_servers.notes]\ncommand = %q\nargs = %s\nenv_vars = [\"MCPHERD_STATE_DIR\"]\nrequired = true\n", server[0], list(server[1:])))

			results := s.converse(client, "MODEL_TOOL=read_graph", "MODEL_AGAIN_AFTER="+env.Path("pid")).Results
			if len(results) != 2 || strings.Contains(results[0], "restarted") {
				t.Fatalf("the model was sent %s", results)
			}
			contains(t, results[1], "entities")
			contains(t, results[1], "this server was restarted")
			env.AwaitNoProcesses()
		})
	}
}
