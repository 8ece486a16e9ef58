package proc

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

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
	orphansAreOurs.Store(os.Getpid() != 1 && len(unregisteredChildren()) == 0)
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			reapAdopted()
		}
	}()
	return nil
}

func reapAdopted() {
	// A list of children that is read while one is reaped may skip another.
	for again := true; again; {
		again = false
		for _, p := range unregisteredChildren() {
			// One with no parent was reaped already, so its pid may be a new child's.
			if p.Zombie && p.Parent != 0 {
				pid, _ := unix.Wait4(p.PID, nil, unix.WNOHANG, nil)
				again = again || pid == p.PID
			}
		}
	}
}

// Adopted lists the children that came to us through [Adopt]. It is empty if
// strangers may be among them.
func Adopted() []Process {
	if !keepsOrphans() {
		return nil
	}
	return unregisteredChildren()
}

func unregisteredChildren() []Process {
	started.gate.Lock()
	defer started.gate.Unlock()
	return slices.DeleteFunc(childFinder()(Process{ID: ID{PID: os.Getpid()}}), func(p Process) bool {
		_, ours := started.pids.Load(p.PID)
		return ours
	})
}
