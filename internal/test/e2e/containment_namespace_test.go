//go:build linux

package e2e

import (
	"slices"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// runAsInit starts the host as PID 1 of a new namespace, where that is permitted.
func (f *fixture) runAsInit(s *server, mountProc bool) *testkit.Peer {
	f.t.Helper()
	args := []string{"--user", "--map-root-user", "--pid", "--fork", "--kill-child"}
	if mountProc {
		args = append(args, "--mount-proc")
	}
	if out, err := f.Command("unshare", append(args, "true")...).CombinedOutput(); err != nil {
		f.t.Skipf("cannot make a pid namespace: %v: %s", err, out)
	}
	return f.Start("unshare", slices.Concat(args, f.runCommand(s, "--transport", config.StdioDirect).Args)...)
}

func TestHostAsInitLeavesNoZombies(t *testing.T) {
	f := newFixture(t)
	host := f.runAsInit(f.server("one"), true)
	host.Initialize(`{}`)
	const count = 10
	for range count {
		host.CallTool("spawn", `{"helper":"detach"}`)
	}
	orphans := slices.DeleteFunc(f.Processes(), func(p testkit.Process) bool { return !slices.Contains(p.Args(), "helper") })
	wantEqual(t, "orphans", len(orphans), count)
	deliver(t, syscall.SIGKILL, orphans...)
	awaitGone(t, orphans...)
	testkit.Eventually(t, "no zombie is left", func() bool { return len(f.Zombies()) == 0 })
	host.CallTool("echo", `{}`)
}

func TestHostRefusesTheProcOfAnotherNamespace(t *testing.T) {
	f := newFixture(t)
	s := f.server("one")
	host := f.runAsInit(s, false)
	wantError(t, host.Call("initialize", plainHello), "/proc does not show this pid namespace")
	wantEqual(t, "events in the server's journal", len(s.Events()), 0)
}
