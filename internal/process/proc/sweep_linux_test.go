//go:build !fakexnu

package proc

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestSweepKillsOnlyWhatOutlastsItsGrace(t *testing.T) {
	for _, c := range []struct {
		name, script string
		grace        time.Duration
		want         []Signal
	}{
		{"obedient", "echo $$; exec sleep 600", time.Hour, []Signal{Terminate}},
		{"stopped", "trap exit TERM; echo $$; while :; do kill -STOP $$; done", time.Hour, []Signal{Terminate}},
		{"stubborn", "trap '' TERM; sleep 600 & echo $!; wait", time.Millisecond, []Signal{Terminate, Kill}},
	} {
		t.Run(c.name, func(t *testing.T) {
			child, ids := shell(t, c.script, 1)
			for p, _ := Lookup(child.PID); c.name == "stopped" && !isStopped(p); {
				time.Sleep(time.Millisecond)
			}
			var sent []Signal
			err := Sweep{Tree: Tree{Known: []ID{child.ID}}, Grace: c.grace, Report: func(s Signal, _ []Process) { sent = append(sent, s) }}.Run()
			if err != nil || !slices.Equal(slices.Compact(sent), c.want) || child.Alive() || ids[0].Alive() {
				t.Errorf("sent %v and returned %v; left %v", sent, err, Descendants(child.ID, ids[0]))
			}
		})
	}
}

func isStopped(p Process) bool {
	stat, _ := os.ReadFile(procPath(p.PID, "stat"))
	return strings.Contains(string(stat), ") T ")
}

// Each successor stands for a child that was forked between a search and its KILL.
func TestSweepKillsUntilASearchFindsNothing(t *testing.T) {
	const generations = 4
	marker := rand.Text()
	var started []ID
	startNext := func() {
		_, ids := shell(t, "trap '' TERM; echo $$; while :; do kill -STOP $$; done", 1, MarkerVariable+"="+marker)
		started = append(started, ids...)
	}
	startNext()
	err := Sweep{Tree: Tree{Marker: marker}, Report: func(s Signal, _ []Process) {
		if s == Kill && len(started) < generations {
			startNext()
		}
	}}.Run()
	if left := Descendants(started...); err != nil || len(started) != generations || len(left) > 0 {
		t.Errorf("returned %v after %d generations; left %v", err, len(started), left)
	}
}

// hopper forks and exits 400 times, and then stays for a minute. That is fewer
// than maxLooks, so a sweep that keeps looking is sure to catch it. It reports
// once it has left a hundred zombies: reading those makes a look slower than a
// hop, so a single look meets only the dead.
const hopper = `trap '' TERM
hop() {
	[ $1 = 100 ] && echo $$
	[ $1 = 400 ] && exec sleep 60
	hop $(($1 + 1)) &
}
hop 0`

func TestSweepCatchesAProcessThatForksAndExitsInALoop(t *testing.T) {
	becomeSubreaper(t)
	self, _ := Lookup(os.Getpid())
	// One look may be lucky.
	for round := range 3 {
		leader, _ := shell(t, hopper, 1)
		err := Sweep{Tree: Tree{Known: []ID{self.ID}}}.Run()
		leader.Exit()
		leader.Reap()
		if survived := collectGroup(leader.PID); survived || err != nil {
			t.Fatalf("round %d: the sweep returned %v; the process survived: %v", round, err, survived)
		}
	}
}

// becomeSubreaper is like [Adopt], but reaps nothing and ends with the test.
func becomeSubreaper(t *testing.T) {
	t.Helper()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) })
}

// collectGroup ends and reaps our children in a group, and reports whether one
// was alive. It asks the kernel, which unlike a search cannot miss.
func collectGroup(group int) (survived bool) {
	for {
		pid, err := unix.Wait4(-group, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return survived
		}
		if pid == 0 {
			survived = true
			_ = unix.Kill(-group, unix.SIGKILL) // That unreaped child keeps the group's id ours.
			time.Sleep(time.Millisecond)
		}
	}
}

// The tree here names nobody, so the orphan stands for one that every look misses.
func TestASubreapersSweepEndsAnOrphanThatNoLookFinds(t *testing.T) {
	becomeSubreaper(t)
	leader, orphans := shell(t, "sleep 600 & echo $!", 1)
	leader.Exit() // It stays a zombie, which must not keep the sweep going.
	var reported []Process
	err := Sweep{Subreaper: true, Report: func(_ Signal, killed []Process) { reported = append(reported, killed...) }}.Run()
	leader.Reap()
	if survived := collectGroup(leader.PID); survived || err != nil || len(reported) != 1 || reported[0].PID != orphans[0].PID {
		t.Errorf("the sweep reported %v and returned %v; the orphan survived: %v", reported, err, survived)
	}
}
