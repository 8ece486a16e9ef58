//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func TestDetachedHelperFreesItsLockBeforeTheSuccessorStarts(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-helper", "detach,stubborn,name=browser,lock="+f.Path("profile.lock"))
	// The same program, started by the user, as a browser that is attached to is.
	attached := f.bystander(testkit.Server(t))
	h := f.herd(f.run(s), s)
	browser := h.helper("browser")
	wantError(t, h.TryTool("crash", `{}`))
	h.CallTool("echo", `{}`)
	wantGone(t, browser)
	wantEqual(t, "starts", s.Count(testserver.Started), 2)
	wantAlive(t, attached)
}

func TestScrubbedHelperIsEndedAfterTheHostsDeath(t *testing.T) {
	f := newFixture(t)
	s := f.sly("one", "sly")
	h := f.herd(f.run(s), s)
	h.spawnUnseen(f, "sly")
	h.Kill()
	f.AwaitNoProcesses()
}

func TestScrubbedHelperIsEndedAfterThePluginsDeath(t *testing.T) {
	f := newFixture(t)
	s := f.sly("one", "sly")
	h := f.herd(f.run(s), s)
	h.spawnUnseen(f, "sly")
	deliver(t, syscall.SIGKILL, h.plugin)
	f.AwaitNoProcesses(h.Process)
}

func TestScrubbedHelperThatWasSeenIsReapedAfterBothDie(t *testing.T) {
	needsLinux(t)
	f := newFixture(t)
	s := f.server("one")
	h := f.herd(f.run(s), s)
	h.CallTool("spawn", `{"helper":"detach,scrub,name=sly"}`)
	helper := h.helper("sly")
	f.awaitRecorded(helper)
	h.abandon()
	wantAlive(t, helper)
	f.reapJSON()
	wantGone(t, helper, h.main)
}

func TestPluginsDeathSparesAnotherServersScrubbedOrphan(t *testing.T) {
	f := newFixture(t)
	other, s := f.sly("other", "sly"), f.server("one")
	other.transport = config.StdioDirect
	h := f.herd(f.serve(other, s), other)
	plugin := testkit.Find(t, h.Info("one__info").PPID)
	orphan := h.spawnUnseen(f, "sly")
	awaitAdoption(t, orphan, h.Process)
	deliver(t, syscall.SIGKILL, plugin)
	awaitRestart(h, s)
	wantAlive(t, orphan)
	deliver(t, syscall.SIGKILL, orphan)
}

func TestPluginsDeathSparesTheOrphanOfAnInheritedChild(t *testing.T) {
	f := newFixture(t)
	s := f.server("one")
	// The wrapper's own job becomes the host's child, and later leaves an orphan.
	wrapper := f.Journal("wrapper")
	command := f.runCommand(s).Args
	cmd := f.Command(f.slyScript("wrapper", "stranger", wrapper), command...)
	h := f.herd(f.StartCommand(cmd), s)
	f.Write("wrapper.cue", "")
	stranger := testkit.Find(t, wrapper.Await(testserver.Helper, 1).PID)
	awaitAdoption(t, stranger, h.Process)
	deliver(t, syscall.SIGKILL, h.plugin)
	awaitRestart(h, s)
	wantAlive(t, stranger)
	deliver(t, syscall.SIGKILL, stranger)
}

func awaitAdoption(t *testing.T, orphan, parent testkit.Process) {
	t.Helper()
	testkit.Eventually(t, "the orphan is adopted", func() bool { return testkit.Find(t, orphan.PID).Parent == parent.PID })
}

// awaitRestart returns once a successor runs, which means that the sweep is over.
func awaitRestart(h herd, s *server) {
	h.t.Helper()
	tool := "echo"
	if h.prefix != "" {
		tool = s.name + "__echo"
	}
	testkit.Eventually(h.t, "the server starts again", func() bool {
		h.TryTool(tool, `{}`)
		return s.Count(testserver.Started) > 1
	})
}

// The watchdog's first look usually catches this one. The tests of package proc
// show that a sweep also catches one that it missed.
func TestHelperThatKeepsChangingItsPidIsEnded(t *testing.T) {
	h, lives := withForkLoop(t)
	h.Kill()
	awaitGone(t, h.plugin)
	wantEqual(t, "the helper is alive", lives(), false)
}

func TestHostThatMissesAForkLoopSaysSo(t *testing.T) {
	h, lives := withForkLoop(t)
	deliver(t, syscall.SIGKILL, h.plugin)
	testkit.Eventually(t, "the helper is ended or reported", func() bool {
		return !lives() || strings.Contains(h.Stderr(), "may have been missed") || strings.Contains(h.Stderr(), "survived")
	})
}

// withForkLoop starts a server whose detached helper forks and exits in a loop.
func withForkLoop(t *testing.T) (_ herd, lives func() bool) {
	needsLinux(t)
	f := newFixture(t)
	// No census can follow it, but it holds a pipe open for as long as it lives.
	if err := syscall.Mkfifo(f.Path("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := syscall.Open(f.Path("pipe"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	held := func() bool {
		_, err := syscall.Read(pipe, make([]byte, 1))
		return errors.Is(err, syscall.EAGAIN)
	}
	// It ends with its script. Should the test be killed first, the count ends it.
	hopper := f.script("hop", `[ "$1" -gt 0 ] || exec sleep 60; "$0" $(($1 - 1)) &`)
	t.Cleanup(func() { _, _ = os.Remove(hopper), syscall.Close(pipe) })

	s := f.server("one")
	s.serverHCL = `lifecycle { stop_grace = 0 }`
	s.command = append([]string{f.script("launch", fmt.Sprintf(
		`(until [ -e cue ]; do sleep 0.02; done; exec setsid %s 20000) >pipe 2>&1 &
exec "$@"`, hopper))}, s.command...)
	h := f.herd(f.serve(s), s)
	f.Write("cue", "")
	testkit.Eventually(t, "the helper has begun to move", func() bool {
		for _, p := range testkit.Descendants(t, h.main.PID) {
			if !p.Zombie {
				return false
			}
		}
		return held()
	})
	return h, held
}

func TestSparedHelpersOutliveEveryEnd(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture, herd){
		"stop":              func(_ *fixture, h herd) { h.CloseStdin(); h.Wait() },
		"host killed":       func(_ *fixture, h herd) { h.Kill() },
		"plugin terminated": func(f *fixture, h herd) { deliver(f.t, syscall.SIGTERM, h.plugin) },
		"plugin killed":     func(f *fixture, h herd) { deliver(f.t, syscall.SIGKILL, h.plugin) },
		"both killed":       func(f *fixture, h herd) { h.killHostAndPlugin(); f.reapJSON() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			s := f.server("one", "-ignore-eof", "-helper", "name=kept-child", "-helper", "detach,name=kept-daemon", "-helper", "detach,name=ended")
			// The glob matches the server's own command line too.
			h := f.herd(f.run(s, "--spare", "*name=kept-*"), s)
			kept, ended := []testkit.Process{h.helper("kept-child"), h.helper("kept-daemon")}, h.helper("ended")
			end(f, h)
			awaitGone(t, h.plugin, h.main, ended)
			h.CloseStdin()
			h.Wait()
			wantEqual(t, "entries that reap finds", len(f.reapJSON()), 0)
			wantAlive(t, kept...)
			deliver(t, syscall.SIGKILL, kept...)
		})
	}
}
