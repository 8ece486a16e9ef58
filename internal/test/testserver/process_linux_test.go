package testserver_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func signal(t *testing.T, p testkit.Process, signal os.Signal) {
	t.Helper()
	if err := p.Signal(signal); err != nil {
		t.Fatalf("%v to %v: %v", signal, p, err)
	}
}

func TestStubbornServerNeedsKilling(t *testing.T) {
	server, journal := start(t, "-ignore-eof", "-ignore-term")
	server.CloseStdin()
	journal.Await(testserver.EOF, 1)
	for n := 1; n <= 2; n++ {
		signal(t, server.Process, syscall.SIGTERM)
		journal.Await(testserver.Term, n)
	}
	signal(t, server.Process, os.Kill)
}

func TestDetachedHelperBlocksTheNextStart(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	journal := env.Journal("server")
	lock := env.Path("lock")
	server := env.Start(testkit.Server(t), "-journal", journal.Path, "-helper", "detach,stubborn,stdout,lock="+lock)
	server.Initialize("")
	helper := testkit.Find(t, journal.Await(testserver.Helper, 1).PID)
	if helper.Session == server.Process.Session || len(testkit.Descendants(t, server.Process.PID)) > 0 {
		t.Errorf("%v is not detached", helper)
	}
	server.Kill()
	signal(t, helper, syscall.SIGTERM)
	journal.Await(testserver.Term, 1)

	if next := env.Run(testkit.Server(t), "-helper", "lock="+lock); next.Status != 1 || !strings.Contains(next.Stderr, "is locked") {
		t.Errorf("the next start gave %+v", next)
	}
	signal(t, helper, os.Kill)
	server.AwaitEOF()
}

func TestFlagFileChangesTheNextStart(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	first := env.Run(testkit.Server(t), "-flag-file", env.Path("flags"))
	second := env.Run(testkit.Server(t), "-flag-file", env.Write("flags", "-exit=3\n-stderr=no licence\n"))
	if first.Status != 0 || second.Status != 3 || second.Stderr != "no licence\n" {
		t.Errorf("got %+v, then %+v", first, second)
	}
}
