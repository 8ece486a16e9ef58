//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func TestFrozenHostIsNamedAndCanBeStopped(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	client := d.connect("s")
	host, server := d.sharedHost(), serverOf(t, client, "info")
	deliver(t, syscall.SIGSTOP, host)
	t.Cleanup(func() { deliver(t, syscall.SIGCONT, host) })

	call := client.BeginTool("echo", "{}")
	named := []string{"did not answer", fmt.Sprint(host.PID), "mcpherd stop"}
	for _, command := range []*testkit.Peer{d.start("status"), d.start("reload"), d.start("restart", "s"), d.start("connect", "s")} {
		wantEqual(t, "the exit status", command.Wait(), 1)
		wantPhrases(t, command.Stderr(), named...)
	}
	wantError(t, client.AwaitResponse(call), named...)

	stop := d.mcpherd("stop")
	wantPhrases(t, stop.Stderr+stop.Stdout, "does not answer", "Stopped the shared host")
	awaitGone(t, host, server)
	client.CallTool("echo", "{}")
}

func TestDeletedStateFolderLeavesOneHost(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.serverHCL = `scope = "global"`
	d.configure(s)
	client := d.connect("s")
	client.CallTool("echo", "{}")
	first := d.sharedHost()

	if err := os.Rename(d.StateDir, d.Path("bin")); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the host is back", func() bool { return d.status().Host.Process.PID == first.PID })
	service := d.start("serve")
	awaitGone(t, first)
	client.CallTool("echo", "{}")
	wantEqual(t, "the host", d.sharedHost().PID, service.Process.PID)
	d.must("stop")
}

func TestHostWhosePlaceWasTakenHandsItsClientsOver(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	client := d.connect("s")
	first := d.sharedHost()
	deliver(t, syscall.SIGSTOP, first) // So the second is sure to win the race.
	t.Cleanup(func() { deliver(t, syscall.SIGCONT, first) })
	if err := os.RemoveAll(d.StateDir); err != nil {
		t.Fatal(err)
	}
	server := serverOf(t, d.connect("s"), "info")
	deliver(t, syscall.SIGCONT, first)
	awaitGone(t, first)
	wantEqual(t, "the first client's server", client.Info("info").PID, server.PID)
}

func TestHostThatCannotLogStillSaysWhyItCannotStart(t *testing.T) {
	d := newDesk(t)
	d.WriteConfig("sever {}")
	d.refuses([]string{"connect"}, "sever")
	logs, _ := filepath.Glob(filepath.Join(d.StateDir, "hosts", "*.log"))
	if len(logs) != 1 || os.Remove(logs[0]) != nil || os.Mkdir(logs[0], 0o700) != nil {
		t.Fatalf("could not spoil the one log of %q", logs)
	}
	d.refuses([]string{"connect"}, "could not start", "sever")
}

func TestProblemMendedOutsideTheFileLeavesStatus(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	d.connect("s")
	d.WriteConfig(s.block() + "plugin \"other\" {\n command = \"./other\"\n}\nserver \"o\" {\n transport \"other\" {\n command = \"cat\"\n}\n}\n")
	testkit.Eventually(t, "the refusal", func() bool { return d.status().Host.ConfigError != "" })
	if err := os.Symlink(testkit.Program(t, "internal/test/e2e/testdata/plugin"), d.Path("other")); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the new server", func() bool { return len(d.status().Servers) == 2 })
	wantEqual(t, "the problem", d.status().Host.ConfigError, "")
}

// needsSpeed is for a test that must pass a limit which cannot be set below 64 MiB.
func needsSpeed(t *testing.T) {
	if testkit.RaceBuilt() {
		t.Skip("the race detector makes messages of this size too slow")
	}
}

func TestRaisedMessageLimitReachesAConnectedClient(t *testing.T) {
	needsSpeed(t)
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client, large := d.connect("s"), fmt.Sprintf(`{"bytes":1,"pad":"%s"}`, strings.Repeat("x", 65<<20))
	wantError(t, client.TryTool("big", large), "max_message_size")
	s.serverHCL = `max_message_size = "100MiB"`
	d.configure(s)
	d.must("reload")
	client.CallTool("big", large)
}

func TestStalledClientKeepsItsSessionAndIsToldWhatItLost(t *testing.T) {
	needsSpeed(t)
	d := newDesk(t)
	s := d.server("s", "-serial")
	d.configure(s)
	bystander := d.connect("s")
	cmd := d.connectCommand("project", "s")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	const calls = 6
	fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":%s}`+"\n", plainHello)
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":"gate","method":"tools/call","params":{"name":"wait","arguments":{"ms":200}}}`)
	for id := range calls {
		fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"big","arguments":{"bytes":40000000}}}`+"\n", id)
	}
	s.AwaitReceived("tools/call", calls+1)
	bystander.CallTool("echo", "{}")

	client, results := testkit.NewClient(t, stdout, stdin), 0
	for id := range calls {
		if answer := client.AwaitResponse(fmt.Append(nil, id)); answer.Error == nil {
			results++
		} else {
			wantError(t, answer, "the call ran", "unread")
		}
	}
	if results < 3 || results == calls {
		t.Errorf("%d of %d results were kept", results, calls)
	}
	client.CallTool("echo", "{}")
	wantEqual(t, "starts", s.Count(testserver.Started), 1)
}

func TestClientsCannotUseUpTheHostsDescriptors(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	const descriptors, served = 80, 12
	service := d.Start("sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" serve --listen 127.0.0.1:0`, descriptors), d.binary)
	testkit.Eventually(t, "the host", func() bool { return strings.Contains(service.Stderr(), "serving") })
	var client *testkit.Peer
	for range served {
		client = d.connect("s")
	}
	d.refuses([]string{"connect", "s"}, "limit of open files")

	conns := make([]net.Conn, descriptors)
	for i := range conns {
		conn, err := net.Dial("tcp", regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(service.Stderr()))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		conns[i] = conn
	}
	_ = conns[served].SetDeadline(time.Now().Add(testkit.Patience))
	fmt.Fprint(conns[served], "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
	refusal, _ := io.ReadAll(conns[served])
	wantPhrases(t, string(refusal), "503", "limit of open files")

	client.CallTool("echo", "{}") // There is room to start a server.
	wantEqual(t, "clients", d.status().Host.Clients, served)
	d.must("stop")
}
