// Package proc finds, watches and ends process trees.
//
// A process is known by its [ID], never by its name, and is signalled only
// after that ID has been checked, so a reused pid is never hit. A failure to read
// the process table is never taken for a death.
package proc

import (
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// ErrUnreadable means that the process table could not be read, so processes may
// be running that were not found.
var ErrUnreadable = errors.New("the process table could not be read")

// errGone is the one failure of a lookup that says something about the process.
var errGone = errors.New("no such process")

func unreadable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, cause)
}

// An ID names one process for as long as the [Realm] stays the same.
type ID struct {
	PID int `json:"pid"`
	// Start is the kernel's raw start time, which no later clock change alters.
	Start uint64 `json:"start"`
}

// A Process is what the kernel said of one process at one moment.
type Process struct {
	ID
	Parent, Group, Session int
	// Name is for messages only.
	Name string
	// Zombie is true once every thread has ended.
	Zombie bool
}

func (p Process) String() string { return fmt.Sprintf("%d (%s)", p.PID, printable.Line(p.Name, 64)) }

// Lookup describes the process that has pid now. If it fails, the process may
// still exist: [ID.Alive] is for telling that.
func Lookup(pid int) (Process, bool) {
	p, err := lookup(pid)
	return p, err == nil
}

// now describes the process, or fails with errGone if its pid is another's.
func (id ID) now() (Process, error) {
	p, err := lookup(id.PID)
	if err == nil && p.ID != id {
		return Process{}, errGone
	}
	return p, err
}

// Alive reports whether the process may still run. It is false only if the
// kernel says that it does not.
func (id ID) Alive() bool {
	p, err := id.now()
	return !p.Zombie && !errors.Is(err, errGone)
}

// Predates reports whether the process is known to have started before the other.
func (id ID) Predates(other ID) bool { return startsAreOrdered && id.Start < other.Start }

// Args returns a process's command line, if it can be read.
func Args(pid int) []string {
	args, _ := readArgs(pid)
	return args
}

// A Signal is a portable request to a process.
type Signal string

// The signals. Windows has only Kill, and ignores the others.
const (
	Interrupt Signal = "INT"
	Terminate Signal = "TERM"
	Continue  Signal = "CONT"
	Kill      Signal = "KILL"
)

// All lists every process that we may see.
func All() ([]Process, error) {
	all, err := selectPIDs(func(int) bool { return true })
	return all, unreadable(err)
}

// IDs returns the identities of the processes.
func IDs(processes []Process) []ID {
	ids := make([]ID, len(processes))
	for i, p := range processes {
		ids[i] = p.ID
	}
	return ids
}

// A finder lists a process's children: with an error, those that it could.
type finder func(parent Process) ([]Process, error)

// childrenByScan reads the whole process table, once, to answer who is whose.
func childrenByScan() finder {
	all, err := selectPIDs(func(int) bool { return true })
	byParent := map[int][]Process{}
	for _, p := range all {
		byParent[p.Parent] = append(byParent[p.Parent], p)
	}
	return func(parent Process) ([]Process, error) { return byParent[parent.PID], err }
}
