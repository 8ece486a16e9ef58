package testkit

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// A Process is one process at the moment when it was seen. The census shares
// no code with the product, so that the two cannot be wrong together.
type Process struct {
	PID, Parent int
	// Group and Session are known on Linux only.
	Group, Session int
	// Started is in the system's own unit, and tells apart users of one pid.
	Started int64
	Zombie  bool
}

type identity struct {
	pid     int
	started int64
}

func (p Process) identity() identity { return identity{p.PID, p.Started} }

// Census returns every process of the machine, zombies included.
func Census(t testing.TB) (all []Process) {
	t.Helper()
	for _, pid := range must(t, listPIDs) {
		if p, ok := Lookup(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

// Find returns the process that has the pid, and fails the test if none has.
func Find(t testing.TB, pid int) Process {
	t.Helper()
	p, ok := Lookup(pid)
	if !ok {
		t.Fatalf("there is no process %d", pid)
	}
	return p
}

// Descendants returns what is below the pid, zombies included.
func Descendants(t testing.TB, pid int) []Process {
	t.Helper()
	return family(Census(t), func(p Process) bool { return p.Parent == pid })
}

// family returns the roots and all their descendants.
func family(all []Process, isRoot func(Process) bool) (members []Process) {
	children := map[int][]Process{}
	for _, p := range all {
		if isRoot(p) {
			members = append(members, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		for _, child := range children[members[i].PID] {
			// On Windows an orphan keeps its parent's pid, which may have been reused.
			if child.Started >= members[i].Started {
				members = append(members, child)
			}
		}
	}
	return slices.Clip(members)
}

// Is reports whether both are sightings of one process.
func (p Process) Is(other Process) bool { return p.identity() == other.identity() }

// Alive reports whether p still runs. A zombie does not.
func (p Process) Alive() bool {
	now, ok := Lookup(p.PID)
	return ok && p.Is(now) && !now.Zombie
}

// Signal signals p, unless it is gone. Use it only on the test's own processes.
func (p Process) Signal(signal os.Signal) error {
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	// The handle pins the process where the system allows, so check after taking it.
	if !p.Alive() {
		return os.ErrProcessDone
	}
	return handle.Signal(signal)
}

func (p Process) String() string {
	return fmt.Sprintf("pid %d (parent %d) %.160q", p.PID, p.Parent, strings.Join(p.Args(), " "))
}
