//go:build linux && compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// released installs a program that was built from the released commit.
func (m *machine) released(name string) string {
	m.t.Helper()
	dir := os.Getenv("MCPHERD_TEST_RELEASED")
	if dir == "" {
		m.t.Fatal("MCPHERD_TEST_RELEASED names no folder of released programs: run `make compat`")
	}
	path := m.install(filepath.Join(dir, name), filepath.Join("released", name))
	// Of two binaries, the one with the later date counts as the newer.
	if err := os.Chtimes(path, time.Time{}, time.Unix(1, 0)); err != nil {
		m.t.Fatal(err)
	}
	return path
}

func newMachineWithServer(t *testing.T) *machine {
	t.Parallel()
	m := newMachine(t)
	m.WriteConfig(serverBlock("s", "stdio-watchdog", "", testkit.Server(t)))
	return m
}

// sharedHost returns the running host's pid and program.
func (m *machine) sharedHost() (pid int, program string) {
	m.t.Helper()
	_, _ = fmt.Sscan(string(rawjson.Value(m.must("status", "--json")).Get("host", "process", "pid")), &pid)
	program, _ = os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return pid, program
}

// wantSession checks both directions: a call, and the server's request within it.
func wantSession(t *testing.T, client *testkit.Peer) {
	t.Helper()
	wantPhrase(t, testkit.Text(client.CallTool("echo", `{"n":1}`)), `{"n":1}`)
	client.Answer("elicitation/create", `{"action":"decline"}`)
	wantPhrase(t, testkit.Text(client.CallTool("elicit", "{}")), "decline")
}

func TestReleasedPluginServesAndIsContained(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.WriteConfig(fmt.Sprintf("plugin \"careless\" { command = %q }\n", m.released("plugin")) +
		serverBlock("s", "careless", `motto = "kept"`, testkit.Server(t), "-ignore-eof"))
	client := m.connect(m.binary, "s")
	wantSession(t, client)
	info := client.Info("info")
	wantPhrase(t, info.Env["MOTTO"], "kept")

	server := testkit.Find(t, info.PID)
	m.must("stop", "s")
	testkit.Eventually(t, "the server's end", func() bool { return !server.Alive() })
}

func TestReleasedHostRunsAPluginWithNewerTypes(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	plugin := fmt.Sprintf("plugin \"picky\" {\n command = %q\n args = [\"picky\", %q]\n}\n", testkit.Program(t, "internal/test/e2e/testdata/plugin"), m.Path("picky"))
	// Each host finds the schema that the other has stored.
	for _, binary := range []string{m.released("mcpherd"), m.binary, m.released("mcpherd")} {
		m.binary = binary
		m.WriteConfig(plugin + serverBlock("s", "picky", `pause = "2s"`, testkit.Server(t)))
		wantPhrase(t, m.must("tools", "s"), "echo")
		m.WriteConfig(plugin + serverBlock("s", "picky", `pause = "2m"`, testkit.Server(t)))
		refused := m.Run(binary, "call", "s", "info")
		wantPhrase(t, refused.Stdout+refused.Stderr, "2m0s is too long")
	}
}

func TestReleasedConnectAndCommandsUseTheNewHost(t *testing.T) {
	m := newMachineWithServer(t)
	m.connect(m.binary, "s")
	before, _ := m.sharedHost()
	old := m.released("mcpherd")
	wantSession(t, m.connect(old, "s"))
	if after, _ := m.sharedHost(); after != before {
		t.Errorf("the host was %d and is %d", before, after)
	}

	m.binary = old
	wantPhrase(t, m.must("status"), "ready")
	wantPhrase(t, m.must("tools"), "echo")
	wantPhrase(t, m.must("call", "s", "echo", `{"n":2}`), `{"n":2}`)
	m.must("reload")
	m.must("restart", "s")
}

// The old connect then starts the new binary, by its hidden commands.
func TestReleasedConnectOutlivesAnUpgrade(t *testing.T) {
	m := newMachineWithServer(t)
	installed := m.released("mcpherd")
	client := m.connect(installed, "s")
	wantSession(t, client)

	if err := os.Rename(m.install(m.binary, "download"), installed); err != nil {
		t.Fatal(err)
	}
	m.must("stop")
	wantSession(t, client)
	if _, program := m.sharedHost(); program != installed {
		t.Errorf("the host is %s, want the new %s", program, installed)
	}
}

func TestNewConnectTakesOverFromTheReleasedHost(t *testing.T) {
	m := newMachineWithServer(t)
	oldClient := m.connect(m.released("mcpherd"), "s")
	wantSession(t, oldClient)

	wantSession(t, m.connect(m.binary, "s"))
	testkit.Eventually(t, "the new host", func() bool {
		_, program := m.sharedHost()
		return program == m.binary
	})
	wantSession(t, oldClient)
}

func TestWhatTheReleasedHostLeftIsReaped(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.abandon(m.released("mcpherd"), testkit.Server(t), "-ignore-eof", "-helper", "detach")
	wantPhrase(t, m.must("reap"), "Ended 2 processes of abandoned")
	if server.Alive() {
		t.Errorf("%v lives", server)
	}
}
