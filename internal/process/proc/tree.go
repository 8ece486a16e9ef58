package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/glob"
)

// MarkerVariable holds, in a server's environment, the random marker of its start.
const MarkerVariable = "MCPHERD_MARKER"

// A Tree says which processes belong to one server: those that any field
// names, and all their descendants. The calling process is never among them.
type Tree struct {
	// Known are processes that were seen to belong.
	Known []ID
	// Leader's whole session belongs. The session's id is trusted only while
	// the leader, even as a zombie, or another member of the tree is in it.
	Leader ID
	// Marker claims every process that has it in its environment and is no
	// older than Leader. Finding those takes a scan of all processes.
	Marker string
	// Spare are globs for helpers that stay, with their descendants. They are
	// matched against the program's name and the whole command line.
	Spare []string
	// Unspared is the server's main process, which no glob can spare.
	Unspared ID
}

// Find lists the tree's living members, and apart from them the spared ones.
func (t Tree) Find() (members, spared []Process) {
	members, spared, _ = t.survey()
	return members, spared
}

// survey is [Tree.Find], and also lists the pids of the dead that it met.
func (t Tree) survey() (members, spared []Process, dead []int) {
	children := childFinder()
	all := withDescendants(t.roots(), children)

	isSpared := map[int]bool{}
	chosen := slices.DeleteFunc(slices.Clone(all), func(p Process) bool { return p.Zombie || !t.spares(p) })
	for _, p := range withDescendants(chosen, children) {
		isSpared[p.PID] = true
	}
	self := os.Getpid()
	for _, p := range all {
		switch {
		case p.PID == self:
		case p.Zombie:
			dead = append(dead, p.PID)
		case isSpared[p.PID]:
			spared = append(spared, p)
		default:
			members = append(members, p)
		}
	}
	return members, spared, dead
}

func (t Tree) roots() []Process {
	var roots []Process
	looked := map[ID]bool{}
	for _, id := range append([]ID{t.Leader}, t.Known...) {
		if id.PID == 0 || looked[id] {
			continue
		}
		looked[id] = true
		if p, ok := Lookup(id.PID); ok && p.ID == id {
			roots = append(roots, p)
		}
	}
	if t.Marker != "" {
		for _, p := range All() {
			if p.Start >= t.Leader.Start && !p.Zombie && Marker(p.PID) == t.Marker {
				roots = append(roots, p)
			}
		}
	}
	// Only a session's leader or its descendants can be in it, and while one
	// of them is, no other process can be given the leader's pid.
	if t.Leader.PID != 0 && slices.ContainsFunc(roots, func(p Process) bool { return p.ID == t.Leader || p.Session == t.Leader.PID }) {
		roots = append(roots, inSession(t.Leader.PID)...)
	}
	return roots
}

func (t Tree) spares(p Process) bool {
	if len(t.Spare) == 0 || p.ID == t.Unspared || p.ID == t.Leader || p.PID == os.Getpid() {
		return false
	}
	args := Args(p.PID)
	return glob.MatchAny(t.Spare, p.Name) ||
		len(args) > 0 && (glob.MatchAny(t.Spare, filepath.Base(args[0])) || glob.MatchAny(t.Spare, strings.Join(args, " ")))
}

// Marker returns the marker in a process's environment, or "".
func Marker(pid int) string {
	for _, entry := range Environ(pid) {
		if marker, ok := strings.CutPrefix(entry, MarkerVariable+"="); ok {
			return marker
		}
	}
	return ""
}

// Descendants lists the living processes among ids and below them, cheaply.
func Descendants(ids ...ID) []Process {
	members, _ := Tree{Known: ids}.Find()
	return members
}

func withDescendants(queue []Process, children func(Process) []Process) []Process {
	var all []Process
	seen := map[int]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if seen[p.PID] {
			continue
		}
		seen[p.PID] = true
		all = append(all, p)
		below := children(p)
		if len(below) > 0 && p.replaced() {
			continue
		}
		for _, child := range below {
			// An elder is the child of an earlier holder of this pid.
			if child.Start >= p.Start || child.Zombie {
				queue = append(queue, child)
			}
		}
	}
	return all
}

// replaced reports whether the pid has passed to another process.
func (id ID) replaced() bool {
	now, ok := Lookup(id.PID)
	return ok && now.ID != id
}
