// Package tripwire has Linux kill process groups when the last of several
// processes has died, however they died. It takes no privilege.
//
// A wire is a pipe that nobody writes to. Each end asks for a signal when the
// other is closed (O_ASYNC), names SIGKILL as that signal (F_SETSIG), and names a
// group to get it (F_SETOWN). The host and a plugin each hold both ends, so no end
// closes until both are gone. The kernel refers to the group itself and not to
// its number, so a later group with that number is safe.
package tripwire

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// maxWires is the most that one server gets. All servers together get no more
// than a quarter of the descriptors that this process may have.
const maxWires = 256

// errMoved means that the process ended, or left its group, as it was being armed.
var errMoved = errors.New("the process has moved")

// armed counts the wires of all sets. It is global as the descriptor table is.
var armed atomic.Int64

// A Wire is the descriptors of a pipe's two ends.
type Wire [2]int

// A target is what a wire kills: a group, or if that is 0, one process.
type target struct {
	group   int
	process proc.ID
}

// A Set is the host's wires for one server. It is not safe for concurrent use.
type Set struct {
	// Share gives the plugin its copy of a new wire.
	Share func(Wire)
	wires map[target]Wire
}

// CoverGroups arms a wire for each process's group, and frees those of groups
// that have ended. Such a group holds no stranger, provided that the processes
// descend from the leader of a session of ours.
func (s *Set) CoverGroups(processes []proc.Process) (err error) {
	for t := range s.wires {
		if t.group != 0 && groupIsEmpty(t.group) {
			s.remove(t, Wire.disarm)
		}
	}
	for _, p := range processes {
		if p.Group > 1 {
			err = cmp.Or(err, s.cover(target{group: p.Group}, p))
		}
	}
	return err
}

// CoverEach arms a wire for each process alone, and disarms those of all others.
// It is for a tree in which any group may gain a helper that is to be spared.
func (s *Set) CoverEach(processes []proc.Process) (err error) {
	wanted := map[target]bool{}
	for _, p := range processes {
		wanted[target{process: p.ID}] = true
	}
	for t := range s.wires {
		if !wanted[t] {
			s.remove(t, Wire.disarm)
		}
	}
	for _, p := range processes {
		err = cmp.Or(err, s.cover(target{process: p.ID}, p))
	}
	return err
}

func (s *Set) cover(t target, witness proc.Process) error {
	if _, covered := s.wires[t]; covered {
		return nil
	}
	if len(s.wires) >= maxWires {
		return fmt.Errorf("a server gets at most %d tripwires", maxWires)
	}
	if limit := descriptorLimit(); 2*uint64(armed.Load()+1) > limit/4 {
		return fmt.Errorf("tripwires get at most a quarter of the limit of %d open files", limit)
	}
	wire, err := arm(t, witness)
	if errors.Is(err, errMoved) {
		return nil
	} else if err != nil {
		return fmt.Errorf("arming a tripwire: %w", err)
	}
	if s.wires == nil {
		s.wires = map[target]Wire{}
	}
	s.wires[t] = wire
	armed.Add(1)
	s.Share(wire)
	return nil
}

func (s *Set) remove(t target, end func(Wire)) {
	end(s.wires[t])
	delete(s.wires, t)
	armed.Add(-1)
}

// TripGroups lets go of the groups' wires. Once the plugin is gone too, that kills them.
func (s *Set) TripGroups() {
	for t := range s.wires {
		if t.group != 0 {
			s.remove(t, Wire.close)
		}
	}
}

// Close lets go of every wire. If the tree is known to be cleared, a single
// process that still runs was spared, and its wire is disarmed first.
func (s *Set) Close(cleared bool) {
	s.TripGroups()
	end := Wire.close
	if cleared {
		end = Wire.disarm
	}
	for t := range s.wires {
		s.remove(t, end)
	}
}
