package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// A fixture is a scratch home in which a parallel test starts hosts.
type fixture struct {
	*testkit.Env
	t *testing.T
	// vars are added to each host's environment, as NAME=value.
	vars []string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return &fixture{Env: testkit.NewEnv(t), t: t}
}

// A server is the test server with its flags, and the journal that it keeps.
type server struct {
	*testkit.Journal
	name    string
	command []string
	// transport is stdio-watchdog if empty.
	transport string
	// transportHCL and serverHCL go into those blocks of a configuration.
	transportHCL, serverHCL string
}

func (f *fixture) server(name string, flags ...string) *server {
	journal := f.Journal(name)
	command := append([]string{testkit.Server(f.t), "-name", name, "-journal", journal.Path}, flags...)
	return &server{Journal: journal, name: name, command: command}
}

func (s *server) block() string {
	args, _ := json.Marshal(s.command[1:])
	return fmt.Sprintf("server %q {\n transport %q {\n command = %q\n args = %s\n%s\n}\n%s\n}\n",
		s.name, cmp.Or(s.transport, config.StdioWatchdog), s.command[0], args, s.transportHCL, s.serverHCL)
}

func blocksOf(servers ...*server) string {
	var hcl strings.Builder
	for _, s := range servers {
		hcl.WriteString(s.block())
	}
	return hcl.String()
}

func lifecycle(settings string) string {
	return "lifecycle {\n stop_grace = \"300ms\"\n" + settings + "\n}\n"
}

// processes returns the living servers and helpers that the journal knows.
func (s *server) processes() (living []testkit.Process) {
	for _, event := range s.Events(testserver.Started, testserver.Helper) {
		if p, ok := testkit.Lookup(event.PID); ok && slices.Contains(p.Args(), s.Path) {
			living = append(living, p)
		}
	}
	return living
}

// start starts mcpherd. Like run and serve, it leaves the handshake to the test.
func (f *fixture) start(args ...string) *testkit.Peer {
	f.t.Helper()
	cmd := f.Command(testkit.Binary(f.t), args...)
	cmd.Env = append(cmd.Env, f.vars...)
	return f.StartCommand(cmd)
}

func (f *fixture) run(s *server, flags ...string) *testkit.Peer {
	f.t.Helper()
	transport := cmp.Or(s.transport, config.StdioWatchdog)
	return f.start(slices.Concat([]string{"run", "--name", s.name, "--transport", transport}, flags, []string{"--"}, s.command)...)
}

func (f *fixture) serve(servers ...*server) *testkit.Peer {
	f.t.Helper()
	f.WriteConfig(blocksOf(servers...))
	return f.start("serve", "--stdio")
}

// fillCatalogue starts the server once, so that later hosts know its tools.
func (f *fixture) fillCatalogue(s *server) {
	f.t.Helper()
	host := f.serve(s)
	host.Initialize("")
	host.ToolNames()
	host.CloseStdin()
	host.Wait()
}

// eachStdioTransport runs the test once for each, in parallel.
func eachStdioTransport(t *testing.T, test func(t *testing.T, f *fixture, transport string)) {
	t.Parallel()
	for _, transport := range []string{config.StdioDirect, config.StdioWatchdog} {
		t.Run(transport, func(t *testing.T) { test(t, newFixture(t), transport) })
	}
}

// A front is a host of one server, and what it puts before that server's names.
type front struct {
	*testkit.Peer
	server *server
	prefix string
}

// eachFront runs the test under run and under serve --stdio, in parallel.
func eachFront(t *testing.T, serverFlags []string, test func(t *testing.T, host front)) {
	t.Parallel()
	t.Run("run", func(t *testing.T) {
		f := newFixture(t)
		s := f.server("one", serverFlags...)
		test(t, front{f.run(s), s, ""})
	})
	t.Run("serve", func(t *testing.T) {
		f := newFixture(t)
		s := f.server("one", serverFlags...)
		test(t, front{f.serve(s), s, "one__"})
	})
}
