package wine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

const plainHello = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`

// A scene is one test's scratch environment and programs.
type scene struct {
	*testkit.Env
	t               *testing.T
	journal         *testkit.Journal
	mcpherd, server string
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	env := testkit.NewEnv(t)
	s := &scene{Env: env, t: t, journal: env.Journal("server")}
	// Under Wine there is no go command, so the programs are built beforehand.
	if dir := os.Getenv("MCPHERD_TEST_PROGRAMS"); dir != "" {
		s.mcpherd, s.server = filepath.Join(dir, "mcpherd.exe"), filepath.Join(dir, "testserver.exe")
	} else {
		s.mcpherd, s.server = testkit.Binary(t), testkit.Server(t)
	}
	return s
}

func forEachTransport(t *testing.T, test func(t *testing.T, transport string)) {
	t.Parallel()
	for _, transport := range []string{"stdio-watchdog", "stdio-direct"} {
		t.Run(transport, func(t *testing.T) { test(t, transport) })
	}
}

// run starts a host for the test server.
func (s *scene) run(hostFlags []string, serverFlags ...string) *testkit.Peer {
	return s.Start(s.mcpherd, slices.Concat([]string{"run"}, hostFlags, []string{"--", s.server, "-journal", s.journal.Path}, serverFlags)...)
}

// tree returns the plugin, the server and then its helpers, and tracks them.
func (s *scene) tree(host *testkit.Peer) []testkit.Process {
	s.t.Helper()
	info := host.Info("info")
	tree := []testkit.Process{testkit.Find(s.t, info.PPID), testkit.Find(s.t, info.PID)}
	for _, helper := range s.journal.Events(testserver.Helper) {
		tree = append(tree, testkit.Find(s.t, helper.PID))
	}
	for _, p := range tree {
		s.Track(p)
	}
	return tree
}

func (s *scene) awaitGone(processes ...testkit.Process) {
	s.t.Helper()
	for _, p := range processes {
		testkit.Eventually(s.t, "the end of "+p.String(), func() bool { return !p.Alive() })
	}
}
