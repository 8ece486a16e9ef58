//go:build linux && !fakexnu

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// worstSeenTree is a stubborn server with the worst helpers that its host can see.
func worstSeenTree(transport string) []string {
	flags := "-ignore-eof -ignore-term -helper stubborn -helper stubborn,scrub -helper detach,stubborn"
	if transport == config.StdioWatchdog {
		flags += " -helper detach,stubborn,scrub"
	}
	return strings.Fields(flags)
}

func TestKernelEndsTheTreeWhenHostAndPluginAreKilled(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s, decoy := f.server("one", worstSeenTree(transport)...), f.server("decoy")
		cmd := f.runCommand(s, "--transport", transport)
		if os.Geteuid() == 0 {
			unprivileged(t, f.Env, cmd)
		}
		h, stranger := f.herd(f.StartCommand(cmd), s), f.bystander(decoy.command...)
		h.CallTool("spawn", `{"helper":"detach,stubborn,name=late"}`)
		f.awaitRecorded(h.helper("late"))
		for _, p := range s.processes() {
			wantEqual(t, "tripwires that a child inherited", len(tripwireEnds(p)), 0)
		}
		h.killHostAndPlugin()
		f.AwaitNoProcesses(stranger)
		wantAlive(t, stranger)
	})
}

func TestKernelEndsAServerThatHasYetToAnswer(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-on", "initialize=hang", "-on", "server/discover=hang", "-ignore-eof", "-helper", "detach")
		s.transport = transport
		host := f.run(s)
		host.Begin("initialize", plainHello)
		f.awaitRecorded(testkit.Find(t, s.Await(testserver.Helper, 1).PID))
		killHostAndPlugin(t, host, testkit.Find(t, testkit.Find(t, s.Await(testserver.Started, 1).PID).Parent))
		f.AwaitNoProcesses()
	})
}

func TestKernelWaitsForTheLastOfHostAndPlugin(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-ignore-eof", "-ignore-term", "-helper", "detach,stubborn,name=daemon")
		s.transport, s.serverHCL = transport, `lifecycle { stop_grace = "1h" }`
		h := f.herd(f.serve(s), s)
		f.awaitRecorded(h.helper("daemon"))
		tree := s.processes()
		h.Kill()
		s.Await(testserver.Term, len(tree)) // Each has begun its grace.
		wantAlive(t, tree...)
		deliver(t, syscall.SIGKILL, h.plugin)
		f.AwaitNoProcesses()
	})
}

func TestKernelSparesWhatIsToBeSpared(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-ignore-eof", "-helper", "name=kept-child", "-helper", "name=child", "-helper", "detach,name=daemon")
	h := f.herd(f.run(s, "--spare", "*name=kept-*"), s)
	f.awaitRecorded(h.helper("daemon"))
	// This one joins the server's group after the last look.
	h.CallTool("spawn", `{"helper":"name=kept-late"}`)
	kept := []testkit.Process{h.helper("kept-child"), h.helper("kept-late")}
	h.killHostAndPlugin()
	f.AwaitNoProcesses(kept...)
	wantAlive(t, kept...)
	deliver(t, syscall.SIGKILL, kept...)
}

func TestHelperThatBecomesASparedOneOutlivesTheHost(t *testing.T) {
	f := newFixture(t)
	s := f.server("one")
	s.command = append([]string{f.script("launch", fmt.Sprintf(
		`(until [ -e cue ]; do sleep 0.02; done; exec '%s' helper name=kept '%s' 0>/dev/null) >/dev/null 2>&1 &
exec "$@"`, testkit.Server(t), s.Path))}, s.command...)
	h := f.herd(f.run(s, "--spare", "*helper name=kept*"), s)
	probe := h.probe()
	f.awaitRecorded(probe)
	f.Write("cue", "")
	s.Await(testserver.Helper, 2)
	kept := h.helper("kept")
	h.Kill()
	awaitGone(t, h.plugin, h.main, probe)
	wantEqual(t, "entries that reap finds", len(f.reapJSON()), 0)
	wantAlive(t, kept)
	deliver(t, syscall.SIGKILL, kept)
}

