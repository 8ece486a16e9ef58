//go:build interop

package interop

import (
	"path/filepath"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// A session is the TypeScript SDK's client, connected to a command or a URL.
type session struct {
	*testkit.Peer

	host       testkit.Process
	serverName string
	root       string // the client's only root
}

func connect(t *testing.T, env *testkit.Env, cwd string, command []string) *session {
	t.Helper()
	return newSession(t, env, "command", list(command), "cwd", quote(cwd))
}

func connectHTTP(t *testing.T, env *testkit.Env, url, token string) *session {
	t.Helper()
	return newSession(t, env, "url", quote(url), "token", quote(token))
}

func newSession(t *testing.T, env *testkit.Env, target ...string) *session {
	t.Helper()
	local(t, "node_modules/@modelcontextprotocol/sdk")
	s := &session{
		Peer: env.Start(program(t, "node"), local(t, "client.js")),
		root: filepath.Dir(env.Write("project/note.txt", note)),
	}
	connected := s.Result("connect", object(append(target, "root", quote(s.root))...))
	s.serverName = connected.Get("serverInfo", "name").Text()
	if pid, _ := connected.Get("pid").Int(); pid != 0 {
		s.host = testkit.Find(t, int(pid))
	}
	t.Cleanup(func() {
		for _, m := range s.Unclaimed() {
			if m.Method == "complaint" {
				t.Errorf("the SDK complained: %s", m.Params)
			}
		}
	})
	return s
}
