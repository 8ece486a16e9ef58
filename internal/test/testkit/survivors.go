package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// survivorGrace is enough for a stubborn tree to be cleared after its host.
const survivorGrace = 15 * time.Second

// Processes returns e's living processes: those that it started or was told to
// track, those in its journals, those whose environment leads into Dir (on
// Linux), and their descendants. Once seen, a process stays e's wherever it goes.
func (e *Env) Processes() []Process {
	e.t.Helper()
	return slices.DeleteFunc(e.members(), func(p Process) bool { return p.Zombie })
}

// Zombies returns e's processes that have exited and were not waited for.
func (e *Env) Zombies() []Process {
	e.t.Helper()
	return slices.DeleteFunc(e.members(), func(p Process) bool { return !p.Zombie })
}

// Track makes a process that the test started one of e's.
func (e *Env) Track(p Process) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.known[p.identity()] = true
}

// AwaitNoProcesses waits until all of e's processes but the given ones are gone.
func (e *Env) AwaitNoProcesses(except ...Process) {
	e.t.Helper()
	if left := e.Survivors(Patience, except...); len(left) > 0 {
		e.t.Fatalf("still running after %v: %v", Patience, left)
	}
}

// Survivors is like [Env.AwaitNoProcesses], but returns what is left at the limit.
func (e *Env) Survivors(limit time.Duration, except ...Process) (left []Process) {
	e.t.Helper()
	noneLeft := func() bool {
		left = slices.DeleteFunc(e.Processes(), func(p Process) bool { return slices.ContainsFunc(except, p.Is) })
		return len(left) == 0
	}
	// One pass can miss a process that forks and exits as the table is read.
	poll(limit, func() bool {
		if !noneLeft() {
			return false
		}
		return noneLeft()
	})
	return left
}

func (e *Env) checkSurvivors() {
	e.t.Helper()
	grace := survivorGrace
	if e.t.Failed() {
		grace = time.Second
	}
	for _, p := range e.Survivors(grace) {
		e.t.Errorf("survived the test: %v", p)
	}
	poll(Patience, func() bool {
		left := e.Processes()
		for _, p := range left {
			_ = p.Signal(os.Kill)
		}
		return len(left) == 0
	})
}

func (e *Env) members() []Process {
	e.t.Helper()
	all := Census(e.t)
	e.mu.Lock()
	defer e.mu.Unlock()

	journalOf := map[int]string{}
	for _, j := range e.journals {
		for _, event := range j.Events() {
			journalOf[event.PID] = j.Path
		}
	}
	members := family(all, func(p Process) bool {
		if p.PID == os.Getpid() {
			return false
		}
		// The arguments tell a recorded process from a stranger that reuses its pid.
		path, recorded := journalOf[p.PID]
		return e.known[p.identity()] ||
			e.applied && p.Parent == os.Getpid() ||
			recorded && slices.Contains(p.Args(), path) ||
			environmentHolds(p.PID, "="+e.Dir+string(filepath.Separator))
	})
	for _, p := range members {
		e.known[p.identity()] = true
	}
	return members
}
