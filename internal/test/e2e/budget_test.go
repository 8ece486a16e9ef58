//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func idling(f *fixture, name, settings string, flags ...string) *server {
	s := f.server(name, flags...)
	s.serverHCL = settings + "\n" + lifecycle(`idle_timeout = "1h"`)
	return s
}

func awaitStopped(t *testing.T, s *server) {
	t.Helper()
	testkit.Eventually(t, s.name+" is stopped", func() bool { return len(s.processes()) == 0 })
}

func TestBudgetStopsTheLongestIdleOfTheSharedServers(t *testing.T) {
	d := newDesk(t)
	own := idling(d.fixture, "own", `scope = "session"`, "-mb", "100")
	old, recent := idling(d.fixture, "old", "", "-mb", "100"), idling(d.fixture, "recent", "", "-mb", "100")
	d.WriteConfig(`budget { memory = "290MiB" }` + "\n" + blocksOf(own, old, recent))
	clients := map[*server]*testkit.Peer{}
	for _, s := range []*server{own, old, recent} {
		clients[s] = d.connect(s.name)
		clients[s].CallTool("echo", `{}`)
	}
	awaitStopped(t, old)
	wantPhrases(t, string(clients[old].CallTool("echo", `{}`)), `"budget"`)
	awaitStopped(t, recent)
	wantEqual(t, "the session's processes", len(own.processes()), 1)
}

func TestBudgetCutsNoCallAndSaysWhenItCannotBeKept(t *testing.T) {
	f := newFixture(t)
	kept, busy, eager := f.server("kept"), idling(f, "busy", ""), idling(f, "eager", `start = "eager"`)
	f.WriteConfig(`budget { memory = "1MiB" }` + "\n" + blocksOf(kept, busy, eager))
	host := f.start("serve", "--stdio")
	host.Initialize("")
	host.CallTool("kept__echo", `{}`)
	call := host.BeginTool("busy__wait", `{}`)
	host.CallTool("eager__echo", `{}`)
	awaitStopped(t, eager)
	starts := eager.Count(testserver.Started)
	testkit.Eventually(t, "the log says so", func() bool { return strings.Contains(host.Stderr(), "need more than the memory budget") })
	wantEqual(t, "the busy server's processes", len(busy.processes()), 1)

	host.Cancel(call)
	awaitStopped(t, busy)
	wantEqual(t, "the processes of the server with no idle_timeout", len(kept.processes()), 1)
	wantEqual(t, "the eager server's starts", eager.Count(testserver.Started), starts)
}

func TestBudgetComesWithAReloadAndShowsInStatus(t *testing.T) {
	d := newDesk(t)
	s, kept := idling(d.fixture, "one", ""), d.server("kept")
	d.configure(s, kept)
	d.connect("one").CallTool("echo", `{}`)
	d.connect("kept").CallTool("echo", `{}`)
	d.WriteConfig(`budget { memory = "1MiB" }` + "\n" + blocksOf(s, kept))
	d.must("reload")
	awaitStopped(t, s)
	testkit.Eventually(t, "status says so", func() bool { return d.status().Host.Budget.Exceeded })
	wantPhrases(t, d.must("status"), "of a budget of 1.0 MiB", "Over the memory budget")
}
