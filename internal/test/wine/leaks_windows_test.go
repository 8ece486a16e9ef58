package wine

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// Each death meets every shape at once: a server that ignores EOF, an ordinary
// child, and a detached orphan with no environment. Windows has no SIGTERM, so
// the orderly end of a host is the end of its stdin.
func TestNothingSurvives(t *testing.T) {
	deaths := map[string]func(t *testing.T, host *testkit.Peer, plugin testkit.Process){
		"host stops":  func(_ *testing.T, host *testkit.Peer, _ testkit.Process) { host.CloseStdin() },
		"host killed": func(_ *testing.T, host *testkit.Peer, _ testkit.Process) { host.Kill() },
		"plugin killed": func(t *testing.T, _ *testkit.Peer, plugin testkit.Process) {
			if err := plugin.Signal(os.Kill); err != nil {
				t.Fatal(err)
			}
		},
		"host and plugin killed": func(_ *testing.T, host *testkit.Peer, plugin testkit.Process) {
			_ = host.Process.Signal(os.Kill)
			_ = plugin.Signal(os.Kill) // The job may have been quicker.
		},
		"server crashes": func(t *testing.T, host *testkit.Peer, _ testkit.Process) {
			answer := host.TryTool("crash", `{"status":7}`)
			if !strings.Contains(string(answer.Raw), "exited with status 7") {
				t.Errorf("the answer does not tell of the crash: %s", answer.Raw)
			}
		},
	}
	forEachTransport(t, func(t *testing.T, transport string) {
		for name, death := range deaths {
			t.Run(name, func(t *testing.T) {
				s := newScene(t)
				decoy := s.Start(s.server)
				host := s.run([]string{"--transport", transport}, "-ignore-eof", "-helper", "child,stdout", "-helper", "detach,scrub,stdout")
				host.Initialize("")
				tree := s.tree(host)

				death(t, host, tree[0])
				s.awaitGone(tree...)
				decoy.Initialize("")
			})
		}
	})
}

func TestHungHandshakeIsCleared(t *testing.T) {
	forEachTransport(t, func(t *testing.T, transport string) {
		s := newScene(t)
		host := s.run([]string{"--transport", transport, "--connect-timeout", "8s"}, "-start-delay", "1h", "-helper", "detach")
		id := host.Begin("initialize", plainHello)
		server := testkit.Find(t, s.journal.Await(testserver.Started, 1).PID)
		helper := testkit.Find(t, s.journal.Await(testserver.Helper, 1).PID)
		if answer := host.AwaitResponse(id); answer.Result.Exists() {
			t.Errorf("the handshake succeeded: %s", answer.Raw)
		}
		s.awaitGone(server, helper)
	})
}

// The successor's helper gets its lock only if the old one is gone by then.
func TestSuccessorOfAKilledHostFindsNoOldTree(t *testing.T) {
	s := newScene(t)
	for range 2 {
		host := s.run(nil, "-ignore-eof", "-helper", "detach,lock="+s.Path("lock"))
		host.Initialize("")
		host.Kill()
	}
	if starts, helpers := s.journal.Count(testserver.Started), s.journal.Count(testserver.Helper); starts != 2 || helpers != 2 {
		t.Errorf("%d servers and %d helpers started, want 2 of each", starts, helpers)
	}
}

func TestOneHostsDeathSparesAnothersTree(t *testing.T) {
	s := newScene(t)
	healthy := s.run(nil, "-helper", "detach")
	healthy.Initialize("")
	tree := s.tree(healthy)
	doomed := s.run(nil, "-helper", "detach")
	doomed.Initialize("")
	doomed.Kill()
	if reap := s.Run(s.mcpherd, "reap"); reap.Status != 0 {
		t.Errorf("reap failed: %+v", reap)
	}
	for _, p := range tree {
		if !p.Alive() {
			t.Errorf("%v was ended", p)
		}
	}
}
