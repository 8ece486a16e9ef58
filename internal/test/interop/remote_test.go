//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestRemoteEverythingResumesAfterARestart(t *testing.T) {
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			start := func(port string) (*testkit.Peer, string) {
				cmd := env.Command(program(t, "node"), "--import", local(t, "sameport.js"), "--import", local(t, "loopback.js"),
					local(t, "node_modules/.bin/mcp-server-everything"), mode)
				cmd.Env = append(cmd.Env, "PORT="+port)
				server := env.StartCommand(cmd)
				return server, string(server.AwaitMethod("listening").Params.Get("port"))
			}
			server, port := start("0")
			s := connect(t, env, env.Dir, []string{testkit.Binary(t), "run", "--url", "http://127.0.0.1:" + port + path})
			checkEverything(t, s, "")

			server.Kill()
			server, _ = start(port)
			contains(t, testkit.Text(s.CallTool("echo", `{"message":"the very first call"}`)), "the very first call")

			server.Kill()
			down := s.TryTool("echo", `{"message":"unheard"}`)
			contains(t, down.Raw, "127.0.0.1:"+port+path)
			start(port)
			testkit.Eventually(t, "a call after the outage", func() bool {
				return strings.Contains(string(s.TryTool("echo", `{"message":"back"}`).Result), "Echo: back")
			})
		})
	}
}
