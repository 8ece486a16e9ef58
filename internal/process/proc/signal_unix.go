//go:build unix

package proc

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func (s Signal) number() syscall.Signal { return unix.SignalNum("SIG" + string(s)) }

func signalChecked(id ID, s Signal) {
	if id.Alive() {
		_ = unix.Kill(id.PID, s.number()) // Callers look again to see what it did.
	}
}

// SignalGroup signals the process group that the child leads, if the child has
// not been reaped: only until then is the group's id safe from reuse.
func (c *Child) SignalGroup(s Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		_ = unix.Kill(-c.PID, s.number()) // An empty group is no error to us.
	}
}

// KillOwnGroup kills the group that this process leads, itself included, unless
// it is alone there.
func KillOwnGroup() {
	self := os.Getpid()
	if slices.ContainsFunc(groupCandidates(self), func(p Process) bool { return p.Group == self && !p.Zombie && p.PID != self }) {
		_ = unix.Kill(-self, unix.SIGKILL)
	}
}

// groupCandidates spares a subreaper the scan, which adds up when hundreds stop
// at once: all that it started is still below it.
func groupCandidates(self int) []Process {
	if p, ok := Lookup(self); ok && keepsOrphans() {
		return Descendants(p.ID)
	}
	return selectPIDs(func(pid int) bool {
		group, err := unix.Getpgid(pid)
		return err == nil && group == self
	})
}

func inSession(session int) []Process {
	return selectPIDs(func(pid int) bool {
		id, err := unix.Getsid(pid)
		return err == nil && id == session
	})
}

// Groups and sessions do the containing here.
func (*Child) contain(Placement) error { return nil }
func (*Child) release()                {}

func describeExit(code int, signal syscall.Signal) string {
	if signal != 0 {
		return "was killed by " + unix.SignalName(signal)
	}
	return fmt.Sprintf("exited with status %d", code)
}
