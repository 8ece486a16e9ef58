//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/doctor"
	"github.com/mcpherd/mcpherd/internal/testkit"
	"github.com/mcpherd/mcpherd/internal/testserver"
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
		`^s +ready +2 +3 +\d+ MiB +2 +\S+ ago +idle.* in \S+ +\S+/a \(other directory\)$`,
		`/b \(other directory\)$`, `/a \(other command or variables\)$`,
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

// examine returns doctor's findings, each bad one of which must have a remedy.
func (d *desk) examine(wantStatus int) (findings []doctor.Finding) {
	d.t.Helper()
	outcome := d.mcpherd("doctor", "--json")
	wantEqual(d.t, "the exit status", outcome.Status, wantStatus)
	if err := json.Unmarshal([]byte(outcome.Stdout), &findings); err != nil {
		d.t.Fatal(err, outcome)
	}
	for _, f := range findings {
		if f.Verdict != doctor.OK && f.Remedy == "" {
			d.t.Errorf("no remedy: %+v", f)
		}
	}
	return findings
}

func TestDoctorGivesEachFindingARemedy(t *testing.T) {
	d := newDesk(t)
	d.WriteConfig("sever {}\n")
	wantMatch(t, fmt.Sprint(d.examine(1)), `\{error configuration \S+config.hcl:1: `)

	good, unset := d.server("good", "-tools", "echo,info"), d.server("unset")
	unset.transportHCL = `env = { TOKEN = env("NO_SUCH_TOKEN") }`
	d.configure(good, unset, d.server("broken", "-exit", "3", "-stderr", "no licence"), d.server("playwright"))
	wantMatch(t, fmt.Sprint(d.examine(1)), `\{ok configuration`, `\{ok containment`, `\{ok ledger`,
		`\{ok server good [^}]*tools: 2`, `\{warning server good [^}]*idle_timeout`, `\{warning server playwright [^}]*scope = "session"`,
		`\{error server unset [^}]*NO_SUCH_TOKEN[^}]*Set the variable`, `\{error server broken [^}]*no licence[^}]*mcpherd logs`)
	wantEqual(t, "processes", len(d.Processes()), 0)

	d.configure(good)
	d.connect("good").CallTool("echo", "{}")
	wantMatch(t, d.must("doctor"), `^ok +shared host: running`, `^ok +server good: running in the shared host`, `^ +→ .*idle_timeout`)
	wantEqual(t, "starts", good.Count(testserver.Started), 2)
}

func TestDoctorListsAnOrphanAndLeavesIt(t *testing.T) {
	d := newDesk(t)
	program, lost, kept := d.Path("some-mcp-server"), d.Journal("lost"), d.Journal("kept")
	if err := os.Symlink(testkit.Server(t), program); err != nil {
		t.Fatal(err)
	}
	careless := d.Command("sh", "-c", `"$0" -ignore-eof -mb 50 -journal "$1" &`, program, lost.Path)
	careless.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := careless.Run(); err != nil {
		t.Fatal(err)
	}
	orphan := testkit.Find(t, lost.Await(testserver.Ready, 1).PID)
	defer deliver(t, syscall.SIGKILL, orphan)
	tended := d.bystander(program, "-journal", kept.Path)
	kept.Await(testserver.Ready, 1)

	findings := fmt.Sprint(d.examine(0))
	wantMatch(t, findings, fmt.Sprintf(`some-mcp-server \(process %d\) has lost its parent, and holds ([5-9]\d|\d{3}) MiB .*kill %[1]d`, orphan.PID))
	wantEqual(t, "a server with a parent is listed", strings.Contains(findings, fmt.Sprintf("(process %d)", tended.PID)), false)
	wantAlive(t, orphan, tended)
	wantEqual(t, "signals to the orphan", lost.Count(testserver.Term), 0)
}
