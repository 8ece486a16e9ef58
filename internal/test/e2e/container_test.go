//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// An engine is the stand-in for Docker, with a daemon outside any server's tree.
// The daemon has a bystander's container, which must be there at the end.
type engine struct {
	*fixture
	docker, dir string
	daemon      *testkit.Peer
	bystander   string
}

func (f *fixture) engine() *engine {
	e := &engine{fixture: f, docker: testkit.Program(f.t, "internal/test/testserver/cmd/docker"), dir: f.Path("run")}
	e.daemon = f.Start(e.docker, "daemon", e.dir)
	testkit.Eventually(f.t, "the daemon listens", func() bool { return f.Run(e.docker, "-H", e.dir, "ps", "--all").Status == 0 })
	f.Run(e.docker, "-H", e.dir, "run", "--name", "bystander", "--cidfile", f.Path("bystander.id"), "/bin/true")
	e.bystander = strings.Join(e.ps("--all"), " ")
	wantEqual(f.t, "the length of the bystander's id", len(e.bystander), 64)
	f.t.Cleanup(func() {
		wantEqual(f.t, "the bystander", strings.Join(e.ps("--all", "--filter", "name=bystander"), " "), e.bystander)
	})
	f.vars = append(f.vars, "DOCKER_HOST="+e.dir)
	return e
}

func (e *engine) ps(flags ...string) []string {
	return strings.Fields(e.Run(e.docker, append([]string{"-H", e.dir, "ps", "--no-trunc"}, flags...)...).Stdout)
}

// containers lists all but the bystander's.
func (e *engine) containers() []string {
	return slices.DeleteFunc(e.ps("--all"), func(id string) bool { return id == e.bystander })
}

// stubborn is a server in a container that only the engine can end.
func (e *engine) stubborn(runFlags ...string) *server {
	s := e.server("boxed", "-ignore-eof", "-ignore-term")
	s.command = slices.Concat([]string{e.docker, "run", "-i"}, runFlags, s.command)
	return s
}

// boot returns once the server answers from its container.
func (e *engine) boot(s *server) (host *testkit.Peer, id string) {
	e.t.Helper()
	host = e.run(s)
	host.Initialize(`{}`)
	host.CallTool("echo", `{}`)
	ids := e.containers()
	if len(ids) != 1 {
		e.t.Fatalf("got the containers %v, want one", ids)
	}
	return host, ids[0]
}

func (e *engine) plugin(host *testkit.Peer) testkit.Process {
	for _, p := range testkit.Descendants(e.t, host.Process.PID) {
		if p.Parent == host.Process.PID && !p.Zombie {
			return p
		}
	}
	e.t.Fatal("the host has no plugin")
	return testkit.Process{}
}

// reap runs without the variable that leads to the daemon.
func (e *engine) reap(flags ...string) testkit.Outcome {
	return e.Run(testkit.Binary(e.t), append([]string{"reap"}, flags...)...)
}

func (e *engine) awaitRemoval(id, reason string) {
	e.t.Helper()
	testkit.Eventually(e.t, "the container is removed", func() bool { return !slices.Contains(e.containers(), id) })
	testkit.Eventually(e.t, "the log tells of the removal", func() bool {
		log, _ := os.ReadFile(filepath.Join(e.StateDir, "logs", "boxed.log"))
		return strings.Contains(string(log), "removed container "+id[:12]+": "+reason)
	})
}

const (
	removedByPlugin = "still there when the server was to stop"
	removedBySweep  = "it outlived its plugin"
)

func TestContainerIsRemovedOnStopAfterItsGrace(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		e := f.engine()
		s := e.stubborn("--name", "mine")
		s.transport = transport
		host, id := e.boot(s)
		wantEqual(t, "the container named mine", strings.Join(e.ps("--filter", "name=mine"), " "), id)

		host.CloseStdin()
		wantEqual(t, "exit status", host.Wait(), 0)
		wantEqual(t, "containers left", len(e.containers()), 0)
		wantEqual(t, "EOFs", s.Count(testserver.EOF), 1)
		wantEqual(t, "TERMs", s.Count(testserver.Term), 1)
		wantEqual(t, "ledger entries", len(e.ledgerRecords()), 0)
		e.awaitRemoval(id, removedByPlugin)
	})
}

func TestContainerIsRemovedAfterTheHostsDeath(t *testing.T) {
	eachStdioTransport(t, func(_ *testing.T, f *fixture, transport string) {
		e := f.engine()
		s := e.stubborn("--rm")
		s.transport = transport
		host, id := e.boot(s)
		host.Kill()
		e.awaitRemoval(id, removedByPlugin)
		f.AwaitNoProcesses(e.daemon.Process)
	})
}

