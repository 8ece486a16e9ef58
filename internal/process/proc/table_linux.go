//go:build !fakexnu

package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const startsAreOrdered = true

// Realm names the boot and the pid namespace in which an [ID] has meaning.
func Realm() (boot, namespace string, err error) {
	boot, err = readSmall("/proc/sys/kernel/random/boot_id")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = nil // Some sandboxes hide it, and do so every time.
	}
	namespace, _ = os.Readlink("/proc/self/ns/pid") // A kernel may have no namespaces.
	return strings.TrimSpace(boot), namespace, unreadable(cmp.Or(err, checkTable()))
}

// checkTable fails where /proc is missing, or is that of another pid namespace,
// whose pids name other processes than ours do.
func checkTable() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("processes cannot be tracked, as /proc does not show this pid namespace; mount one that does")
	}
	return nil
}

func lookup(pid int) (Process, error) {
	stat, err := readSmall(procPath(pid, "stat"))
	if vanished(err) || errors.Is(err, fs.ErrPermission) {
		// A /proc that is mounted with hidepid conceals some of our own processes too.
		if pid > 0 && unix.Kill(pid, 0) == nil {
			return Process{}, fmt.Errorf("/proc hides process %d: %w", pid, fs.ErrPermission)
		}
		return Process{}, errGone
	} else if err != nil {
		return Process{}, err
	}
	p, ok := parseStat(pid, stat)
	if !ok {
		return p, fmt.Errorf("%s is malformed", procPath(pid, "stat"))
	}
	return p, nil
}

// selectPIDs looks up only the pids that pass a test, which is cheaper than
// reading every process's stat file.
func selectPIDs(test func(pid int) bool) ([]Process, error) {
	pids, failure := numbersIn("/proc")
	var found []Process
	for _, pid := range pids {
		if !test(pid) {
			continue
		}
		if p, err := lookup(pid); err == nil {
			found = append(found, p)
		} else if !errors.Is(err, errGone) && !errors.Is(err, fs.ErrPermission) {
			failure = cmp.Or(failure, err)
		}
	}
	return found, failure
}

func sessionOf(pid int) (int, error) { return unix.Getsid(pid) }

// childFinder returns a function that lists a process's children. It reads the
// kernel's own lists where they exist: a hundred times cheaper than a scan.
func childFinder() finder {
	if !listsChildren() {
		return childrenByScan()
	}
	return func(parent Process) ([]Process, error) {
		return selectChildren(parent.PID, func(int) bool { return true })
	}
}

func listsChildren() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
}

// selectChildren lists a child that vanishes as we look as a zombie with only a pid.
func selectChildren(parent int, test func(pid int) bool) (children []Process, failure error) {
	note := func(err error) {
		if !vanished(err) && !errors.Is(err, errGone) {
			failure = cmp.Or(failure, err)
		}
	}
	threads, err := numbersIn(procPath(parent, "task"))
	note(err)
	for _, thread := range threads {
		pids, err := childrenOfThread(parent, thread)
		note(err)
		for _, pid := range pids {
			if !test(pid) {
				continue
			}
			child, err := lookup(pid)
			if note(err); err != nil || child.Parent != parent {
				child = Process{ID: ID{PID: pid}, Zombie: true}
			}
			children = append(children, child)
		}
	}
	return children, failure
}

func childrenOfThread(pid, thread int) ([]int, error) {
	list, err := readSmall(procPath(pid, "task/"+strconv.Itoa(thread)+"/children"))
	return numbersAmong(strings.Fields(list)), err
}

func readArgs(pid int) ([]string, error) { return nulSeparated(procPath(pid, "cmdline")) }

func readEnviron(pid int) ([]string, error) { return nulSeparated(procPath(pid, "environ")) }

func nulSeparated(path string) ([]string, error) {
	text, err := readSmall(path)
	if vanished(err) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 }), err
}

// SetName sets the name under which ps and top show this process.
func SetName(name string) {
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // It is only cosmetic.
}

// Self returns a path that runs this very binary, even after an upgrade has
// replaced its file.
func Self() (string, error) { return "/proc/self/exe", nil }
