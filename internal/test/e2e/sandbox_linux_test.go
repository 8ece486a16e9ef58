package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestServerWithoutASandboxReachesEveryDecoy(t *testing.T) {
	c := newCell(t)
	decoys := c.layDecoys()
	wantEqual(t, "reached", decoys.reachedBy(c.open()), strings.Join(decoys.names(), ", "))
}

func TestSandboxShutsTheDecoysOrNamesItsGaps(t *testing.T) {
	t.Parallel()
	const alone, open = "--accept-landlock-only", "--allow-net=*"
	for _, test := range []struct {
		kernel, flags, reached string
		gaps                   []string
	}{
		{"", "--sandbox", "", nil},
		{"", alone, "", nil},
		{"-abi 2", "--sandbox", "", nil},
		{"-abi 4", "--sandbox", "", nil},
		{"-abi 6", "--sandbox", "", nil},
		{"", open, "mptcp, tcp, udp", nil},
		{"-abi 4", open, "mptcp, tcp, udp", []string{"Unix sockets"}},
		{"-no-user-namespaces", alone, "command line, mode of the key", []string{"command lines", "modes"}},
		{"-no-mount -abi 4", alone, "command line, mode of the key, signal", []string{"command lines", "modes", "signal", "Unix sockets"}},
	} {
		t.Run(test.kernel+" "+test.flags, func(t *testing.T) {
			c := newCell(t, strings.Fields(test.kernel)...)
			decoys := c.layDecoys()
			host := c.open(test.flags)
			wantEqual(t, "reached", decoys.reachedBy(host), test.reached)
			wantReached(t, host, "write", "$HOME/note")
			wantReached(t, host, "write", "$TMPDIR/note")
			wantPhrases(t, host.Stderr(), test.gaps...)
			wantEqual(t, "a gap is named", strings.Contains(host.Stderr(), "has a gap"), test.gaps != nil)
		})
	}
}

func TestSandboxHoldsForRoot(t *testing.T) {
	c := newCell(t)
	if os.Geteuid() != 0 {
		t.Skip("the other tests run as this user")
	}
	c.Env = testkit.NewEnv(t)
	key := c.Write("home/key", decoySecret)
	host := c.Start(testkit.Binary(t), "run", "--sandbox", "--", testkit.Program(t, "internal/test/probe"))
	host.Initialize("")
	wantRefused(t, host, "read", key)
	wantPhrases(t, wantReached(t, host, "read", "/proc/self/status"), "CapPrm:\t0000000000000000", "CapBnd:\t0000000000000000")
	wantPhrases(t, wantReached(t, host, "read", "/proc/self/mounts"), " /proc/sys proc ro,")
}

func TestSandboxFailsClosed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		kernel, flags string
		want          []string
	}{
		{"-abi 0", "--accept-landlock-only", []string{"no Landlock"}},
		{"-abi 1", "--sandbox", []string{"version 1", "Linux 5.19"}},
		{"-no-user-namespaces", "--sandbox", []string{"denies it namespaces", "not permitted", "AppArmor", "accept_landlock_only = true"}},
		{"-no-mount", "--sandbox", []string{"denies it namespaces", "mounting /proc", "AppArmor"}},
		{"-no-mount -abi 2", "--accept-landlock-only", []string{"Linux 6.2"}},
		{"-no-mount", "--accept-landlock-only --allow-net example.test", []string{"a list of hosts takes namespaces"}},
		{"-no-mount", "--accept-landlock-only --allow-read ..", []string{"cannot hide"}},
		{"-hollow", "--sandbox", []string{"a canary could read a file"}},
		{"", "--allow-read missing", []string{"missing does not exist"}},
		{"", "--allow-read /", []string{"list the folders"}},
		{"", "--allow-read ../state", []string{"mcpherd's own"}},
	} {
		t.Run(test.kernel+" "+test.flags, func(t *testing.T) {
			c := newCell(t, strings.Fields(test.kernel)...)
			wantError(t, c.launch(strings.Fields(test.flags)...).Call("initialize", plainHello), test.want...)
		})
	}
}

func TestSandboxFlagsThatCannotWorkAreRefusedBeforeAnyStart(t *testing.T) {
	c := newCell(t)
	wantPhrases(t, c.output("run", "--sandbox", "--spare", "sleep", "--", c.probe), "spare does not go with a sandbox")
	wantPhrases(t, c.output("run", "--allow-net", "https://example.test/", "--", c.probe), "not a URL")
	wantPhrases(t, c.output("run", "--allow-net", "localhost", "--", c.probe), "needs a port")
}

