//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// A leakCase is a shape of server, and a way for things to end.
type leakCase struct {
	name, flags string
	// provoke brings the end about, and checks that nothing is left.
	provoke func(f *fixture, host *testkit.Peer, s *server)
}

func terminateHost(f *fixture, host *testkit.Peer, s *server) {
	f.herd(host, s)
	tree := testkit.Descendants(f.t, host.Process.PID)
	deliver(f.t, syscall.SIGTERM, host.Process)
	wantEqual(f.t, "the host's status", host.Wait(), 0)
	wantGone(f.t, tree...)
}

func killHost(f *fixture, host *testkit.Peer, s *server) {
	f.herd(host, s).Kill()
	f.AwaitNoProcesses()
}

func crashServer(f *fixture, host *testkit.Peer, s *server) {
	f.herd(host, s)
	wantError(f.t, host.TryTool("crash", `{}`), "exited with status 1")
	f.AwaitNoProcesses(host.Process)
	wantAlive(f.t, host.Process)
}

func outwaitHandshake(f *fixture, host *testkit.Peer, s *server) {
	host.Begin("initialize", plainHello)
	s.AwaitReceived("initialize", 1)
	tree := testkit.Descendants(f.t, host.Process.PID)
	wantAlive(f.t, tree...)
	awaitGone(f.t, tree...)
	wantAlive(f.t, host.Process)
}

func TestNineWaysToLeak(t *testing.T) {
	t.Parallel()
	const stubborn, child, detached = "-ignore-eof -ignore-term", "-helper child", "-helper detach"
	cases := []leakCase{
		{"stubborn server, host terminated", stubborn, terminateHost},
		{"stubborn server, host killed", stubborn, killHost},
		{"child, host terminated", child, terminateHost},
		{"child, host killed", child, killHost},
		{"child, server crashed", child, crashServer},
		{"detached helper, host terminated", detached, terminateHost},
		{"detached helper, host killed", detached, killHost},
		{"detached helper, server crashed", detached, crashServer},
		{"endless handshake", "-on initialize=hang -ignore-eof -helper child", outwaitHandshake},
	}
	users := []string{"own user"}
	if os.Geteuid() == 0 {
		users = []string{"root", "nobody"}
	}
	for _, user := range users {
		for _, transport := range []string{config.StdioWatchdog, config.StdioDirect} {
			for _, c := range cases {
				if transport == config.StdioDirect && c.flags == detached {
					continue
				}
				t.Run(user+"/"+transport+"/"+c.name, func(t *testing.T) {
					f := newFixture(t)
					s := f.server("one", strings.Fields(c.flags)...)
					flags := []string{"--transport", transport}
					if strings.Contains(c.flags, "=hang") {
						flags = append(flags, "--connect-timeout", "5s")
					}
					cmd := f.runCommand(s, flags...)
					if user == "nobody" {
						unprivileged(t, f.Env, cmd)
					}
					c.provoke(f, f.StartCommand(cmd), s)
				})
			}
		}
	}
}

func TestStopSendsEOFThenOneTERMThenKILL(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-ignore-eof", "-ignore-term")
		s.transport = transport
		h := f.herd(f.run(s), s)
		h.CloseStdin()
		h.Wait()
		wantGone(t, h.main, h.plugin)
		events := s.Events(testserver.EOF, testserver.Term, testserver.Exited)
		if len(events) != 2 || events[0].Kind != testserver.EOF || events[1].Kind != testserver.Term {
			t.Errorf("the server saw %v", events)
		}
		if !strings.Contains(h.Stderr(), "sent KILL to") {
			t.Errorf("the kill was not logged:\n%s", h.Stderr())
		}
		wantEqual(t, "records left in the ledger", len(f.ledgerRecords()), 0)
	})
}

func TestServerBelowADeadLauncherIsEnded(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-ignore-eof")
		s.transport, s.command = transport, append([]string{"sh", "-c", `"$@"; exit`, "npx"}, s.command...)
		h := f.herd(f.run(s), s)
		deliver(t, syscall.SIGKILL, testkit.Find(t, h.main.Parent))
		f.AwaitNoProcesses(h.Process)
	})
}

func TestKillOfTheHostsGroupIsClearedUp(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-helper", "child")
		cmd := f.runCommand(s, "--transport", transport)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		h := f.herd(f.StartCommand(cmd), s)
		if err := syscall.Kill(-h.Process.PID, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		f.AwaitNoProcesses()
	})
}

func TestDeathOfAPluginIsClearedUpByTheHost(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
				s, other := f.server("one", "-ignore-eof", "-helper", "child", "-helper", "detach"), f.server("other", "-helper", "detach")
				s.transport, other.transport = transport, transport
				h := f.herd(f.serve(s, other), s)
				tree, healthy := s.processes(), other.processes()
				deliver(t, signal, h.plugin)
				awaitGone(t, tree...)
				h.CallTool("one__echo", `{}`)
				wantAlive(t, healthy...)
			})
		})
	}
}

func TestFrozenPluginAndServerWakeToTheHostsDeath(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-helper", "child")
		s.transport = transport
		h := f.herd(f.run(s), s)
		suspend(t, append(s.processes(), h.plugin)...)
		h.Kill()
		if !proc.HasSubreapers {
			f.reapJSON() // Only Linux wakes a process at its parent's death.
		}
		f.AwaitNoProcesses()
	})
}

func TestCallsFailWhenTheServerDiesAndAChildHoldsItsStdout(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-helper", "stdout,stubborn,name=holder")
		// Until the test ends the holder, only the server's death can end the call.
		s.transport, s.serverHCL = transport, `lifecycle { stop_grace = "1h" }`
		h := f.herd(f.serve(s), s)
		holder := h.helper("holder")
		call := h.BeginTool("one__wait", `{}`)
		s.AwaitReceived("tools/call", 2)
		deliver(t, syscall.SIGKILL, h.main)
		wantError(t, h.AwaitResponse(call), "SIGKILL", "unknown")
		wantAlive(t, holder)

		deliver(t, syscall.SIGKILL, holder)
		h.CallTool("one__echo", `{}`)
		wantEqual(t, "calls that reached a server", len(s.Received("tools/call")), 3)
		deliver(t, syscall.SIGKILL, h.helper("holder"))
	})
}
