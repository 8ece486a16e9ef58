package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Realm names the boot and the pid namespace in which an [ID] has meaning.
func Realm() (boot, namespace string) {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ = os.Readlink("/proc/self/ns/pid")
	return string(bytes.TrimSpace(id)), namespace
}

// checkTable fails where /proc is missing, or is that of another pid namespace,
// whose pids name other processes than ours do.
func checkTable() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("processes cannot be tracked, as /proc does not show this pid namespace; mount one that does")
	}
	return nil
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Lookup describes the process that has pid now.
func Lookup(pid int) (Process, bool) {
	return parseStat(pid, readSmall(procPath(pid, "stat")))
}

// readSmall returns a file's text, or "". It takes half the system calls of
// os.ReadFile, which counts where a look at one tree reads dozens of files.
func readSmall(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EINTR) {
		return readSmall(path)
	} else if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var text strings.Builder
	for buf := make([]byte, 1024); ; {
		n, err := unix.Read(fd, buf)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return ""
		case n == 0:
			return text.String()
		default:
			text.Write(buf[:n])
		}
	}
}

func parseStat(pid int, stat string) (Process, bool) {
	// The name is the process's own choice, brackets and spaces included.
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	const state, parent, group, session, threads, start = 0, 1, 2, 3, 17, 19
	if open < 0 || end < open || len(fields) <= start {
		return Process{}, false
	}
	p := Process{ID: ID{PID: pid}, Name: stat[open+1 : end]}
	var running int
	var errs [5]error
	p.Parent, errs[0] = strconv.Atoi(fields[parent])
	p.Group, errs[1] = strconv.Atoi(fields[group])
	p.Session, errs[2] = strconv.Atoi(fields[session])
	running, errs[3] = strconv.Atoi(fields[threads])
	p.Start, errs[4] = strconv.ParseUint(fields[start], 10, 64)
	if errors.Join(errs[:]...) != nil {
		return Process{}, false
	}
	// The first thread shows as a zombie while the others still hold the files.
	p.Zombie = fields[state] == "X" || fields[state] == "Z" && running <= 1
	return p, true
}

// selectPIDs looks up only the pids that pass a test, which is cheaper than
// reading every process's stat file.
func selectPIDs(test func(pid int) bool) []Process {
	var found []Process
	for _, name := range dirNames("/proc") {
		if pid, err := strconv.Atoi(name); err == nil && test(pid) {
			if p, ok := Lookup(pid); ok {
				found = append(found, p)
			}
		}
	}
	return found
}

func dirNames(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

// childFinder returns a function that lists a process's children. It reads the
// kernel's own lists where they exist: a hundred times cheaper than a scan.
// A child that vanishes as we look is listed as a zombie with only a pid.
func childFinder() func(Process) []Process {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return childrenByScan()
	}
	return func(parent Process) []Process {
		var children []Process
		for _, thread := range dirNames(procPath(parent.PID, "task")) {
			for field := range strings.FieldsSeq(readSmall(procPath(parent.PID, "task/"+thread+"/children"))) {
				pid, _ := strconv.Atoi(field)
				if child, ok := Lookup(pid); ok && child.Parent == parent.PID {
					children = append(children, child)
				} else {
					children = append(children, Process{ID: ID{PID: pid}, Zombie: true})
				}
			}
		}
		return children
	}
}

// Args returns a process's command line.
func Args(pid int) []string { return nulSeparated(procPath(pid, "cmdline")) }

// Environ returns the environment that a process started with, if we may read it.
func Environ(pid int) []string { return nulSeparated(procPath(pid, "environ")) }

func nulSeparated(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// SetName sets the name under which ps and top show this process.
func SetName(name string) {
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // It is only cosmetic.
}

// Self returns a path that runs this very binary, even after an upgrade has
// replaced its file.
func Self() (string, error) { return "/proc/self/exe", nil }
