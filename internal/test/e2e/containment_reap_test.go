//go:build unix

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// abandoned leaves a server and its helpers with neither host nor plugin.
func (f *fixture) abandoned(s *server) []testkit.Process {
	f.t.Helper()
	f.herd(f.run(s), s).abandon()
	left := s.processes()
	wantAlive(f.t, left...)
	return left
}

func TestReapEndsWhatItsDryRunLists(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-ignore-eof", "-helper", "child", "-helper", "detach")
		s.transport = transport
		left := f.abandoned(s)
		wantListed := func(findings []reaped) {
			t.Helper()
			if len(findings) != 1 || findings[0].Server != "one" || findings[0].Error != "" || len(findings[0].Processes) != 3 {
				t.Fatalf("got %+v, want the server and two helpers", findings)
			}
			for _, p := range findings[0].Processes {
				if p.Name != "testserver" || p.Memory == 0 || !slices.ContainsFunc(left, func(l testkit.Process) bool { return l.PID == p.PID }) {
					t.Errorf("listed %+v, want one of %v", p, left)
				}
			}
		}
		wantListed(f.reapJSON("--dry-run"))
		if out := f.Run(testkit.Binary(t), "reap", "--dry-run").Stdout; !strings.Contains(out, "Would end 3 processes of one") {
			t.Errorf("the dry run printed:\n%s", out)
		}
		wantAlive(t, left...)

		wantListed(f.reapJSON())
		wantGone(t, left...)
		wantEqual(t, "entries that a second reap finds", len(f.reapJSON()), 0)
		wantEqual(t, "records left in the ledger", len(f.ledgerRecords()), 0)
	})
}

func TestNextStartClearsAnAbandonedTreeFirst(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-helper", "detach,stubborn,lock="+f.Path("profile.lock"))
	f.herd(f.run(s), s).abandon()
	f.herd(f.run(s), s)
	wantEqual(t, "starts", s.Count(testserver.Started), 2)
}

func TestAnyHostsStartClearsAnAbandonedTree(t *testing.T) {
	f := newFixture(t)
	left := f.abandoned(f.server("one", "-ignore-eof", "-helper", "detach"))
	f.run(f.server("unrelated"))
	awaitGone(t, left...)
}

func TestReapFindsATreeByItsMarkerWhenTheRecordIsTorn(t *testing.T) {
	f := newFixture(t)
	left := f.abandoned(f.server("one", "-ignore-eof", "-helper", "detach"))
	if err := os.Truncate(f.ledgerRecords()[0], 40); err != nil {
		t.Fatal(err)
	}
	f.reapJSON()
	wantGone(t, left...)
}

func TestReapSparesLivingHostsOfTheSameCommand(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-ignore-eof", "-helper", "detach")
	living := []herd{f.herd(f.run(s), s), f.herd(f.run(s), s)}
	healthy := s.processes()
	dead := f.herd(f.run(s), s)
	dead.abandon()

	wantEqual(t, "entries that reap finds", len(f.reapJSON()), 1)
	wantEqual(t, "processes left", len(s.processes()), len(healthy))
	wantAlive(t, healthy...)
	for _, h := range living {
		wantEqual(t, "the server's pid", h.Info("info").PID, h.main.PID)
	}
}
