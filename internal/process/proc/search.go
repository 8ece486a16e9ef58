package proc

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/glob"
)

// A search is a quick series of looks for one tree.
type search struct {
	Tree
	// settled holds the pids that cannot bear the marker: strangers, and the dead.
	settled map[int]bool
	// blank holds the pids that showed no environment. That may be for being in
	// mid-exec, so each is read once more.
	blank map[int]bool
	// sighting is the look in progress.
	sighting
}

// A sighting is what one look found.
type sighting struct {
	members, spared []Process
	// dead are the pids of the tree's zombies.
	dead []int
	// stirred says that a process came or went before it could be identified.
	stirred bool
	// err is the first failure to read the table.
	err error
}

func newSearch(t Tree) *search {
	return &search{Tree: t, settled: map[int]bool{}, blank: map[int]bool{}}
}

func (s *search) look() sighting {
	s.sighting = sighting{}
	children := childFinder()
	all := s.withDescendants(s.roots(), children)

	isSpared := map[int]bool{}
	chosen := slices.DeleteFunc(slices.Clone(all), func(p Process) bool { return p.Zombie || !s.spares(p) })
	for _, p := range s.withDescendants(chosen, children) {
		isSpared[p.PID] = true
	}
	self := os.Getpid()
	for _, p := range all {
		switch {
		case p.PID == self:
		case p.Zombie:
			s.dead = append(s.dead, p.PID)
		case isSpared[p.PID]:
			s.spared = append(s.spared, p)
		default:
			s.members = append(s.members, p)
		}
	}
	if s.err != nil && len(s.Spare) > 0 {
		s.members = nil // Any of them may be below a spared helper that was not read.
	}
	return s.sighting
}

// succeeded reports whether err is nil, and notes it unless it tells of a death.
func (s *search) succeeded(err error) bool {
	if !errors.Is(err, errGone) {
		s.err = cmp.Or(s.err, err)
	}
	return err == nil
}

func (s *search) roots() []Process {
	var roots []Process
	looked := map[ID]bool{}
	for _, id := range append([]ID{s.Leader}, s.Known...) {
		if id.PID == 0 || looked[id] {
			continue
		}
		looked[id] = true
		if p, err := id.now(); s.succeeded(err) {
			roots = append(roots, p)
		}
	}
	if s.Enclosed {
		return roots
	}
	// Windows shows no environment, and has job objects instead.
	if s.Marker != "" && runtime.GOOS != "windows" {
		roots = append(roots, slices.DeleteFunc(s.suspects(), func(p Process) bool { return !s.bearsMarker(p) })...)
	}
	// Only a session's leader or its descendants can be in it, and while one
	// of them is, no other process can be given the leader's pid.
	if s.Leader.PID != 0 && slices.ContainsFunc(roots, func(p Process) bool { return p.ID == s.Leader || p.Session == s.Leader.PID }) {
		session, err := inSession(s.Leader.PID)
		s.succeeded(err)
		roots = append(roots, session...)
	}
	return roots
}

// suspects lists the processes that may bear the marker. After the first look
// those are few, so later looks are quick enough to meet a short-lived one.
func (s *search) suspects() []Process {
	if s.AdoptedOnly {
		orphans, err := unregisteredChildren()
		s.succeeded(err)
		return orphans
	}
	unread := map[int]bool{}
	found, err := selectPIDs(func(pid int) bool {
		if !s.settled[pid] {
			unread[pid] = true
		}
		return unread[pid]
	})
	for _, p := range found {
		delete(unread, p.PID)
	}
	if s.succeeded(err) {
		for pid := range unread {
			s.settled[pid], s.stirred = true, true
		}
	}
	return found
}

func (s *search) bearsMarker(p Process) bool {
	if p.Predates(s.Leader) || s.SessionOnly && p.Session != s.Leader.PID {
		s.settled[p.PID] = true
		return false
	}
	env, err := readEnviron(p.PID)
	switch {
	case !s.succeeded(err):
	case markerIn(env) == s.Marker:
		return true
	case len(env) > 0:
		s.settled[p.PID] = true
	case !p.Alive():
		s.settled[p.PID], s.stirred = true, true
	case s.blank[p.PID]:
		s.settled[p.PID] = true
	default:
		s.blank[p.PID], s.stirred = true, true
	}
	return false
}

func (s *search) spares(p Process) bool {
	if len(s.Spare) == 0 || p.ID == s.Unspared || p.ID == s.Leader || p.PID == os.Getpid() {
		return false
	}
	args, err := readArgs(p.PID)
	s.succeeded(err)
	return glob.MatchAny(s.Spare, p.Name) ||
		len(args) > 0 && (glob.MatchAny(s.Spare, filepath.Base(args[0])) || glob.MatchAny(s.Spare, strings.Join(args, " ")))
}

func (s *search) withDescendants(queue []Process, children finder) []Process {
	var all []Process
	seen := map[int]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if seen[p.PID] {
			continue
		}
		seen[p.PID] = true
		all = append(all, p)
		below, err := children(p)
		s.succeeded(err)
		if len(below) == 0 || s.mayBeReplaced(p.ID) {
			continue
		}
		for _, child := range below {
			// An elder is the child of an earlier holder of this pid.
			if !child.Predates(p.ID) || child.Zombie {
				queue = append(queue, child)
			}
		}
	}
	return all
}

// mayBeReplaced reports whether the pid may have passed to another process.
func (s *search) mayBeReplaced(id ID) bool {
	now, err := lookup(id.PID)
	if s.succeeded(err) {
		return now.ID != id
	}
	return !errors.Is(err, errGone)
}
