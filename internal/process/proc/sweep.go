package proc

import (
	"errors"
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
	// On a slow machine searchPatience ends it sooner, but not before minLooks.
	maxLooks, minLooks = 1000, 25
	searchPatience     = time.Second
	// A look that cannot read the table is repeated rereads times, rereadPause apart.
	rereads     = 5
	rereadPause = 50 * time.Millisecond
)

// ErrRestless means that a sweep found nothing more, but cannot vouch for that.
var ErrRestless = errors.New("processes kept ending before they could be identified, so one that forks in a loop may have been missed")

// errUnseen means that the kernel knows of a process that no look has found.
var errUnseen = errors.New("a process could not be found")

// A Sweep ends a [Tree]: TERM and CONT, and after Grace, KILL until nothing is found.
type Sweep struct {
	Tree  Tree
	Grace time.Duration
	// Group, if set, leads a group whose members are signalled all at once,
	// so that none can dodge by forking. It is not used when helpers are spared.
	Group *Child
	// KillGroups, if set, is called with each KILL, for groups that the caller
	// has a safe way to kill.
	KillGroups func()
	// Subreaper says that this process is one, and that the tree is all that is
	// below it. The kernel can then tell whether a search has missed something.
	Subreaper bool
	// Report is told of each TERM and KILL, after it was sent.
	Report func(Signal, []Process)
}

// Run returns once the tree is gone. Otherwise it fails with [shared.ErrSurvivors],
// [ErrUnreadable] or [ErrRestless].
func (s Sweep) Run() error {
	members, doubt := s.find()
	gone := func() bool { return len(members) == 0 && doubt == nil }
	// What appears during the grace may be the server's own cleaning up.
	graceEnds := time.Now().Add(s.Grace)
	s.send(Terminate, members)
	s.send(Continue, members)
	for !gone() && time.Now().Before(graceEnds) {
		waitUntilGone(members, graceEnds)
		members, doubt = s.find()
	}

	for pass, giveUp := 0, time.Now().Add(killPatience); !gone(); pass++ {
		overdue := time.Now().After(giveUp)
		s.send(Kill, members)
		if s.KillGroups != nil {
			s.KillGroups()
		}
		if pass > 0 && s.ownsAllBelow() {
			s.report(Kill, killAdopted())
		}
		waitUntilGone(members, time.Now().Add(time.Second))
		members, doubt = s.find()
		if errors.Is(doubt, ErrRestless) || overdue && errors.Is(doubt, ErrUnreadable) {
			return doubt
		} else if overdue && !gone() {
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

// find lists the members. A doubt says why there may be more.
func (s *Sweep) find() (members []Process, doubt error) {
	members, doubt = s.search(newSearch(s.Tree).look)
	for try := 0; try < rereads && errors.Is(doubt, ErrUnreadable); try++ {
		time.Sleep(rereadPause)
		members, doubt = s.search(newSearch(s.Tree).look)
	}
	// Remember them: a child is untraceable once its parent is gone.
	s.Tree.Known = slices.Clip(s.Tree.Known)
	for _, p := range members {
		if !slices.Contains(s.Tree.Known, p.ID) {
			s.Tree.Known = append(s.Tree.Known, p.ID)
		}
	}
	return members, doubt
}

// search looks until it finds a member, or can say that there is none. One empty
// look is no proof: it misses the child of a process that forks and exits
// meanwhile. Where the kernel cannot tell, it takes a look during which nothing
// died or stirred.
func (s *Sweep) search(look func() sighting) (members []Process, doubt error) {
	began := time.Now()
	var before sighting
	for n := 0; n < minLooks || n < maxLooks && time.Since(began) < searchPatience; n++ {
		now := look()
		switch {
		case len(now.members) == 0 && s.ownsAllBelow() && !hasLivingChild():
			return nil, nil
		case len(now.members) > 0 || now.err != nil:
			return now.members, unreadable(now.err)
		case !s.ownsAllBelow() && n > 0 && !now.stirred && slices.Equal(now.dead, before.dead):
			return nil, nil
		}
		before = now
	}
	if s.ownsAllBelow() {
		return nil, errUnseen
	}
	return nil, ErrRestless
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