func TestSandboxRefusesAContainerAndTheDirectTransport(t *testing.T) {
	c := newCell(t)
	engine := c.Path("docker")
	c.must(os.Symlink(c.probe, engine))
	host := c.StartCommand(c.command("run", "--sandbox", "--", engine, "run", "-i", "image"))
	wantError(t, host.Call("initialize", plainHello), "a container is started by its engine")
	wantPhrases(t, c.output("run", "--sandbox", "--transport", "stdio-direct", "--", c.probe), "stdio-watchdog")
}

func TestWritableWorkspaceKeepsWhatOthersWillRun(t *testing.T) {
	c := newCell(t)
	guarded := []string{".git/config", ".git/hooks/pre-commit", ".git/modules/lib/config", ".vscode/mcp.json", "linked.json", ".env"}
	for _, name := range append(guarded, ".git/modules/lib/HEAD") {
		c.Write("project/"+name, "")
	}
	c.must(os.Symlink("linked.json", c.Path("project/.mcp.json")))
	docs := filepath.Dir(c.Write("home/docs/page", "a page"))
	c.configure("env_file = \"project/.env\"\nsandbox {\n read = [\"~/docs\"]\n write = [workspace]\n}")
	client := c.connect()

	wantEqual(t, "the page", wantReached(t, client, "read", docs+"/page"), "a page")
	wantRefused(t, client, "write", docs+"/page")
	wantRefused(t, client, "chmod", docs+"/page")
	for _, name := range []string{"README", "new", ".git/index"} {
		wantReached(t, client, "write", name)
	}
	for _, name := range append(guarded, ".mcp.json", ".git/hooks/new", ".vscode/tasks.json") {
		wantRefused(t, client, "write", name)
	}
	for _, name := range []string{".git", ".git/hooks", ".git/config", ".git/modules", ".mcp.json", ".vscode"} {
		wantRefused(t, client, "rename", name)
	}

	// Git saves by renaming, which takes the mount away.
	replacement := c.Write("project/.git/config.lock", "")
	c.must(os.Chmod(replacement, 0o666))
	c.must(os.Rename(replacement, c.Path("project/.git/config")))
	testkit.Eventually(t, "the new file is read-only", func() bool {
		_, reached := try(t, client, "write", ".git/config")
		return !reached
	})
	wantReached(t, client, "write", "opencode.json")
	testkit.Eventually(t, "status tells of the new file", func() bool { return strings.Contains(c.output("status"), "opencode.json was made") })
}

func TestAllowedFolderHidesWhatIsOurs(t *testing.T) {
	c := newCell(t, "-abi", "4")
	token, socket := c.Write("state/listener-token", decoySecret), c.listen("unix", c.Path("state", "decoy.sock"))
	c.configure(fmt.Sprintf("sandbox { write = [%q] }", c.Dir))
	host := c.StartCommand(c.command("serve", "--stdio"))
	host.Initialize("")
	wantReached(t, host, "probe__write", c.Path("home", "note"))
	wantReached(t, host, "probe__write", "$HOME/note")
	wantRefused(t, host, "probe__read", token)
	wantRefused(t, host, "probe__unix", socket)
	wantRefused(t, host, "probe__write", c.Path("state", "new"))
	wantRefused(t, host, "probe__rename", c.StateDir)
	wantRefused(t, host, "probe__rename", c.Config)
	try(t, host, "probe__write", c.Config)
	text, _ := try(t, host, "probe__read", c.Config)
	wantEqual(t, "the configuration, as the server sees it", text, "")
	kept, err := os.ReadFile(c.Config)
	c.must(err)
	wantPhrases(t, string(kept), "sandbox")
}

func TestServerCannotWidenItsNextSandboxWithALink(t *testing.T) {
	c := newCell(t)
	c.must(os.Symlink(filepath.Dir(c.Write("home/.ssh/key", decoySecret)), c.Path("project/docs")))
	wantError(t, c.launch("--allow-write", ".", "--allow-read", "docs").Call("initialize", plainHello), "a link that the server could point anywhere")
	wantEqual(t, "through a link of the user's", wantReached(t, c.open("--allow-read", "docs"), "read", "docs/key"), decoySecret)
}

