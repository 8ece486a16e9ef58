//go:build linux

package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// clientWithSharedStdin starts a client that runs the command and makes the
// handshake. The command's stdin stays open after the client's death.
func (f *fixture) clientWithSharedStdin(command ...string) *testkit.Peer {
	f.t.Helper()
	// The shell is the client, and the test is the other holder of the pipe.
	cmd := f.Command("sh", append([]string{"-c", `"$@" <&3 & wait`, "client"}, command...)...)
	stdin, held, err := os.Pipe()
	if err != nil {
		f.t.Fatal(err)
	}
	defer stdin.Close()
	f.t.Cleanup(func() { _ = held.Close() })
	cmd.ExtraFiles = []*os.File{stdin}
	client := f.StartCommand(cmd)
	if _, err := held.WriteString(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":` + plainHello + "}\n"); err != nil {
		f.t.Fatal(err)
	}
	client.AwaitResponse([]byte("1"))
	return client
}

func TestClientsDeathIsNoticedWhileStdinStaysOpen(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-helper", "detach")
	client := f.clientWithSharedStdin(f.runCommand(s).Args...)
	wantAlive(t, s.processes()...)
	client.Kill()
	f.AwaitNoProcesses()
}

func TestClientThatReplacesRunGetsAGracefulHandOver(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(herd){
		"INT, TERM and KILL": func(h herd) {
			deliver(h.t, syscall.SIGINT, h.Process)
			deliver(h.t, syscall.SIGTERM, h.Process)
			h.Kill()
		},
		"TERM to the group": func(h herd) {
			_ = syscall.Kill(-h.Process.PID, syscall.SIGTERM)
		},
		"EOF": func(h herd) {
			h.CloseStdin()
		},
		"TERM to every descendant": func(h herd) {
			deliver(h.t, syscall.SIGTERM, append(testkit.Descendants(h.t, h.Process.PID), h.Process)...)
			h.CloseStdin()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			s := f.server("one", "-exit-delay", "500ms", "-helper", "detach,stubborn,lock="+f.Path("profile.lock"))
			cmd := f.runCommand(s)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			old := f.herd(f.StartCommand(cmd), s)
			tree := s.processes()
			leave(old)
			testkit.Eventually(t, "the old host is dead, or has begun to stop", func() bool {
				return len(f.ledgerFiles("stopping")) > 0 || !old.Process.Alive()
			})
			next := f.herd(f.StartCommand(f.runCommand(s)), s)
			wantGone(t, tree...)
			wantEqual(t, "starts", s.Count(testserver.Started), 2)
			wantEqual(t, "the first server to exit by itself", s.Await(testserver.Exited, 1).PID, old.main.PID)
			deliver(t, syscall.SIGKILL, next.helper("")) // It would only slow the test.
		})
	}
}

func TestConnectionsThatAreLeftOpenHoldNoServer(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-helper", "detach")
	used := f.run(s, "--idle-timeout", "200ms")
	used.Initialize(`{}`)
	used.CallTool("echo", `{}`)
	hosts := []testkit.Process{used.Process}
	f.AwaitNoProcesses(hosts...)
	starts := s.Count(testserver.Started)
	for range 5 {
		unused := f.run(s, "--idle-timeout", "200ms")
		unused.Initialize(`{}`)
		wantEqual(t, "tools are listed", len(unused.ToolNames()) > 0, true)
		hosts = append(hosts, unused.Process)
	}
	wantEqual(t, "starts", s.Count(testserver.Started), starts)
	wantEqual(t, "processes", len(f.Processes()), len(hosts))
}
