package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// An identity tells apart the users of one pid.
type identity struct {
	pid     int
	started int
}

// A process is one sighting. Nothing here is shared with the product, so that
// the two cannot be wrong together.
type process struct {
	identity
	parent         int
	zombie, frozen bool
	labels
}

// labels come from a process's environment, which it keeps when it is orphaned.
type labels struct {
	// home names the lane. HOME reaches plugins and servers alike.
	home string
	// marker names one start of a server.
	marker string
	decoy  bool
}

func lookup(pid int) (process, bool) {
	stat := readProc(pid, "stat")
	// The name, in parentheses, may hold anything. Field 3 of proc(5) follows it.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return process{}, false
	}
	field := func(n int) int {
		value, _ := strconv.Atoi(fields[n-3])
		return value
	}
	return process{
		identity: identity{pid, field(22)},
		parent:   field(4),
		// A leader shows as a zombie while its other threads still run.
		zombie: fields[0] == "Z" && field(20) <= 1,
		frozen: fields[0] == "T",
	}, true
}

func readLabels(pid int) (l labels) {
	for entry := range strings.SplitSeq(string(readProc(pid, "environ")), "\x00") {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "HOME":
			l.home = value
		case markerVariable:
			l.marker = value
		case decoyVariable:
			l.decoy = true
		}
	}
	return l
}

func readProc(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name) // It may have just ended.
	return data
}

// now returns a fresh sighting, unless the process has been reaped.
func (id identity) now() (process, bool) {
	p, ok := lookup(id.pid)
	return p, ok && p.identity == id
}

func (id identity) alive() bool {
	p, ok := id.now()
	return ok && !p.zombie
}

// signal reports whether the signal reached the living process.
func (id identity) signal(signal syscall.Signal) bool {
	handle, err := os.FindProcess(id.pid)
	if err != nil {
		return false
	}
	defer func() { _ = handle.Release() }()
	// The handle pins the process, so check after taking it.
	return id.alive() && handle.Signal(signal) == nil
}

func (id identity) args() []string {
	return strings.FieldsFunc(string(readProc(id.pid, "cmdline")), func(r rune) bool { return r == 0 })
}

// isPlugin goes by the name: hosts are started by their full path.
func (p process) isPlugin() bool {
	args := p.args()
	return len(args) > 0 && args[0] == "mcpherd"
}

func (p process) String() string {
	return fmt.Sprintf("pid %d (parent %d, zombie %t, frozen %t, marker %q) %q", p.pid, p.parent, p.zombie, p.frozen, p.marker, p.args())
}