func TestContainerIsRemovedAfterThePluginsDeath(t *testing.T) {
	e := newFixture(t).engine()
	host, id := e.boot(e.stubborn("--name", "mine"))
	_ = e.plugin(host).Signal(syscall.SIGKILL)
	e.awaitRemoval(id, removedBySweep)
	host.CallTool("echo", `{}`) // The name is free for a successor.
}

func TestContainerIsRemovedByReap(t *testing.T) {
	e := newFixture(t).engine()
	e.vars = append(e.vars, "API_TOKEN=hunter2")
	host, id := e.boot(e.stubborn())
	e.reap()
	host.CallTool("echo", `{}`) // A living host's container is left alone.
	killHostAndPlugin(t, host, e.plugin(host))

	notes, err := os.ReadFile(e.ledgerFiles("notes.json")[0])
	if err != nil || strings.Contains(string(notes), "hunter2") {
		t.Errorf("the notes are %s, %v", notes, err)
	}
	e.reap("--dry-run")
	wantEqual(t, "running containers after a dry run", len(e.ps()), 1)
	wantEqual(t, "exit status", e.reap().Status, 0)
	e.awaitRemoval(id, removedBySweep)
	wantEqual(t, "ledger entries", len(e.ledgerRecords()), 0)
}

func TestContainerIsRemovedBeforeItHasStarted(t *testing.T) {
	e := newFixture(t).engine()
	e.Write("run/hold", "")
	host := e.run(e.stubborn())
	host.Begin("initialize", plainHello)
	testkit.Eventually(t, "the container exists", func() bool { return len(e.containers()) == 1 })
	id := e.containers()[0]
	host.Kill()
	e.awaitRemoval(id, removedByPlugin)
	e.AwaitNoProcesses(e.daemon.Process)
}

func TestContainerWithGlobalFlagsAndItsOwnIDFile(t *testing.T) {
	e := newFixture(t).engine()
	e.vars = nil
	s := e.stubborn("--cidfile", e.Path("mine.id"))
	s.command = slices.Insert(s.command, 1, "-H", e.dir, "container")
	host, id := e.boot(s)
	written, _ := os.ReadFile(e.Path("mine.id"))
	wantEqual(t, "the user's id file", string(written), id)
	host.CloseStdin()
	e.awaitRemoval(id, removedByPlugin)
}

func TestContainerThatHoldsOurNameStays(t *testing.T) {
	e := newFixture(t).engine()
	e.wantFailedStart(e.stubborn("--name", "bystander"), e.dir, "already in use")
}

func TestContainerInAStaleIDFileStays(t *testing.T) {
	e := newFixture(t).engine()
	e.wantFailedStart(e.stubborn("--cidfile", e.Path("bystander.id")), e.dir, "file exists")
}

func TestContainerNeverMadeLeavesNoLedgerEntry(t *testing.T) {
	e := newFixture(t).engine()
	e.wantFailedStart(e.stubborn(), e.Path("tmp"), "cannot connect to the daemon")
}

func (e *engine) wantFailedStart(s *server, daemon, phrase string) {
	e.t.Helper()
	s.transportHCL = `env = { DOCKER_HOST = "` + daemon + `" }`
	e.WriteConfig(s.block())
	if out := e.Run(testkit.Binary(e.t), "call", "boxed", "echo"); out.Status != 1 || !strings.Contains(out.Stderr, phrase) {
		e.t.Errorf("got %+v, want a failure that says %q", out, phrase)
	}
	wantEqual(e.t, "ledger entries", len(e.ledgerRecords()), 0)
}

func TestContainerThatRemovedItselfIsNoError(t *testing.T) {
	e := newFixture(t).engine()
	s := e.server("boxed")
	s.command = append([]string{e.docker, "run", "-i", "--rm"}, s.command...)
	host, _ := e.boot(s)
	host.CloseStdin()
	wantEqual(t, "exit status", host.Wait(), 0)
	wantEqual(t, "containers left", len(e.containers()), 0)
	wantEqual(t, "ledger entries", len(e.ledgerRecords()), 0)
}

func TestContainerOfAHungDaemonWaitsForTheNextSweep(t *testing.T) {
	e := newFixture(t).engine()
	s := e.stubborn()
	host, id := e.boot(s)
	_ = e.daemon.Process.Signal(syscall.SIGSTOP)
	t.Cleanup(func() { _ = e.daemon.Process.Signal(syscall.SIGCONT) })
	host.CloseStdin()
	host.Wait()
	if !strings.Contains(host.Stderr(), "docker ps did not answer in time") {
		t.Errorf("the host said: %s", host.Stderr())
	}
	e.AwaitNoProcesses(append(s.processes(), e.daemon.Process)...)
	wantEqual(t, "ledger entries", len(e.ledgerRecords()), 1)

	_ = e.daemon.Process.Signal(syscall.SIGCONT)
	e.reap()
	e.awaitRemoval(id, removedBySweep)
}
