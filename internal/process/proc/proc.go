// Package proc finds, watches and ends process trees.
//
// A process is known by its [ID], never by its name, and is signalled only
// after that ID has been checked, so a reused pid is never hit.
package proc

import (
	"fmt"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// An ID names one process for as long as the [Realm] stays the same.
type ID struct {
	PID int `json:"pid"`
	// Start is the kernel's raw start time, which no clock change alters.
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

// Alive reports whether the process still runs.
func (id ID) Alive() bool {
	p, ok := Lookup(id.PID)
	return ok && p.ID == id && !p.Zombie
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
func All() []Process { return selectPIDs(func(int) bool { return true }) }

// IDs returns the identities of the processes.
func IDs(processes []Process) []ID {
	ids := make([]ID, len(processes))
	for i, p := range processes {
		ids[i] = p.ID
	}
	return ids
}

// childrenByScan reads the whole process table, once, to answer who is whose.
func childrenByScan() func(Process) []Process {
	byParent := map[int][]Process{}
	for _, p := range All() {
		byParent[p.Parent] = append(byParent[p.Parent], p)
	}
	return func(parent Process) []Process { return byParent[parent.PID] }
}
