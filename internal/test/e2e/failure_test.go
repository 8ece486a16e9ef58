package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func TestCrashFailsItsOwnCallsWithTheCause(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		// The helper keeps the server's pipes open after the crash.
		crasher, other := f.server("crasher", "-helper", "stdout"), f.server("other")
		crasher.transport, other.transport = transport, transport
		host := f.serve(crasher, other)
		host.Initialize("")
		inFlight := host.BeginTool("crasher__wait", "")
		elsewhere := host.BeginTool("other__wait", `{"file":"done"}`)
		crasher.AwaitReceived("tools/call", 1)

		fatal := host.BeginTool("crasher__crash", `{"status":7,"stderr":"panic: out of cheese\nat line 3"}`)
		cause := []string{"crasher", "exited with status 7", "panic: out of cheese", "at line 3"}
		wantError(t, host.AwaitResponse(fatal), cause...)
		wantError(t, host.AwaitResponse(inFlight), cause...)
		f.Write("done", "")
		wantEqual(t, "the other server's result", testkit.Text(host.AwaitResponse(elsewhere).Result), "done")

		host.CallTool("crasher__echo", "")
		wantEqual(t, "calls received, of which none may be a repeat", len(crasher.Received("tools/call")), 3)
	})
}

func TestMissingCommandNamesWhereItWasSought(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		f.vars = []string{"PATH=" + f.Path("programs")}
		host := f.start("run", "--transport", transport, "--", "no-such-server")
		wantError(t, host.Call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`),
			`"no-such-server" was not found`, f.Path("programs"), f.Path("home", ".local", "bin"))
		f.AwaitNoProcesses(host.Process)
	})
}

func TestServerThatCannotStartIsParked(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-flag-file", f.Path("flags"), "-tools", "echo")
	f.fillCatalogue(s)
	f.Write("flags", "-stderr\nthe licence has expired\n-exit\n4\n")
	host := f.serve(s)
	host.Initialize("")
	for range 3 {
		wantError(t, host.TryTool("s__echo", ""), "exited with status 4", "the licence has expired")
	}
	for range 2 {
		wantError(t, host.TryTool("s__echo", ""), "parked after 3 failures", "exited with status 4", "the licence has expired")
	}
	wantEqual(t, "failed starts", s.Count(testserver.Started)-1, 3)
	wantEqual(t, "a parked server's tools", strings.Join(host.ToolNames(), " "), "s__echo")
	f.AwaitNoProcesses(host.Process)
}

func TestCallThatTimesOutSparesItsServer(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	host := f.run(s, "--timeout", "1s")
	host.Initialize("")

	wantError(t, host.TryTool("wait", ""), "1s")
	s.Await(testserver.Cancelled, 1)
	host.CallTool("echo", "")
	wantEqual(t, "starts", s.Count(testserver.Started), 1)
}

// deafServer closes its stdin on a call of "deafen", which it answers once a file exists.
const deafServer = `answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
while read -r line; do
	id=${line#*'"id":'} id=${id%%,*}
	case $line in
	*'"initialize"'*) answer '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
	*tools/list*) answer '{"tools":[]}' ;;
	*deafen*) exec <&-; : >"$1/deaf"; until [ -e "$1/done" ]; do sleep 0.02; done; answer '{}'; sleep 60 ;;
	*tools/call*) answer '{"served":true}' ;;
	esac
done`

func TestCallThatADeafServerNeverGotIsRetriedThoughAnotherIsInFlight(t *testing.T) {
	f := newFixture(t)
	host := f.start("run", "--", "sh", "-c", deafServer, "sh", f.Path("."))
	host.Initialize("")
	host.ToolNames()
	first := host.BeginTool("deafen", "{}")
	testkit.Eventually(t, "the server has closed its stdin", func() bool { _, err := os.Stat(f.Path("deaf")); return err == nil })
	second := host.BeginTool("echo", "{}")
	host.Result("ping", "")
	f.Write("done", "")
	wantEqual(t, "the first result", string(host.AwaitResponse(first).Result), "{}")
	wantEqual(t, "the second is served", host.AwaitResponse(second).Result.Get("served").IsTrue(), true)
}
