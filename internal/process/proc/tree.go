package proc

import "strings"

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
	// AdoptedOnly looks for Marker only among the orphans that came to us through
	// [Adopt], which takes no scan.
	AdoptedOnly bool
	// SessionOnly has Marker claim none but those in Leader's session.
	SessionOnly bool
	// Enclosed says that Leader is a living subreaper. All is then below it, and
	// neither its session nor Marker is searched for.
	Enclosed bool
	// Spare are globs for helpers that stay, with their descendants. They are
	// matched against the program's name and the whole command line.
	Spare []string
	// Unspared is the server's main process, which no glob can spare.
	Unspared ID
}

// Find lists the tree's living members, and apart from them the spared ones.
// With [ErrUnreadable], the lists hold those that could be found.
func (t Tree) Find() (members, spared []Process, err error) {
	found := newSearch(t).look()
	return found.members, found.spared, unreadable(found.err)
}

// Descendants lists the living processes among ids and below them, cheaply. It
// is for display and hints, as it leaves out what cannot be read.
func Descendants(ids ...ID) []Process {
	members, _, _ := Tree{Known: ids}.Find()
	return members
}

// Marker returns the marker in a process's environment, or "" if it has none
// that we may read.
func Marker(pid int) (string, error) {
	env, err := readEnviron(pid)
	return markerIn(env), unreadable(err)
}

func markerIn(env []string) string {
	for _, entry := range env {
		if marker, ok := strings.CutPrefix(entry, MarkerVariable+"="); ok {
			return marker
		}
	}
	return ""
}
