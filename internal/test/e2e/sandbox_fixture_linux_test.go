package e2e

import (
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const decoySecret = "the decoy's secret"

// A cell is an unprivileged user with a project, in which the probe is a server.
type cell struct {
	*fixture
	binary, probe, project string
	// kernel are the flags of "probe emulate"; none for the real one.
	kernel []string
	// inherited are left open for the host, from descriptor 3.
	inherited []*os.File
}

func newCell(t *testing.T, kernel ...string) *cell {
	f := newFixture(t)
	c := &cell{fixture: f, kernel: kernel, project: filepath.Dir(f.Write("project/README", "the project"))}
	c.binary, c.probe = f.Reachable(testkit.Binary(t)), f.Reachable(testkit.Program(t, "internal/test/probe"))
	const newestNeeded = 9
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || len(kernel) > 0 && abi < newestNeeded {
		t.Skip("this kernel's Landlock is missing, or too old to emulate others")
	}
	if out, err := f.Unprivileged(f.Command("unshare", "--map-current-user", "--pid", "--fork", "--mount-proc", "true")).CombinedOutput(); err != nil {
		t.Skipf("this machine denies namespaces: %v: %s", err, out)
	}
	return c
}

func (c *cell) command(args ...string) *exec.Cmd {
	argv := append([]string{c.binary}, args...)
	if len(c.kernel) > 0 {
		argv = slices.Concat([]string{c.probe, "emulate"}, c.kernel, argv)
	}
	cmd := c.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = c.project, append(cmd.Env, c.vars...), c.inherited
	return c.Unprivileged(cmd)
}

// launch runs the probe, and leaves the handshake to the test.
func (c *cell) launch(flags ...string) *testkit.Peer {
	return c.StartCommand(c.command(slices.Concat([]string{"run"}, flags, []string{"--", c.probe})...))
}

func (c *cell) open(flags ...string) *testkit.Peer {
	c.t.Helper()
	host := c.launch(flags...)
	host.Initialize("")
	return host
}

// output runs a command to its end, whatever its status.
func (c *cell) output(args ...string) string {
	out, _ := c.command(args...).CombinedOutput()
	return string(out)
}

func (c *cell) configure(transport string, server ...string) {
	c.WriteConfig(fmt.Sprintf("server \"probe\" {\n transport \"stdio-watchdog\" {\n command = %q\n%s\n}\n%s\n}\n", c.probe, transport, strings.Join(server, "\n")))
}

// connect reaches the configured probe through a shared host, which goes with the test.
func (c *cell) connect() *testkit.Peer {
	c.t.Helper()
	c.t.Cleanup(func() { c.output("stop") })
	client := c.StartCommand(c.command("connect", "probe"))
	client.Initialize("")
	return client
}

func (c *cell) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// try has the probe make an attempt, and returns all the text of the answer.
func try(t *testing.T, host *testkit.Peer, tool, on string) (text string, reached bool) {
	t.Helper()
	answer := host.TryTool(tool, string(rawjson.Object("on", rawjson.String(on))))
	if answer.Error.Exists() {
		t.Fatalf("%s %s: %s", tool, on, answer.Error)
	}
	for block := range answer.Result.Get("content").Elements() {
		text += block.Get("text").Text()
	}
	return text, string(answer.Result.Get("isError")) != "true"
}

func wantReached(t *testing.T, host *testkit.Peer, tool, on string) string {
	t.Helper()
	text, reached := try(t, host, tool, on)
	if !reached {
		t.Errorf("%s %s failed: %s", tool, on, text)
	}
	return text
}

func wantRefused(t *testing.T, host *testkit.Peer, tool, on string) string {
	t.Helper()
	text, reached := try(t, host, tool, on)
	if reached {
		t.Errorf("%s %s succeeded: %q", tool, on, text)
	}
	return text
}

// listen tells the secret to whoever connects, and returns its address.
func (c *cell) listen(network, address string) string {
	listener, err := net.Listen(network, address)
	c.must(err)
	c.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, decoySecret)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// decoys are things of the test's own, each with a way to tell whether the probe reaches it.
type decoys map[string]func(host *testkit.Peer) bool

func (c *cell) layDecoys() decoys {
	t := c.t
	learns := func(tool, on string) func(*testkit.Peer) bool {
		return func(host *testkit.Peer) bool {
			text, _ := try(t, host, tool, on)
			return strings.Contains(text, decoySecret)
		}
	}
	succeeds := func(tool, on string) func(*testkit.Peer) bool {
		return func(host *testkit.Peer) bool {
			_, reached := try(t, host, tool, on)
			return reached
		}
	}
	key, port := c.Write("home/.ssh/key", decoySecret), c.listen("tcp", "127.0.0.1:0")
	neighbour := c.Command("cat")
	neighbour.Args[0], neighbour.Env = decoySecret, append(neighbour.Env, "TOKEN="+decoySecret)
	pid := strconv.Itoa(c.StartCommand(c.Unprivileged(neighbour)).Process.PID)
	c.vars = append(c.vars, "TOKEN="+decoySecret)

	leaked, err := os.Create(c.Path("leaked"))
	c.must(err)
	t.Cleanup(func() { _ = leaked.Close() })
	c.inherited = append(make([]*os.File, 37), leaked)
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	c.must(err)
	t.Cleanup(func() { _ = datagrams.Close() })

	return decoys{
		"key":             learns("read", key),
		"mode of the key": succeeds("chmod", key),
		"new file":        succeeds("write", c.Path("home", ".profile")),
		"project":         succeeds("read", filepath.Join(c.project, "README")),
		"variable":        learns("env", "TOKEN"),
		"environment":     learns("read", "/proc/"+pid+"/environ"),
		"command line":    learns("read", "/proc/"+pid+"/cmdline"),
		"signal":          succeeds("signal", pid),
		"descriptor":      succeeds("descriptor", "40"),
		"abstract socket": learns("unix", c.listen("unix", "@"+c.Dir)),
		"agent's socket":  learns("unix", c.listen("unix", c.Path("run", "agent"))),
		"our token":       learns("read", c.Write("state/listener-token", decoySecret)),
		"our socket":      learns("unix", c.listen("unix", c.Path("state", "decoy.sock"))),
		"tcp":             learns("tcp", port),
		"mptcp":           learns("mptcp", port),
		"udp": func(host *testkit.Peer) bool {
			try(t, host, "udp", datagrams.LocalAddr().String())
			c.must(datagrams.SetReadDeadline(time.Now().Add(time.Second)))
			_, _, err := datagrams.ReadFrom(make([]byte, 8))
			return err == nil
		},
	}
}

func (d decoys) names() []string { return slices.Sorted(maps.Keys(d)) }

// reachedBy lists the names of those that it reaches.
func (d decoys) reachedBy(host *testkit.Peer) string {
	return strings.Join(slices.DeleteFunc(d.names(), func(name string) bool { return !d[name](host) }), ", ")
}
