//go:build !fakexnu

package proc

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// HasSubreapers says that [Adopt] can work on this system.
const HasSubreapers = true

// orphansAreOurs is set by [Adopt], if every orphan that can come to us stems
// from a child that we started.
var orphansAreOurs atomic.Bool

func keepsOrphans() bool { return orphansAreOurs.Load() }

// Adopt makes this process a subreaper: descendants that lose their parent
// become its children, instead of PID 1's, and are reaped when they end. That
// changes the whole process, so only a main function or a plugin may call it.
func Adopt() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	// PID 1 inherits from everyone, and "helper & exec mcpherd" leaves us a
	// child whose descendants are strangers.
	inherited, err := unregisteredChildren()
	orphansAreOurs.Store(os.Getpid() != 1 && len(inherited) == 0 && err == nil)
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			for reapAdopted() != nil {
				time.Sleep(time.Second)
			}
		}
	}()
	return nil
}

func reapAdopted() (err error) {
	// A list of children that is read while one is reaped may skip another.
	for again := true; again; {
		again = false
		var children []Process
		children, err = unregisteredChildren()
		for _, p := range children {
			// One with no parent was reaped already, so its pid may be a new child's.
			if p.Zombie && p.Parent != 0 {
				started.gate.RLock()
				pid, _ := unix.Wait4(p.PID, nil, unix.WNOHANG, nil)
				started.gate.RUnlock()
				again = again || pid == p.PID
			}
		}
	}
	return err
}

// hasLivingChild asks the kernel, which answers in one step. A wait that is not
// for exits passes zombies over.
func hasLivingChild() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}

// killAdopted is for a process that moves to a new pid faster than it can be looked
// up. It sends KILL to whatever comes to us, unseen, and returns the last of those.
func killAdopted() (last []Process) {
	// While nothing is reaped, the pid of a child is no one else's.
	started.gate.Lock()
	defer started.gate.Unlock()
	// Orphans go to the first thread.
	self, killed := os.Getpid(), 0
	for try := 0; try < maxLooks && hasLivingChild(); try++ {
		children, _ := childrenOfThread(self, self) // The sweep goes on while a child lives.
		for _, pid := range slices.Backward(children[min(killed, len(children)):]) {
			if isUnregistered(pid) && unix.Kill(pid, unix.SIGKILL) == nil {
				last = []Process{{ID: ID{PID: pid}, Name: "unseen"}}
			}
		}
		killed = len(children)
	}
	return last
}

// Adopted lists the children that came to us through [Adopt]. It is empty if
// strangers may be among them.
func Adopted() ([]Process, error) {
	if !keepsOrphans() {
		return nil, nil
	}
	children, err := unregisteredChildren()
	return children, unreadable(err)
}

func isUnregistered(pid int) bool {
	_, ours := started.pids.Load(pid)
	return !ours
}

func unregisteredChildren() ([]Process, error) {
	started.gate.Lock()
	defer started.gate.Unlock()
	self := os.Getpid()
	if listsChildren() {
		return selectChildren(self, isUnregistered)
	}
	all, err := selectPIDs(isUnregistered)
	return slices.DeleteFunc(all, func(p Process) bool { return p.Parent != self }), err
}
