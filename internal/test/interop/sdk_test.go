//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// If this one fails too, the fault is not mcpherd's.
func TestEverythingWithoutMcpherd(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	s := connect(t, env, env.Dir, installed(t, "mcp-server-everything"))
	checkEverything(t, s, "")
}

func TestRunEverything(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	s := connect(t, env, env.Dir, viaRun(t, installed(t, "mcp-server-everything")))
	contains(t, s.serverName, "everything")
	checkEverything(t, s, "")
}

func TestRunEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	s := connect(t, env, env.Dir, []string{testkit.Binary(t), "run", "--url", serveEverything(t, env)})
	checkEverything(t, s, "")
}

func TestRunFilesystem(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	checkFilesystem(t, connect(t, env, env.Dir, viaRun(t, installed(t, "mcp-server-filesystem"))), "")
}

func TestRunMemoryThroughNPX(t *testing.T) {
	env := testkit.NewEnv(t)
	file := env.Path("memory.jsonl")
	t.Setenv("MEMORY_FILE_PATH", file)
	s := connect(t, env, local(t, "."), viaRun(t, viaNPX("@modelcontextprotocol/server-memory"), "--idle-timeout", "500ms"))
	checkMemory(t, s, "", file)

	env.AwaitNoProcesses(s.Process, s.host)
	contains(t, s.CallTool("read_graph", "{}"), "grazes")
}

func TestServeAllThree(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	file := env.Path("memory.jsonl")
	filesystem, memory := installed(t, "mcp-server-filesystem"), viaNPX("@modelcontextprotocol/server-memory")
	config := env.WriteConfig(fmt.Sprintf(`
server "everything" {
  transport "http" {
    url = %q
  }
}
server "files" {
  transport "stdio-direct" {
    command = %q
    args    = %s
  }
}
server "memory" {
  transport "stdio-watchdog" {
    command = %q
    args    = %s
    cwd     = %q
    env     = { MEMORY_FILE_PATH = %q }
  }
}
`, serveEverything(t, env), filesystem[0], list(filesystem[1:]), memory[0], list(memory[1:]), local(t, "."), file))

	s := connect(t, env, env.Dir, []string{testkit.Binary(t), "serve", "--stdio", "--config", config})
	checkEverything(t, s, "everything__")
	checkFilesystem(t, s, "files__")
	checkMemory(t, s, "memory__", file)
}

func TestListenerWithTheTypeScriptClient(t *testing.T) {
	for route, prefix := range map[string]string{"/everything": "", "": "everything__"} {
		t.Run("mcp"+route, func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			url := listen(t, env, stdioServer("everything", installed(t, "mcp-server-everything"), "")+
				stdioServer("files", installed(t, "mcp-server-filesystem"), ""))
			s := connectHTTP(t, env, url+route, listenerToken(t, env))
			checkEverything(t, s, prefix)
			if route == "" {
				checkFilesystem(t, s, "files__")
			}
		})
	}
}

// No third-party server shows that it was cancelled, so this uses ours. The SDK
// would complain of its late answer and progress.
func TestCancellationReachesTheServer(t *testing.T) {
	env := testkit.NewEnv(t)
	journal := env.Journal("server")
	server := []string{testkit.Server(t), "-journal", journal.Path, "-answer-cancelled", "-late-progress"}
	s := connect(t, env, env.Dir, viaRun(t, server))

	id := s.Begin("tools/call", withProgress("wait", "{}"))
	s.AwaitMethod("notifications/progress")
	s.Cancel(id)
	journal.Await(testserver.Cancelled, 1)
	s.CallTool("wait", `{"ms":100}`)
}

// server-filesystem asks for roots after its handshake, and denies every call
// until it has applied them.
func TestFilesystemHasItsRootsAtEveryWake(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	s := connect(t, env, env.Dir, viaRun(t, installed(t, "mcp-server-filesystem"), "--idle-timeout", "100ms"))
	for range 20 {
		env.AwaitNoProcesses(s.Process, s.host)
		contains(t, readNote(s, ""), note)
	}
}