func TestTripwiresOfEndedGroupsAreFreed(t *testing.T) {
	f := newFixture(t)
	s := f.server("one")
	h := f.herd(f.run(s), s)
	for i := range 4 {
		name := fmt.Sprint("brief", i)
		h.CallTool("spawn", `{"helper":"detach,name=`+name+`"}`)
		helper := h.helper(name)
		f.awaitRecorded(helper)
		// The server's group and this helper's, at two ends each.
		testkit.Eventually(t, "host and plugin hold two wires", func() bool {
			return len(tripwireEnds(h.Process)) == 4 && len(tripwireEnds(h.plugin)) == 4
		})
		deliver(t, syscall.SIGKILL, helper)
		testkit.Eventually(t, "the helper is reaped", func() bool { return !slices.ContainsFunc(testkit.Census(t), helper.Is) })
	}
}

// denyDescriptors keeps a process that the test started from opening anything.
func denyDescriptors(t *testing.T, p testkit.Process) (restore func()) {
	t.Helper()
	var before unix.Rlimit
	if err := unix.Prlimit(p.PID, unix.RLIMIT_NOFILE, nil, &before); err != nil {
		t.Fatal(err)
	}
	if err := unix.Prlimit(p.PID, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: before.Max}, nil); err != nil {
		t.Fatal(err)
	}
	return func() { _ = unix.Prlimit(p.PID, unix.RLIMIT_NOFILE, &before, nil) }
}

func awaitStderr(t *testing.T, host *testkit.Peer, phrase string) {
	t.Helper()
	testkit.Eventually(t, "the host says: "+phrase, func() bool { return strings.Contains(host.Stderr(), phrase) })
}

func TestHostWithoutDescriptorsKeepsTheRecordAndTriesAgain(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-ignore-eof", "-ignore-term", "-helper", "detach,stubborn,name=daemon")
	s.serverHCL = lifecycle("")
	h := f.herd(f.serve(s), s)
	f.awaitRecorded(h.helper("daemon"))
	// With a limit of none, even the reserve is of no use.
	restore := denyDescriptors(t, h.Process)
	deliver(t, syscall.SIGKILL, h.plugin)
	awaitStderr(t, h.Peer, "could not be stopped")
	wantMatch(t, h.Stderr(), "could not be read: .*too many open files")
	f.AwaitNoProcesses(h.Process) // The tripwires need no descriptor.
	wantEqual(t, "records in the ledger", len(f.ledgerRecords()), 1)

	restore()
	testkit.Eventually(t, "a later sweep clears the entry", func() bool { return len(f.ledgerRecords()) == 0 })
	h.CloseStdin()
	wantEqual(t, "the host's status", h.Wait(), 0)
}

func TestRecordIsWrittenOnceThatIsPossibleAgain(t *testing.T) {
	f := newFixture(t)
	s := f.server("one")
	h := f.herd(f.run(s), s)
	f.awaitRecorded(h.main)
	record := f.ledgerRecords()[0]
	wantEqual(t, "blocking the record", errors.Join(os.Remove(record), os.Mkdir(record, 0o700)), nil)
	helper := h.probe()
	awaitStderr(t, h.Peer, "could not keep track")
	wantEqual(t, "unblocking it", os.Remove(record), nil)
	h.CallTool("echo", `{}`)
	f.awaitRecorded(helper)
}

func TestDeletedStateFolderLosesNeitherTheRecordNorWhatToSpare(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-ignore-eof", "-helper", "name=kept")
	h := f.herd(f.run(s, "--spare", "*helper name=kept*"), s)
	wantEqual(t, "moving the ledger away", os.Rename(f.Path("state", "ledger"), f.Path("deleted")), nil)
	f.awaitRecorded(h.probe())
	wantEqual(t, "entries that reap takes for a dead host's", len(f.reapJSON()), 0)
	kept := h.helper("kept")
	h.killHostAndPlugin()
	f.AwaitNoProcesses(kept)
	f.reapJSON()
	wantAlive(t, kept)
	deliver(t, syscall.SIGKILL, kept)
}
