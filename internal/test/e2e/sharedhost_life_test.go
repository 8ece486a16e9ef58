//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func TestManyConnectsAtOnceMakeOneHost(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	clients := make([]*testkit.Peer, 12)
	for i := range clients {
		clients[i] = d.StartCommand(d.connectCommand("project", "s"))
	}
	for _, client := range clients {
		client.Initialize("")
		client.CallTool("echo", "{}")
	}
	wantEqual(t, "hosts", len(d.hostsOnDemand()), 1)
	wantEqual(t, "hosts that have served", strings.Count(d.must("logs"), "serving"), 1)
	wantEqual(t, "hosts that were started in vain", strings.Count(d.must("logs"), "has become the host first"), 0)
	wantEqual(t, "starts", s.Count(testserver.Started), 1)
	wantEqual(t, "clients", d.status().Host.Clients, len(clients))
}

// That happens when the connect that started the first is killed before it is up.
func TestSecondHostOnDemandDoesNotWaitForItsTurn(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	d.connect("s")
	first := d.sharedHost()
	d.must(control.DetachCommand)
	testkit.Eventually(t, "the second gives up", func() bool { return strings.Contains(d.must("logs"), "has become the host first") })
	wantEqual(t, "the host", d.sharedHost().PID, first.PID)
}

func TestSharedHostKeepsNothingOfItsClient(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	leaked, inherited, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer leaked.Close()
	// This client is itself below a server, whose sweep would end a host that bore its marker.
	cmd := d.connectCommand("project", "s", "MCPHERD_MARKER=outer")
	cmd.ExtraFiles, cmd.Stderr = []*os.File{inherited}, inherited
	client := d.StartCommand(cmd)
	_ = inherited.Close()
	client.Initialize("")
	server, host := serverOf(t, client, "info"), d.sharedHost()

	wantEqual(t, "descendants of connect", len(testkit.Descendants(t, client.Process.PID)), 0)
	wantEqual(t, "the host's session", host.Session, host.PID)
	cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", host.PID))
	wantEqual(t, "the host's directory", cwd, "/")
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", host.PID))
	if err != nil || strings.Contains(string(environment), "MCPHERD_MARKER") {
		t.Errorf("the host bears its client's marker (%v)", err)
	}

	client.Kill()
	client.AwaitEOF()
	testkit.NewClient(t, leaked, io.Discard).AwaitEOF()
	wantAlive(t, host, server)
}

func TestSharedHostOutlivesEachClientsWayOfStopping(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*testing.T, *testkit.Peer){
		"Claude Code": func(t *testing.T, client *testkit.Peer) {
			for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
				deliver(t, signal, client.Process)
			}
		},
		"Codex": func(t *testing.T, client *testkit.Peer) {
			group := slices.DeleteFunc(testkit.Census(t), func(p testkit.Process) bool { return p.Group != client.Process.PID })
			deliver(t, syscall.SIGTERM, group...)
			client.Wait()
			deliver(t, syscall.SIGKILL, group...)
		},
		"Gemini CLI": func(_ *testing.T, client *testkit.Peer) { client.CloseStdin() },
		"OpenCode": func(t *testing.T, client *testkit.Peer) {
			deliver(t, syscall.SIGTERM, append(testkit.Descendants(t, client.Process.PID), client.Process)...)
			client.CloseStdin()
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			own := d.server("own", "-helper", "detach")
			own.serverHCL = `scope = "session"`
			d.configure(d.server("s"), own)
			cmd := d.connectCommand("project", "")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			founder := d.StartCommand(cmd)
			founder.Initialize("")
			founder.CallTool("own__echo", "{}")
			host, server, private := d.sharedHost(), serverOf(t, founder, "s__info"), own.processes()
			wantEqual(t, "the session's processes", len(private), 2)
			other := d.connect("")
			othersOwn := serverOf(t, other, "own__info")

			stop(t, founder)
			founder.Wait()
			awaitGone(t, private...)
			wantEqual(t, "the shared server", other.Info("s__info").PID, server.PID)
			wantAlive(t, host, othersOwn)
		})
	}
}

func TestSharedHostExitsOnlyWhenUnused(t *testing.T) {
	d := newDesk(t)
	d.vars = []string{"MCPHERD_HOST_LINGER=1s"}
	s := d.server("s", "-helper", "detach")
	d.configure(s)
	client := d.connect("s")
	host := d.sharedHost()
	client.CallTool("wait", `{"ms":1500}`)
	wantEqual(t, "the host", d.sharedHost().PID, host.PID)

	client.CloseStdin()
	testkit.Eventually(t, "the host goes, however often it is looked at", func() bool { return !d.status().Running })
	d.AwaitNoProcesses()
}

