//go:build linux

package e2e

import (
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// newLeakyDesk has one server, "s", which ignores EOF and TERM as its helpers do.
func newLeakyDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.configure(d.leakyServer("s", config.StdioWatchdog, "-ignore-eof", "-ignore-term"))
	return d
}

// deserted has a client start a server that only a sweep can end, and leave. With
// no client there is no next host, whose start would clear up for this one.
func (d *desk) deserted() (host testkit.Process, tree []testkit.Process) {
	d.t.Helper()
	client := d.connect("s")
	client.CallTool("echo", "{}")
	host = d.sharedHost()
	tree = testkit.Descendants(d.t, host.PID)
	wantAlive(d.t, tree...)
	client.CloseStdin()
	client.Wait()
	return host, tree
}

func TestSharedHostsDeathEndsItsTrees(t *testing.T) {
	d := newLeakyDesk(t)
	host, _ := d.deserted()
	deliver(t, syscall.SIGKILL, host)
	d.AwaitNoProcesses()
}

func TestUnusedSharedHostEndsItsTreesBeforeItExits(t *testing.T) {
	d := newLeakyDesk(t)
	d.vars = []string{"MCPHERD_HOST_LINGER=1s"}
	host, tree := d.deserted()
	awaitGone(t, host)
	wantGone(t, tree...)
	wantEqual(t, "records left in the ledger", len(d.ledgerRecords()), 0)
}

func TestTerminatedServeEndsItsTreesBeforeItExits(t *testing.T) {
	d := newLeakyDesk(t)
	service := d.start("serve")
	testkit.Eventually(t, "the host serves", func() bool { return d.status().Running })
	_, tree := d.deserted()
	deliver(t, syscall.SIGTERM, service.Process)
	wantEqual(t, "serve's exit status", service.Wait(), 0)
	wantGone(t, tree...)
	wantEqual(t, "records left in the ledger", len(d.ledgerRecords()), 0)
}

func TestStopReturnsOnceTheHostAndItsTreesAreGone(t *testing.T) {
	d := newLeakyDesk(t)
	host, tree := d.deserted()
	d.must("stop")
	wantGone(t, append(tree, host)...)
	wantEqual(t, "records left in the ledger", len(d.ledgerRecords()), 0)
}

func TestStopOfAServerReturnsOnceItsTreeIsGone(t *testing.T) {
	d := newLeakyDesk(t)
	host, tree := d.deserted()
	d.must("stop", "s")
	wantGone(t, tree...)
	wantAlive(t, host)
}

func TestConnectEndsWithItsClientWhileStdinStaysOpen(t *testing.T) {
	d := newDesk(t)
	s := d.server("s", "-helper", "detach")
	s.serverHCL = `scope = "session"`
	d.configure(s)
	client := d.clientWithSharedStdin(d.binary, "connect", "s")
	host := d.sharedHost()
	wantAlive(t, s.processes()...)
	client.Kill()
	d.AwaitNoProcesses(host)
	wantAlive(t, host)
}

func TestReloadEndsTheOldTreeOfASessionThatGoesOn(t *testing.T) {
	d := newDesk(t)
	s := d.server("s", "-helper", "detach")
	s.serverHCL = `scope = "session"`
	d.configure(s)
	client := d.connect("s")
	client.CallTool("echo", "{}")
	old := s.processes()
	wantAlive(t, old...)

	s.transportHCL = `env = { EDITION = "2" }`
	d.configure(s)
	d.must("reload")
	awaitGone(t, old...)
	wantEqual(t, "the new setting", client.Info("info").Env["EDITION"], "2")
}
