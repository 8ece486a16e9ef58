//go:build linux

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// follow starts a command that prints until it is interrupted, and returns a wait
// for its output to match a pattern.
func (d *desk) follow(args ...string) (await func(pattern string)) {
	output := d.Write(strings.Join(args, ""), "")
	command := d.Start("sh", append([]string{"-c", `exec "$@" >"$0"`, output, d.binary}, args...)...)
	d.t.Cleanup(func() {
		deliver(d.t, syscall.SIGINT, command.Process)
		wantEqual(d.t, "the exit status when interrupted", command.Wait(), 0)
	})
	return func(pattern string) {
		d.t.Helper()
		testkit.Eventually(d.t, "output like "+pattern, func() bool {
			text, _ := os.ReadFile(output)
			return regexp.MustCompile(pattern).Match(text)
		})
	}
}

func wantMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("nothing matches %s in:\n%s", pattern, text)
		}
	}
}

func TestCallIsInterruptedWhileItReadsItsArguments(t *testing.T) {
	command := newFixture(t).start("call", "s", "echo", "-")
	command.Send(strings.Repeat(" ", 2<<20)) // No pipe holds that, so the command is reading.
	deliver(t, syscall.SIGINT, command.Process)
	wantEqual(t, "the exit status", command.Wait(), 1)
	wantPhrases(t, command.Stderr(), "interrupted")
}

func TestCommandIsInterruptedWhileNobodyReadsItsOutput(t *testing.T) {
	f := newFixture(t)
	f.WriteConfig(f.server("s").block())
	fifo := f.Path("output")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	arguments := f.Write("arguments", fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 2<<20)))
	command := f.Start("sh", "-c", `exec "$0" call s echo - --json <"$1" >"$2"`, testkit.Binary(t), arguments, fifo)
	output, err := os.Open(fifo)
	if err == nil {
		defer output.Close()
		_, err = output.Read(make([]byte, 1))
	}
	if err != nil {
		t.Fatal(err)
	}
	deliver(t, syscall.SIGINT, command.Process)
	wantEqual(t, "the exit status", command.Wait(), 1)
	wantPhrases(t, command.Stderr(), "interrupted")
}

func TestStatusDescribesEachInstance(t *testing.T) {
	d := newDesk(t)
	s := d.server("s", "-helper", "detach,mb=30")
	s.transportHCL, s.serverHCL = `pass_env = ["TOKEN"]`, lifecycle(`idle_timeout = "1h"`)
	d.configure(s, d.server("unused"), d.server("broken", "-exit", "3", "-stderr", "no \x1b[2Jlicence"))
	wantPhrases(t, d.must("status"), "No shared host")
	wantEqual(t, "running", d.status().Running, false)

	d.connectIn("a", "s").CallTool("echo", "{}")
	info := d.connectIn("a", "s").Info("info")
	d.connectIn("b", "s").CallTool("echo", "{}")
	d.connectIn("a", "s", "TOKEN=other").CallTool("echo", "{}")
	d.refuses([]string{"call", "broken", "echo"}, "licence")

	first := d.status().Servers[0]
	if len(first.PIDs) != 3 || first.PIDs[0] != info.PPID || !slices.Contains(first.PIDs, info.PID) ||
		first.Memory < 30<<20 || first.LastUse.IsZero() || !first.Next.After(first.LastUse) {
		t.Errorf("got %+v for the server %d", first, info.PID)
	}
	text := d.must("status")
	wantMatch(t, text, `^SERVER +STATE +CLIENTS +PROCS +MEMORY +CALLS +LAST USE +NEXT +WORKSPACE$`,
		`^s +ready +2 +3 +\d+ MiB +2 +\S+ ago +idle.* in \S+ +\S+/a$`,
		`/b\n.*\n  apart from s@\w+, as its clients work in another folder$`, `/a\n.*\n  apart from s@\w+, as it gets another value of TOKEN$`,
		`^unused +dormant +0 +- +- +0 `, `^broken, last error:$`, `licence`)
	wantEqual(t, "a pipe gets escapes", strings.Contains(text, "\x1b"), false)
}

func TestStatusWatchFollowsTheHost(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	text, lines := d.follow("status", "--watch"), d.follow("status", "--watch", "--json")
	text("No shared host")
	lines(`^\{"running":false,"servers":\[\]\}\n`)
	d.connect("s").BeginTool("wait", `{"file":"done"}`)
	text(`s +ready .* 1 in flight`)
	lines(`\n\{"running":true,.*"in_flight":1.*\}\n`)
	d.Write("project/done", "")
}

func TestLogsFollowAServerThroughARestartAndAStop(t *testing.T) {
	d := newDesk(t)
	s := d.server("s", "-stderr", "good morning")
	d.configure(s, d.server("bystander"))
	await := d.follow("logs", "-f", "s")
	client := d.connect("")
	first, bystander := serverOf(t, client, "s__info"), serverOf(t, client, "bystander__info")
	await("good morning")

	wantPhrases(t, d.must("restart", "s"), "Restarted s")
	wantGone(t, first)
	wantEqual(t, "servers after a restart", len(s.processes()), 1)
	await(`(?s)good morning.*restart.*good morning`)
	wantEqual(t, "the word of it", restartReason(client.CallTool("s__echo", "{}")), "restart")

	wantPhrases(t, d.must("stop", "s"), "Stopped s")
	wantEqual(t, "servers after a stop", len(s.processes()), 0)
	client.CallTool("s__echo", "{}")
	wantEqual(t, "starts", s.Count(testserver.Started), 3)
	wantAlive(t, bystander)
	wantEqual(t, "lines", strings.Count(d.must("logs", "-n", "2", "s"), "\n"), 2)
	for _, command := range []string{"logs", "restart", "stop"} {
		d.refuses([]string{command, "nobody"}, `"nobody"`, `"bystander"`)
	}
}

func TestShellCommandsUseTheSharedHostButStartNone(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	d.must("call", "s", "echo", "{}")
	d.refuses([]string{"reload"}, "no shared host")
	d.refuses([]string{"restart", "s"}, "no shared host")
	wantEqual(t, "processes", len(d.Processes()), 0)

	server := serverOf(t, d.connectIn(".", "s"), "info")
	wantPhrases(t, d.must("call", "s", "info"), fmt.Sprintf(`"pid":%d,`, server.PID))
	wantPhrases(t, d.must("tools"), "echo")
	wantEqual(t, "starts", s.Count(testserver.Started), 2)
	wantAlive(t, server)
}
