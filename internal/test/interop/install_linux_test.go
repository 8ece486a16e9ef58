//go:build interop

package interop

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// A setup is a client's file with one entry, for server-filesystem.
type setup struct {
	*project

	client, file, original string
}

// newSetup writes the file and runs install on it. The server starts only if the
// entry's TOKEN and its secret argument have reached it.
func newSetup(t *testing.T, client, file string, content func(command []string) string) *setup {
	env := testkit.NewEnv(t)
	env.Write("project/note.txt", note)
	env.Write("starts", "")
	script := env.Write("server.sh", fmt.Sprintf(`
[ "$TOKEN" = 'a "b" \c %%{d}' ] && [ "$1" = --password=s3cr3t ] || exit 9
shift; echo >> %s; exec "$@"`, env.Path("starts")))
	command := append([]string{"sh", script, "--password=s3cr3t"}, installed(t, "mcp-server-filesystem", env.Path("project"))...)
	s := &setup{project: &project{t: t, env: env, dir: env.Path("project")}, client: client, file: "home/" + file, original: content(command)}
	env.Write(s.file, s.original)

	s.run(testkit.Binary(t), "install", client)
	contains(t, s.read(s.file), `"connect"`)
	if strings.Contains(s.read("config.hcl"), "s3cr3t") {
		t.Error("the secret was copied into the configuration")
	}
	s.wantStarts(1)
	return s
}

const token = `"a \"b\" \\c %{d}"`

func (s *setup) run(command ...string) string {
	s.t.Helper()
	cmd := isolated(s.t, s.env, command...)
	cmd.Dir = s.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

// uninstall also stops the shared host, which shows that the client used it.
func (s *setup) uninstall(want string) {
	s.t.Helper()
	contains(s.t, s.run(testkit.Binary(s.t), "status", "--json"), `"files"`)
	s.run(testkit.Binary(s.t), "stop")
	s.run(testkit.Binary(s.t), "uninstall", s.client)
	if got := s.read(s.file); got != want {
		s.t.Errorf("after uninstall the file is\n%s\nwant\n%s", got, want)
	}
	s.env.AwaitNoProcesses()
}

func (s *setup) wantConnected(listing string) {
	s.t.Helper()
	if !regexp.MustCompile(`(?i)files.*(\s|\dm)connected`).MatchString(listing) {
		s.t.Errorf("the server is not shown as connected:\n%s", listing)
	}
}

func TestInstallCodex(t *testing.T) {
	t.Parallel()
	s := newSetup(t, "codex", ".codex/config.toml", func(command []string) string {
		return fmt.Sprintf("# Mine.\n[mcp_servers.files]\ncommand = %q\nargs = %s\nenv = { TOKEN = %s }\n", command[0], list(command[1:]), token)
	})
	codex := s.readNoteWithCodex()
	s.quit(codex)
	s.uninstall(s.original)
}

func TestInstallGemini(t *testing.T) {
	t.Parallel()
	s := newSetup(t, "gemini", ".gemini/settings.json", func(command []string) string {
		return strings.ReplaceAll(fmt.Sprintf(`{
	// Mine.
	"mcpServers": {
		"files": {
			"command": %q,
			"args": %s, /* the project */
			"env": {"TOKEN": %s}
		}
	}
}`, command[0], list(command[1:]), token), "\n", "\r\n")
	})
	s.env.Write("home/.gemini/trustedFolders.json", object(s.dir, `"TRUST_FOLDER"`))
	s.wantConnected(s.run(installed(t, "gemini", "mcp", "list")...))
	s.uninstall(s.original)
}

func TestInstallOpenCode(t *testing.T) {
	t.Parallel()
	s := newSetup(t, "opencode", ".config/opencode/opencode.json", func(command []string) string {
		return fmt.Sprintf(`{
  "mcp": {
    "files": {
      "type": "local",
      "command": %s,
      "environment": {"TOKEN": %s}
    }
  }
}
`, list(command), token)
	})
	s.wantConnected(s.run(openCode(t), "mcp", "list"))
	s.wantStarts(1) // It was served from the catalogue that install filled.

	ownEdit := regexp.MustCompile(`\n *"\$schema": ".*",`).FindString(s.read(s.file))
	if ownEdit == "" {
		t.Fatalf("OpenCode has not edited its file:\n%s", s.read(s.file))
	}
	s.uninstall("{" + ownEdit + s.original[1:])
}

// openCode returns the binary itself: the package's own command is made by an
// install script, and those are off.
func openCode(t *testing.T) string {
	platform := strings.Replace(runtime.GOARCH, "amd64", "x64-baseline", 1)
	return local(t, "node_modules/opencode-linux-"+platform+"/bin/opencode")
}
