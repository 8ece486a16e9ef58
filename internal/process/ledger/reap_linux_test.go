//go:build !fakexnu

package ledger

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Ledger {
	t.Helper()
	l, err := Open(dir)
	check(t, err)
	return l
}

func entries(t *testing.T, l *Ledger) []string {
	t.Helper()
	dirs, err := l.entries("")
	check(t, err)
	return dirs
}

func begin(t *testing.T, dir string) *Entry {
	t.Helper()
	e, err := open(t, dir).Begin("key", "server", time.Second)
	check(t, err)
	t.Cleanup(e.Abandon)
	return e
}

// idler starts a process of that name, which lives until the test ends.
func idler(t *testing.T, name, marker string) proc.ID {
	t.Helper()
	cmd := exec.Command("sh", "-c", "echo; read line", name)
	cmd.Env = []string{proc.MarkerVariable + "=" + marker}
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadByte()
	check(t, err)
	p, _ := proc.Lookup(cmd.Process.Pid)
	return p.ID
}

func TestReapEndsOnlyWhatIsProvenToBeADeadHosts(t *testing.T) {
	rewrite := func(text string) func(*testing.T, *Entry) {
		return func(t *testing.T, e *Entry) {
			check(t, os.WriteFile(filepath.Join(e.Dir, recordFile), []byte(text), 0o600))
		}
	}
	edit := func(change func(*Entry)) func(*testing.T, *Entry) {
		return func(t *testing.T, e *Entry) { change(e); check(t, e.Save()) }
	}
	unchanged := func(*testing.T, *Entry) {}
	for name, c := range map[string]struct {
		alter                          func(*testing.T, *Entry)
		hostLives, dryRun              bool
		endsSeen, endsMarked, recorded bool
		complaint                      string
	}{
		"dead host":        {alter: unchanged, endsSeen: true, endsMarked: true},
		"living host":      {alter: unchanged, hostLives: true, recorded: true},
		"dry run":          {alter: unchanged, dryRun: true, recorded: true},
		"torn record":      {alter: rewrite(`{"version":1,"server":"ser`), endsMarked: true},
		"empty record":     {alter: rewrite(""), endsMarked: true},
		"no version":       {alter: edit(func(e *Entry) { e.Version = 0 }), endsMarked: true},
		"reused pid":       {alter: edit(func(e *Entry) { e.Seen[0].Start--; e.Plugin = e.Seen[0] }), endsMarked: true},
		"another boot":     {alter: edit(func(e *Entry) { e.Boot = "earlier" })},
		"hidden boot":      {alter: edit(func(e *Entry) { e.Boot = "" }), recorded: true, complaint: "left alone"},
		"namespace":        {alter: edit(func(e *Entry) { e.Namespace = "pid:[1]" }), recorded: true, complaint: "another pid namespace"},
		"newer version":    {alter: edit(func(e *Entry) { e.Version++ }), recorded: true, complaint: "newer mcpherd"},
		"newer and unlike": {alter: rewrite(`{"seen":"all","version":2}`), recorded: true, complaint: "newer mcpherd"},
		"deleted lock": {
			alter:     func(t *testing.T, e *Entry) { check(t, os.Remove(filepath.Join(e.Dir, ownerLock))) },
			hostLives: true, recorded: true, complaint: "may be alive",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			e := begin(t, dir)
			seen, marked, stranger := idler(t, "seen", ""), idler(t, "marked", e.Marker), idler(t, "stranger", "other")
			e.Seen = []proc.ID{seen}
			check(t, e.Save())
			if c.alter(t, e); !c.hostLives {
				e.Abandon()
			}

			var complaint string
			for _, f := range open(t, dir).Reap(t.Context(), c.dryRun) {
				if f.Err != nil {
					complaint = f.Err.Error()
				}
			}
			if seen.Alive() == c.endsSeen || marked.Alive() == c.endsMarked || !stranger.Alive() {
				t.Errorf("alive: seen %v, marked %v, stranger %v", seen.Alive(), marked.Alive(), stranger.Alive())
			}
			if hasRecord(e.Dir) != c.recorded {
				t.Errorf("the record is kept: %v", !c.recorded)
			}
			if !strings.Contains(complaint, c.complaint) || c.complaint == "" && complaint != "" {
				t.Errorf("complained %q, want %q", complaint, c.complaint)
			}
		})
	}
}

func TestSweepThatComesSecondStillSpares(t *testing.T) {
	e := begin(t, t.TempDir())
	check(t, Notes{Spare: []string{"* kept"}}.Write(e.Dir))
	kept := idler(t, "kept", e.Marker)
	e.Abandon()
	// The first sweep is in the middle of removing the folder.
	check(t, os.Remove(filepath.Join(e.Dir, recordFile)))
	check(t, os.Remove(filepath.Join(e.Dir, notesFile)))
	var found Finding
	if err := e.clear(t.Context(), &found); err != nil || !kept.Alive() {
		t.Errorf("ended %v: %v", found.Processes, err)
	}
}

func TestHostsAndSweepsShareALedger(t *testing.T) {
	dir := t.TempDir()
	living, dead := begin(t, dir), begin(t, dir)
	healthy, leaked := idler(t, "healthy", living.Marker), idler(t, "leaked", dead.Marker)
	dead.Abandon()
	var hosts sync.WaitGroup
	for range 8 {
		l := open(t, dir)
		hosts.Go(func() {
			for range 20 {
				e, err := l.Begin("key", "server", 0)
				if err != nil {
					t.Error(err)
					return
				}
				for _, f := range l.Reap(t.Context(), false) {
					if f.Err != nil {
						t.Error(f.Err)
					}
				}
				if err := e.Save(); err != nil {
					t.Errorf("a sweep took a living host's entry: %v", err)
				}
				e.End()
			}
		})
	}
	hosts.Wait()
	if !healthy.Alive() || leaked.Alive() || !hasRecord(living.Dir) || hasRecord(dead.Dir) {
		t.Errorf("alive: healthy %v, leaked %v; entries: %v", healthy.Alive(), leaked.Alive(), entries(t, open(t, dir)))
	}
}

func TestUnfinishedEntryIsRemovedOnlyWhenOld(t *testing.T) {
	l := open(t, t.TempDir())
	young, old := filepath.Join(l.dir, "key-young"), filepath.Join(l.dir, "key-old")
	check(t, os.Mkdir(young, 0o700))
	check(t, os.Mkdir(old, 0o700))
	check(t, os.Chtimes(old, time.Time{}, time.Now().Add(-2*unfinishedAge)))
	l.Reap(t.Context(), false)
	if left := entries(t, l); len(left) != 1 || left[0] != young {
		t.Errorf("left %v", left)
	}
}

func TestNotesThatCannotBeReadEndNothing(t *testing.T) {
	dir := t.TempDir()
	e := begin(t, dir)
	kept := idler(t, "kept", e.Marker)
	check(t, os.Mkdir(filepath.Join(e.Dir, notesFile), 0o700))
	e.Abandon()
	findings := open(t, dir).Reap(t.Context(), false)
	if len(findings) != 1 || !findings[0].Unfinished() || !kept.Alive() || !e.Exists() {
		t.Errorf("found %v; the helper is alive: %v; the record is kept: %v", findings, kept.Alive(), e.Exists())
	}
}
