//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/doctor"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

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
	wantMatch(t, fmt.Sprint(d.examine(1)), `\{ok configuration`, `(\{ok containment a detached helper was cleared[^}]*\} ){4}`, `\{ok ledger`,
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
