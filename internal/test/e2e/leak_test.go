//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// leakyServer has the worst helpers that the transport promises to end. One
// holds a lock, as a browser does its profile, so no two starts can overlap.
func (f *fixture) leakyServer(name, transport string, flags ...string) *server {
	flags = append(flags, "-helper", "stubborn,lock="+f.Path(name+".lock"))
	if transport == config.StdioWatchdog && proc.HasSubreapers {
		flags = append(flags, "-helper", "detach,stubborn,scrub")
	} else if transport == config.StdioWatchdog {
		flags = append(flags, "-helper", "detach,stubborn")
	}
	s := f.server(name, flags...)
	s.transport, s.serverHCL = transport, lifecycle("")
	return s
}

func TestReconnectEndsTheOldTreeFirst(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("s", transport)
		host := f.run(s) // Its grace is longer than the first backoff.
		host.Initialize("")
		first := host.Info("info")
		old := append(s.processes(), testkit.Find(t, first.PPID))

		wantError(t, host.TryTool("crash", ""))
		id := host.BeginTool("echo", "")
		s.Await(testserver.Started, 2)
		wantGone(t, old...)
		if answer := host.AwaitResponse(id); answer.Err() != nil {
			t.Errorf("the successor failed: %v", answer.Err())
		}
	})
}

func TestReconnectSparesOtherServers(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		crasher, sibling, stranger := f.leakyServer("crasher", transport), f.leakyServer("sibling", transport), f.server("stranger")
		f.Start(stranger.command[0], stranger.command[1:]...).Initialize("")
		host := f.serve(crasher, sibling)
		host.Initialize("")
		// The others are the younger, as the crasher's own children would be.
		host.Info("crasher__info")
		before := host.Info("sibling__info")
		healthy := slices.Concat(sibling.processes(), stranger.processes())

		wantError(t, host.TryTool("crasher__crash", ""))
		host.Info("crasher__info")
		wantAlive(t, healthy...)
		wantEqual(t, "the sibling's pid", host.Info("sibling__info").PID, before.PID)
	})
}

func TestConnectTimeoutEndsTheAttempt(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("s", transport, "-on", "initialize=hang", "-ignore-eof", "-ignore-term")
		host := f.run(s, "--connect-timeout", "2s")
		host.Result("ping", "")
		// The host may have yet to open the one that watches its parent. An attempt
		// holds several, and the tests of package host count them exactly.
		descriptors := testkit.Descriptors(t, host.Process.PID) + 1

		wantError(t, host.Call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`), "not ready within 2s", "connect_timeout")
		s.AwaitReceived("initialize", 1)
		f.AwaitNoProcesses(host.Process)
		testkit.Eventually(t, "the host has closed the attempt's descriptors", func() bool {
			return testkit.Descriptors(t, host.Process.PID) <= descriptors
		})
		wantAlive(t, host.Process)
	})
}

func TestConnectTimeoutSparesAServerThatIsReady(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("s", transport)
		s.serverHCL += `connect_timeout = "2s"`
		host := f.serve(s)
		host.Initialize("")
		host.Info("s__info")
		tree := s.processes()

		host.CallTool("s__wait", `{"ms":2200}`)
		wantAlive(t, tree...)
	})
}

func TestCallerWhoGivesUpSparesASlowStart(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("s", transport, "-flag-file", f.Path("flags"))
		f.fillCatalogue(s)
		f.Write("flags", "-start-after\n"+f.Path("installed"))
		host := f.serve(s)
		host.Initialize("")
		id := host.BeginTool("s__echo", "")
		slow := s.Await(testserver.Started, 2)
		host.Cancel(id)
		host.Result("ping", "")

		f.Write("installed", "")
		wantEqual(t, "the server's pid", host.Info("s__info").PID, slow.PID)
	})
}

func TestHostsDeathEndsItsTrees(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		idle := f.leakyServer("idle", transport, "-ignore-eof", "-ignore-term")
		busy := f.leakyServer("busy", transport, "-ignore-eof", "-ignore-term")
		host := f.serve(idle, busy)
		host.Initialize("")
		host.Info("idle__info")
		host.BeginTool("busy__wait", "")
		busy.AwaitReceived("tools/call", 1)
		wantAlive(t, f.Processes()...)

		host.Kill()
		f.AwaitNoProcesses()
	})
}

func TestHostsDeathSparesAnotherHostsTree(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("healthy", transport)
		healthy := f.serve(s)
		healthy.Initialize("")
		before := healthy.Info("healthy__info")
		spared := f.Processes()

		doomed := f.serve(f.leakyServer("doomed", transport))
		doomed.Initialize("")
		doomed.Info("doomed__info")
		doomed.Kill()
		// The two share a ledger, so its sweep must tell them apart.
		wantEqual(t, "the status of reap", f.Run(testkit.Binary(t), "reap").Status, 0)

		f.AwaitNoProcesses(spared...)
		wantAlive(t, spared...)
		wantEqual(t, "the other server's pid", healthy.Info("healthy__info").PID, before.PID)
	})
}

func TestIdleTimeoutEndsAnUnusedServer(t *testing.T) { testLimitEndsServer(t, "idle_timeout") }
func TestIdleTimeoutSparesACall(t *testing.T)        { testLimitSparesCall(t, "idle_timeout") }
func TestMaxLifetimeEndsAnOldServer(t *testing.T)    { testLimitEndsServer(t, "max_lifetime") }
func TestMaxLifetimeSparesACall(t *testing.T)        { testLimitSparesCall(t, "max_lifetime") }

func testLimitEndsServer(t *testing.T, limit string) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("s", transport, "-tools", "info,echo")
		s.serverHCL = lifecycle(limit + ` = "200ms"`)
		host := f.serve(s)
		host.Initialize("")
		first := host.Info("s__info")
		f.AwaitNoProcesses(host.Process)

		starts := s.Count(testserver.Started)
		wantEqual(t, "a dormant server's tools", fmt.Sprint(host.ToolNames()), "[s__info s__echo]")
		wantEqual(t, "starts after a list", s.Count(testserver.Started), starts)
		if second := host.Info("s__info"); second.PID == first.PID {
			t.Errorf("pid %d answered after its end", first.PID)
		}
		f.AwaitNoProcesses(host.Process)
	})
}

func testLimitSparesCall(t *testing.T, limit string) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.leakyServer("s", transport)
		s.serverHCL = lifecycle(limit + ` = "100ms"`)
		host := f.serve(s)
		host.Initialize("")
		id := host.Begin("tools/call", fmt.Sprintf(`{"name":"s__wait","arguments":{"file":%q,"progress_ms":100},"_meta":{"progressToken":1}}`, f.Path("done")))
		s.AwaitReceived("tools/call", 1)
		tree, stops := s.processes(), s.Count(testserver.EOF)

		for range 6 { // That is five times the limit.
			host.AwaitMethod("notifications/progress")
		}
		wantAlive(t, tree...)
		wantEqual(t, "stops begun during the call", s.Count(testserver.EOF), stops)
		f.Write("done", "")
		wantEqual(t, "the result", testkit.Text(host.AwaitResponse(id).Result), "done")
		f.AwaitNoProcesses(host.Process)
	})
}
