//go:build unix

package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// These are the helpers that macOS makes hard to find.

// eachEnd runs a test for each way in which a start can end. None may leave a process.
func eachEnd(t *testing.T, prepare func(f *fixture) herd) {
	t.Parallel()
	for name, end := range map[string]func(*fixture, herd){
		"stop":          func(f *fixture, h herd) { h.CloseStdin(); f.AwaitNoProcesses() },
		"server killed": func(f *fixture, h herd) { deliver(f.t, syscall.SIGKILL, h.main); f.AwaitNoProcesses(h.Process) },
		"plugin killed": func(f *fixture, h herd) { deliver(f.t, syscall.SIGKILL, h.plugin); f.AwaitNoProcesses(h.Process) },
		"host killed":   func(f *fixture, h herd) { h.Kill(); f.AwaitNoProcesses() },
		"both killed":   func(f *fixture, h herd) { h.abandon(); f.reapJSON(); f.AwaitNoProcesses() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			end(f, prepare(f))
		})
	}
}

func TestDetachedHelperThatSetsItsTitleIsEnded(t *testing.T) {
	eachEnd(t, func(f *fixture) herd {
		s := f.server("one", "-helper", "detach,title,name=npx")
		h := f.herd(f.run(s), s)
		helper := h.helper("npx")
		f.Track(helper)
		wantEqual(f.t, "the helper's command line", strings.TrimSpace(strings.Join(helper.Args(), " ")), "titled")
		return h
	})
}

// Like Chrome, this helper has a session of its own and, on macOS, an environment
// that nobody may read. Its parent ends once it has been seen.
func TestRestrictedHelperThatWasSeenIsEnded(t *testing.T) {
	eachEnd(t, func(f *fixture) herd {
		s := f.server("one")
		s.command = append([]string{f.script("launch", `(perl -MPOSIX -e 'setsid; exec "/bin/sleep", 600' &
echo $! >helper.tmp; mv helper.tmp helper
until [ -e cue ]; do sleep 0.02; done) </dev/null >/dev/null 2>&1 &
exec "$@"`)}, s.command...)
		h := f.herd(f.run(s), s)
		var helper testkit.Process
		testkit.Eventually(f.t, "the helper has detached", func() bool {
			text, _ := os.ReadFile(f.Path("helper"))
			pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
			helper, _ = testkit.Lookup(pid)
			return strings.Join(helper.Args(), " ") == "/bin/sleep 600"
		})
		f.Track(helper)
		parent := testkit.Find(f.t, helper.Parent)
		f.awaitRecorded(h.probe())
		f.Write("cue", "")
		awaitGone(f.t, parent)
		return h
	})
}
