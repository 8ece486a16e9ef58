package proc

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

const (
	// killPatience is how long a process may outlast KILL, as one that waits for
	// a dead disk can, before the sweep gives up on it.
	killPatience = 10 * time.Second
	// maxLooks bounds the search for a process that keeps moving to a new pid.
	maxLooks = 1000
)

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

	if len(members) > 0 {
		members = s.find()
	}
	for giveUp := time.Now().Add(killPatience); len(members) > 0; {
		overdue := time.Now().After(giveUp)
		s.send(Kill, members)
		waitUntilGone(members, time.Now().Add(time.Second))
		members = s.find()
		if overdue && len(members) > 0 {
			return fmt.Errorf("%w: %v", shared.ErrSurvivors, members)
		}
	}
	if s.byGroup() {
		s.Group.SignalGroup(Kill) // Unlike a search, this cannot miss.
	}
	return nil
}

func (s *Sweep) byGroup() bool { return s.Group != nil && len(s.Tree.Spare) == 0 }

// find comes back empty only if nothing died between two looks: a look misses
// the child of a process that forks and exits meanwhile.
func (s *Sweep) find() []Process {
	members, _, dead := s.Tree.survey()
	for looks := 1; len(members) == 0 && looks < maxLooks; looks++ {
		before := dead
		members, _, dead = s.Tree.survey()
		if slices.Equal(dead, before) {
			break
		}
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
	byGroup := s.byGroup()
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
