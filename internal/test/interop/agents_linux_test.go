//go:build interop

package interop

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A project is a folder that a coding agent reaches through "mcpherd run" and
// server-filesystem.
type project struct {
	t   *testing.T
	env *testkit.Env
	dir string
	// server is the command for the agent's configuration.
	server []string
}

// bothCatalogues has the agent connect twice: first with nothing on disk, and
// then with the catalogue that this left.
func bothCatalogues(t *testing.T, connect func(p *project, filled bool)) {
	env := testkit.NewEnv(t)
	env.Write("project/note.txt", note)
	p := &project{t: t, env: env, dir: env.Path("project")}
	// One shell records what the agent sends, and the other the server's starts.
	// Each becomes its command, so that signals reach that as they would anyway.
	p.server = append([]string{program(t, "bash"), "-c", `exec "$@" < <(exec tee -a "$0")`, env.Path("sent")},
		viaRun(t, append([]string{"sh", "-c", `echo >> "$0"; exec "$@"`, env.Path("starts")},
			installed(t, "mcp-server-filesystem", p.dir)...))...)
	for _, filled := range []bool{false, true} {
		t.Logf("catalogue filled: %t", filled)
		env.Write("sent", "")
		env.Write("starts", "")
		connect(p, filled)
		env.AwaitNoProcesses()
	}
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(p.env.Path(name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

func (p *project) quit(agent *testkit.Peer) {
	p.env.Processes() // Note its descendants while they still are that.
	agent.CloseStdin()
	agent.Wait()
}

func (p *project) wantStarts(want int) {
	p.t.Helper()
	if got := len(p.read("starts")); got != want {
		p.t.Errorf("the server was started %d times, want %d", got, want)
	}
}

// wantModern checks that the agent took up the modern revision, and so used the bridge.
func (p *project) wantModern() {
	p.t.Helper()
	sent, listedIn := p.read("sent"), ""
	for line := range strings.Lines(sent) {
		if msg := jsonrpc.Split(rawjson.Value(strings.TrimSpace(line))); msg.Method == "tools/list" {
			listedIn = msg.Params.Get("_meta", "io.modelcontextprotocol/protocolVersion").Text()
		}
	}
	if listedIn != modern {
		p.t.Errorf("the agent did not list the tools in revision %s:\n%s", modern, sent)
	}
}

func TestClaudeCode(t *testing.T) {
	t.Parallel()
	bothCatalogues(t, func(p *project, filled bool) {
		entry := object("command", quote(p.server[0]), "args", list(p.server[1:]))
		p.env.Write("home/.claude.json", object("mcpServers", object("files", entry)))
		// The package's own "claude" is made by an install script, and those are off.
		cmd := isolated(t, p.env, program(t, "node"), local(t, "node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"),
			"--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json")
		cmd.Dir = p.dir
		claude := p.env.StartCommand(cmd)

		// A prompt would need a login, and would not wait for a slow server.
		var server rawjson.Value
		testkit.Eventually(t, "Claude Code has tried the server", func() bool {
			claude.Send(`{"type":"control_request","request_id":"status","request":{"subtype":"mcp_status"}}`)
			status := claude.Await("the status", func(m jsonrpc.Message) bool { return m.Raw.Get("type").Is("control_response") })
			for server = range status.Raw.Get("response", "response", "mcpServers").Elements() {
				return !server.Get("status").Is("pending")
			}
			return false
		})
		contains(t, server, `"status":"connected"`)
		contains(t, server.Get("serverInfo"), "secure-filesystem-server")
		contains(t, server.Get("tools"), `"read_text_file"`)
		p.wantModern()
		p.quit(claude)
		if filled {
			p.wantStarts(0)
		} else {
			p.wantStarts(1)
		}
	})
}

// readNoteWithCodex has Codex call its server "files", and leaves it running.
func (p *project) readNoteWithCodex() *testkit.Peer {
	p.t.Helper()
	codex := p.env.StartCommand(isolated(p.t, p.env, installed(p.t, "codex", "app-server")...))
	codex.Result("initialize", `{"clientInfo":{"name":"interop","version":"1.0.0"}}`)
	codex.Notify("initialized", "")
	thread := codex.Result("thread/start", object("cwd", quote(p.dir))).Get("thread", "id")
	result := codex.Result("mcpServer/tool/call", object("threadId", string(thread), "server", `"files"`,
		"tool", `"read_text_file"`, "arguments", object("path", quote(p.env.Path("project", "note.txt")))))
	contains(p.t, testkit.Text(result), note)
	return codex
}

func TestCodex(t *testing.T) {
	t.Parallel()
	bothCatalogues(t, func(p *project, _ bool) {
		p.env.Write("home/.codex/config.toml", fmt.Sprintf(`
[mcp_servers.files]
command  = %q
args     = %s
env_vars = ["MCPHERD_STATE_DIR"]
`, p.server[0], list(p.server[1:])))
		codex := p.readNoteWithCodex()
		p.wantModern()
		p.quit(codex)
		p.wantStarts(1)
	})
}
