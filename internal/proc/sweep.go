package proc

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

// killPatience is how long a process may outlast KILL, as one that waits for a
// dead disk can, before the sweep gives up on it.
const killPatience = 10 * time.Second

// A Sweep ends a [Tree]: TERM and CONT, and after Grace, KILL until nothing is found.
type Sweep struct {
	Tree  Tree
	Grace time.Duration
	// Group, if set, leads a group whose members are signalled all at once,
	// so that none can dodge by forking. It is not used when helpers are spared.
	Group *Child
	// Report is told of each TERM and KILL, after it was sent.
	Report func(Signal, []Process)
}

// Run returns once the tree is gone, or with [shared.ErrSurvivors].
func (s Sweep) Run() error {
	graceEnds := time.Now().Add(s.Grace)
	// What appears during the grace may be the server's own cleaning up.
	members := s.find()
	s.send(Terminate, members)
	s.send(Continue, members)
	for len(members) > 0 && waitUntilGone(members, graceEnds) {
		members = s.find()
	}

	giveUp := time.Now().Add(killPatience)
	for len(members) > 0 {
		if time.Now().After(giveUp) {
			return fmt.Errorf("%w: %v", shared.ErrSurvivors, members)
		}
		members = s.find()
		s.send(Kill, members)
		waitUntilGone(members, time.Now().Add(time.Second))
	}
	return nil
}

func (s *Sweep) find() []Process {
	members, _ := s.Tree.Find()
	if len(members) == 0 {
		// One pass can miss a child whose parent ended while we looked.
		members, _ = s.Tree.Find()
	}
	// Remember them: a child is untraceable once its parent is gone.
	s.Tree.Known = slices.Clip(s.Tree.Known)
	for _, p := range members {
		if !slices.Contains(s.Tree.Known, p.ID) {
			s.Tree.Known = append(s.Tree.Known, p.ID)
		}
	}
	return members
}

func (s *Sweep) send(signal Signal, members []Process) {
	if len(members) == 0 {
		return
	}
	byGroup := s.Group != nil && len(s.Tree.Spare) == 0
	if byGroup {
		s.Group.SignalGroup(signal)
	}
	for _, p := range members {
		// To many programs a second TERM means "do not clean up".
		if !byGroup || p.Group != s.Group.PID || signal == Kill {
			p.Signal(signal)
		}
	}
	if s.Report != nil && signal != Continue {
		s.Report(signal, members)
	}
}

func waitUntilGone(members []Process, deadline time.Time) bool {
	pause := time.Millisecond
	for _, p := range members {
		for p.Alive() {
			left := time.Until(deadline)
			if left <= 0 {
				return false
			}
			time.Sleep(min(pause, left))
			pause = min(2*pause, 25*time.Millisecond)
		}
	}
	return time.Now().Before(deadline)
}