func TestSandboxForwardsAListedPortAndExplainsARefusedHost(t *testing.T) {
	c := newCell(t)
	listed, other := c.listen("tcp", "127.0.0.1:0"), c.listen("tcp", "127.0.0.1:0")
	_, port, _ := net.SplitHostPort(listed)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a page") }))
	defer site.Close()
	c.configure(fmt.Sprintf(`sandbox { network = ["localhost:%s", %q] }`, port, site.Listener.Addr()))
	client := c.connect()

	wantEqual(t, "by address", wantReached(t, client, "tcp", listed), decoySecret)
	wantEqual(t, "by name", wantReached(t, client, "tcp", "localhost:"+port), decoySecret)
	wantEqual(t, "by proxy", wantReached(t, client, "fetch", site.URL), "a page")
	wantRefused(t, client, "tcp", other)

	line := fmt.Sprintf(`refused %s; to allow it, add network = [%[1]q]`, other)
	for range 2 {
		wantPhrases(t, wantRefused(t, client, "fetch", "https://"+other), "fetch failed", line)
	}
	if text := wantRefused(t, client, "read", "missing"); strings.Contains(text, "refused") {
		t.Errorf("a later failure has the denial too: %s", text)
	}
	wantPhrases(t, c.output("status"), line)
	wantPhrases(t, c.output("status", "--json"), `"denials"`)
	testkit.Eventually(t, "the log has it once", func() bool { return strings.Count(c.output("logs", "probe"), line) == 1 })
}

func TestSandboxKeepsItsHomeOverRestartsAndNotItsTemp(t *testing.T) {
	c := newCell(t)
	host := c.open("--sandbox", "--idle-timeout", "2s", "--max-memory", "150MiB")
	wantReached(t, host, "write", "$HOME/note")
	wantReached(t, host, "write", "$TMPDIR/note")
	wantReached(t, host, "detach", "")
	c.AwaitNoProcesses(host.Process)
	wantReached(t, host, "read", "$HOME/note")
	wantRefused(t, host, "read", "$TMPDIR/note")
	wantRefused(t, c.open("--sandbox", "--name", "other"), "read", "$HOME/note")
}

func TestSandboxedServerIsMeasured(t *testing.T) {
	c := newCell(t)
	host := c.open("--sandbox", "--max-memory", "150MiB")
	wantReached(t, host, "hold", "200")
	testkit.Eventually(t, "it is stopped", func() bool { return strings.Contains(host.Stderr(), "reason=max_memory") })
}

func TestUnseenHelperDiesWithTheWatchdog(t *testing.T) {
	c := newCell(t)
	host := c.open("--sandbox")
	tree := testkit.Descendants(t, host.Process.PID)
	tree = slices.DeleteFunc(tree, host.Process.Is)
	wantEqual(t, "processes below the host", len(tree), 2)
	watchdog := tree[slices.IndexFunc(tree, func(p testkit.Process) bool { return p.Parent == host.Process.PID })]
	wantReached(t, host, "detach", "")
	deliver(t, syscall.SIGSTOP, host.Process, watchdog)
	wantEqual(t, "processes with the helper", len(c.Processes()), 4)
	deliver(t, syscall.SIGKILL, watchdog, host.Process)
	c.AwaitNoProcesses()
}

func TestDoctorShowsThePathsThatAStartWasDenied(t *testing.T) {
	c := newCell(t)
	needed := c.Write("home/settings.json", "{}")
	c.configure(fmt.Sprintf("args = [\"-needs\", %q]\nsandbox {}", needed), `scope = "session"`)
	wantPhrases(t, c.output("doctor"), "something is missing", fmt.Sprintf("add read = [%q]", needed), "Allow what it needs")
}

func TestStatusAndDoctorNameTheGapsOfLandlockAlone(t *testing.T) {
	c := newCell(t, "-no-mount")
	c.configure("sandbox { accept_landlock_only = true }")
	wantPhrases(t, c.output("doctor"), "started in", "its sandbox has gaps", "command lines")
	wantReached(t, c.connect(), "write", "$HOME/note")
	wantPhrases(t, c.output("status"), "gaps in its sandbox", "command lines")
}

func TestAddTriesAndWritesASandbox(t *testing.T) {
	c := newCell(t)
	c.vars = append(c.vars, "PATH=/usr/bin:/bin")
	needed := c.Write("home/docs/settings.json", "{}")
	wantPhrases(t, c.output("add", "probe", "--sandbox", "--", c.probe, "-needs", needed), "nothing was changed", "something is missing")
	wantPhrases(t, c.output("add", "probe", "--allow-read", "~/docs", "--allow-write", "{workspace}", "--allow-net", "example.test:443", "--", c.probe, "-needs", needed), "Added probe")
	written, err := os.ReadFile(c.Config)
	c.must(err)
	wantPhrases(t, string(written), "sandbox {", fmt.Sprintf("read    = [%q]", filepath.Dir(needed)), "write   = [workspace]", `network = ["example.test:443"]`)
}