func TestConnectShowsWhyTheHostCannotStart(t *testing.T) {
	d := newDesk(t)
	d.refuses([]string{"connect"}, "could not start", d.Config)
	s := d.server("s")
	s.serverHCL = `scoep = "global"`
	d.configure(s)
	d.refuses([]string{"connect"}, "could not start", "config.hcl", "scoep")
	d.AwaitNoProcesses()

	d.configure(d.server("s"))
	d.refuses([]string{"connect", "other"}, `"other"`, `["s"]`)
}

func TestServeTakesOverFromAHostOnDemand(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	old, call := d.sharedHost(), client.BeginTool("wait", `{"file":"done"}`)
	s.AwaitReceived(mcp.CallTool, 1)

	service := d.start("serve")
	testkit.Eventually(t, "the old host yields", func() bool { return strings.Contains(d.must("logs"), "taking over") })
	d.Write("project/done", "")
	wantEqual(t, "the call in flight", testkit.Text(client.AwaitResponse(call).Result), "done")
	awaitGone(t, old)
	testkit.Eventually(t, "the client moves", func() bool { return d.status().Host.Clients == 1 })
	client.CallTool("echo", "{}")
	wantEqual(t, "the host", d.sharedHost().PID, service.Process.PID)

	d.refuses([]string{"serve"}, "running already", fmt.Sprint(service.Process.PID))
	client.CallTool("echo", "{}")
	d.must("stop")
	wantEqual(t, "serve's exit status", service.Wait(), 0)
}

func TestWorkspaceNeedNotBeUTF8(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	wantEqual(t, "the result", testkit.Text(d.connectIn("caf\xe9", "s").CallTool("echo", "{}")), "{}")
}

func TestLongStatePathStillHasASocket(t *testing.T) {
	d := newDesk(t)
	d.vars = []string{"MCPHERD_STATE_DIR=" + d.Path(strings.Repeat("long/", 40))}
	d.configure(d.server("s"))
	d.connect("s").CallTool("echo", "{}")
	wantEqual(t, "clients", d.status().Host.Clients, 1)
}

func TestDeletedSocketComesBack(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	server := serverOf(t, d.connect("s"), "info")
	sockets, _ := filepath.Glob(filepath.Join(d.StateDir, "hosts", "*.sock"))
	if len(sockets) != 1 || os.Remove(sockets[0]) != nil {
		t.Fatalf("could not remove the one socket of %q", sockets)
	}
	wantEqual(t, "the server", d.connect("s").Info("info").PID, server.PID)
}

func TestProjectsNeverSeeEachOthersTokens(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.serverHCL, s.transportHCL = `scope = "global"`, "pass_env = [\"PASSED\"]\nenv = { TOKEN = env(\"TOKEN\") }"
	d.configure(s)
	founder := d.connectIn("a", "s", "TOKEN=secret-a", "PASSED=secret-a2", "UNDECLARED=secret-a3", "HTTPS_PROXY=http://secret-a4@127.0.0.1:1")
	wantEqual(t, "a's variable", founder.Info("info").Env["PASSED"], "secret-a2")

	info := d.connectIn("b", "s", "TOKEN=secret-b").Info("info")
	wantEqual(t, "b's token", info.Env["TOKEN"], "secret-b")
	wantEqual(t, "a's token", founder.Info("info").Env["TOKEN"], "secret-a")
	plugin, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", info.PPID))
	if err != nil || strings.Contains(fmt.Sprint(info.Env, string(plugin)), "secret-a") {
		t.Errorf("b's server or plugin has a variable of a's (%v)", err)
	}

	// The host was started with a TOKEN, and does not lend it.
	tokenless := d.StartCommand(d.connectCommand("c", "s"))
	wantError(t, tokenless.Call(mcp.Initialize, plainHello), "TOKEN")
	if shown := d.must("status") + d.must("status", "--json") + d.must("logs"); strings.Contains(shown, "secret-") {
		t.Errorf("a token is shown:\n%s", shown)
	}
}

func TestWorkspacesGiveEachProjectItsOwnServerOfOneName(t *testing.T) {
	d := newDesk(t)
	work, play := d.server("work"), d.server("play")
	for _, s := range []*server{work, play} {
		s.serverHCL = fmt.Sprintf("name = \"github\"\nworkspaces = [%q]", s.name)
	}
	d.configure(work, play, d.server("common", "-tools", "echo"))
	wantEqual(t, "below work", d.connectIn("work/repo", "github").Info("info").Name, "work")
	wantEqual(t, "in play", d.connectIn("play", "").Info("github__info").Name, "play")
	wantEqual(t, "with --workspace", d.connectIn("play", "--workspace ../work github").Info("info").Cwd, d.Path("work"))
	wantEqual(t, "elsewhere", fmt.Sprint(d.connectIn("workshop", "").ToolNames()), "[common__echo]")
	d.refuses([]string{"connect", "github"}, `"github"`, `["common"]`)
}
