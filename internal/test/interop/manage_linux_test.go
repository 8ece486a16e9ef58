//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A conversation is what a client has shown its model.
type conversation struct{ Offered, Results []string }

// converse runs one prompt against model.js, which is given the variables.
func (s *setup) converse(client string, vars ...string) (seen conversation) {
	s.t.Helper()
	command := map[string][]string{
		"claude-code": {
			program(s.t, "node"), local(s.t, "node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"),
			"--print", "hello", "--allowedTools", "mcp__notes",
		},
		"codex": installed(s.t, "codex", "exec", "--skip-git-repo-check", "--model", "mock", "-c", "model_provider=mock",
			"-c", `model_providers.mock={name="mock", base_url="MODEL_URL"}`, "hello"),
		"gemini": installed(s.t, "gemini", "--model", "mock", "--yolo", "--prompt", "hello"),
	}[client]
	cmd := isolated(s.t, s.env, append([]string{program(s.t, "node"), local(s.t, "model.js")}, command...)...)
	var log strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = s.dir, &log, append(cmd.Env, vars...)
	output, err := cmd.Output()
	if err != nil || json.Unmarshal(output, &seen) != nil || len(seen.Offered) == 0 {
		s.t.Fatalf("%s: %v\n%s%s", client, err, output, &log)
	}
	return seen
}

// wantTools checks which of the server's tools the model was offered, and the token
// that its call found.
func (s *setup) wantTools(client, token string, want ...string) {
	s.t.Helper()
	seen, ours := s.converse(client), regexp.MustCompile(`notes_*(\w+)$`)
	var got []string
	for _, name := range seen.Offered {
		if match := ours.FindStringSubmatch(name); match != nil {
			got = append(got, match[1])
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("%s offered %q, want %q; in all it offered %q", client, got, want, seen.Offered)
	}
	contains(s.t, strings.Join(seen.Results, ""), token)
}

func (s *setup) mcpherd(stdin string, args ...string) string {
	s.t.Helper()
	cmd := isolated(s.t, s.env, append([]string{testkit.Binary(s.t)}, args...)...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%q: %v\n%s", args, err, output)
	}
	return string(output)
}

// Each step is one command, and one host runs throughout.
func TestOneServerForThreeClients(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	s := &setup{project: &project{t: t, env: env, dir: env.Path("project")}}
	env.Write("project/README", "")
	env.Write("home/.claude.json", "{}\n")
	env.Write("home/.codex/config.toml", "# Mine.\n")
	env.Write("home/.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`)
	env.Write("home/.gemini/trustedFolders.json", object(s.dir, `"TRUST_FOLDER"`))
	env.WriteConfig("# Mine.\n")
	host := env.StartCommand(isolated(t, env, testkit.Binary(t), "serve"))
	hostPID := func() string {
		return string(rawjson.Value(s.mcpherd("", "status", "--json")).Get("host", "process", "pid"))
	}
	testkit.Eventually(t, "the host serves", func() bool { return strings.Contains(host.Stderr(), "serving") })
	first := hostPID()
	clients := []string{"claude-code", "codex", "gemini"}

	s.mcpherd("first-token", "add", "notes", "--secret", "NOTES_TOKEN", "--", testkit.Server(t), "-tools", "info,erase", "-read-only", "info")
	for _, client := range clients {
		s.wantTools(client, "first-token", "erase", "info")
	}

	s.mcpherd("second-token", "secret", "set", "NOTES_TOKEN")
	s.mcpherd("", "install", "codex", "--profile", "read-only")
	s.wantTools("claude-code", "second-token", "erase", "info")
	s.wantTools("codex", "second-token", "info")
	s.wantTools("gemini", "second-token", "erase", "info")

	s.mcpherd("", "remove", "notes")
	for _, client := range clients {
		s.wantTools(client, "")
	}
	if last := hostPID(); first == "" || last != first || s.read("config.hcl") != "# Mine.\n" {
		t.Errorf("the host was %s and is %s, and its configuration is\n%s", first, last, s.read("config.hcl"))
	}
	if err := host.Process.Signal(os.Interrupt); err != nil {
		t.Error(err)
	}
	host.Wait()
	env.AwaitNoProcesses()
}
