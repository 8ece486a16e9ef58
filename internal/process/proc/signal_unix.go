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
	if id.surelyAlive() {
		_ = unix.Kill(id.PID, s.number()) // Callers look again to see what it did.
	}
}

// Signal signals the child. Until that is reaped its pid needs no check, so this
// works even when the process table cannot be read.
func (c *Child) Signal(s Signal) { c.signalUnreaped(c.PID, s) }

// SignalGroup signals the process group that the child leads, if the child has
// not been reaped: only until then is the group's id safe from reuse.
func (c *Child) SignalGroup(s Signal) { c.signalUnreaped(-c.PID, s) }

func (c *Child) signalUnreaped(target int, s Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		_ = unix.Kill(target, s.number()) // An empty group is no error to us.
	}
}

// KillOwnGroup kills the group that this process leads, itself included, unless
// it is known to be alone there.
func KillOwnGroup() {
	self := os.Getpid()
	others, err := groupCandidates(self)
	if err != nil || slices.ContainsFunc(others, func(p Process) bool { return p.Group == self && !p.Zombie && p.PID != self }) {
		_ = unix.Kill(-self, unix.SIGKILL)
	}
}

// groupCandidates spares a subreaper the scan, which adds up when hundreds stop
// at once: all that it started is still below it.
func groupCandidates(self int) ([]Process, error) {
	if p, ok := Lookup(self); ok && keepsOrphans() {
		below, _, err := Tree{Known: []ID{p.ID}}.Find()
		return below, err
	}
	return selectPIDs(func(pid int) bool {
		group, err := unix.Getpgid(pid)
		return err == nil && group == self
	})
}

func inSession(session int) ([]Process, error) {
	return selectPIDs(func(pid int) bool {
		id, err := sessionOf(pid)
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

// surelyAlive is false, unlike [ID.Alive], if the kernel cannot tell.
func (id ID) surelyAlive() bool {
	p, err := id.now()
	return err == nil && !p.Zombie
}
