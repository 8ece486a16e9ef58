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
	// maxLooks bounds one search for a process that keeps moving to a new pid.
	maxLooks = 1000
)

// A Sweep ends a [Tree]: TERM and CONT, and after Grace, KILL until nothing is found.
type Sweep struct {
	Tree  Tree
	Grace time.Duration
	// Group, if set, leads a group whose members are signalled all at once,
	// so that none can dodge by forking. It is not used when helpers are spared.
	Group *Child
	// Subreaper says that this process is one, and that the tree is all that is
	// below it. The kernel can then tell whether a search has missed something.
	Subreaper bool
	// Report is told of each TERM and KILL, after it was sent.
	Report func(Signal, []Process)
}

// Run returns once the tree is gone, or with [shared.ErrSurvivors].
func (s Sweep) Run() error {
	graceEnds := time.Now().Add(s.Grace)
	// What appears during the grace may be the server's own cleaning up.
	members, gone := s.find()
	s.send(Terminate, members)
	s.send(Continue, members)
	for !gone && time.Now().Before(graceEnds) {
		waitUntilGone(members, graceEnds)
		members, gone = s.find()
	}

	for pass, giveUp := 0, time.Now().Add(killPatience); !gone; pass++ {
		overdue := time.Now().After(giveUp)
		s.send(Kill, members)
		if pass > 0 && s.ownsAllBelow() {
			s.report(Kill, killAdopted())
		}
		waitUntilGone(members, time.Now().Add(time.Second))
		members, gone = s.find()
		if overdue && !gone {
			return fmt.Errorf("%w: %v", shared.ErrSurvivors, members)
		}
	}
	if s.byGroup() {
		s.Group.SignalGroup(Kill) // Unlike a search, this cannot miss.
	}
	return nil
}

func (s *Sweep) ownsAllBelow() bool { return s.Subreaper && len(s.Tree.Spare) == 0 }

func (s *Sweep) byGroup() bool { return s.Group != nil && len(s.Tree.Spare) == 0 }

// find lists the members. To find none is no proof that they are gone: a look
// misses the child of a process that forks and exits meanwhile. Where the kernel
// cannot tell, they are taken for gone once nothing has died between two looks.
func (s *Sweep) find() (members []Process, gone bool) {
	var dead, deadBefore []int
	for look := 0; look < maxLooks && len(members) == 0 && !gone; look++ {
		deadBefore = dead
		members, _, dead = s.Tree.survey()
		switch {
		case len(members) > 0:
		case s.ownsAllBelow():
			gone = !hasLivingChild()
		default:
			gone = look > 0 && slices.Equal(dead, deadBefore)
		}
	}
	// Remember them: a child is untraceable once its parent is gone.
	s.Tree.Known = slices.Clip(s.Tree.Known)
	for _, p := range members {
		if !slices.Contains(s.Tree.Known, p.ID) {
			s.Tree.Known = append(s.Tree.Known, p.ID)
		}
	}
	return members, gone
}

func (s *Sweep) send(signal Signal, members []Process) {
	byGroup := s.byGroup()
	if byGroup && (len(members) > 0 || signal == Kill) {
		s.Group.SignalGroup(signal)
	}
	for _, p := range members {
		// To many programs a second TERM means "do not clean up".
		if !byGroup || p.Group != s.Group.PID || signal == Kill {
			p.Signal(signal)
		}
	}
	s.report(signal, members)
}

func (s *Sweep) report(signal Signal, processes []Process) {
	if s.Report != nil && signal != Continue && len(processes) > 0 {
		s.Report(signal, processes)
	}
}

func waitUntilGone(members []Process, deadline time.Time) {
	pause := time.Millisecond
	for _, p := range members {
		for p.Alive() && time.Now().Before(deadline) {
			time.Sleep(min(pause, time.Until(deadline)))
			pause = min(2*pause, 25*time.Millisecond)
		}
	}
}
