package wine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func TestMessagesCrossThePlugin(t *testing.T) {
	forEachTransport(t, func(t *testing.T, transport string) {
		host := newScene(t).run([]string{"--transport", transport})
		host.Initialize("")
		for _, arguments := range []string{`{"n":9007199254740993,"s":"naïve"}`, `{"s":"` + strings.Repeat("0123456789", 600_000) + `"}`} {
			if got := testkit.Text(host.CallTool("echo", arguments)); got != arguments {
				t.Errorf("sent %d bytes, %.40s, and got back %d, %.40s", len(arguments), arguments, len(got), got)
			}
		}
		host.CloseStdin()
		if status := host.Wait(); status != 0 {
			t.Errorf("the host exited with status %d", status)
		}
	})
}

// The second helper gets its lock only if the first is gone by then.
func TestIdleStopAndWake(t *testing.T) {
	s := newScene(t)
	host := s.run([]string{"--idle-timeout", "1s"}, "-helper", "detach,lock="+s.Path("lock"))
	host.Initialize("")
	first := host.Info("info").PID
	testkit.Eventually(t, "an idle stop", func() bool {
		events := s.journal.Events(testserver.EOF)
		return len(events) > 0 && events[len(events)-1].PID == first
	})
	starts := s.journal.Count(testserver.Started)
	host.CallTool("echo", "{}")
	if now := s.journal.Count(testserver.Started); now != starts+1 {
		t.Errorf("the call took %d starts, want 1", now-starts)
	}
}

// serve starts a host whose grace would outlast any test's patience.
func (s *scene) serve(transport, serverArgs string) *testkit.Peer {
	s.WriteConfig(fmt.Sprintf(`server "s" {
  transport %q {
    command = %q
    args    = ["-journal", %q, %s]
  }
  lifecycle {
    stop_grace = "5m"
  }
}`, transport, s.server, s.journal.Path, serverArgs))
	host := s.Start(s.mcpherd, "serve", "--stdio")
	host.Initialize("")
	host.CallTool("s__echo", "{}")
	return host
}

func TestGraceLastsOnlyWhileTheServerRuns(t *testing.T) {
	forEachTransport(t, func(t *testing.T, transport string) {
		s := newScene(t)
		host := s.serve(transport, `"-exit-delay", "1500ms", "-helper", "child,stdout", "-helper", "detach"`)
		host.CloseStdin()
		host.Wait()
		if exits, starts := s.journal.Count(testserver.Exited), s.journal.Count(testserver.Started); exits != starts {
			t.Errorf("%d of %d servers had the time to exit by themselves", exits, starts)
		}
	})
}

func TestStopIsNotHeldUpByAFullPipe(t *testing.T) {
	s := newScene(t)
	host := s.run(nil, "-on", "tools/call=deaf")
	host.Initialize("")
	host.BeginTool("echo", "{}")
	s.journal.AwaitReceived("tools/call", 1)
	host.BeginTool("echo", `{"s":"`+strings.Repeat("x", 1<<20)+`"}`)
	host.CloseStdin()
	host.Wait()
	if stderr := host.Stderr(); strings.Contains(stderr, "did not stop in time") {
		t.Errorf("the plugin was stuck:\n%s", stderr)
	}
}

func TestMaxMemoryCountsADetachedHelper(t *testing.T) {
	s := newScene(t)
	host := s.run([]string{"--max-memory", "250MiB"})
	host.Initialize("")
	host.CallTool("spawn", `{"helper":"detach,mb=300"}`)
	s.journal.Await(testserver.EOF, 1)
}
