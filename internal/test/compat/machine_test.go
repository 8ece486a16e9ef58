//go:build linux

package compat

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const baseline = "testdata/b729f96"

var record = flag.String("record", "", "test this released `binary` instead, and rewrite the baseline from it")

// A machine is a scratch home with one mcpherd installed.
type machine struct {
	*testkit.Env
	t      *testing.T
	binary string
}

func newMachine(t *testing.T) *machine {
	m := &machine{Env: testkit.NewEnv(t), t: t, binary: *record}
	if m.binary == "" {
		m.binary = testkit.Binary(t)
	}
	return m
}

// install puts a copy of a program at a path in Dir. Another process writes it,
// since a file is "busy" if this one forks while it has it open.
func (m *machine) install(program, name string) string {
	m.t.Helper()
	if outcome := m.Run("install", "-D", program, m.Path(name)); outcome.Status != 0 {
		m.t.Fatal(outcome.Stderr)
	}
	return m.Path(name)
}

func (m *machine) script(name, text string) string {
	m.t.Helper()
	return m.install(m.Write("script", "#!/bin/sh\n"+text+"\n"), name)
}

// must runs a command that has to succeed, and returns its output.
func (m *machine) must(args ...string) string {
	m.t.Helper()
	outcome := m.Run(m.binary, args...)
	if outcome.Status != 0 {
		m.t.Fatalf("%q: %+v", args, outcome)
	}
	return outcome.Stdout
}

// connect starts a client of the shared host, which is stopped with the test.
func (m *machine) connect(binary, server string, vars ...string) *testkit.Peer {
	m.t.Helper()
	m.t.Cleanup(func() { m.must("stop") })
	cmd := m.Command(binary, strings.Fields("connect "+server)...)
	cmd.Env = append(cmd.Env, vars...)
	client := m.StartCommand(cmd)
	client.Initialize(`{"elicitation":{}}`)
	return client
}

// serve starts a host in the foreground, and returns its listener's URL.
func (m *machine) serve() (url string) {
	m.t.Helper()
	host := m.Start(m.binary, "serve", "--listen", "127.0.0.1:0")
	m.t.Cleanup(func() { _ = host.Process.Signal(syscall.SIGTERM) })
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	testkit.Eventually(m.t, "the listener's URL", func() bool {
		url = address.FindString(host.Stderr())
		return url != ""
	})
	return url
}

// abandon runs a command under binary, and then kills its host and its plugin so
// that neither can clear up. It returns the server, which must ignore EOF.
func (m *machine) abandon(binary string, command ...string) testkit.Process {
	m.t.Helper()
	cmd := m.Command(binary, append([]string{"run", "--name", "abandoned", "--"}, command...)...)
	cmd.Env = append(cmd.Env, "PATH=/usr/bin:/bin") // The ledger keeps it.
	host := m.StartCommand(cmd)
	host.Initialize("{}")
	info := host.Info("info")
	server, plugin := testkit.Find(m.t, info.PID), testkit.Find(m.t, info.PPID)
	m.Track(server)
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		_, _ = plugin.Signal(signal), host.Process.Signal(signal)
	}
	host.Wait()
	testkit.Eventually(m.t, "the plugin's end", func() bool { return !plugin.Alive() })
	return server
}

func serverBlock(label, transport, more, command string, args ...string) string {
	return fmt.Sprintf("server %q {\n  transport %q {\n    command = %q\n    args = %s\n%s\n  }\n}\n", label, transport, command, rawjson.Strings(args), more)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeBaseline(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(baseline, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func wantPhrase(t *testing.T, got, phrase string) {
	t.Helper()
	if !strings.Contains(got, phrase) {
		t.Errorf("want %q in:\n%s", phrase, got)
	}
}
